"""Select a word length at every unit, and then follow those lengths to find the boundaries."""

from typing import Any, NamedTuple

import numpy as np

from kugiri.kernels.chunks import TextArrays, extract_chunk, read_single_text, resolve_entries
from kugiri.kernels.exports import export_kernel
from kugiri.kernels.groups import sum_groups
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.matching.mmseg import CHUNK_WORDS, choose_mmseg_lengths
from kugiri.kernels.matching.units import find_clause_breaks, find_unit_offsets, find_unit_words
from kugiri.kernels.output import OutputTables, create_output
from kugiri.kernels.primitives.arrays import (
    counts_to_offsets,
    flatnonzero,
    maximum_at,
    take,
)
from kugiri.kernels.primitives.jumps import follow_jumps
from kugiri.kernels.primitives.scratch import get_scratch_mark
from kugiri.kernels.search.subtokens import add_cached_subtokens
from kugiri.kernels.spans import TokenSpans, concatenate_spans, release_all_but_spans
from kugiri.kernels.trie import SENTINEL
from kugiri.kernels.types import BoolArray, Int16Array, Int64Array

MMSEG, FORWARD, BACKWARD, BIDIRECTIONAL = range(4)


class MatchingContext(NamedTuple):
    search_context: SearchContext
    method: int
    rarest_cost: int  # the cost of a word of frequency 1; used by MMSEG
    is_alphanumeric: BoolArray  # indexed by code point; used by MMSEG


@export_kernel(uses_objects=True)
def segment_matching_short(
    matching: MatchingContext, output: OutputTables, text: str, protected: list[int]
) -> Any:
    """Return the tokens of one short text. `protected` lists each protected token's bounds."""
    arrays = read_single_text(text, protected)
    spans = _segment_texts(matching, arrays, 0, len(arrays.codes))
    spans = add_cached_subtokens(output, text, arrays.constraint_flags, spans)
    return create_output(output, text, spans)


@export_kernel()
def segment_matching_chunks(
    matching: MatchingContext, text: TextArrays, chunk_offsets: Int64Array
) -> TokenSpans:
    """Return the tokens between the first and last of `chunk_offsets`, which are text offsets."""
    parts = []
    for index in range(len(chunk_offsets) - 1):
        mark = get_scratch_mark()
        spans = _segment_texts(matching, text, chunk_offsets[index], chunk_offsets[index + 1])
        parts.append(release_all_but_spans(mark, spans))
    return concatenate_spans(parts)


def _segment_texts(
    matching: MatchingContext, text: TextArrays, start: int, stop: int
) -> TokenSpans:
    unit_offsets = (
        find_unit_offsets(text.codes[start:stop], text.constraint_flags[start:stop]) + start
    )
    forward_lengths, backward_lengths = choose_word_lengths(
        matching, text, unit_offsets, 0, len(unit_offsets) - 1
    )
    is_boundary = find_word_boundaries(matching.method, forward_lengths, backward_lengths)
    return build_tokens_from_boundaries(
        matching, text, take(unit_offsets, flatnonzero(is_boundary))
    )


@export_kernel()
def choose_word_lengths(
    matching: MatchingContext, text: TextArrays, unit_offsets: Int64Array, start: int, stop: int
) -> tuple[Int16Array, Int16Array]:
    """Return the lengths of the words selected to start and to end at each unit in start:stop."""
    lexicon = matching.search_context.lexicon
    overlap = CHUNK_WORDS * lexicon.max_surface_length
    padded_start = max(start - overlap, 0)
    unit_offsets = unit_offsets[padded_start : stop + overlap + 1]
    words = find_unit_words(lexicon, text, unit_offsets)
    forward_lengths, backward_lengths = (
        np.ones(len(unit_offsets) - 1, np.int64),
        np.ones(len(unit_offsets) - 1, np.int64),
    )
    if matching.method == MMSEG:
        is_break = find_clause_breaks(matching.is_alphanumeric, text, unit_offsets[:-1])
        forward_lengths = choose_mmseg_lengths(
            lexicon.word_params, matching.rarest_cost, words, is_break
        )
    if matching.method in (FORWARD, BIDIRECTIONAL):
        maximum_at(forward_lengths, words.start, words.end - words.start)
    if matching.method in (BACKWARD, BIDIRECTIONAL):
        maximum_at(backward_lengths, words.end - 1, words.end - words.start)
    core = slice(start - padded_start, stop - padded_start)
    return forward_lengths[core].astype(np.int16), backward_lengths[core].astype(np.int16)


def find_word_boundaries(
    method: int, forward_lengths: Int16Array, backward_lengths: Int16Array
) -> BoolArray:
    """Return whether each unit boundary is a word boundary, as (units + 1,)."""
    if method in (MMSEG, FORWARD):
        return follow_jumps(forward_lengths)
    backward = follow_jumps(backward_lengths[::-1].copy())[::-1].copy()
    return (
        backward
        if method == BACKWARD
        else _merge_directions(follow_jumps(forward_lengths), backward)
    )


def _merge_directions(forward: BoolArray, backward: BoolArray) -> BoolArray:
    """Select a direction for each span between boundaries that both directions have.

    The one with fewer words wins, then the one with fewer one-unit words, and then backward.
    """
    shared_boundaries = flatnonzero(forward & backward)
    word_difference = sum_groups(forward, shared_boundaries) - sum_groups(
        backward, shared_boundaries
    )
    single_difference = sum_groups(forward[:-1] & forward[1:], shared_boundaries) - sum_groups(
        backward[:-1] & backward[1:], shared_boundaries
    )
    is_forward = (word_difference < 0) | ((word_difference == 0) & (single_difference < 0))
    span_index = counts_to_offsets(forward & backward)[1:] - 1
    uses_forward = take(is_forward, span_index)
    merged: BoolArray = (forward & uses_forward) | (backward & ~uses_forward)
    return merged


@export_kernel()
def build_tokens_from_boundaries(
    matching: MatchingContext, text: TextArrays, boundaries: Int64Array
) -> TokenSpans:
    chunk = extract_chunk(text, boundaries[0], boundaries[-1])
    boundaries = boundaries - chunk.offset
    word_index = flatnonzero(take(chunk.codes, boundaries[:-1]) != SENTINEL)
    start, end = take(boundaries, word_index), take(boundaries[1:], word_index)
    entry = resolve_entries(matching.search_context, chunk.codes, start, end)
    return chunk.build_tokens(matching.search_context, TokenSpans(start, end, entry))
