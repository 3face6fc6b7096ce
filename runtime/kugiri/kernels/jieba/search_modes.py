"""jieba's search mode and full mode, whose tokens overlap."""

import numpy as np

from kugiri.kernels.chunks import TextChunk, enforce_boundary_constraints, resolve_entries
from kugiri.kernels.jieba.blocks import LETTER, Blocks
from kugiri.kernels.jieba.joining import link_adjacent
from kugiri.kernels.lattice.candidates import find_unfiltered_candidates
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.dictionary_matches import select_cheapest_homographs
from kugiri.kernels.lattice.sentences import build_sentence_batch
from kugiri.kernels.lexicon import LexiconArrays, expand_segments, search_lexicon
from kugiri.kernels.primitives.arrays import (
    add_at,
    argsort,
    concatenate,
    cumulative_max,
    expand_ranges,
    fill,
    flatnonzero,
    maximum_at,
    minimum_at,
    search_sorted,
    take,
)
from kugiri.kernels.spans import PROTECTED, TokenSpans, concatenate_spans
from kugiri.kernels.trie import SENTINEL, concatenate_matches
from kugiri.kernels.types import BoolArray, Int64Array, UInt8Array

#: Indexed by code point. U+3000 is the highest whitespace character.
_IS_WHITESPACE = np.strings.isspace(np.arange(0x3002, dtype=np.uint32).view("U1"))


def add_search_subtokens(
    lexicon: LexiconArrays, chunk: TextChunk, tokens: TokenSpans
) -> TokenSpans:
    """Return `tokens`, each preceded by its shorter dictionary words of length 2 and then 3.

    `tokens` are already postprocessed, so their positions are in `chunk.text`.
    """
    lengths = tokens.end - tokens.start
    is_long = lengths > 2
    if len(chunk.constraint_flags):
        is_long &= take(chunk.text.constraint_flags, tokens.start) & PROTECTED == 0
    long_tokens = flatnonzero(is_long)
    starts, _ = expand_ranges(
        take(tokens.start, long_tokens) - chunk.offset, take(lengths, long_tokens) - 1
    )
    start, end, entry = select_cheapest_homographs(
        lexicon, search_lexicon(lexicon, chunk.codes, starts)
    )
    words, word_length = TokenSpans(start + chunk.offset, end + chunk.offset, entry), end - start
    parent = tokens.select(search_sorted(tokens.start, words.start + 1) - 1)
    parent_length = parent.end - parent.start
    contained = flatnonzero(
        (word_length > 1) & (word_length < np.minimum(parent_length, 4)) & (words.end <= parent.end)
    )
    # A token has 2 * length sort keys: for its words of length 2, of length 3, and last for itself.
    sort_key = parent.start + words.start + (word_length - 2) * (parent_length - 1)
    order = argsort(concatenate([take(sort_key, contained), 2 * tokens.end - 1]))
    result = concatenate_spans([words.select(contained), tokens]).select(order)
    if len(lexicon.segments.entry):
        return expand_segments(lexicon, chunk.text.constraint_flags, result)[0]
    return result


def list_full_mode_words(
    context: SearchContext, chunk: TextChunk, char_type: UInt8Array, blocks: Blocks
) -> TokenSpans:
    """Return every word of two or more characters, and the spans that those do not cover."""
    offset, no_flags = chunk.offset, chunk.constraint_flags[:0]
    sentences = build_sentence_batch(
        chunk.text.codes, no_flags, blocks.start + offset, blocks.stop + offset
    )
    start, end, entry, _ = concatenate_matches(
        find_unfiltered_candidates(context, sentences).matches
    )
    edges = TokenSpans(
        take(sentences.text_position, start) - offset,
        take(sentences.text_position, end) - offset,
        entry,
    )
    is_isolated = _find_isolated_edges(edges, len(char_type))
    is_latin = is_isolated & (take(char_type, edges.start) >= LETTER)
    words = edges.select(flatnonzero((is_isolated | (edges.end - edges.start > 1)) & ~is_latin))

    latin_start, latin_end, run_end = _join_latin_edges(
        edges.select(flatnonzero(is_latin)), char_type, blocks
    )
    gap_start, gap_end = _find_gaps(chunk, blocks)
    start, end = concatenate([latin_start, gap_start]), concatenate([latin_end, gap_end])
    other_words = TokenSpans(start, end, resolve_entries(context, chunk.codes, start, end))

    # Sort by start and then by length. jieba outputs a joined Latin word at the end of its run.
    stride = context.lexicon.max_surface_length + 2
    word_keys = words.start * stride + words.end - words.start
    sort_keys = concatenate([word_keys, run_end * stride, gap_start * stride + 1])
    return concatenate_spans([words, other_words]).select(argsort(sort_keys))


def _find_isolated_edges(edges: TokenSpans, character_count: int) -> BoolArray:
    """Return whether each edge is the only one at its start and is not covered by a longer word.

    As in jieba, only the longest word at the most recent start of a longer word is checked.
    """
    long_edges = edges.select(flatnonzero(edges.end - edges.start > 1))
    # `latest` holds start << 32 | end, so its cumulative maximum is that word.
    latest = np.zeros(character_count + 1, np.int64)
    maximum_at(latest, long_edges.start + 1, long_edges.start << 32 | long_edges.end)
    covered_end = take(cumulative_max(latest), edges.start) & 0xFFFFFFFF
    edge_count = np.zeros(character_count + 1, np.int64)
    add_at(edge_count, edges.start, np.ones(len(edges.start), np.int64))
    is_isolated: BoolArray = (take(edge_count, edges.start) == 1) & (covered_end <= edges.start)
    return is_isolated


def _join_latin_edges(
    edges: TokenSpans, char_type: UInt8Array, blocks: Blocks
) -> tuple[Int64Array, Int64Array, Int64Array]:
    """Join the edges that start in each alphanumeric run. Return start, end and the run's end."""
    is_latin = (char_type >= LETTER) & blocks.mask
    links = link_adjacent(is_latin, is_latin)
    fill(links, blocks.start, False)
    run_ends = flatnonzero(is_latin & ~links[1:]) + 1
    run = search_sorted(run_ends, edges.start + 1)
    start, end = run_ends.copy(), np.zeros(len(run_ends), np.int64)
    minimum_at(start, run, edges.start)
    maximum_at(end, run, edges.end)
    nonempty_runs = flatnonzero(end > 0)
    return take(start, nonempty_runs), take(end, nonempty_runs), take(run_ends, nonempty_runs)


def _find_gaps(chunk: TextChunk, blocks: Blocks) -> tuple[Int64Array, Int64Array]:
    """Return the start and end of the spans between blocks, split only at whitespace."""
    codes = chunk.codes[:-1]
    is_non_space = ~(blocks.mask | take(_IS_WHITESPACE, codes) | (codes == SENTINEL))
    is_boundary = ~link_adjacent(is_non_space, is_non_space)
    enforce_boundary_constraints(is_boundary, codes, chunk.constraint_flags)
    start, end = chunk.split_at_boundaries(is_boundary)
    outside = flatnonzero(~take(blocks.mask, start))
    return take(start, outside), take(end, outside)
