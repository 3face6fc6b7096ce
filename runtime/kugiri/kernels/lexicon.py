"""The system dictionary and the user dictionaries as arrays, and the search over all of them."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.primitives.arrays import expand_ranges, flatnonzero, take, where
from kugiri.kernels.scripts import ALNUM_CLASS, LATIN
from kugiri.kernels.spans import PROTECTED, TokenSpans
from kugiri.kernels.trie import Matches, Trie, common_prefix_search
from kugiri.kernels.types import BoolArray, Int32Array, Int64Array, UInt8Array

#: The number of characters on each side of a boundary that determine which dictionary word
#: overlaps it.
CONTEXT_LENGTH = 15

#: The priority of a user word with an inferred cost at one match. BOOSTED uses its boosted entries,
#: NORMAL uses its ordinary entries, and SUPPRESSED discards the match if the word is suppressible.
BOOSTED, NORMAL, SUPPRESSED = range(3)


class UserTries(NamedTuple):
    """Any number of tries with their arrays concatenated. They hold lexicon-wide entry indexes."""

    concatenated: Trie
    bucket_offsets: Int64Array  # (tries + 1,)
    slot_offsets: Int64Array  # (tries + 1,)

    def get_trie(self, index: int) -> Trie:
        """Return the trie at `index` as views of the concatenated arrays."""
        start, stop = self.slot_offsets[index], self.slot_offsets[index + 1]
        return Trie(
            self.concatenated.shift[self.bucket_offsets[index] : self.bucket_offsets[index + 1]],
            self.concatenated.check[start:stop],
            self.concatenated.child[start:stop],
            self.concatenated.first_entry[start + index : stop + index + 1],
        )


class Segments(NamedTuple):
    """The tokens that user entries are split into. An entry without segments is one token."""

    offsets: Int64Array  # (user entries + 1,): offsets into the other arrays, which are (segments,)
    start: Int64Array  # relative to the start of the word, as is `end`
    end: Int64Array
    entry: Int64Array


class LexiconArrays(NamedTuple):
    """Every entry that a segmenter can produce, with the tries that index them."""

    system_trie: Trie
    user_tries: UserTries
    #: No surface is longer than this, and no match depends on text further from its start.
    max_surface_length: int
    #: (entries,): the system words, then the unknown words, then the user words.
    word_params: Int64Array
    first_user_entry: int
    #: (entries,) or empty: true for the first entry of each removed word.
    is_removed: BoolArray
    #: (entries,) or empty: the word may not start or end inside a run of Latin letters or digits.
    requires_alnum_boundary: BoolArray
    segments: Segments
    #: (entries,) or empty. For the first entry of a word with an inferred cost, this is the first
    #: of its *boosted* entries, which are copies with a lower cost. It is 0 for other entries.
    boosted_entry: Int32Array
    #: The same shape as `boosted_entry`: the word may not split a longer dictionary word.
    is_suppressible: BoolArray


def search_lexicon(lexicon: LexiconArrays, codes: Int64Array, starts: Int64Array) -> list[Matches]:
    """Return the matches that begin at `starts`, one `Matches` per dictionary, in tie order."""
    match_groups = [
        common_prefix_search(lexicon.system_trie, codes, starts, lexicon.max_surface_length)
    ]
    for index in range(len(lexicon.user_tries.slot_offsets) - 1):
        matches = common_prefix_search(
            lexicon.user_tries.get_trie(index), codes, starts, lexicon.max_surface_length
        )
        if len(lexicon.requires_alnum_boundary):
            start, end = matches.start, matches.end
            splits_run = is_inside_alnum_run(codes, start) | is_inside_alnum_run(codes, end)
            requires_boundary = take(lexicon.requires_alnum_boundary, matches.first_entry)
            matches = matches.select(flatnonzero(~(splits_run & requires_boundary)))
        match_groups.append(matches)
    if len(lexicon.is_removed):
        for index, matches in enumerate(match_groups):
            match_groups[index] = matches.select(
                flatnonzero(~take(lexicon.is_removed, matches.first_entry))
            )
    return match_groups


def is_inside_alnum_run(codes: Int64Array, boundaries: Int64Array) -> BoolArray:
    """Return whether each boundary lies between two Latin letters or between two digits."""
    left_class = take(ALNUM_CLASS, take(codes, boundaries - 1))
    right_class = take(ALNUM_CLASS, take(codes, boundaries))
    is_inside: BoolArray = (boundaries > 0) & (left_class >= LATIN) & (left_class == right_class)
    return is_inside


def expand_segments(
    lexicon: LexiconArrays, constraint_flags: UInt8Array, spans: TokenSpans
) -> tuple[TokenSpans, Int64Array]:
    """Replace each word that has segments with those segments, unless it is protected.

    Returns the tokens and each token's index into `spans`. `lexicon.segments` must not be empty.
    `constraint_flags` is that of the `TextBatch`.
    """
    segments = lexicon.segments
    user_entry = spans.entry - lexicon.first_user_entry
    first_segment, is_splittable = take(segments.offsets, user_entry), user_entry >= 0
    if len(constraint_flags):
        is_splittable &= take(constraint_flags, spans.start) & PROTECTED == 0
    count = (take(segments.offsets, user_entry + 1) - first_segment) * is_splittable
    segment_index, word_index = expand_ranges(first_segment, np.maximum(count, 1))
    start, end, entry = spans.select(word_index)
    is_segment = take(count, word_index) > 0
    tokens = TokenSpans(
        where(is_segment, start + take(segments.start, segment_index), start),
        where(is_segment, start + take(segments.end, segment_index), end),
        where(is_segment, take(segments.entry, segment_index), entry),
    )
    return tokens, word_index
