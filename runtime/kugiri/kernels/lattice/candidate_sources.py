"""Candidates from the dictionaries, from char.def and from protected tokens."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.dictionary_matches import (
    BoundaryConstraints,
    build_boundary_constraints,
    find_constrained_matches,
    select_cheapest_homographs,
)
from kugiri.kernels.lattice.sentences import SentenceBatch
from kugiri.kernels.lattice.unknown_words import (
    BLOCKED,
    HAS_MATCH,
    PositionState,
    append_unknown_words,
    build_category_matches,
)
from kugiri.kernels.primitives.arrays import fill, find_next_true, flatnonzero, search_sorted, take
from kugiri.kernels.trie import SENTINEL, Matches
from kugiri.kernels.types import BoolArray, Int64Array


class Candidates(NamedTuple):
    """The input of lattice construction."""

    matches: list[Matches]  # a tie between candidates with the same span goes to the first listed
    is_space: BoolArray  # (positions,)
    is_non_space: BoolArray  # (positions,): false only for whitespace that paths skip


class CharInfo(NamedTuple):
    """The per-position data that candidate generation needs. All arrays are (positions,)."""

    char_class: Int64Array  # empty if `options.use_dag_candidates`
    is_space: BoolArray
    is_non_space: BoolArray  # false only for whitespace that paths skip
    constraints: BoundaryConstraints


def build_char_info(context: SearchContext, sentences: SentenceBatch) -> CharInfo:
    """Classify each position. Whitespace inside a protected token does not count as whitespace."""
    char_property, constraints = context.char_property, build_boundary_constraints(sentences)
    all_true = np.ones(len(sentences.codes), np.bool_)
    if context.options.use_dag_candidates:
        return CharInfo(sentences.stop[:0], ~all_true, all_true, constraints)
    char_class = char_property.get_classes(sentences.codes)
    fill(char_class, sentences.stop, len(char_property.category_mask) - 1)
    is_space = take(char_property.is_space, char_class)
    if len(constraints.max_end):
        is_space &= ~constraints.is_protected
    return CharInfo(
        char_class,
        is_space,
        ~is_space if context.options.skip_whitespace else all_true,
        constraints,
    )


def find_dictionary_matches(
    context: SearchContext, sentences: SentenceBatch, char_info: CharInfo
) -> list[Matches]:
    """Return the matches at every position that is not skipped, one `Matches` per dictionary."""
    match_groups = find_constrained_matches(
        context.lexicon, sentences, flatnonzero(char_info.is_non_space), char_info.constraints
    )
    if len(context.break_codes) and context.options.breaks_system_words:
        matches = match_groups[0]
        is_allowed = matches.end <= take(_find_next_breaks(context, sentences), matches.start)
        match_groups[0] = matches.select(flatnonzero(is_allowed))
    return match_groups


def _find_next_breaks(context: SearchContext, sentences: SentenceBatch) -> Int64Array:
    """Return, per position, the next boundary between a break character and another character."""
    codes, break_codes = sentences.codes, context.break_codes
    is_break = take(break_codes, search_sorted(break_codes, codes)) == codes
    is_last = np.ones(len(codes), np.bool_)
    np.not_equal(is_break[:-1], is_break[1:], is_last[:-1])
    return find_next_true(is_last) + 1


def add_unknown_candidates(
    context: SearchContext,
    sentences: SentenceBatch,
    char_info: CharInfo,
    match_groups: list[Matches],
) -> Candidates:
    """Return `match_groups` plus the unknown-word candidates that char.def generates.

    The list `match_groups` may be extended in place.
    """
    char_property = context.char_property
    char_class, is_space, is_non_space, constraints = char_info
    if context.options.use_dag_candidates:
        return Candidates(
            _build_dag_candidates(context, sentences, match_groups), is_space, is_non_space
        )
    match_state = np.zeros(len(char_class), np.uint8)
    for matches in match_groups:
        fill(match_state, matches.start, HAS_MATCH)
    if len(constraints.max_end):
        # A protected token without a dictionary match becomes a single unknown word.
        start = flatnonzero(constraints.is_protected & (match_state != HAS_MATCH))
        category = take(char_property.primary_category, take(char_class, start))
        match_groups.append(
            build_category_matches(char_property, start, take(constraints.max_end, start), category)
        )
        fill(match_state, flatnonzero(constraints.is_protected), BLOCKED)
    max_end = constraints.max_end
    if len(context.break_codes):
        next_break = _find_next_breaks(context, sentences)
        max_end = np.minimum(max_end, next_break) if len(max_end) else next_break
    state = PositionState(char_class, match_state, max_end)
    append_unknown_words(
        match_groups, char_property, context.category_layers, context.options, state
    )
    return Candidates(match_groups, is_space, is_non_space)


def _build_dag_candidates(
    context: SearchContext, sentences: SentenceBatch, match_groups: list[Matches]
) -> list[Matches]:
    """Return every dictionary match, and then the single characters at which no match begins."""
    is_unmatched = sentences.codes != SENTINEL
    start, end, entry = select_cheapest_homographs(context.lexicon, match_groups)
    fill(is_unmatched, start, False)
    unmatched = flatnonzero(is_unmatched)
    # In the Chinese dictionaries, unk.def's cost is that of frequency 1, which jieba assumes.
    unknown_entry = context.char_property.get_unknown_entries(take(sentences.codes, unmatched))
    return [
        Matches(start, end, entry, np.ones(len(start), np.int64)),
        Matches(unmatched, unmatched + 1, unknown_entry, np.ones(len(unmatched), np.int64)),
    ]
