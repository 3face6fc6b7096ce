"""The spans that let a word match when the query and the document are segmented differently.

A word in isolation is often segmented differently than in a sentence. A document therefore also
has a term for each *run*: a short span of one script that could be a word. A query that is short
enough to be a run is that single term, regardless of its own boundaries.
"""

import numpy as np

from kugiri.kernels.primitives.arrays import (
    concatenate,
    counts_to_offsets,
    expand_ranges,
    fill,
    flatnonzero,
    take,
)
from kugiri.kernels.search.scripts import (
    HAN,
    HANGUL,
    HIRAGANA,
    KATAKANA,
    LETTER,
    SEPARATOR,
    CompactText,
    is_letter_suffix,
    shift_right,
)
from kugiri.kernels.types import BoolArray, Int64Array

#: The maximum length of a run, by script. The limits bound the size of the index.
MAX_RUN_LENGTH = np.zeros(KATAKANA + 1, np.int64)
MAX_RUN_LENGTH[[HIRAGANA, HAN, HANGUL, KATAKANA]] = 6, 4, 4, 16

_MIN_LOANWORD_LENGTH, _MAX_LOANWORD_LENGTH = 3, 10
_HONORIFIC_O, _HONORIFIC_GO = map(ord, "おご")

#: The starts and the ends of spans of a `CompactText`.
Spans = tuple[Int64Array, Int64Array]


def find_document_runs(
    text: CompactText, start: Int64Array, end: Int64Array, is_unknown: BoolArray
) -> Spans:
    """Return the runs of a text whose tokens, before the token filters, are `start:end`."""
    is_boundary = np.zeros(len(text.codes), np.bool_)
    fill(is_boundary, start, True)
    fill(is_boundary, end, True)
    parts = [_find_boundary_runs(text, is_boundary)]
    # A sentence has few scripts, and its time depends on the number of array operations.
    has_script = np.zeros(len(MAX_RUN_LENGTH), np.bool_)
    fill(has_script, text.script, True)
    if has_script[HAN]:
        trigrams = find_han_ngrams(text, 3)
        if len(trigrams[0]):
            parts.append(trigrams)
            parts.append(_find_anchored_han_runs(text, is_boundary))
            parts.append(_find_han_pairs(text, start, end))
            parts.append(_find_given_names(text, is_boundary))
    parts.append(_find_inner_stretches(text, is_boundary))
    if has_script[KATAKANA]:
        parts.append(_find_loanword_ends(text, start, end, is_unknown))
    if has_script[HANGUL]:
        parts.append(_find_syllable_pairs(text, is_boundary))
    if has_script[HIRAGANA]:
        parts.append(_find_reading_spans(text))
    if has_script[LETTER]:
        parts.append(_find_suffixed_words(text))
    return concatenate([part[0] for part in parts]), concatenate([part[1] for part in parts])


def _select_spans(start: Int64Array, end: Int64Array, mask: BoolArray) -> Spans:
    index = flatnonzero(mask)
    return take(start, index), take(end, index)


def _find_boundary_runs(text: CompactText, is_boundary: BoolArray) -> Spans:
    """Return the runs of two or more characters between any two token boundaries."""
    boundaries = flatnonzero(is_boundary)
    max_end = boundaries + take(MAX_RUN_LENGTH, take(text.script, boundaries))
    max_end = np.minimum(max_end, take(text.stretch_end, boundaries))
    offsets = counts_to_offsets(is_boundary)
    first = take(offsets, boundaries + 2)
    last, group = expand_ranges(first, np.maximum(take(offsets, max_end + 1) - first, 0))
    return take(boundaries, group), take(boundaries, last)


def find_han_ngrams(text: CompactText, length: int) -> Spans:
    """Return every span of `length` Han characters. Three rarely match by coincidence."""
    start = flatnonzero(text.script == HAN)
    return _select_spans(start, start + length, start + length <= take(text.stretch_end, start))


def _find_anchored_han_runs(text: CompactText, is_boundary: BoolArray) -> Spans:
    """Return the spans of four Han characters that have a token boundary at just one end."""
    start, end = find_han_ngrams(text, 4)
    return _select_spans(start, end, take(is_boundary, start) != take(is_boundary, end))


def _find_han_pairs(text: CompactText, start: Int64Array, end: Int64Array) -> Spans:
    """Return the aligned pairs of Han characters in each word: 方程 in 方程式, 大臣 in 太政大臣."""
    length = np.minimum(end, take(text.stretch_end, start)) - start
    count = (length >> 1) * ((take(text.script, start) == HAN) & (length > 2) & (length <= 4))
    index, token = expand_ranges(np.zeros(len(count), np.int64), count)
    pair_start = take(start, token) + 2 * index
    return pair_start, pair_start + 2


def _find_given_names(text: CompactText, is_boundary: BoolArray) -> Spans:
    """Return the last two of three Han characters that have no split: 三桂 in 吴三桂."""
    boundaries = flatnonzero(is_boundary)
    start, end = boundaries[:-1], boundaries[1:]
    is_han = (take(text.script, start) == HAN) & (take(text.stretch_end, start) >= end)
    return _select_spans(start + 1, end, is_han & (end - start == 3))


def _find_inner_stretches(text: CompactText, is_boundary: BoolArray) -> Spans:
    """Return the stretches that begin or end inside a word, as in 本当に, エッフェル塔 and お湯."""
    is_edge = is_boundary | (text.script != shift_right(text.script))
    edges = flatnonzero(is_edge)
    start, end = edges[:-1], edges[1:]
    script, previous = take(text.script, start), take(text.codes, np.maximum(start - 1, 0))
    has_honorific = (script == HAN) & ((previous == _HONORIFIC_O) | (previous == _HONORIFIC_GO))
    is_run = (script >= HAN) & (end - start <= take(MAX_RUN_LENGTH, script))
    is_run &= (end - start > 1) | (has_honorific & take(is_boundary, end))
    return _select_spans(start, end, is_run & ~(take(is_boundary, start) & take(is_boundary, end)))


def _find_loanword_ends(
    text: CompactText, start: Int64Array, end: Int64Array, is_unknown: BoolArray
) -> Spans:
    """Return the prefixes and suffixes of katakana words, which may be several loanwords.

    The rest of a dictionary word must be as long as a loanword: リスト is no part of アナリスト.
    """
    is_katakana = (take(text.script, start) == KATAKANA) & (take(text.stretch_end, start) >= end)
    max_length = (end - start - _MIN_LOANWORD_LENGTH + is_unknown) * is_katakana
    count = np.minimum(max_length, _MAX_LOANWORD_LENGTH) - _MIN_LOANWORD_LENGTH + 1
    length, token = expand_ranges(np.full(len(start), _MIN_LOANWORD_LENGTH), np.maximum(count, 0))
    start, end = take(start, token), take(end, token)
    return concatenate([start, end - length]), concatenate([start + length, end])


def _find_syllable_pairs(text: CompactText, is_boundary: BoolArray) -> Spans:
    """Return the pairs of syllables in each Korean compound, aligned to its start.

    Most Korean nouns have two syllables, and unspaced nouns are often segmented incorrectly:
    여우주연상 becomes 여|우주|연상.
    """
    index = flatnonzero(text.script == HANGUL)
    source_index = take(text.source_index, index)
    is_first = source_index != shift_right(source_index + 2) - 1
    is_first[0] = True
    first = concatenate([flatnonzero(is_first), np.full(1, len(index))])
    start, length = take(index, first[:-1]), first[1:] - first[:-1]
    offsets = counts_to_offsets(is_boundary)
    is_compound = take(offsets, start + length) - take(offsets, start) > 1
    pair, word = expand_ranges(np.zeros(len(start), np.int64), (length >> 1) * is_compound)
    pair_start = take(start, word) + 2 * pair
    return pair_start, pair_start + 2


def _find_reading_spans(text: CompactText) -> Spans:
    """Return every run in hiragana that has no adjacent word, which is usually a reading."""
    start = flatnonzero(text.script == HIRAGANA)
    stretch_start, end = take(text.stretch_start, start), take(text.stretch_end, start)
    before = take(text.script, np.maximum(stretch_start - 1, 0))
    is_isolated = ((before <= SEPARATOR) | (stretch_start == 0)) & (
        take(text.script, end) <= SEPARATOR
    )
    start, end = _select_spans(start, end, is_isolated)
    end, group = expand_ranges(start + 2, np.minimum(end - start, MAX_RUN_LENGTH[HIRAGANA]) - 1)
    return take(start, group), end


def _find_suffixed_words(text: CompactText) -> Spans:
    """Return the letters before a suffix of symbols: Disney in Disney+."""
    is_suffix = (text.script == LETTER) & is_letter_suffix(text.codes)
    end = flatnonzero(is_suffix[1:] & ~is_suffix[:-1]) + 1
    return take(text.stretch_start, end), end
