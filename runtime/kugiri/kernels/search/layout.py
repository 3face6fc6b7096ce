"""Divide a text into the positions of an index.

The boundaries of all tokens, which may overlap, divide the text into *pieces*. A stretch of letters
or of digits is always one piece, so that PS5 has the same pieces whether or not it is a word. A
piece's *normal form* is the filtered surface of the first token with its span, or else its text.

A piece has one position per Han, Hangul or katakana character of its normal form, and at least one.
So a phrase has the same length however it is segmented or spelled, and a match inside a word
highlights only its own characters.
"""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.primitives.arrays import (
    add_at,
    concatenate,
    counts_to_offsets,
    expand_ranges,
    fill,
    flatnonzero,
    maximum_at,
    minimum_at,
    take,
    where,
)
from kugiri.kernels.search.scripts import DIGIT, HAN, LETTER, SEPARATOR, CompactText, shift_right
from kugiri.kernels.types import BoolArray, Int64Array, UInt8Array


class Terms(NamedTuple):
    """Term i is `code_start[i]:code_end[i]` of a buffer, and stands for `start[i]:end[i]`.

    The buffer begins with the codes of the `CompactText`, to which `start` and `end` refer.
    """

    start: Int64Array
    end: Int64Array
    code_start: Int64Array
    code_end: Int64Array

    def select(self, index: Int64Array) -> "Terms":
        return Terms(
            take(self.start, index),
            take(self.end, index),
            take(self.code_start, index),
            take(self.code_end, index),
        )


class Pieces(NamedTuple):
    """The pieces of a text, the last of which is its NUL."""

    forms: Terms  # (pieces,): the normal forms, which are empty for pieces that are not indexed
    token_count: Int64Array  # (pieces,): the number of tokens that cover the piece
    piece_index: Int64Array  # (characters + 1,)


def concatenate_terms(parts: list[Terms]) -> Terms:
    return Terms(
        concatenate([part.start for part in parts]),
        concatenate([part.end for part in parts]),
        concatenate([part.code_start for part in parts]),
        concatenate([part.code_end for part in parts]),
    )


def is_alphanumeric(script: Int64Array) -> BoolArray:
    mask: BoolArray = (script == LETTER) | (script == DIGIT)
    return mask


def find_pieces(text: CompactText, tokens: Terms) -> Pieces:
    size, previous = len(text.codes), shift_right(text.script)
    is_boundary = np.zeros(size, np.bool_)
    fill(is_boundary, tokens.start, True)
    fill(is_boundary, tokens.end, True)
    is_transition = text.script != previous
    is_boundary &= is_transition | ~is_alphanumeric(text.script)
    is_boundary |= is_transition & (
        ((text.script >= SEPARATOR) & (text.script <= DIGIT))
        | ((previous >= SEPARATOR) & (previous <= DIGIT))
    )
    is_boundary[0] = is_boundary[-1] = True
    start, piece_index = flatnonzero(is_boundary), counts_to_offsets(is_boundary)[1:] - 1
    end = concatenate([start[1:], np.full(1, size)])

    first, last = take(piece_index, tokens.start), take(piece_index, tokens.end - 1)
    delta, ones = np.zeros(len(start), np.int64), np.ones(len(first), np.int64)
    add_at(delta, first, ones)
    add_at(delta, last + 1, -ones)
    token_count = counts_to_offsets(delta)[1:]

    exact = flatnonzero((take(start, first) == tokens.start) & (take(end, first) == tokens.end))
    token = np.full(len(start), len(first))
    minimum_at(token, take(first, exact), exact)
    is_token = token < len(first)
    is_indexed = is_token | ((token_count > 0) & (take(text.script, start) != SEPARATOR))
    code_start = where(is_token, take(tokens.code_start, token), start)
    code_end = where(is_token, take(tokens.code_end, token), end)
    forms = Terms(start, end, code_start, where(is_indexed, code_end, code_start))
    return Pieces(forms, token_count, piece_index)


def find_positions(
    script_table: UInt8Array,
    text: CompactText,
    buffer: Int64Array,
    pieces: Pieces,
    synonyms: Terms,
) -> tuple[Int64Array, Int64Array]:
    """Return the start and the end of each position. Both are in ascending order.

    The last position under each of `synonyms` is repeated until there is one for each character of
    the longest of them. All members of a group then have the same number of positions.
    """
    forms = pieces.forms
    offsets = counts_to_offsets(take(script_table, buffer) >= HAN)
    count = take(offsets, forms.code_end) - take(offsets, forms.code_start)
    count *= ~is_alphanumeric(take(text.script, forms.start))
    count = np.maximum(count, np.minimum(forms.code_end - forms.code_start, 1))
    padding = np.zeros(len(count), np.int64)
    if len(synonyms.start):
        offsets = counts_to_offsets(count)
        first = take(pieces.piece_index, synonyms.start)
        last = take(pieces.piece_index, synonyms.end - 1)
        present_count = take(offsets, last + 1) - take(offsets, first)
        maximum_at(padding, last, synonyms.code_end - synonyms.code_start - present_count)
    index, piece = expand_ranges(np.zeros(len(count), np.int64), count + padding * (count > 0))
    last_index, piece_end = take(count, piece) - 1, take(forms.end, piece)
    start = np.minimum(take(forms.start, piece) + np.minimum(index, last_index), piece_end - 1)
    return start, where(index >= last_index, piece_end, start + 1)
