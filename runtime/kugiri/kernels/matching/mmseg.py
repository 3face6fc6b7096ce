"""MMSEG's complex mode (Chih-Hao Tsai): at each position, the first word of the best chunk.

A chunk is three words, or fewer where the clause ends. The best has (1) the greatest length, then
(2) the greatest mean word length, (3) the least variance of word lengths, and (4) the greatest sum
of log frequencies of its one-character words. Given the rules before it, the second asks for the
fewest words and the third for the least sum of squared lengths. So each is a sum over words, all
four pack into one score, and the best chunk is a word and then the best chunk of one word less.
"""

import numpy as np

from kugiri.kernels.primitives.arrays import add_at, fill, flatnonzero, maximum_at, take
from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.types import BoolArray, Int64Array
from kugiri.kernels.word_params import get_word_cost
from kugiri_formats.layout import MAX_SURFACE_LENGTH, MAX_WORD_COST

CHUNK_WORDS = 3
_MAX_LOG_FREQUENCY = 2 * MAX_WORD_COST
#: Each rule's weight exceeds the maximum total of all later rules in a chunk.
_SQUARE_WEIGHT = CHUNK_WORDS * _MAX_LOG_FREQUENCY + 1
_WORD_WEIGHT = (CHUNK_WORDS * MAX_SURFACE_LENGTH**2 + 1) * _SQUARE_WEIGHT
_LENGTH_WEIGHT = (CHUNK_WORDS + 1) * _WORD_WEIGHT
_LENGTHS = np.arange(MAX_SURFACE_LENGTH + 1)
_SCORE_BY_LENGTH = _LENGTHS * _LENGTH_WEIGHT - _WORD_WEIGHT - _LENGTHS**2 * _SQUARE_WEIGHT


def choose_mmseg_lengths(
    word_params: Int64Array, rarest_cost: int, words: TokenSpans, is_break: BoolArray
) -> Int64Array:
    """Return the length of the word selected at each unit, as (units,).

    Ties go to the chunk with the longest first word. Only the first word of a chunk may start at a
    unit where `is_break` is set.
    """
    is_single = words.end - words.start == 1
    singles, long_words = (
        words.select(flatnonzero(is_single)),
        words.select(flatnonzero(~is_single)),
    )
    log_frequency = rarest_cost - get_word_cost(take(word_params, singles.entry))
    # Any unit is a valid word, with or without an entry.
    single_score = np.full(len(is_break), _SCORE_BY_LENGTH[1])
    add_at(
        single_score, singles.start, np.minimum(np.maximum(log_frequency, 0), _MAX_LOG_FREQUENCY)
    )
    score = word_score = take(_SCORE_BY_LENGTH, long_words.end - long_words.start)

    breaks = flatnonzero(is_break)
    # This is the score of the best chunk that has one word fewer.
    suffix_score = np.zeros(len(is_break) + 1, np.int64)
    for _ in range(CHUNK_WORDS):
        fill(suffix_score, breaks, 0)
        score = word_score + take(suffix_score, long_words.end)
        np.add(single_score, suffix_score[1:].copy(), suffix_score[:-1])
        maximum_at(suffix_score, long_words.start, score)
    best_words = long_words.select(flatnonzero(score == take(suffix_score, long_words.start)))
    lengths = np.ones(len(is_break), np.int64)
    maximum_at(lengths, best_words.start, best_words.end - best_words.start)
    return lengths
