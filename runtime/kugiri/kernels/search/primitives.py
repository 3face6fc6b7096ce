"""The numpy forms of the primitives that only the search kernels use."""

from collections.abc import Mapping
from itertools import chain, pairwise
from typing import Any

import numpy as np

from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.primitives.objects import read_code_points
from kugiri.kernels.types import Int64Array


def find_first_occurrences(keys: Int64Array) -> Int64Array:
    """Return the index of the first occurrence of each well-mixed key, in ascending order."""
    return np.sort(np.unique(keys, return_index=True)[1])


def read_strings(strings: list[str]) -> tuple[Int64Array, Int64Array]:
    """Return the concatenated code points of `strings`, and (strings + 1,) offsets into them."""
    lengths = np.fromiter(map(len, strings), np.int64, len(strings))
    return read_code_points("".join(strings))[:-1].astype(np.int64), counts_to_offsets(lengths)


def create_strings(codes: Int64Array, start: Int64Array, end: Int64Array) -> list[str]:
    """Return the str of each `codes[start[i]:end[i]]`."""
    text = codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    return [text[first:stop] for first, stop in zip(start.tolist(), end.tolist(), strict=True)]


def look_up_integer_lists(
    mapping: Mapping[str, list[int]], keys: list[str]
) -> tuple[Int64Array, Int64Array]:
    """Return every `mapping[key]` concatenated, and the length of each."""
    lists = list(map(mapping.__getitem__, keys))
    lengths = np.fromiter(map(len, lists), np.int64, len(lists))
    return np.fromiter(chain.from_iterable(lists), np.int64), lengths


def create_span_rows(
    start: Int64Array,
    end: Int64Array,
    values: list[str],
    index: Int64Array,
    offsets: Int64Array,
    is_flat: bool,
) -> list[Any]:
    """Return each `(start[i], end[i], items)`, a tuple of `values` at group i of `index`.

    If `is_flat`, a row is `(start[i], end[i], *items)`.
    """
    items = tuple(map(values.__getitem__, index.tolist()))
    groups = (items[first:stop] for first, stop in pairwise(offsets.tolist()))
    rows = zip(start.tolist(), end.tolist(), groups, strict=True)
    return [(first, stop, *group) for first, stop, group in rows] if is_flat else list(rows)


def flatten_span_rows(rows: list[Any], new_offsets: Int64Array) -> list[Any]:
    """Convert each `(start, end, items)` to `(new_offsets[start], new_offsets[end], *items)`."""
    offsets = new_offsets.tolist()
    return [(offsets[start], offsets[end], *items) for start, end, items in rows]
