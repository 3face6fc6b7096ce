"""The priority of user words with inferred costs.

Each match of such a word is BOOSTED, NORMAL or SUPPRESSED. Its priority depends on the words that
would overlap its start and end boundaries if the user word did not exist.
"""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.lattice.candidate_sources import (
    CharInfo,
    add_unknown_candidates,
    build_char_info,
    find_dictionary_matches,
)
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.korean import demote_korean_endings
from kugiri.kernels.lattice.min_costs import build_penalized_lattice, compute_min_costs
from kugiri.kernels.lattice.sentences import SentenceBatch, build_sentence_batch
from kugiri.kernels.lexicon import (
    BOOSTED,
    CONTEXT_LENGTH,
    NORMAL,
    SUPPRESSED,
    LexiconArrays,
    is_inside_alnum_run,
)
from kugiri.kernels.primitives.arrays import (
    backtrack,
    cumulative_max,
    expand_ranges,
    fill,
    flatnonzero,
    maximum_at,
    put,
    take,
    where,
)
from kugiri.kernels.spans import positions_to_mask
from kugiri.kernels.trie import SENTINEL, Matches, concatenate_matches
from kugiri.kernels.types import BoolArray, Int64Array

#: A dictionary word of at least this length rarely matches by chance inside an unknown word.
MIN_RELIABLE_LENGTH = 3
#: The same holds for a user word of this length, even if it leaves a fragment of the unknown word.
_MIN_RELIABLE_USER_LENGTH = 5
#: A dictionary word of at least this length leaves too little of CONTEXT_LENGTH for a context
#: search, so it is assumed to be on the best path.
_MIN_UNVERIFIED_LENGTH = CONTEXT_LENGTH - 1
#: The maximum number of context windows in one lattice, which bounds its memory.
_MAX_CONTEXT_WINDOWS = 2048
_SAMPLE_SYMBOL, _KATAKANA_MIDDLE_DOT = ord("!"), ord("・")


class BoundaryOverlaps(NamedTuple):
    """The words that overlap the boundary before each position. Both arrays are (positions,)."""

    known_length: Int64Array  # the length of an overlapping dictionary word, or 0
    in_unknown_run: BoolArray  # whether a grouped unknown word, such as a katakana run, overlaps


def apply_user_word_priority(
    context: SearchContext,
    sentences: SentenceBatch,
    char_info: CharInfo,
    match_groups: list[Matches],
) -> list[Matches]:
    """Return `match_groups` with boosted entries substituted and suppressed matches removed.

    A word with an inferred cost is boosted except where it would split other words.
    """
    lexicon = context.lexicon
    inferred_indexes = [
        flatnonzero(take(lexicon.boosted_entry, group.first_entry) > 0) for group in match_groups
    ]
    matches = concatenate_matches(
        [match_groups[i].select(index) for i, index in enumerate(inferred_indexes)]
    )
    if not len(matches.start):
        return match_groups
    other_matches = concatenate_matches(_select_unsuppressible_words(lexicon, match_groups))

    # Most matches are boosted even if every overlapping candidate is assumed to be on the best
    # path. Only the others need a context search.
    overlaps = BoundaryOverlaps(
        compute_max_overlap_lengths(other_matches, len(sentences.codes)),
        _find_unknown_run_interiors(context, sentences, char_info),
    )
    undecided = matches.select(
        flatnonzero(compute_user_word_priority(matches, other_matches, overlaps) != BOOSTED)
    )
    needs_search = np.zeros(len(sentences.codes), np.bool_)
    fill(needs_search, undecided.start, True)
    fill(needs_search, undecided.end, True)
    needs_search &= ((overlaps.known_length > 0) | overlaps.in_unknown_run) & (
        overlaps.known_length < _MIN_UNVERIFIED_LENGTH
    )
    boundaries = flatnonzero(needs_search)
    for offset in range(0, len(boundaries), _MAX_CONTEXT_WINDOWS):
        boundary_batch = boundaries[offset : offset + _MAX_CONTEXT_WINDOWS]
        _refine_overlaps(context, sentences, char_info, boundary_batch, overlaps)
    priority = compute_user_word_priority(matches, other_matches, overlaps)
    starts_in_run = is_inside_alnum_run(sentences.codes, matches.start)
    ends_in_run = is_inside_alnum_run(sentences.codes, matches.end)
    fill(priority, flatnonzero(starts_in_run | ends_in_run), SUPPRESSED)
    demote_korean_endings(priority, matches, other_matches, sentences.codes)

    prioritized_groups, offset = [], 0
    for group_index, group in enumerate(match_groups):
        group_priority, inferred = np.full(len(group.start), -1), inferred_indexes[group_index]
        put(group_priority, inferred, priority[offset : offset + len(inferred)])
        offset += len(inferred)
        entry = group.first_entry
        is_kept = (group_priority != SUPPRESSED) | ~take(lexicon.is_suppressible, entry)
        entry = where(
            group_priority == BOOSTED, take(lexicon.boosted_entry, entry).astype(np.int64), entry
        )
        prioritized_groups.append(
            Matches(group.start, group.end, entry, group.entry_count).select(flatnonzero(is_kept))
        )
    return prioritized_groups


def _select_unsuppressible_words(
    lexicon: LexiconArrays, match_groups: list[Matches]
) -> list[Matches]:
    return [
        matches.select(flatnonzero(~take(lexicon.is_suppressible, matches.first_entry)))
        for matches in match_groups
    ]


def _find_unknown_run_interiors(
    context: SearchContext, sentences: SentenceBatch, char_info: CharInfo
) -> BoolArray:
    """Return whether each boundary is inside a run of letters that is always an unknown word.

    These are the runs of a category that has both INVOKE and GROUP set, excluding symbols.
    """
    char_property = context.char_property
    is_inside = np.zeros(len(char_info.is_non_space), np.bool_)
    if len(char_info.char_class):
        category = take(char_property.primary_category, char_info.char_class)
        is_grouped = take(char_property.invoke & char_property.group, category)
        symbol_class = char_property.get_classes(np.full(1, _SAMPLE_SYMBOL))
        symbol_category = take(char_property.primary_category, symbol_class)[0]
        is_grouped &= (
            (category != symbol_category)
            & (sentences.codes != _KATAKANA_MIDDLE_DOT)
            & (sentences.codes != SENTINEL)
        )
        np.logical_and(
            is_grouped[1:] & is_grouped[:-1], category[1:] == category[:-1], is_inside[1:]
        )
    return is_inside


def _refine_overlaps(
    context: SearchContext,
    sentences: SentenceBatch,
    char_info: CharInfo,
    boundaries: Int64Array,
    overlaps: BoundaryOverlaps,
) -> None:
    """Set `overlaps` at `boundaries` from the best path that uses no suppressible word.

    Each boundary is searched in a window of CONTEXT_LENGTH characters on each side, so the result
    does not depend on how the text was divided into chunks.
    """
    sentence_index = take(sentences.sentence_index, boundaries)
    start = np.maximum(boundaries - CONTEXT_LENGTH, take(sentences.start, sentence_index))
    stop = np.minimum(boundaries + CONTEXT_LENGTH, take(sentences.stop, sentence_index))
    # Trailing whitespace is trimmed so that each window has exactly one EOS node.
    trimmed_stop = cumulative_max(np.arange(1, len(sentences.codes) + 1) * char_info.is_non_space)
    stop = np.maximum(take(trimmed_stop, stop - 1), start)
    context_windows = build_sentence_batch(
        sentences.codes.astype(np.uint32), sentences.constraint_flags, start, stop
    )
    words = _find_best_unsuppressible_words(context, context_windows)

    position = context_windows.start + boundaries - start
    lexicon, position_count = context.lexicon, len(context_windows.codes)
    is_unknown = words.first_entry >= context.char_property.first_entry[0]
    is_unknown &= words.first_entry < lexicon.first_user_entry
    known_words = words.select(flatnonzero(~is_unknown))
    known_length = take(compute_max_overlap_lengths(known_words, position_count), position)
    unknown_words = words.select(flatnonzero(is_unknown))
    in_unknown_word = take(compute_max_overlap_lengths(unknown_words, position_count), position) > 0
    # An unknown word on the window's path may cover a dictionary word that it would not cover if
    # its run began before the window. A reliably long dictionary word therefore still counts.
    candidate_length = take(overlaps.known_length, boundaries)
    known_length = where(
        in_unknown_word & (candidate_length >= MIN_RELIABLE_LENGTH), candidate_length, known_length
    )
    is_past_window = position >= context_windows.stop
    put(overlaps.known_length, boundaries, known_length * ~is_past_window)
    in_unknown_run = in_unknown_word & ~is_past_window & take(overlaps.in_unknown_run, boundaries)
    put(overlaps.in_unknown_run, boundaries, in_unknown_run)


def _find_best_unsuppressible_words(context: SearchContext, sentences: SentenceBatch) -> Matches:
    """Return the positions and entries of each sentence's best path without suppressible words."""
    char_info = build_char_info(context, sentences)
    match_groups = _select_unsuppressible_words(
        context.lexicon, find_dictionary_matches(context, sentences, char_info)
    )
    lattice = build_penalized_lattice(
        context, sentences, add_unknown_candidates(context, sentences, char_info, match_groups)
    )
    packed, index_bits = compute_min_costs(context, lattice)
    nodes = backtrack(packed, index_bits, lattice.eos_nodes)
    words, entry = take(lattice.word_index, nodes), take(lattice.entry, nodes)
    return Matches(
        lattice.get_word_starts(words), take(lattice.word_end, words), entry, np.ones_like(entry)
    )


def compute_max_overlap_lengths(matches: Matches, position_count: int) -> Int64Array:
    """Return (position_count,): the length of the longest match that spans each boundary, or 0."""
    length, max_length = matches.end - matches.start, np.zeros(position_count, np.int64)
    inner_boundary, match_index = expand_ranges(matches.start + 1, length - 1)
    maximum_at(max_length, inner_boundary, take(length, match_index))
    return max_length


def compute_user_word_priority(
    matches: Matches, other_matches: Matches, overlaps: BoundaryOverlaps
) -> Int64Array:
    """Return the priority of each of `matches`, which are user words with inferred costs.

    `other_matches` are the dictionary matches that cannot be suppressed. A match is SUPPRESSED if
    it splits a longer word. Otherwise it is NORMAL if it has a conflict at either boundary or
    leaves a fragment at both, and BOOSTED if not.
    """
    length, position_count = matches.end - matches.start, len(overlaps.known_length)
    reliable_matches = other_matches.select(
        flatnonzero(other_matches.end - other_matches.start >= MIN_RELIABLE_LENGTH)
    )
    has_left_fragment, has_left_conflict = _classify_boundaries(
        matches.start,
        length,
        positions_to_mask(matches.end, position_count),
        positions_to_mask(reliable_matches.end, position_count),
        overlaps,
    )
    has_right_fragment, has_right_conflict = _classify_boundaries(
        matches.end,
        length,
        positions_to_mask(matches.start, position_count),
        positions_to_mask(reliable_matches.start, position_count),
        overlaps,
    )
    priority = np.full(len(length), BOOSTED)
    is_ambiguous = has_left_conflict | has_right_conflict | (has_left_fragment & has_right_fragment)
    fill(priority, flatnonzero(is_ambiguous), NORMAL)
    max_overlap_length = np.maximum(
        take(overlaps.known_length, matches.start), take(overlaps.known_length, matches.end)
    )
    fill(priority, flatnonzero(max_overlap_length > length), SUPPRESSED)
    return priority


def _classify_boundaries(
    boundaries: Int64Array,
    length: Int64Array,
    adjoins_user_word: BoolArray,
    adjoins_reliable_word: BoolArray,
    overlaps: BoundaryOverlaps,
) -> tuple[BoolArray, BoolArray]:
    """Return whether each match's boundary leaves a fragment, and whether that is a conflict.

    A boundary leaves a *fragment* if it splits a word and no other user word adjoins it. This is a
    *conflict* if the split word is an unknown word, or is at least as long as the match.
    """
    known_length = take(overlaps.known_length, boundaries)
    is_isolated = ~take(adjoins_user_word, boundaries)
    splits_run = (
        take(overlaps.in_unknown_run, boundaries)
        & ~take(adjoins_reliable_word, boundaries)
        & (length < _MIN_RELIABLE_USER_LENGTH)
    )
    return (
        is_isolated & (splits_run | (known_length > 0)),
        is_isolated & (splits_run | (known_length >= length)),
    )
