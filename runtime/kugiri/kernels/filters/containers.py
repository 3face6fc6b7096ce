"""The numpy forms of the primitives with which the filters' kernels handle Python objects."""

from collections.abc import Callable, Mapping
from itertools import chain, pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from kugiri.kernels.types import CodePointArray, Int64Array, UInt8Array


def to_bytes(values: Int64Array) -> bytes:
    return values.tobytes()


def view_bytes(data: bytes) -> Int64Array:
    """Invert `to_bytes`. The result is read-only, and valid while the caller holds `data`."""
    return np.frombuffer(data, np.int64)


def call_function(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return function(*arguments)


def zip_lists(columns: tuple[list[Any], list[Any], list[Any]]) -> list[Any]:
    return list(zip(*columns, strict=True))


def take_fields(rows: list[Any], index: Int64Array, field: int) -> list[Any]:
    """Return `rows[i][field]` for each i of `index`. The rows are tuples."""
    return [rows[i][field] for i in index.tolist()]


def read_indexes(values: list[Any]) -> Int64Array:
    """Return `values`, with -1 for each that is not an int."""
    return np.array([value if type(value) is int else -1 for value in values], np.int64)


def take_tuples(values: list[Any], index: Int64Array, offsets: Int64Array) -> list[Any]:
    """Return, for each i, the tuple of the `values` at `index[offsets[i]:offsets[i + 1]]`."""
    items, bounds = tuple(map(values.__getitem__, index.tolist())), offsets.tolist()
    return [items[start:stop] for start, stop in pairwise(bounds)]


def look_up_items(cache: Mapping[Any, Any], keys: list[Any]) -> list[Any]:
    """Return `cache[key]` for each of `keys`. `cache` is a dict, which may have `__missing__`."""
    return list(map(cache.__getitem__, keys))


def look_up_slices(
    cache: Mapping[str, Any], text: str, start: Int64Array, end: Int64Array
) -> list[Any]:
    """Return each `cache[text[start[i]:end[i]]]`."""
    return [cache[text[i:j]] for i, j in zip(start.tolist(), end.tolist(), strict=True)]


def look_up_flags(
    table: bytearray, classify: Callable[[str], int], codes: CodePointArray
) -> UInt8Array:
    """Return `table[code]` for each of `codes`, after setting each 0 to `classify(chr(code))`."""
    array = np.frombuffer(table, np.uint8)
    flags = array.take(codes)
    if np.count_nonzero(flags) < len(flags):
        for code in set(codes[flags == 0].tolist()):
            table[code] = classify(chr(code))
        flags = array.take(codes)
    return flags


def read_pieces(results: list[Any], items: list[Any]) -> tuple[Int64Array, Int64Array, Int64Array]:
    """Append each piece's item to `items`. Return each result's count, the starts and ends."""
    pieces = list(chain.from_iterable(results))
    items += map(itemgetter(0), pieces)
    return (
        np.fromiter(map(len, results), np.int64, len(results)),
        np.fromiter(map(itemgetter(1), pieces), np.int64, len(pieces)),
        np.fromiter(map(itemgetter(2), pieces), np.int64, len(pieces)),
    )


def get_text_length(text: str) -> int:
    return len(text)


def get_text_lengths(texts: list[str]) -> Int64Array:
    return np.fromiter(map(len, texts), np.int64, len(texts))


def take_slices(text: str, start: Int64Array, end: Int64Array) -> list[str]:
    return [text[i:j] for i, j in zip(start.tolist(), end.tolist(), strict=True)]


def splice_text(text: str, start: Int64Array, end: Int64Array, replacements: list[str]) -> str:
    """Replace each of the sorted, disjoint spans `start[i]:end[i]` with `replacements[i]`."""
    parts = [""] * (2 * len(replacements) + 1)
    spans = zip([0, *end.tolist()], [*start.tolist(), len(text)], strict=True)
    parts[::2], parts[1::2] = [text[i:j] for i, j in spans], replacements
    return "".join(parts)
