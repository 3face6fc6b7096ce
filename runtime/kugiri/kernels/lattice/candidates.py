"""Candidate generation: every match that a path may use."""

from kugiri.kernels.lattice.candidate_sources import (
    Candidates,
    add_unknown_candidates,
    build_char_info,
    find_dictionary_matches,
)
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.sentences import SentenceBatch
from kugiri.kernels.lattice.user_word_priority import apply_user_word_priority


def find_candidates(context: SearchContext, sentences: SentenceBatch) -> Candidates:
    """Return the dictionary matches, with user word priority applied, and the unknown words."""
    char_info = build_char_info(context, sentences)
    match_groups = find_dictionary_matches(context, sentences, char_info)
    if len(context.lexicon.boosted_entry):
        match_groups = apply_user_word_priority(context, sentences, char_info, match_groups)
    return add_unknown_candidates(context, sentences, char_info, match_groups)


def find_unfiltered_candidates(context: SearchContext, sentences: SentenceBatch) -> Candidates:
    """Return the candidates without applying user word priority.

    This is for callers that select no path, and therefore need every match of a user word.
    """
    char_info = build_char_info(context, sentences)
    return add_unknown_candidates(
        context, sentences, char_info, find_dictionary_matches(context, sentences, char_info)
    )
