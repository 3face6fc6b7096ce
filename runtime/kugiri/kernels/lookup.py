"""Exported kernels that read one word or one row of features from a dictionary."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kugiri.kernels.exports import export_kernel
from kugiri.kernels.primitives.arrays import concatenate, flatnonzero, take
from kugiri.kernels.primitives.objects import (
    StringCache,
    decode_utf16,
    read_code_points,
    read_row,
    to_list,
)
from kugiri.kernels.trie import SENTINEL, Trie, common_prefix_search
from kugiri.kernels.types import UInt16Array, UInt32Array
from kugiri_formats.layout import ABSENT

_QUOTE, _SPACE, _TAB = map(ord, '" \t')


class FeatureTable(NamedTuple):
    """One table of features, as docs/format.md specifies it."""

    columns: list[Sequence[int]]  # per field, each entry's string id
    string_offsets: UInt32Array
    string_units: UInt16Array  # each string is followed by one terminator
    cache: StringCache  # by string id


@export_kernel(uses_objects=True)
def read_raw_values(table: FeatureTable, entry: int) -> tuple[list[str], list[int]]:
    """Return an entry's raw values, and the indexes of those that may need unquoting."""
    ids = read_row(table.columns, entry)
    ids = take(ids, flatnonzero(ids != ABSENT))
    if len(flatnonzero(ids + 1 >= len(table.string_offsets))):
        raise IndexError("a string id is out of range")
    start = take(table.string_offsets, ids).astype(np.int64)
    end = take(table.string_offsets[1:], ids).astype(np.int64) - 1
    first_unit = take(table.string_units, start)
    quoted = flatnonzero((first_unit == _QUOTE) | (first_unit == _SPACE) | (first_unit == _TAB))
    return decode_utf16(table.string_units, start, end, table.cache, ids), to_list(quoted)


@export_kernel(uses_objects=True)
def find_entry_range(trie: Trie, surface: str) -> list[int]:
    """Return the first entry whose surface is `surface` and the entry past the last, or neither."""
    codes = read_code_points(surface).astype(np.int64)
    codes[-1] = SENTINEL
    matches = common_prefix_search(trie, codes, np.zeros(1, np.int64), len(codes))
    exact = matches.select(flatnonzero(matches.end == len(codes) - 1))
    return to_list(concatenate([exact.first_entry, exact.first_entry + exact.entry_count]))
