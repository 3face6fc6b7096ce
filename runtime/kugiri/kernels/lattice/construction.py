"""Lattice construction from candidates."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.lattice.sentences import SentenceBatch
from kugiri.kernels.primitives.arrays import (
    counts_to_offsets,
    expand_ranges,
    fill,
    find_next_true,
    flatnonzero,
    group_by,
    put,
    take,
)
from kugiri.kernels.primitives.graph import NodeTable
from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.trie import SENTINEL, Matches, concatenate_matches
from kugiri.kernels.types import BoolArray, Int64Array


class Lattice(NamedTuple):
    """The boundaries, words and nodes of a batch of sentences.

    The words that begin at a boundary are the candidates that start at its `word_start`, which is
    the boundary's position or the end of the whitespace that is skipped there.

    Boundaries are indexed from the end of the text to its start, and words and nodes are sorted by
    start boundary. Among the nodes that end at a boundary, the lowest index is therefore the one
    that MeCab prefers in a tie: the shortest word, and then the candidate listed first.

    EOS is a word with one node. It starts at a sentence's SENTINEL and ends past all positions.
    """

    sentences: SentenceBatch
    node_table: NodeTable
    boundary_position: Int64Array  # (boundaries,)
    word_start: Int64Array  # (boundaries,)
    start_boundary: Int64Array  # (words,)
    word_end: Int64Array  # (words,)
    node_offsets: Int64Array  # (words + 1,)
    word_index: Int64Array  # (nodes,)
    entry: Int64Array  # (nodes,)
    eos_nodes: Int64Array  # ascending; one for each boundary that only whitespace follows
    exceeds_max_nodes: bool  # if true, the lattice has no nodes

    def get_node_starts(self, words: Int64Array) -> Int64Array:
        """Return the position at which each of `words` begins, before any skipped whitespace."""
        return take(self.boundary_position, take(self.start_boundary, words))

    def get_word_starts(self, words: Int64Array) -> Int64Array:
        """Return the position of the first character of each of `words`."""
        return take(self.word_start, take(self.start_boundary, words))

    def get_nodes(self, words: Int64Array) -> tuple[Int64Array, Int64Array]:
        """Return the concatenated nodes of `words`, and each node's index into `words`."""
        first_node = take(self.node_offsets, words)
        return expand_ranges(first_node, take(self.node_offsets[1:], words) - first_node)

    def get_spans(self, nodes: Int64Array) -> TokenSpans:
        """Return the text positions and entries of `nodes`, which must not include EOS."""
        words, text_position = take(self.word_index, nodes), self.sentences.text_position
        start = take(text_position, self.get_word_starts(words))
        end = take(text_position, take(self.word_end, words))
        return TokenSpans(start, end, take(self.entry, nodes))


def build_lattice(
    sentences: SentenceBatch,
    match_groups: list[Matches],
    is_non_space: BoolArray,
    word_params: Int64Array,
    max_nodes: int,
) -> Lattice:
    """Return the lattice of the candidates `match_groups`, with EOS added to each sentence."""
    position_count, ones = len(sentences.codes), np.ones(len(sentences.stop), np.int64)
    parts = [Matches(sentences.stop, ones * position_count, ones * 0, ones)]
    parts.extend(match_groups)
    matches = concatenate_matches(parts)

    boundary_position, boundary_by_position = _find_boundaries(sentences, matches.end)
    word_start = take(find_next_true(is_non_space), boundary_position)
    match_index, start_boundary, word_offsets = _group_matches_by_boundary(
        matches.start, word_start, position_count
    )
    word_end, node_count = take(matches.end, match_index), take(matches.entry_count, match_index)
    node_offsets = counts_to_offsets(node_count)
    exceeds_max_nodes = node_offsets[-1] > max_nodes
    if exceeds_max_nodes:
        node_count, node_offsets = node_count * 0, node_offsets * 0

    entry, word_index = expand_ranges(take(matches.first_entry, match_index), node_count)
    word_param, begin_node_offsets = take(word_params, entry), take(node_offsets, word_offsets)
    eos_boundaries = flatnonzero(take(sentences.codes, word_start) == SENTINEL)
    eos_nodes = take(begin_node_offsets, eos_boundaries)[: len(word_param)]
    fill(word_param, eos_nodes, 0)
    sentence_offset = boundary_position - take(
        sentences.start, take(sentences.sentence_index, boundary_position)
    )
    end_boundary = take(take(boundary_by_position, word_end), word_index)
    node_table = NodeTable(sentence_offset, begin_node_offsets, end_boundary, word_param)
    return Lattice(
        sentences,
        node_table,
        boundary_position,
        word_start,
        start_boundary,
        word_end,
        node_offsets,
        word_index,
        entry,
        eos_nodes,
        bool(exceeds_max_nodes),
    )


def _find_boundaries(sentences: SentenceBatch, ends: Int64Array) -> tuple[Int64Array, Int64Array]:
    """Return the position of each boundary, and the (positions + 1,) inverse mapping.

    The inverse maps a position without a boundary to the number of boundaries.
    """
    position_count = len(sentences.codes)
    is_boundary = np.zeros(position_count + 1, np.bool_)
    fill(is_boundary, ends, True)
    fill(is_boundary, sentences.start, True)
    boundary_position = flatnonzero(is_boundary[:-1])[::-1].copy()
    boundary_by_position = np.full(position_count + 1, len(boundary_position))
    put(boundary_by_position, boundary_position, np.arange(len(boundary_position)))
    return boundary_position, boundary_by_position


def _group_matches_by_boundary(
    starts: Int64Array, word_start: Int64Array, position_count: int
) -> tuple[Int64Array, Int64Array, Int64Array]:
    """Return each word's match index and start boundary, and (boundaries + 1,) word offsets.

    A match gives one word for each boundary whose `word_start` is the match's start. That is
    usually one word. It is none inside a run of Latin letters, and two after a candidate that
    occurs both with and without a trailing space.
    """
    order, offsets = group_by(starts, position_count)
    first_index = take(offsets, word_start)
    word_count = take(offsets[1:], word_start) - first_index
    sorted_index, start_boundary = expand_ranges(first_index, word_count)
    return take(order, sorted_index), start_boundary, counts_to_offsets(word_count)
