"""Sentence splitting, and the batch of sentences that one lattice covers."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.primitives.arrays import (
    counts_to_offsets,
    expand_ranges,
    fill,
    flatnonzero,
    take,
)
from kugiri.kernels.spans import CR, LF, TAB
from kugiri.kernels.trie import SENTINEL
from kugiri.kernels.types import CodePointArray, Int64Array, UInt8Array


class SentenceBatch(NamedTuple):
    """Concatenated sentences, each followed by SENTINEL. They may overlap in the source text."""

    start: Int64Array  # (sentences,): the first position
    stop: Int64Array  # (sentences,): the position of the SENTINEL
    sentence_index: Int64Array  # (positions,)
    text_position: Int64Array  # (positions,): the index into the `TextBatch`
    codes: Int64Array  # (positions,)
    constraint_flags: UInt8Array  # (positions,) or empty


def build_sentence_batch(
    codes: CodePointArray, constraint_flags: UInt8Array, starts: Int64Array, stops: Int64Array
) -> SentenceBatch:
    """Return a batch with one sentence for each span `starts[i]:stops[i]` of a `TextBatch`."""
    sizes = stops - starts + 1
    offsets = counts_to_offsets(sizes)
    text_position, sentence_index = expand_ranges(starts, sizes)
    stop, batch_codes = offsets[1:] - 1, take(codes, text_position).astype(np.int64)
    fill(batch_codes, stop, SENTINEL)
    cr_positions = flatnonzero(batch_codes == CR)
    if len(cr_positions):  # CR LF is one line break, so its CR is classified as an LF
        crlf_positions = take(cr_positions, flatnonzero(take(batch_codes[1:], cr_positions) == LF))
        fill(batch_codes, crlf_positions, LF)
    flags = take(constraint_flags, text_position if len(constraint_flags) else text_position[:0])
    return SentenceBatch(offsets[:-1], stop, sentence_index, text_position, batch_codes, flags)


def split_sentences(
    codes: CodePointArray, offsets: Int64Array, tab_ends_sentence: bool
) -> tuple[Int64Array, Int64Array]:
    """Return the start and stop of each sentence of a `TextBatch`.

    A sentence ends after a line break, after a tab if `tab_ends_sentence`, or with its text.
    """
    starts, stops = offsets[:-1].copy(), offsets[1:] - 1
    is_terminator = codes == LF
    if tab_ends_sentence:
        is_terminator |= codes == TAB
    boundaries = flatnonzero(is_terminator) + 1
    if not len(boundaries):
        return starts, stops
    is_start = np.zeros(len(codes), np.bool_)
    fill(is_start, boundaries, True)
    fill(is_start, stops, False)  # a terminator at the end of a text starts no new sentence
    is_stop = is_start.copy()
    fill(is_start, starts, True)
    fill(is_stop, stops, True)
    return flatnonzero(is_start), flatnonzero(is_stop)
