"""Array utilities for code that is never compiled and always runs on numpy."""

from typing import Any

import numpy as np

from kugiri.kernels.primitives.arrays import expand_ranges
from kugiri.kernels.types import AnyArray, Int64Array, ObjectArray

_BLOCK_SIZE = 1 << 16


def concatenate_ranges(first: AnyArray, counts: AnyArray) -> Int64Array:
    """Return the concatenation of `range(first[i], first[i] + counts[i])` for every i."""
    return expand_ranges(first, counts)[0]


def factorize(values: AnyArray) -> tuple[Int64Array, Int64Array]:
    """Return the sorted unique elements of the non-negative `values`, and the inverse indexes."""
    upper_bound = int(values.max(initial=0)) + 1
    if upper_bound > 32 * len(values):
        unique_values, inverse = np.unique(values, return_inverse=True)
        return unique_values.astype(np.int64), inverse
    values = values.astype(np.int64, copy=False)
    is_present = np.zeros(upper_bound, np.bool_)
    is_present[values] = True
    unique_values = is_present.nonzero()[0]
    rank = np.empty(upper_bound, np.int64)
    rank[unique_values] = np.arange(len(unique_values))
    return unique_values, rank.take(values)


def to_object_array(items: list[Any]) -> ObjectArray:
    return np.fromiter(items, object, len(items))


def take_clipped(table: AnyArray, indexes: AnyArray) -> AnyArray:
    """Return `table[indexes]`, where an index past the end selects the last element."""
    result = np.empty(len(indexes), table.dtype)
    # `take` converts its indexes to intp. Working in blocks keeps that copy in the CPU cache.
    for start in range(0, len(indexes), _BLOCK_SIZE):
        block = slice(start, start + _BLOCK_SIZE)
        table.take(indexes[block], out=result[block], mode="clip")
    return result
