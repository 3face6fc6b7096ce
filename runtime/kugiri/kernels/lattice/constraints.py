"""Partial parsing: the search for the best path that contains given tokens.

The tokens and boundaries are constraint flags on the text. A token's feature pattern then filters
the candidates that cover it.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kugiri.kernels.lattice.candidate_sources import Candidates
from kugiri.kernels.lattice.candidates import find_candidates
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.dictionary_matches import build_boundary_constraints
from kugiri.kernels.lattice.min_costs import build_penalized_lattice
from kugiri.kernels.lattice.sentences import SentenceBatch
from kugiri.kernels.lattice.unknown_words import (
    BLOCKED,
    HAS_MATCH,
    NO_MATCH,
    PositionState,
    append_unknown_words,
    build_category_matches,
)
from kugiri.kernels.lattice.viterbi import ViterbiResult, search_lattice
from kugiri.kernels.lexicon import search_lexicon
from kugiri.kernels.primitives.arrays import expand_ranges, fill, flatnonzero, search_sorted, take
from kugiri.kernels.primitives.objects import look_up_integers
from kugiri.kernels.spans import positions_to_mask
from kugiri.kernels.trie import Matches, concatenate_matches
from kugiri.kernels.types import BoolArray, Int64Array

#: The index of the pattern that matches every entry.
ANY_PATTERN = 0


class TokenConstraints(NamedTuple):
    """Sorted tokens that do not overlap, each within one sentence. Arrays are (tokens,)."""

    start: Int64Array
    end: Int64Array
    pattern: Int64Array  # an index into `matchers`
    #: Per pattern, a mapping from an entry to whether its features match.
    matchers: list[Mapping[int, int]]


def search_constrained(
    context: SearchContext, sentences: SentenceBatch, tokens: TokenConstraints
) -> ViterbiResult:
    """Search `sentences`, whose flags include `tokens`, given as positions in the `TextBatch`.

    A token whose pattern matches no entry becomes a *synthetic* node, whose context ids and cost
    are 0. Its entry is the number of entries in the lexicon plus the index of its pattern.
    """
    candidates = find_candidates(context, sentences)
    tokens = _to_batch_positions(tokens, sentences)
    if len(tokens.start):
        candidates = _filter_candidates(context, sentences, candidates, tokens)
    lattice = build_penalized_lattice(context, sentences, candidates)
    synthetic_nodes = flatnonzero(lattice.entry >= len(context.lexicon.word_params))
    fill(lattice.node_table.word_param, synthetic_nodes, 0)
    return search_lattice(context, lattice)


def _to_batch_positions(tokens: TokenConstraints, sentences: SentenceBatch) -> TokenConstraints:
    """Return the tokens that lie in `sentences`, at its positions."""
    starts = take(sentences.text_position, sentences.start)
    stop = sentences.text_position[-1]
    included = flatnonzero((tokens.start >= starts[0]) & (tokens.start < stop))
    start, end = take(tokens.start, included), take(tokens.end, included)
    shift = take(sentences.start - starts, search_sorted(starts, start + 1) - 1)
    pattern = take(tokens.pattern, included)
    return TokenConstraints(start + shift, end + shift, pattern, tokens.matchers)


def _filter_candidates(
    context: SearchContext,
    sentences: SentenceBatch,
    candidates: Candidates,
    tokens: TokenConstraints,
) -> Candidates:
    """Replace the candidates at each token's start.

    As in MeCab, a token gets the first of these that matches its pattern: (1) the normal candidates
    for its span; (2) the unknown words of its first character's category, if the token is one
    character longer than that category's `length`; (3) the unknown words of its last character's
    category; (4) a synthetic node.
    """
    char_property = context.char_property
    is_token_start = positions_to_mask(tokens.start, len(sentences.codes))
    groups = [
        group.select(flatnonzero(~take(is_token_start, group.start)))
        for group in candidates.matches
    ]
    is_unmatched = np.ones(len(tokens.start), np.bool_)
    words = concatenate_matches(search_lexicon(context.lexicon, sentences.codes, tokens.start))
    groups.append(_select_matching_entries(context, tokens, words, is_unmatched))

    char_class = char_property.get_classes(sentences.codes)
    fill(char_class, sentences.stop, len(char_property.category_mask) - 1)
    match_state = np.full(len(char_class), BLOCKED, np.uint8)
    fill(match_state, tokens.start, HAS_MATCH)
    fill(match_state, take(tokens.start, flatnonzero(is_unmatched)), NO_MATCH)
    state = PositionState(char_class, match_state, build_boundary_constraints(sentences).max_end)
    unknown_groups = groups[:0]
    append_unknown_words(
        unknown_groups, char_property, context.category_layers, context.options, state
    )
    for group in unknown_groups:
        groups.append(_select_matching_entries(context, tokens, group, is_unmatched))

    if len(flatnonzero(is_unmatched)):
        is_one_longer = _exceeds_unknown_length_by_one(context, tokens, char_class)
        for is_eligible, position in (
            (is_one_longer, tokens.start),
            (is_unmatched, tokens.end - 1),
        ):
            index = flatnonzero(is_eligible & is_unmatched)
            category = take(char_property.primary_category, take(char_class, take(position, index)))
            start, end = take(tokens.start, index), take(tokens.end, index)
            group = build_category_matches(char_property, start, end, category)
            groups.append(_select_matching_entries(context, tokens, group, is_unmatched))
        entry = tokens.pattern + len(context.lexicon.word_params)
        synthetic = Matches(tokens.start, tokens.end, entry, np.ones(len(entry), np.int64))
        groups.append(synthetic.select(flatnonzero(is_unmatched)))
    return Candidates(groups, candidates.is_space, candidates.is_non_space)


def _exceeds_unknown_length_by_one(
    context: SearchContext, tokens: TokenConstraints, char_class: Int64Array
) -> BoolArray:
    """Return whether each token has one category and is one longer than its char.def length."""
    char_property, lengths = context.char_property, tokens.end - tokens.start
    positions, token_index = expand_ranges(tokens.start, lengths)
    first_class = take(char_class, tokens.start)
    first_mask = take(take(char_property.category_mask, first_class), token_index)
    has_other_category = (
        take(char_property.category_mask, take(char_class, positions)) & first_mask == 0
    )
    category = take(char_property.primary_category, first_class)
    has_length: BoolArray = lengths == take(char_property.length, category) + 1
    fill(has_length, take(token_index, flatnonzero(has_other_category)), False)
    return has_length


def _select_matching_entries(
    context: SearchContext, tokens: TokenConstraints, matches: Matches, is_unmatched: BoolArray
) -> Matches:
    """Return one match per entry that spans its token and matches the token's pattern.

    The tokens that get one are cleared in `is_unmatched`.
    """
    token = search_sorted(tokens.start, matches.start)
    counts = matches.entry_count * (matches.end == take(tokens.end, token))
    entry, match_index = expand_ranges(matches.first_entry, counts)
    token = take(token, match_index)
    # A user word that is split into several segments is not one token.
    user_entry, offsets = entry - context.lexicon.first_user_entry, context.lexicon.segments.offsets
    is_match = (user_entry < 0) | (take(offsets, user_entry + 1) - take(offsets, user_entry) < 2)
    pattern = take(tokens.pattern, token)
    checked = flatnonzero(pattern != ANY_PATTERN)
    results = look_up_integers(tokens.matchers, take(pattern, checked), take(entry, checked))
    fill(is_match, take(checked, flatnonzero(results == 0)), False)
    selected = flatnonzero(is_match)
    token, entry = take(token, selected), take(entry, selected)
    fill(is_unmatched, token, False)
    start, end = take(tokens.start, token), take(tokens.end, token)
    return Matches(start, end, entry, np.ones(len(entry), np.int64))
