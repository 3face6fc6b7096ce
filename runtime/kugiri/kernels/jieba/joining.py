"""Join the one-character words of the route into words that are not in the dictionary.

A *link* mask has one element per boundary, which is one more than the number of characters. An
element is set if the characters on both sides are in the same word, so the first and last are never
set.
"""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.chunks import NO_ENTRY, find_exact_entries
from kugiri.kernels.jieba.blocks import DIGIT, HAN, LETTER, SIGN
from kugiri.kernels.jieba.hmm import Hmm, decode_hmm
from kugiri.kernels.lexicon import LexiconArrays
from kugiri.kernels.primitives.arrays import (
    contains_true,
    cumulative_max,
    expand_ranges,
    fill,
    flatnonzero,
    search_sorted,
    take,
)
from kugiri.kernels.trie import Trie, common_prefix_search
from kugiri.kernels.types import BoolArray, Int64Array, UInt8Array

_PERCENT, _DOT = ord("%"), ord(".")


class RemovedWords(NamedTuple):
    """The words in `remove_words`, which the HMM must not produce."""

    trie: Trie
    max_length: int


def link_adjacent(left_mask: BoolArray, right_mask: BoolArray) -> BoolArray:
    """Return the links between each character in `left_mask` and a next one in `right_mask`."""
    links = np.zeros(len(left_mask) + 1, np.bool_)
    np.logical_and(left_mask[:-1], right_mask[1:], links[1:-1])
    return links


def _find_linked_runs(links: BoolArray) -> tuple[Int64Array, Int64Array]:
    """Return the start and end of each run of two or more linked characters."""
    edges = flatnonzero(links[1:] != links[:-1])
    return edges[::2].copy(), edges[1::2] + 1


def _unlink_runs(
    links: BoolArray, start: Int64Array, end: Int64Array, is_selected: BoolArray
) -> None:
    runs = flatnonzero(is_selected)
    if len(runs):
        fill(links, expand_ranges(take(start, runs), take(end - start, runs))[0], False)


def join_alphanumerics(char_type: UInt8Array, single_links: BoolArray) -> BoolArray:
    """Return the links that jieba makes without the HMM.

    `single_links` links the adjacent one-character words within each block.
    """
    is_alphanumeric = char_type >= LETTER
    return single_links & link_adjacent(is_alphanumeric, is_alphanumeric)


def join_by_hmm(
    lexicon: LexiconArrays,
    hmm: Hmm,
    removed_words: RemovedWords,
    codes: Int64Array,
    char_type: UInt8Array,
    single_links: BoolArray,
) -> BoolArray:
    """Return the links that jieba makes with the HMM.

    `single_links` is as in `join_alphanumerics`, and is modified in place.
    """
    start, end = _find_linked_runs(single_links)
    if not len(start):
        return single_links
    # A run that equals a dictionary word is not joined, because the route has rejected that word.
    _unlink_runs(
        single_links, start, end, find_exact_entries(lexicon, codes, start, end) != NO_ENTRY
    )

    is_han = char_type == HAN
    links = np.zeros(len(single_links), np.bool_)
    start, end = _find_linked_runs(single_links & link_adjacent(is_han, is_han))
    if len(start):
        fill(links, decode_hmm(hmm, codes, start, end) + 1, True)
    if removed_words.max_length:
        start, end = _find_linked_runs(links)
        matches = common_prefix_search(removed_words.trie, codes, start, removed_words.max_length)
        is_exact = matches.end == take(end, search_sorted(start, matches.start))
        _unlink_runs(links, matches.start, matches.end, is_exact)
    return (
        links | _join_ascii(codes, char_type, single_links)
        if contains_true(char_type > HAN)
        else links
    )


def _join_ascii(codes: Int64Array, char_type: UInt8Array, single_links: BoolArray) -> BoolArray:
    """Return links that join letters and digits, an optional `.digits` and an optional `%`.

    Each run of the remaining signs is also joined.
    """
    links, is_sign = join_alphanumerics(char_type, single_links), char_type == SIGN
    suffix = flatnonzero(single_links & link_adjacent(char_type >= LETTER, is_sign))
    sign = take(codes, suffix)
    precedes_digit = take(single_links, suffix + 1) & (take(char_type, suffix + 1) == DIGIT)
    percent = take(suffix, flatnonzero(sign == _PERCENT))
    dot = take(suffix, flatnonzero((sign == _DOT) & precedes_digit))
    if len(dot):
        dot, fraction_end = _find_decimal_points(dot, char_type, single_links)
        fill(links, dot, True)
        fill(links, dot + 1, True)
        fill(links, fraction_end, False)
        fill(is_sign, dot, False)
    fill(links, percent, True)
    fill(is_sign, percent, False)
    return links | (single_links & link_adjacent(is_sign, is_sign))


def _find_decimal_points(
    dot: Int64Array, char_type: UInt8Array, single_links: BoolArray
) -> tuple[Int64Array, Int64Array]:
    """Return the dots that are decimal points, and the end of each one's fraction.

    Each of `dot` is between a letter or digit and a digit. A number has at most one fraction, so in
    1.2.3.4 every other dot is a decimal point.
    """
    is_digit = char_type == DIGIT
    precedes_digit = single_links[1:] & link_adjacent(is_digit, is_digit)[1:]
    last_digits = flatnonzero(is_digit & ~precedes_digit)
    fraction_end = take(last_digits, search_sorted(last_digits, dot)) + 1
    dot_index = np.arange(len(dot))
    chain_start = dot_index.copy()
    fill(chain_start, flatnonzero(dot[1:] == fraction_end[:-1]) + 1, 0)
    joined = flatnonzero((dot_index - cumulative_max(chain_start)) & 1 == 0)
    return take(dot, joined), take(fraction_end, joined)
