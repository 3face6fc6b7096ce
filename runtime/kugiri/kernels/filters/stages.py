"""Apply token filters. A *stage* is one memoized rule, or several fused ones."""

from typing import Any, NamedTuple

import numpy as np

from kugiri.kernels.exports import export_kernel
from kugiri.kernels.filters.containers import (
    call_function,
    get_text_length,
    look_up_items,
    read_indexes,
    read_pieces,
    take_fields,
    take_slices,
    take_tuples,
    to_bytes,
    view_bytes,
    zip_lists,
)
from kugiri.kernels.filters.edits import find_group_bounds, find_text_indexes, map_to_original
from kugiri.kernels.output import COLUMNS, SURFACES, OutputTables, create_tokens
from kugiri.kernels.primitives.arrays import (
    concatenate,
    counts_to_offsets,
    expand_ranges,
    fill,
    flatnonzero,
    maximum_at,
    minimum_at,
    put,
    search_sorted,
    take,
)
from kugiri.kernels.primitives.objects import (
    create_list,
    create_tuple,
    get_item,
    get_length,
    read_integers,
    to_list,
)
from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.types import Int64Array

#: The kinds of stage, by the input of their rule. `kugiri.filters.rules` describes each.
WORD_STAGE, RUN_STAGE, WINDOW_STAGE, TEXT_STAGE = range(4)
#: A stage is a list of these items. Its settings are a list of the integers below.
_SETTINGS, _CACHE, _MEMBER_CACHE, _LIST_MEMBERSHIP = range(4)
_KIND, _MIN_COUNT, _MIN_GAP, _MAX_GAP, _MAX_SKIPPED, _MARGIN = range(6)
_SURFACE, _ENTRY = range(2)  # fields of a word
#: More words than this are the distinct words of a batch, and are faster to test than to cache.
_MAX_CACHED_WORD_COUNT = 1 << 12


class WordSpans(NamedTuple):
    """Token i is `words[word_index[i]]`, at `start[i]:end[i]`. Tokens may share a word."""

    start: Int64Array
    end: Int64Array
    word_index: Int64Array
    words: list[Any]


def _replace_inputs(results: list[Any], result_index: Int64Array, base: Int64Array) -> WordSpans:
    """Return the pieces of `results[result_index[i]]`, moved to `base[i]`, for each i."""
    words = create_list()
    counts, start, end = read_pieces(results, words)
    first_piece = take(counts_to_offsets(counts), result_index)
    piece, row = expand_ranges(first_piece, take(counts, result_index))
    base = take(base, row)
    return WordSpans(base + take(start, piece), base + take(end, piece), piece, words)


def _build_keys(
    tokens: WordSpans,
    first: Int64Array,
    stop: Int64Array,
    text: str,
    span: tuple[Int64Array, Int64Array],
    has_context: bool,
) -> list[Any]:
    """Return the input of a rule for each range of rows `first[i]:stop[i]`."""
    row, group = expand_ranges(first, stop - first)
    offsets = counts_to_offsets(stop - first)
    words = take_tuples(tokens.words, take(tokens.word_index, row), offsets)
    if not has_context:
        return words
    starts = to_list(take(tokens.start, row) - take(span[0], group))
    start_tuples = take_tuples(starts, np.arange(len(row)), offsets)
    return zip_lists((words, start_tuples, take_slices(text, span[0], span[1])))


def _splice_windows(
    tokens: WordSpans, first: Int64Array, stop: Int64Array, base: Int64Array, results: list[Any]
) -> WordSpans:
    """Replace the rows `first[i]:stop[i]` with the pieces of `results[i]`, if it has any."""
    word_count, row_count = get_length(tokens.words), len(tokens.start)
    counts, start, end = read_pieces(results, tokens.words)
    if not len(start):
        return tokens
    piece, window = expand_ranges(counts_to_offsets(counts)[:-1], counts)
    base, changed = take(base, window), flatnonzero(counts > 0)
    first, stop, counts = take(first, changed), take(stop, changed), take(counts, changed)
    # Each row is replaced with a range of the old rows followed by the pieces.
    range_start, range_size = np.arange(row_count), np.ones(row_count, np.int64)
    fill(range_size, expand_ranges(first, stop - first)[0], 0)
    put(range_size, first, counts)
    put(range_start, first, row_count + counts_to_offsets(counts)[:-1])
    row = expand_ranges(range_start, range_size)[0]
    return WordSpans(
        take(concatenate([tokens.start, base + start]), row),
        take(concatenate([tokens.end, base + end]), row),
        take(concatenate([tokens.word_index, word_count + piece]), row),
        tokens.words,
    )


def _apply_window_stage(
    stage: list[Any], settings: Int64Array, tokens: WordSpans, text: str, bounds: Int64Array
) -> WordSpans:
    if get_length(tokens.words) <= _MAX_CACHED_WORD_COUNT:
        membership = look_up_items(get_item(stage, _MEMBER_CACHE), tokens.words)
    else:
        membership = call_function(get_item(stage, _LIST_MEMBERSHIP), (tokens.words,))
    is_member = read_integers(membership) != 0
    member = flatnonzero(take(is_member, tokens.word_index))
    if len(member) < max(settings[_MIN_COUNT], 1):
        return tokens
    start, end = take(tokens.start, member), take(tokens.end, member)
    gap, text_index = start[1:] - end[:-1], find_text_indexes(bounds, start)
    is_near = (gap >= settings[_MIN_GAP]) & (gap <= settings[_MAX_GAP])
    is_near &= member[1:] - member[:-1] - 1 <= settings[_MAX_SKIPPED]
    first, last = find_group_bounds(is_near & (text_index[1:] == text_index[:-1]))
    selected = flatnonzero(last - first + 1 >= settings[_MIN_COUNT])
    if not len(selected):
        return tokens
    first, last = take(first, selected), take(last, selected)
    first_row, stop_row = take(member, first), take(member, last) + 1
    base, limit = take(start, first), take(end, last)
    has_context = settings[_KIND] == WINDOW_STAGE
    if has_context:  # Tokens may overlap, so any member may start first or end last.
        index, window = expand_ranges(first, last - first + 1)
        minimum_at(base, window, take(start, index))
        maximum_at(limit, window, take(end, index))
        text_index = take(text_index, first)
        base = np.maximum(base - settings[_MARGIN], take(bounds, text_index))
        limit = np.minimum(limit + settings[_MARGIN], take(bounds, text_index + 1) - 1)
    keys = _build_keys(tokens, first_row, stop_row, text, (base, limit), has_context)
    results = look_up_items(get_item(stage, _CACHE), keys)
    return _splice_windows(tokens, first_row, stop_row, base, results)


def _apply_stage(stage: list[Any], tokens: WordSpans, text: str, bounds: Int64Array) -> WordSpans:
    settings = read_integers(get_item(stage, _SETTINGS))
    if settings[_KIND] == WORD_STAGE:
        keys, key_index, base = tokens.words, tokens.word_index, tokens.start
    elif settings[_KIND] == TEXT_STAGE:
        # Starts may be unsorted within a text, but they are sorted across texts.
        offsets, base = search_sorted(tokens.start, bounds), bounds[:-1]
        keys = _build_keys(tokens, offsets[:-1], offsets[1:], text, (base, bounds[1:] - 1), True)
        key_index = np.arange(len(base))
    else:
        return _apply_window_stage(stage, settings, tokens, text, bounds)
    return _replace_inputs(look_up_items(get_item(stage, _CACHE), keys), key_index, base)


@export_kernel(uses_objects=True)
def filter_packed_tokens(
    stage: list[Any],
    text: str,
    bounds: bytes,
    start: bytes,
    end: bytes,
    word_index: bytes,
    words: list[Any],
) -> tuple[bytes, bytes, bytes, list[Any]]:
    """Apply one stage to a batch, given and returned as the fields of a WordSpans."""
    tokens = WordSpans(view_bytes(start), view_bytes(end), view_bytes(word_index), words)
    tokens = _apply_stage(stage, tokens, text, view_bytes(bounds))
    return to_bytes(tokens.start), to_bytes(tokens.end), to_bytes(tokens.word_index), tokens.words


class StageTables(NamedTuple):
    stages: list[Any]
    set_added_entry: Any  # called with a new Token and its entry, if that is not an index


@export_kernel(uses_objects=True)
def filter_text_tokens(
    tables: StageTables,
    output: OutputTables,
    original_text: str,
    text: str,
    offset_maps: list[bytes],
    starts: list[int],
    ends: list[int],
    entries: list[int],
    surfaces: list[str],
) -> Any:
    """Apply all stages to the tokens of the edited `text`, and return `output.kind` of output."""
    start, words = read_integers(starts), zip_lists((surfaces, entries, surfaces))
    tokens = WordSpans(start, read_integers(ends), np.arange(len(start)), words)
    bounds = np.arange(2) * (get_text_length(text) + 1)
    for index in range(get_length(tables.stages)):
        tokens = _apply_stage(get_item(tables.stages, index), tokens, text, bounds)
    surfaces = take_fields(tokens.words, tokens.word_index, _SURFACE)
    if output.kind == SURFACES:
        return surfaces
    start, end = map_to_original(offset_maps, tokens.start, tokens.end)
    entry_objects = take_fields(tokens.words, tokens.word_index, _ENTRY)
    if output.kind == COLUMNS:
        return create_tuple((to_list(start), to_list(end), entry_objects, surfaces))
    entry = read_indexes(entry_objects)
    spans = TokenSpans(start, end, np.maximum(entry, 0))
    result = create_tokens(output, original_text, spans, surfaces)
    for row in flatnonzero(entry < 0):
        call_function(tables.set_added_entry, (get_item(result, row), get_item(entry_objects, row)))
    return result
