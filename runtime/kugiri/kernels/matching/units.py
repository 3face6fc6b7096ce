"""A unit is one character, or a whole Latin word, number, CR LF or protected span.

Words consist of whole units, so an entry never splits a longer Latin word.
"""

import numpy as np

from kugiri.kernels.chunks import TextArrays, enforce_boundary_constraints
from kugiri.kernels.lattice.dictionary_matches import (
    build_boundary_constraints,
    find_constrained_matches,
    select_cheapest_homographs,
)
from kugiri.kernels.lattice.sentences import build_sentence_batch
from kugiri.kernels.lexicon import LexiconArrays
from kugiri.kernels.primitives.arrays import fill, flatnonzero, put, take
from kugiri.kernels.scripts import ALNUM_CLASS, DIGIT, DOT, OTHER_LETTER
from kugiri.kernels.spans import FORCED_BOUNDARY, TokenSpans
from kugiri.kernels.trie import SENTINEL
from kugiri.kernels.types import BoolArray, CodePointArray, Int64Array, UInt8Array


def find_unit_offsets(codes: CodePointArray, constraint_flags: UInt8Array) -> Int64Array:
    """Return (units + 1,) offsets: unit u is codes[offsets[u]:offsets[u + 1]].

    Each separator between texts is a unit.
    """
    alnum_class = take(ALNUM_CLASS, codes)
    is_joinable = alnum_class >= OTHER_LETTER
    is_decimal_point = (
        (alnum_class[1:-1] == DOT) & (alnum_class[:-2] == DIGIT) & (alnum_class[2:] == DIGIT)
    )
    fill(is_joinable, flatnonzero(is_decimal_point) + 1, True)
    is_boundary = np.ones(len(alnum_class) + 1, np.bool_)
    np.logical_not(is_joinable[1:] & is_joinable[:-1], is_boundary[1:-1])
    enforce_boundary_constraints(is_boundary, codes, constraint_flags)
    return flatnonzero(is_boundary)


def find_unit_words(
    lexicon: LexiconArrays, text: TextArrays, unit_offsets: Int64Array
) -> TokenSpans:
    """Return the dictionary words within `unit_offsets`, with start and end as unit indexes."""
    start, stop = unit_offsets[0], min(unit_offsets[-1], len(text.codes) - 1)
    sentences = build_sentence_batch(
        text.codes, text.constraint_flags, np.full(1, start), np.full(1, stop)
    )
    fill(sentences.codes, text.find_separators(start, stop), SENTINEL)
    positions = unit_offsets - start
    words = select_cheapest_homographs(
        lexicon,
        find_constrained_matches(
            lexicon, sentences, positions[:-1], build_boundary_constraints(sentences)
        ),
    )
    if positions[-1] == len(positions) - 1:  # every unit is a character
        return words
    unit_by_position = np.full(positions[-1] + 1, -1)
    put(unit_by_position, positions, np.arange(len(positions)))
    words = TokenSpans(
        take(unit_by_position, words.start), take(unit_by_position, words.end), words.entry
    )
    return words.select(flatnonzero(words.end >= 0))


def find_clause_breaks(
    is_alphanumeric: BoolArray, text: TextArrays, starts: Int64Array
) -> BoolArray:
    """Return whether each unit is non-alphanumeric or follows a forced boundary.

    Punctuation, symbols, whitespace and separators are non-alphanumeric.
    """
    is_break = ~take(is_alphanumeric, take(text.codes, starts))
    if len(text.constraint_flags):
        is_break |= take(text.constraint_flags, starts) & FORCED_BOUNDARY != 0
    return is_break
