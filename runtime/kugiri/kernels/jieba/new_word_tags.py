"""Tag the words that jieba's HMM finds, from a dictionary's `tags.*` arrays.

A word's cost for a tag is the sum of one row of `tags.costs` for its length and one for each of its
characters. The tag with the lowest cost wins, and ties go to the first. The context has no effect.
"""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.primitives.arrays import (
    add_at,
    concatenate,
    expand_ranges,
    flatnonzero,
    minimum_at,
    put,
    take,
)
from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.types import CodePointArray, Int32Array, UInt16Array

#: The first rows of `tags.costs`. Each character then has three: first, middle and last in a word.
_TWO_CHARACTERS, _MORE_CHARACTERS, FIRST_CHARACTER_ROW = range(3)
#: Only a word's first characters count, which bounds the time and memory per word.
_MAX_WORD_LENGTH = 16
_TAG_BITS = 32


class NewWordTags(NamedTuple):
    """`tag_count` is 0 if the dictionary has no tags for new words."""

    costs: UInt16Array  # [row * tag_count + tag]
    tag_count: int
    first_row: Int32Array  # by code point: the first of its rows, or 0. The last element is 0.
    generic_entry: int  # the unknown-word entry of Han characters
    first_entry: int  # the entry of tag 0


def tag_new_words(tags: NewWordTags, codes: CodePointArray, spans: TokenSpans) -> None:
    """Replace, in place, the generic entry of each unknown Han word of two or more characters."""
    words = flatnonzero((spans.entry == tags.generic_entry) & (spans.end - spans.start > 1))
    if not len(words) or not tags.tag_count:
        return
    start = take(spans.start, words)
    length = np.minimum(take(spans.end, words) - start, _MAX_WORD_LENGTH)
    position, word = expand_ranges(start, length)
    first_row, index = take(tags.first_row, take(codes, position)), position - take(start, word)
    character_row = first_row.astype(np.int64) + (index > 0) + (index + 1 == take(length, word))
    known = flatnonzero(first_row > 0)
    row = concatenate([np.minimum(length - 2, _MORE_CHARACTERS), take(character_row, known)])
    word = concatenate([np.arange(len(words)), take(word, known)])

    # One element for each tag of each row, summed into (words * tag_count,).
    cost_index, row_index = expand_ranges(row * tags.tag_count, np.full(len(row), tags.tag_count))
    total_index = cost_index + take((word - row) * tags.tag_count, row_index)
    total = np.zeros(len(words) * tags.tag_count, np.int64)
    add_at(total, total_index, take(tags.costs, cost_index).astype(np.int64))
    # The length rows come first, so their elements list each word's tags in order.
    word, tag = row_index[: len(total)], np.arange(len(total))
    min_key = np.full(len(words), np.iinfo(np.int64).max)  # cost << _TAG_BITS | tag
    minimum_at(min_key, word, (total << _TAG_BITS) + tag - word * tags.tag_count)
    put(spans.entry, words, tags.first_entry + (min_key & (1 << _TAG_BITS) - 1))
