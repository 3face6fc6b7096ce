"""Classify the characters of a text, and remove the separators that writers omit at will."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.primitives.arrays import (
    concatenate,
    counts_to_offsets,
    fill,
    flatnonzero,
    take,
)
from kugiri.kernels.types import BoolArray, Int64Array, UInt8Array

#: The scripts. Callers compare these values with < and >, so their order is significant. LETTER
#: covers the alphabets that separate words with spaces.
OTHER, SEPARATOR, LETTER, DIGIT, HIRAGANA, HAN, HANGUL, KATAKANA = range(8)
SPACE = ord(" ")

_COMMA, _PLUS, _SHARP, _MIDDLE_DOT, _EQUALS = map(ord, ",+#・=")


class CompactText(NamedTuple):
    """A text without its *joiners*: the separators in スマホ ケース, 고속 도로 and 3,980.

    A *stretch* is a maximal span of one script. Arrays but the last are (characters + 1,), and
    their last element is for a NUL.
    """

    codes: Int64Array
    script: Int64Array
    stretch_start: Int64Array
    stretch_end: Int64Array
    source_index: Int64Array  # the offset of each character in the source text
    compact_offset: Int64Array  # (source characters + 1,): the inverse of `source_index`


def shift_right(values: Int64Array) -> Int64Array:
    """Return the predecessor of each of one or more `values`. That of the first is 0."""
    return concatenate([np.zeros(1, np.int64), values[:-1]])


def compact_text(script_table: UInt8Array, codes: Int64Array) -> CompactText:
    """`codes` ends with a NUL, and `script_table` has the script of each code point."""
    script = take(script_table, codes).astype(np.int64)
    is_kept = np.ones(len(codes), np.bool_)
    inner = flatnonzero(script[1:-1] == SEPARATOR) + 1
    if len(inner):
        fill(is_kept, _select_joiners(codes, script, inner), False)
        _attach_letter_suffixes(codes, script)
    source_index = flatnonzero(is_kept)
    script = take(script, source_index)
    is_start = script != shift_right(script)
    is_start[0] = is_start[-1] = True
    starts = concatenate([flatnonzero(is_start), np.full(1, len(script))])
    next_stretch = counts_to_offsets(is_start)[1:]
    return CompactText(
        take(codes, source_index),
        script,
        take(starts, next_stretch - 1),
        take(starts, next_stretch),
        source_index,
        counts_to_offsets(is_kept)[:-1],
    )


def _select_joiners(codes: Int64Array, script: Int64Array, index: Int64Array) -> Int64Array:
    code, before = take(codes, index), take(script, index - 1)
    is_joiner = (before == HANGUL) & (code == SPACE)
    is_joiner |= (before == KATAKANA) & (
        (code == SPACE) | (code == _MIDDLE_DOT) | (code == _EQUALS)
    )
    is_joiner |= (
        (before == DIGIT)
        & (code == _COMMA)
        & (take(script, index + 2) == DIGIT)
        & (take(script, index + 3) == DIGIT)
        & (take(script, index + 4) != DIGIT)
    )
    return take(index, flatnonzero(is_joiner & (take(script, index + 1) == before)))


def _attach_letter_suffixes(codes: Int64Array, script: Int64Array) -> None:
    """Classify the symbols that end C++, C# and Disney+ as letters, but not that of A+B."""
    index = flatnonzero((script[:-1] == LETTER) & is_letter_suffix(codes[1:])) + 1
    if len(index):
        is_double = take(codes, index + 1) == take(codes, index)
        last = index + is_double
        after = take(script, last + 1)
        selected = flatnonzero((after != LETTER) & (is_double | (after != DIGIT)))
        fill(script, concatenate([take(index, selected), take(last, selected)]), LETTER)


def is_letter_suffix(codes: Int64Array) -> BoolArray:
    is_suffix: BoolArray = (codes == _PLUS) | (codes == _SHARP)
    return is_suffix
