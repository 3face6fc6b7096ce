"""Apply character filters, and map offsets in the result back to the original text."""

from typing import Any

import numpy as np

from kugiri.errors import InputTooLargeError
from kugiri.kernels.exports import export_kernel
from kugiri.kernels.filters.containers import (
    get_text_length,
    get_text_lengths,
    look_up_flags,
    look_up_slices,
    read_pieces,
    splice_text,
    to_bytes,
    view_bytes,
)
from kugiri.kernels.primitives.arrays import (
    concatenate,
    counts_to_offsets,
    expand_ranges,
    fill,
    find_max,
    flatnonzero,
    search_sorted,
    take,
    where,
)
from kugiri.kernels.primitives.objects import (
    append_item,
    create_list,
    get_item,
    get_length,
    read_code_points,
    read_integers,
)
from kugiri.kernels.types import BoolArray, Int64Array, UInt8Array

#: The flags of a character. A rule sees a character that is EDITABLE or has a CONTINUES bit. It is
#: in one *cluster* with the previous character if it has `CONTINUES[i]` and that has `PRECEDES[i]`.
CLASSIFIED, EDITABLE = 1, 16
PRECEDES, CONTINUES = (2, 4, 8), (32, 64, 128)
_PRECEDES_MASK, _CONTINUES_SHIFT = 14, 4
#: An editor is a list of these items. Its settings are a list of the three integers below.
_SETTINGS, _FLAG_TABLE, _CLASSIFY, _CACHE = range(4)
_EDITS_WHOLE_TEXTS, _MAX_TEXT_LENGTH, _MAX_TOTAL_LENGTH = range(3)
_MAP_COLUMN_COUNT = 5


def read_bounds(text: str, packed_bounds: bytes) -> Int64Array:
    """Return the bounds of the texts in `text`. Empty `packed_bounds` stand for one text."""
    bounds = view_bytes(packed_bounds)
    return bounds if len(bounds) else np.arange(2) * (get_text_length(text) + 1)


def find_text_indexes(bounds: Int64Array, positions: Int64Array) -> Int64Array:
    return search_sorted(bounds, positions + 1) - 1


def find_group_bounds(continues_group: BoolArray) -> tuple[Int64Array, Int64Array]:
    """Return each group's first and last item. Item i + 1 joins item i if `continues_group[i]`."""
    last = flatnonzero(~continues_group)
    first = concatenate([np.zeros(1, np.int64), last + 1])
    return first, concatenate([last, np.full(1, len(continues_group))])


def _find_clusters(flags: UInt8Array, position: Int64Array) -> tuple[Int64Array, Int64Array]:
    links = (take(flags, position) >> _CONTINUES_SHIFT) & take(flags, position - 1)
    is_linked = (links & _PRECEDES_MASK != 0) & (position > 0)
    first, last = find_group_bounds(is_linked[1:] & (position[1:] == position[:-1] + 1))
    return take(position - is_linked, first), take(position, last) + 1


def _find_whole_texts(bounds: Int64Array, position: Int64Array) -> tuple[Int64Array, Int64Array]:
    first_position = search_sorted(position, bounds)
    text_index = flatnonzero(first_position[1:] > first_position[:-1])
    return take(bounds, text_index), take(bounds, text_index + 1) - 1


def _pack_offset_map(
    bounds: Int64Array, start: Int64Array, end: Int64Array, shift: Int64Array, index: Int64Array
) -> bytes:
    """Return five columns for the edits at `index`, each after a dummy edit before the text.

    The edited span `new_start:new_end` maps to the characters `first` to `last`, inclusive.
    From `new_end` up to the next edit, the original offset is the edited offset minus the shift.
    """
    start, end, zero = take(start, index), take(end, index), np.zeros(1, np.int64)
    shift_after = take(shift, index + 1)
    # An insertion maps to the next original character, or to the previous one at the end of a text.
    first = start - (start == take(bounds, search_sorted(bounds, start + 1)) - 1)
    new_start, last = start + take(shift, index), np.maximum(end - 1, first)
    columns = [zero, new_start, zero, end + shift_after, zero, first, zero, last, zero, shift_after]
    return to_bytes(concatenate(columns))


def _apply_editor(
    editor: list[Any], text: str, bounds: Int64Array, offset_maps: list[bytes]
) -> tuple[str, Int64Array]:
    table, classify = get_item(editor, _FLAG_TABLE), get_item(editor, _CLASSIFY)
    flags = look_up_flags(table, classify, read_code_points(text))
    fill(flags, bounds[1:] - 1, CLASSIFIED)
    position = flatnonzero(flags >= EDITABLE)
    if not len(position):
        return text, bounds
    settings = read_integers(get_item(editor, _SETTINGS))
    if settings[_EDITS_WHOLE_TEXTS]:
        input_start, input_end = _find_whole_texts(bounds, position)
    else:
        input_start, input_end = _find_clusters(flags, position)
    results = look_up_slices(get_item(editor, _CACHE), text, input_start, input_end)
    replacements = create_list()
    counts, start, end = read_pieces(results, replacements)
    if not len(start):
        return text, bounds
    base = take(input_start, expand_ranges(input_start, counts)[1])
    start, end, new_length = start + base, end + base, get_text_lengths(replacements)
    # (edits + 1,): the cumulative length change before each edit, followed by the total.
    shift = counts_to_offsets(new_length - (end - start))
    new_bounds = bounds + take(shift, search_sorted(start, bounds))
    if (
        find_max(new_bounds[1:] - new_bounds[:-1]) - 1 > settings[_MAX_TEXT_LENGTH]
        or new_bounds[-1] > settings[_MAX_TOTAL_LENGTH]
    ):
        raise InputTooLargeError(
            "the character filters expand a text past 134,217,728 characters, or a batch past "
            "2,147,483,647; pass its lines to segment_iter"
        )
    shifting_edits = flatnonzero((end - start != 1) | (new_length != 1))
    if len(shifting_edits):
        append_item(offset_maps, _pack_offset_map(bounds, start, end, shift, shifting_edits))
    return splice_text(text, start, end, replacements), new_bounds


@export_kernel(uses_objects=True)
def apply_editors(
    editors: list[Any], text: str, packed_bounds: bytes
) -> tuple[str, bytes, list[bytes]]:
    """Return the edited text, its bounds, and a map for each editor that shifted offsets."""
    bounds, offset_maps = read_bounds(text, packed_bounds), create_list()
    for index in range(get_length(editors)):
        text, bounds = _apply_editor(get_item(editors, index), text, bounds, offset_maps)
    return text, to_bytes(bounds), offset_maps


def _map_positions(
    offset_map: Int64Array, edit_by_position: Int64Array, position: Int64Array, column: int
) -> Int64Array:
    size, edit = len(offset_map) // _MAP_COLUMN_COUNT, take(edit_by_position, position)
    is_edited = position < take(offset_map[size:], edit)
    shifted = position - take(offset_map[4 * size :], edit)
    return where(is_edited, take(offset_map[column * size :], edit), shifted)


def map_to_original(
    offset_maps: list[bytes], start: Int64Array, end: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """Return the original spans that produced the characters of the edited spans."""
    for index in range(get_length(offset_maps) - 1, -1, -1):
        offset_map = view_bytes(get_item(offset_maps, index))
        # The last edit that starts at or before each position. `take` clips later positions.
        new_start = offset_map[: len(offset_map) // _MAP_COLUMN_COUNT]
        counts = concatenate([new_start[1:] - new_start[:-1], np.ones(1, np.int64)])
        edit_by_position = expand_ranges(counts, counts)[1]
        start = _map_positions(offset_map, edit_by_position, start, 2)
        end = _map_positions(offset_map, edit_by_position, end - 1, 3) + 1
    return start, end


@export_kernel(uses_objects=True)
def map_packed_spans(offset_maps: list[bytes], start: bytes, end: bytes) -> tuple[bytes, bytes]:
    new_start, new_end = map_to_original(offset_maps, view_bytes(start), view_bytes(end))
    return to_bytes(new_start), to_bytes(new_end)
