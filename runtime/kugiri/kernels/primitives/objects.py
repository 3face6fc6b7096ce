"""The numpy forms of the primitives that read and create Python objects.

In compiled code an object is an address, so a kernel may only pass it to these functions.
"""

from codecs import utf_16_le_decode, utf_32_le_encode
from collections.abc import Mapping, Sequence
from itertools import pairwise, repeat
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from kugiri.kernels.types import CodePointArray, Float64Array, Int64Array, UInt16Array


class StringCache(NamedTuple):
    """A direct-mapped cache, through which compiled code shares equal strings.

    Slot `key % len(keys)` holds a key and its str. The size is a power of two.
    """

    keys: Int64Array  # -1 in an empty slot
    strings: list[str]


class InstanceLayout(NamedTuple):
    """How to create an instance of an immutable class that has only slots."""

    instance_class: type
    slot_offsets: Int64Array  # in bytes, in the order of the values that are given
    create_instances: Any  # the numpy engine's constructor, which takes one iterable per slot


def read_code_points(text: str) -> CodePointArray:
    """Return the code points of `text`, followed by a NUL."""
    return np.frombuffer(utf_32_le_encode("".join((text, "\0")), "surrogatepass")[0], np.uint32)


def read_integers(values: list[int]) -> Int64Array:
    return np.array(values, np.int64)


def get_length(values: list[Any]) -> int:
    return len(values)


def get_item(values: list[Any], index: int) -> Any:
    """Return `values[index]`, where `index` is not negative."""
    return values[index]


def create_list() -> list[Any]:
    return []


def append_item(values: list[Any], item: Any) -> None:
    values.append(item)


def to_list(values: Int64Array) -> list[int]:
    return values.tolist()  # type: ignore[no-any-return]


def to_float_list(values: Float64Array) -> list[float]:
    return values.tolist()  # type: ignore[no-any-return]


def create_tuple(items: tuple[Any, ...]) -> Any:
    """Return a tuple of objects as one object."""
    return items


def take_items(values: list[Any], index: Int64Array) -> list[Any]:
    """Return `values[i]` for each i of `index`, none of which is negative."""
    return list(map(values.__getitem__, index.tolist()))


def take_item_groups(values: list[Any], index: Int64Array, offsets: Int64Array) -> list[list[Any]]:
    """Return `take_items(values, index[offsets[i]:offsets[i + 1]])` for each i."""
    items = take_items(values, index[offsets[0] : offsets[-1]])
    return [items[start:stop] for start, stop in pairwise((offsets - offsets[0]).tolist())]


def read_row(columns: list[Sequence[int]], index: int) -> Int64Array:
    """Return `column[index]` for each of `columns`."""
    return np.fromiter(map(getitem, columns, repeat(index)), np.int64, len(columns))


def look_up_integers(
    mappings: list[Mapping[int, int]], mapping_index: Int64Array, keys: Int64Array
) -> Int64Array:
    """Return `mappings[mapping_index[i]][keys[i]]` for each i."""
    values = map(getitem, take_items(mappings, mapping_index), keys.tolist())
    return np.fromiter(values, np.int64, len(keys))


def slice_text(
    text: str, start: Int64Array, end: Int64Array, cache: StringCache, keys: Int64Array
) -> list[str]:
    """Return each `text[start[i]:end[i]]`. Slices with the same non-negative key must be equal."""
    return [text[first:stop] for first, stop in zip(start.tolist(), end.tolist(), strict=True)]


def decode_utf16(
    units: UInt16Array, start: Int64Array, end: Int64Array, cache: StringCache, keys: Int64Array
) -> list[str]:
    """Like `slice_text`, for UTF-16 code units. A slice outside `units` raises IndexError."""
    data, spans = units.data, list(zip(start.tolist(), end.tolist(), strict=True))
    if not all(0 <= first <= stop <= len(units) for first, stop in spans):
        raise IndexError("a string is outside its table")
    return [utf_16_le_decode(data[first:stop], "surrogatepass", True)[0] for first, stop in spans]


def create_instance(layout: InstanceLayout, values: tuple[Any, ...]) -> Any:
    """Return one instance that has `values` in its slots."""
    return layout.create_instances(*zip(values))[0]


def create_span_instances(
    layout: InstanceLayout,
    list_class: type,
    start: Int64Array,
    end: Int64Array,
    number: Int64Array,
    columns: tuple[list[Any], list[Any]],
    shared: Any,
) -> Any:
    """Return a `list_class` of instances, none of which may take part in a reference cycle.

    Instance i has `start[i]`, `end[i]`, `number[i]`, item i of both `columns`, and `shared`.
    """
    integers = start.tolist(), end.tolist(), number.tolist()
    return list_class(layout.create_instances(*integers, *columns, repeat(shared)))
