"""Costs added to lattice nodes: decompose mode's length penalty and the left-space penalty."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.lattice.construction import Lattice
from kugiri.kernels.primitives.arrays import (
    add_at,
    counts_to_offsets,
    expand_ranges,
    flatnonzero,
    take,
    where,
)
from kugiri.kernels.scripts import is_kanji
from kugiri.kernels.trie import SENTINEL
from kugiri.kernels.types import BoolArray, Int16Array, Int64Array
from kugiri.kernels.word_params import pack_cost_delta

#: This plus a word cost and a space penalty still fits the 32 bits of a node's cost.
_MAX_PENALTY = 2**30


class Decompose(NamedTuple):
    """The settings of decompose mode, which splits compounds by penalizing long words.

    Pass an instance as `mode`, as in `Segmenter("ipadic", mode=Decompose(3))`. `mode="decompose"`
    uses the defaults. User words are not penalized.

    Args:
        kanji_penalty_length_threshold: The number of characters above which a word that consists
            only of kanji is penalized.
        kanji_penalty_length_penalty: The cost added to such a word for each character above that
            threshold.
        other_penalty_length_threshold: The number of characters above which any other word is
            penalized.
        other_penalty_length_penalty: The cost added to such a word for each character above that
            threshold.
    """

    kanji_penalty_length_threshold: int = 2
    kanji_penalty_length_penalty: int = 3000
    other_penalty_length_threshold: int = 7
    other_penalty_length_penalty: int = 1700


class SpacePenalties(NamedTuple):
    """The cost added to each entry after whitespace. Both arrays are empty if there is none."""

    cost_index: Int16Array  # (entries,): an index into `costs`
    costs: Int64Array


def apply_length_penalty(lattice: Lattice, mode: Decompose, first_user_entry: int) -> None:
    """Add decompose mode's penalties to the word costs in `lattice`.

    User words are exempt, because their entries already specify how they are split.
    """
    kanji_threshold, kanji_penalty, other_threshold, other_penalty = mode
    if not (kanji_penalty or other_penalty):
        return
    codes, start = lattice.sentences.codes, take(lattice.word_start, lattice.start_boundary)
    is_long = lattice.word_end - start > min(kanji_threshold, other_threshold)
    long_words = flatnonzero(is_long & (lattice.word_end < len(codes)))
    is_system_word = take(lattice.entry, take(lattice.node_offsets, long_words)) < first_user_entry
    long_words = take(long_words, flatnonzero(is_system_word))
    start, end = take(start, long_words), take(lattice.word_end, long_words)
    length = end - start
    kanji_offsets = counts_to_offsets(is_kanji(codes))
    is_all_kanji = take(kanji_offsets, end) - take(kanji_offsets, start) == length
    penalty = where(
        is_all_kanji & (length > kanji_threshold),
        (length - kanji_threshold) * kanji_penalty,
        np.maximum(length - other_threshold, 0) * other_penalty,
    )
    nodes, group_index = lattice.get_nodes(long_words)
    cost_delta = pack_cost_delta(np.minimum(penalty, _MAX_PENALTY))
    add_at(lattice.node_table.word_param, nodes, take(cost_delta, group_index))


def apply_space_penalty(
    lattice: Lattice, penalties: SpacePenalties, is_space: BoolArray, requires_skipped_space: bool
) -> None:
    """Add `penalties` to the word costs of the nodes in `lattice` that follow whitespace."""
    if not len(penalties.costs):
        return
    word_start, begin_node_offsets = lattice.word_start, lattice.node_table.begin_node_offsets
    # The position before a sentence holds the previous sentence's SENTINEL, which is not a space.
    follows_space = (
        lattice.boundary_position < word_start
        if requires_skipped_space
        else take(is_space, word_start - 1) & (word_start > 0)
    )
    boundaries = flatnonzero(
        follows_space & (take(lattice.sentences.codes, word_start) != SENTINEL)
    )
    first_node = take(begin_node_offsets, boundaries)
    nodes, _ = expand_ranges(first_node, take(begin_node_offsets[1:], boundaries) - first_node)
    cost_index = take(penalties.cost_index, take(lattice.entry, nodes))
    add_at(lattice.node_table.word_param, nodes, take(pack_cost_delta(penalties.costs), cost_index))
