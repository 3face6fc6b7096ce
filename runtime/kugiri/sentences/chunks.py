"""Pack sentences into chunks of bounded length."""

import os
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.loading import DictionarySource
from kugiri.kernels.types import BoolArray, Int64Array
from kugiri.output.tokens import Token
from kugiri.segmenter import Segmenter
from kugiri.sentences.splitting import TextSpan, split_sentences
from kugiri.validation import check_integer

_INNER_SENTENCE_END = re.compile(r"[。｡！？]++[」』”’）]*+|[.!?][\"”’)]?\s++|\n\s*+")
_PHRASE_END = re.compile(r"[、，；]++|\s++")


class SupportsSegment(Protocol):
    def segment(self, text: str) -> Sequence[Token]: ...


def split_chunks(
    text: str, tokenizer: SupportsSegment | DictionarySource, max_length: int, overlap: int = 0
) -> list[TextSpan]:
    """Pack the sentences of `text` into chunks for retrieval.

    A sentence is split only if it is longer than `max_length`, and then between words. A word is
    split only if it is itself longer than `max_length`.

    Args:
        text: The document.
        tokenizer: A Segmenter, a Tokenizer or a dictionary, which gives the word boundaries.
            Tokens that its filters remove stay in the chunks.
        max_length: The maximum number of characters in a chunk.
        overlap: The maximum number of characters that a chunk repeats from the previous chunk.
            Only whole sentences, or whole parts of a split sentence, are repeated.

    Returns:
        The chunks in order. Every character of `text` except whitespace is in at least one.

    Raises:
        TypeError: `text` is not a str, or `tokenizer` has no `segment` method.
        OptionError: `max_length` is less than 1, or `overlap` is not in `range(max_length)`.
        InputTooLargeError: `text` has more than 134,217,728 characters.
    """
    check_integer("max_length", max_length, 1)
    check_integer("overlap", overlap, 0, max_length - 1)
    if isinstance(tokenizer, str | os.PathLike | Dictionary):
        tokenizer = Segmenter(tokenizer)
    elif not hasattr(tokenizer, "segment"):
        raise TypeError(
            f"tokenizer must be a Segmenter, a Tokenizer or a dictionary, "
            f"not {type(tokenizer).__name__}"
        )
    # The spans that are never split: sentences, and the parts of those that exceed max_length.
    starts: list[int] = []
    ends: list[int] = []
    for sentence in split_sentences(text):
        if len(sentence.text) <= max_length:
            starts.append(sentence.start)
            ends.append(sentence.end)
        else:
            part_starts, part_ends = _split_long_sentence(sentence.text, tokenizer, max_length)
            starts += (part_starts + sentence.start).tolist()
            ends += (part_ends + sentence.start).tolist()

    chunks, first, stop = [], 0, 0
    while stop < len(starts):
        stop = bisect_right(ends, starts[first] + max_length, stop)
        start, end = starts[first], ends[stop - 1]
        chunks.append(TextSpan(text[start:end], start, end))
        if stop < len(starts):  # The overlap must leave room for the next span.
            first = bisect_left(starts, max(end - overlap, ends[stop] - max_length), first)
    return chunks


def _split_long_sentence(
    sentence: str, tokenizer: SupportsSegment, max_length: int
) -> tuple[Int64Array, Int64Array]:
    """Return the start and end offsets of parts that have at most `max_length` characters.

    Each kind of boundary splits only the parts that the preferred kinds left too long. Masks are
    (len(sentence),), and element i describes the boundary before character i.
    """
    is_text = ~np.fromiter(map(str.isspace, sentence), np.bool_, len(sentence))
    text_offsets = is_text.nonzero()[0]
    is_token_edge, is_inside_token = _find_token_boundaries(sentence, tokenizer)
    is_cluster_start = _find_cluster_starts(sentence)
    is_between_words = ~is_inside_token & is_cluster_start
    is_start = np.arange(len(sentence)) == 0
    starts, ends = np.array([0]), np.array([len(sentence)])
    for is_boundary in (
        is_between_words & _find_match_ends(_INNER_SENTENCE_END, sentence),
        is_between_words & _find_match_ends(_PHRASE_END, sentence),
        is_between_words & is_token_edge,
        is_token_edge & is_cluster_start,  # Overlapping tokens can cover every position.
        is_between_words,
        is_cluster_start,
        is_text,
    ):
        is_too_long = ends - starts > max_length
        if not is_too_long.any():
            break
        is_start |= is_boundary & is_text & is_too_long[is_start.cumsum() - 1]
        starts = is_start.nonzero()[0]
        ends = text_offsets[text_offsets.searchsorted(np.append(starts[1:], len(sentence))) - 1] + 1
    return starts, ends


def _find_token_boundaries(
    sentence: str, tokenizer: SupportsSegment
) -> tuple[BoolArray, BoolArray]:
    """Return whether a token starts or ends at each offset, and whether a token spans it."""
    tokens = list(tokenizer.segment(sentence))
    # The unfiltered segmenter also has the words that token filters remove.
    if segmenter := getattr(tokenizer, "segmenter", None):
        tokens += segmenter.segment(sentence)
    spans = [(token.start, token.end) for token in tokens if token.start < token.end]
    starts, ends = np.array(spans, np.int64).reshape(-1, 2).T
    size = len(sentence) + 1
    start_counts, end_counts = (np.bincount(column, minlength=size) for column in (starts, ends))
    spanning_counts = (start_counts - end_counts).cumsum() - start_counts
    return (start_counts + end_counts)[:-1] > 0, spanning_counts[:-1] > 0


def _find_cluster_starts(sentence: str) -> BoolArray:
    """Return False before combining marks and skin tones, and around zero-width joiners."""
    extenders = "".join(
        char
        for char in set(sentence)
        if unicodedata.category(char)[0] == "M" or char in "ﾞﾟ🏻🏼🏽🏾🏿"
    )
    if not extenders and "\u200d" not in sentence:
        return np.ones(len(sentence), np.bool_)
    pattern = re.compile(f"(?<=\u200d)|(?=[\u200d{extenders}])")
    return ~_find_match_ends(pattern, sentence)


def _find_match_ends(pattern: re.Pattern[str], sentence: str) -> BoolArray:
    mask = np.zeros(len(sentence) + 1, np.bool_)
    mask[np.fromiter((match.end() for match in pattern.finditer(sentence)), np.int64)] = True
    return mask[:-1]
