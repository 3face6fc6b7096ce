"""Chunks of a TextBatch that are processed in one pass, and exact lookup for kernels."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.lattice.best_paths import postprocess_tokens
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.dictionary_matches import select_cheapest_homographs
from kugiri.kernels.lexicon import LexiconArrays, search_lexicon
from kugiri.kernels.primitives.arrays import (
    contains_true,
    fill,
    flatnonzero,
    put,
    search_sorted,
    take,
    where,
)
from kugiri.kernels.primitives.objects import read_code_points, read_integers
from kugiri.kernels.scripts import ALNUM_CLASS, DIGIT, LATIN
from kugiri.kernels.spans import (
    CR,
    FORCED_BOUNDARY,
    LF,
    PROTECTED,
    TokenSpans,
    build_protection_flags,
)
from kugiri.kernels.trie import SENTINEL
from kugiri.kernels.types import AnyArray, BoolArray, CodePointArray, Int64Array, UInt8Array

NO_ENTRY = -1


class TextArrays(NamedTuple):
    """The arrays of a TextBatch, without its string."""

    codes: CodePointArray
    offsets: Int64Array
    constraint_flags: UInt8Array

    def find_separators(self, start: int, stop: int) -> Int64Array:
        """Return the positions of the NUL separators in start:stop, relative to `start`."""
        text_range = search_sorted(self.offsets, np.array([start + 1, stop + 1]))
        return self.offsets[text_range[0] : text_range[1]] - (start + 1)


def read_single_text(text: str, protected: list[int]) -> TextArrays:
    """Return the arrays of one str. `protected` lists each protected token's start and end."""
    codes = read_code_points(text)
    flags = build_protection_flags(len(codes), read_integers(protected))
    return TextArrays(codes, np.array([0, len(codes)]), flags)


class TextChunk(NamedTuple):
    """A range of `text` that starts at `offset`. Its positions are relative to `offset`."""

    text: TextArrays
    offset: int
    codes: Int64Array  # (characters + 1,): SENTINEL at each separator and at the end
    constraint_flags: UInt8Array  # (characters,), or empty

    def split_at_boundaries(self, is_boundary: BoolArray) -> tuple[Int64Array, Int64Array]:
        """Return the start and end of each span between boundaries, excluding separators.

        is_boundary: (characters + 1,).
        """
        is_text = self.codes[:-1] != SENTINEL
        return flatnonzero(is_boundary[:-1] & is_text), flatnonzero(is_boundary[1:] & is_text) + 1

    def build_tokens(self, context: SearchContext, words: TokenSpans) -> TokenSpans:
        """Return the postprocessed tokens for the chunk's `words`, at positions in `text`."""
        if contains_true((words.entry < 0) | (words.entry >= len(context.lexicon.word_params))):
            raise IndexError("the trie has an entry index that is out of range")
        shifted = TokenSpans(words.start + self.offset, words.end + self.offset, words.entry)
        return postprocess_tokens(context, self.text.codes, self.text.constraint_flags, shifted)


def extract_chunk(text: TextArrays, start: int, stop: int) -> TextChunk:
    """Return the characters start:stop of `text`. The range must not be empty."""
    codes = take(text.codes, np.arange(start, stop + 1)).astype(np.int64)
    fill(codes, text.find_separators(start, stop), SENTINEL)
    codes[-1] = SENTINEL
    return TextChunk(text, start, codes, text.constraint_flags[start:stop])


def enforce_boundary_constraints(
    is_boundary: BoolArray, codes: AnyArray, constraint_flags: UInt8Array
) -> None:
    """Update `is_boundary` in place: apply forced boundaries, and keep CR LF and protected spans.

    is_boundary[i] is the boundary before codes[i]. The arrays have an element per character, except
    that `constraint_flags` may be empty and `is_boundary` may have one more.
    """
    fill(is_boundary, flatnonzero((codes[1:] == LF) & (codes[:-1] == CR)) + 1, False)
    if len(constraint_flags):
        fill(is_boundary, flatnonzero(constraint_flags & PROTECTED != 0), False)
        fill(is_boundary, flatnonzero(constraint_flags & FORCED_BOUNDARY != 0), True)
        fill(
            is_boundary,
            flatnonzero(constraint_flags[:-1] & ~constraint_flags[1:] & PROTECTED != 0) + 1,
            True,
        )


def find_exact_entries(
    lexicon: LexiconArrays, codes: Int64Array, start: Int64Array, end: Int64Array
) -> Int64Array:
    """Return the entry for each surface codes[start[i]:end[i]], or NO_ENTRY. Starts are unique."""
    entry = np.full(len(start), NO_ENTRY)
    if len(start):
        index_by_start = np.empty(len(codes), np.int64)
        put(index_by_start, start, np.arange(len(start)))
        matches = select_cheapest_homographs(lexicon, search_lexicon(lexicon, codes, start))
        index = take(index_by_start, matches.start)
        exact = flatnonzero(matches.end == take(end, index))
        put(entry, take(index, exact), take(matches.entry, exact))
    return entry


def resolve_entries(
    context: SearchContext, codes: Int64Array, start: Int64Array, end: Int64Array
) -> Int64Array:
    """Return `find_exact_entries`, with an unknown-word entry in place of each NO_ENTRY."""
    entry = find_exact_entries(context.lexicon, codes, start, end)
    first, last = take(codes, start), take(codes, end - 1)
    # A word such as 5G gets the category of its last character.
    is_digit_then_letter = (take(ALNUM_CLASS, first) == DIGIT) & (take(ALNUM_CLASS, last) == LATIN)
    unknown_entry = context.char_property.get_unknown_entries(
        where(is_digit_then_letter, last, first)
    )
    return where(entry == NO_ENTRY, unknown_entry, entry)
