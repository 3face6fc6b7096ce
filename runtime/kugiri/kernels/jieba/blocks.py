"""jieba's character types, and its blocks: the spans in which it searches for words."""

from string import ascii_letters, digits
from typing import NamedTuple

import numpy as np

from kugiri.kernels.lexicon import LexiconArrays, search_lexicon
from kugiri.kernels.primitives.arrays import expand_ranges, fill, flatnonzero, take
from kugiri.kernels.spans import FORCED_BOUNDARY, PROTECTED
from kugiri.kernels.types import AnyArray, BoolArray, Int64Array, UInt8Array

#: Every type except OTHER forms blocks. `char_type >= LETTER` means a letter or a digit.
OTHER, HAN, SIGN, LETTER, DIGIT = range(5)
#: This is the range in jieba's own regular expressions. It is narrower than `scripts.KANJI`, and
#: must stay so for the results to equal jieba's.
FIRST_HAN, LAST_HAN = 0x4E00, 0x9FD5

_TYPE_BY_CODE_POINT = np.zeros(LAST_HAN + 2, np.uint8)
_TYPE_BY_CODE_POINT[FIRST_HAN : LAST_HAN + 1] = HAN
_TYPE_BY_CODE_POINT[list(map(ord, "+#&._%-"))] = SIGN
_TYPE_BY_CODE_POINT[list(map(ord, ascii_letters))] = LETTER
_TYPE_BY_CODE_POINT[list(map(ord, digits))] = DIGIT


def classify_characters(codes: AnyArray) -> UInt8Array:
    return take(_TYPE_BY_CODE_POINT, codes)


def compute_block_mask(
    lexicon: LexiconArrays, codes: Int64Array, char_type: UInt8Array
) -> BoolArray:
    """Return whether each character has one of jieba's block types or is in a user word.

    User words can therefore contain spaces, punctuation or kana. `codes` ends with a SENTINEL, for
    which `char_type` and the result have no element.
    """
    block_mask: BoolArray = char_type != OTHER
    if len(lexicon.word_params) > lexicon.first_user_entry:
        for matches in search_lexicon(lexicon, codes, np.arange(len(char_type)))[1:]:
            fill(block_mask, expand_ranges(matches.start, matches.end - matches.start)[0], True)
    return block_mask


class Blocks(NamedTuple):
    start: Int64Array  # (blocks,)
    stop: Int64Array  # (blocks,)
    mask: BoolArray  # (characters,)


def find_blocks(block_mask: BoolArray, constraint_flags: UInt8Array) -> Blocks:
    """Return the runs of `block_mask`, excluding protected spans and split at forced boundaries."""
    if len(constraint_flags):
        block_mask = block_mask & (constraint_flags & PROTECTED == 0)
    is_edge = np.ones(len(block_mask) + 1, np.bool_)
    np.not_equal(block_mask[1:], block_mask[:-1], is_edge[1:-1])
    fill(is_edge, flatnonzero(constraint_flags & FORCED_BOUNDARY != 0), True)
    return Blocks(
        flatnonzero(is_edge[:-1] & block_mask),
        flatnonzero(is_edge[1:] & block_mask) + 1,
        block_mask,
    )
