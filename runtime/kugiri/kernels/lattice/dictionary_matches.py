"""Dictionary matches in a batch of sentences, subject to forced boundaries and protected tokens."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.lattice.sentences import SentenceBatch
from kugiri.kernels.lexicon import LexiconArrays, search_lexicon
from kugiri.kernels.primitives.arrays import (
    expand_ranges,
    fill,
    find_next_true,
    flatnonzero,
    minimum_at,
    put,
    search_sorted,
    take,
)
from kugiri.kernels.spans import FORCED_BOUNDARY, PROTECTED, TokenSpans, concatenate_spans
from kugiri.kernels.trie import Matches
from kugiri.kernels.types import BoolArray, Int64Array
from kugiri.kernels.word_params import get_word_cost


class BoundaryConstraints(NamedTuple):
    """Both arrays are (positions,), or empty if the text has no constraint flags."""

    max_end: Int64Array  # the position of the next forced boundary or SENTINEL
    is_protected: BoolArray


def build_boundary_constraints(sentences: SentenceBatch) -> BoundaryConstraints:
    if not len(sentences.constraint_flags):
        return BoundaryConstraints(sentences.stop[:0], np.zeros(0, np.bool_))
    is_protected = sentences.constraint_flags & PROTECTED != 0
    is_forced = sentences.constraint_flags & FORCED_BOUNDARY != 0
    fill(is_protected, sentences.stop, False)
    fill(is_forced, sentences.stop, True)
    return BoundaryConstraints(
        take(find_next_true(is_forced), np.arange(1, len(is_forced) + 1)), is_protected
    )


def find_constrained_matches(
    lexicon: LexiconArrays,
    sentences: SentenceBatch,
    starts: Int64Array,
    constraints: BoundaryConstraints,
) -> list[Matches]:
    """Return the matches that begin at `starts`, one `Matches` per dictionary.

    Matches that span a forced boundary or split a protected token are excluded.
    """
    match_groups = search_lexicon(lexicon, sentences.codes, starts)
    if len(constraints.max_end):
        for index, matches in enumerate(match_groups):
            remaining_length = take(constraints.max_end, matches.start) - matches.end
            is_allowed = (remaining_length == 0) | (
                (remaining_length > 0) & ~take(constraints.is_protected, matches.start)
            )
            match_groups[index] = matches.select(flatnonzero(is_allowed))
    return match_groups


def select_cheapest_homographs(lexicon: LexiconArrays, match_groups: list[Matches]) -> TokenSpans:
    """Return each distinct span, with its lowest-cost entry in the last dictionary that has it.

    Algorithms without connection costs use this to choose among homographs.
    """
    parts = []
    for index, matches in enumerate(match_groups):
        for later_matches in match_groups[index + 1 :]:
            matches = matches.select(flatnonzero(~_is_span_in(matches, later_matches)))
        parts.append(
            TokenSpans(matches.start, matches.end, _find_cheapest_entries(lexicon, matches))
        )
    return concatenate_spans(parts)


def _is_span_in(matches: Matches, other_matches: Matches) -> BoolArray:
    """Return whether each span occurs in `other_matches`, which is sorted by length and start."""
    if not len(other_matches.start):
        return np.zeros(len(matches.start), np.bool_)
    sorted_keys, keys = _pack_length_and_start(other_matches), _pack_length_and_start(matches)
    is_present: BoolArray = take(sorted_keys, search_sorted(sorted_keys, keys)) == keys
    return is_present


def _pack_length_and_start(matches: Matches) -> Int64Array:
    return (matches.end - matches.start << 32) + matches.start


def _find_cheapest_entries(lexicon: LexiconArrays, matches: Matches) -> Int64Array:
    ambiguous = flatnonzero(matches.entry_count > 1)
    if not len(ambiguous):
        return matches.first_entry
    homograph, group_index = expand_ranges(
        take(matches.first_entry, ambiguous), take(matches.entry_count, ambiguous)
    )
    min_key = np.full(len(ambiguous), np.iinfo(np.int64).max)  # cost << 32 | entry
    keys = (get_word_cost(take(lexicon.word_params, homograph)) << 32) + homograph
    minimum_at(min_key, group_index, keys)
    entry = matches.first_entry.copy()
    put(entry, ambiguous, min_key & 0xFFFFFFFF)
    return entry
