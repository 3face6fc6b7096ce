"""Unknown-word candidates, generated from runs of characters of one char.def category."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.char_property import CharProperty
from kugiri.kernels.lattice.options import LatticeOptions
from kugiri.kernels.primitives.arrays import (
    expand_ranges,
    find_max,
    find_next_true,
    flatnonzero,
    take,
    where,
)
from kugiri.kernels.trie import Matches
from kugiri.kernels.types import BoolArray, Int64Array, UInt8Array

#: The match state of a position: no dictionary word starts there, one does, or the position is in a
#: protected token. A category generates unknown words where `invoke_level > match_state`.
NO_MATCH, HAS_MATCH, BLOCKED = range(3)


class CategoryLayers(NamedTuple):
    """The categories of each character class, distributed over layers with at most one in each.

    The arrays are indexed by `layer * class_count + class`. A class's later categories are in
    higher layers.
    """

    category: Int64Array
    run_mask: Int64Array  # a run extends while adjacent characters share a bit of this mask
    invoke_level: UInt8Array  # 0: never; 1: where no dictionary word starts; 2: always


class PositionState(NamedTuple):
    """The per-position input of unknown-word generation. All arrays are (positions,)."""

    char_class: Int64Array
    match_state: UInt8Array  # NO_MATCH, HAS_MATCH or BLOCKED
    max_end: Int64Array  # the limit for a word that starts here; empty if there are no constraints


def append_unknown_words(
    match_groups: list[Matches],
    char_property: CharProperty,
    layers: CategoryLayers,
    options: LatticeOptions,
    state: PositionState,
) -> None:
    """Append the unknown words of each category layer to `match_groups`."""
    for offset in range(0, len(layers.invoke_level), len(char_property.category_mask)):
        start = flatnonzero(
            take(layers.invoke_level[offset:], state.char_class) > state.match_state
        )
        if len(start):
            category = take(layers.category[offset:], take(state.char_class, start))
            run_mask = take(layers.run_mask[offset:], state.char_class)
            match_groups.append(
                _generate_layer_words(start, category, run_mask, char_property, options, state)
            )


def _generate_layer_words(
    start: Int64Array,
    category: Int64Array,
    run_mask: Int64Array,
    char_property: CharProperty,
    options: LatticeOptions,
    state: PositionState,
) -> Matches:
    """Return the unknown words of one layer at each position in `start`, without duplicates.

    A position generates the lengths 1 to `unknown_length`, and its whole run if that is grouped.
    """
    is_run_end = np.ones(len(run_mask), np.bool_)
    np.equal(run_mask[:-1] & run_mask[1:], 0, is_run_end[:-1])
    run_length = take(find_next_true(is_run_end), start) - start + 1
    unknown_length = take(char_property.length, category) * options.use_unknown_length
    if options.runs_share_any_category:
        unknown_length = _count_category_sharing_chars(run_mask, start, unknown_length)
    if len(state.max_end):
        max_length = take(state.max_end, start) - start
        run_length = np.minimum(run_length, max_length)
        unknown_length = np.minimum(unknown_length, max_length)

    can_group = take(char_property.group, category)
    is_grouped = can_group & (run_length <= options.max_grouping_len + 1)
    if options.runs_share_any_category:
        unknown_length = where(
            can_group, np.minimum(unknown_length, run_length - 1), unknown_length
        )
    else:
        unknown_length = np.minimum(unknown_length, run_length - is_grouped)
    needs_single_character: BoolArray = ~is_grouped
    if options.single_character_as_fallback:
        needs_single_character &= take(state.match_state, start) == NO_MATCH
    unknown_length = np.maximum(unknown_length, needs_single_character)

    length, start_index = expand_ranges(np.ones(len(start), np.int64), unknown_length + is_grouped)
    length = where(
        length > take(unknown_length, start_index), take(run_length, start_index), length
    )
    start = take(start, start_index)
    return build_category_matches(char_property, start, start + length, take(category, start_index))


def _count_category_sharing_chars(
    run_mask: Int64Array, start: Int64Array, max_count: Int64Array
) -> Int64Array:
    """Count the consecutive characters from each start that share a category with the first.

    The count includes the first character, and is at most `max_count`.
    """
    first_mask, count = take(run_mask, start), np.minimum(max_count, 1)
    for _ in range(1, find_max(max_count)):
        count += (count < max_count) & (take(run_mask, start + count) & first_mask != 0)
    return count


def build_category_matches(
    char_property: CharProperty, start: Int64Array, end: Int64Array, category: Int64Array
) -> Matches:
    """Return the spans `start:end` as matches of the unk.def entries of each `category`."""
    first_entry = take(char_property.first_entry, category)
    return Matches(start, end, first_entry, take(char_property.entry_count, category))
