"""Korean rules for the priority of user words."""

from kugiri.kernels.lexicon import BOOSTED, NORMAL, SUPPRESSED
from kugiri.kernels.primitives.arrays import contains_true, fill, flatnonzero, take
from kugiri.kernels.spans import positions_to_mask
from kugiri.kernels.trie import Matches
from kugiri.kernels.types import Int64Array

_FIRST_HANGUL, _LAST_HANGUL = ord("가"), ord("힣")


def demote_korean_endings(
    priority: Int64Array, matches: Matches, other_matches: Matches, codes: Int64Array
) -> None:
    """Lower the `priority` of two-syllable matches that follow a Hangul syllable, in place.

    Such a match may be an ending, as 기도 is in 넘어지기도, and treating it as a noun would split
    the preceding word. It becomes NORMAL, unless a BOOSTED match ends at its start. It becomes
    SUPPRESSED if `other_matches` also has the same span and a longer word that ends at its start.
    """
    position_count, start = len(codes), matches.start
    is_hangul = (codes >= _FIRST_HANGUL) & (codes <= _LAST_HANGUL)
    may_be_ending = take(is_hangul, start) & take(is_hangul, start - 1) & (start > 0)
    may_be_ending &= (matches.end - start == 2) & (priority != SUPPRESSED)
    if not contains_true(may_be_ending):
        return
    boosted_ends = take(matches.end, flatnonzero(priority == BOOSTED))
    may_be_ending &= ~take(positions_to_mask(boosted_ends, position_count), start)
    fill(priority, flatnonzero(may_be_ending), NORMAL)
    length = other_matches.end - other_matches.start
    two_syllable_starts = take(other_matches.start, flatnonzero(length == 2))
    is_known = take(positions_to_mask(two_syllable_starts, position_count), start)
    longer_word_ends = take(other_matches.end, flatnonzero(length > 2))
    follows_longer_word = take(positions_to_mask(longer_word_ends, position_count), start)
    fill(priority, flatnonzero(may_be_ending & is_known & follows_longer_word), SUPPRESSED)
