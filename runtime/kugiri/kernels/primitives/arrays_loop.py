"""The loop forms of the primitives, which the compiler substitutes for their numpy forms.

The numpy forms document the behaviour. Compiled code has no automatic bounds checks, so these loops
check or clip their indexes: for any arguments, each one terminates and accesses no memory outside
its arrays. Only the compiler and the tests import this module.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kugiri.kernels.types import AnyArray, BoolArray, Int64Array

#: Casts an index to unsigned, so that numba omits its check for a negative index.
U: Any = np.uint64
#: Most ranges are at most this long. Always writing this many elements avoids a branch.
_UNROLLED_LENGTH = 8


def _check_index(index: int, size: int) -> Any:
    if index < 0 or index >= size:
        raise IndexError("index is out of range for the array")
    return U(index)


def take(values: AnyArray, index: AnyArray) -> AnyArray:
    if len(index) and not len(values):
        raise IndexError("cannot take from an empty array")
    out, max_index = np.empty(len(index), values.dtype), U(len(values) - 1)
    for i in range(len(index)):
        out[i] = values[min(U(np.int64(index[i])), max_index)]
    return out


def put(target: AnyArray, index: Int64Array, values: AnyArray) -> None:
    for i in range(min(len(index), len(values))):
        target[_check_index(index[i], len(target))] = values[i]


def fill(target: AnyArray, index: Int64Array, value: Any) -> None:
    for i in range(len(index)):
        target[_check_index(index[i], len(target))] = value


def minimum_at(target: Int64Array, index: Int64Array, values: Int64Array) -> None:
    for i in range(min(len(index), len(values))):
        target_index = _check_index(index[i], len(target))
        target[target_index] = min(target[target_index], values[i])


def maximum_at(target: Int64Array, index: Int64Array, values: Int64Array) -> None:
    for i in range(min(len(index), len(values))):
        target_index = _check_index(index[i], len(target))
        target[target_index] = max(target[target_index], values[i])


def add_at(target: Int64Array, index: Int64Array, values: Int64Array) -> None:
    for i in range(min(len(index), len(values))):
        target[_check_index(index[i], len(target))] += values[i]


def flatnonzero(mask: BoolArray) -> Int64Array:
    out, size = np.empty(len(mask), np.int64), 0
    for i in range(len(mask)):
        out[U(size)] = i
        size += 1 if mask[i] else 0
    return out[:size]


def where(mask: BoolArray, true_values: Int64Array, false_values: Int64Array) -> Int64Array:
    out = np.empty(min(len(mask), len(true_values), len(false_values)), np.int64)
    for i in range(len(out)):
        if_true, if_false = true_values[i], false_values[i]  # loading both avoids a branch
        out[i] = if_true if mask[i] else if_false
    return out


def find_next_true(mask: BoolArray) -> Int64Array:
    out, next_index = np.empty(len(mask), np.int64), len(mask) - 1
    for i in range(len(mask) - 1, -1, -1):
        next_index = i if mask[U(i)] else next_index
        out[U(i)] = next_index
    return out


def search_sorted(sorted_values: Int64Array, values: Int64Array) -> Int64Array:
    out = np.empty(len(values), np.int64)
    for i in range(len(values)):
        start, stop = 0, len(sorted_values)
        while start < stop:
            middle = (start + stop) >> 1
            is_less = sorted_values[U(middle)] < values[i]
            start, stop = (middle + 1, stop) if is_less else (start, middle)
        out[i] = start
    return out


def argsort(keys: Int64Array) -> Int64Array:
    """A bottom-up merge sort. numba's own is recursive, and takes seconds to compile."""
    size, width = len(keys), 1
    order, merged = np.arange(size), np.empty(size, np.int64)
    while width < size:
        for start in range(0, size, 2 * width):
            left, right = start, min(start + width, size)
            middle, stop = right, min(right + width, size)
            for i in range(start, stop):
                left_index, right_index = (
                    order[U(min(left, size - 1))],
                    order[U(min(right, size - 1))],
                )
                is_in_order = keys[U(left_index)] <= keys[U(right_index)]
                takes_left = (left < middle) & ((right >= stop) | is_in_order)
                merged[U(i)] = left_index if takes_left else right_index
                left, right = left + takes_left, right + 1 - takes_left
        order, merged, width = merged, order, 2 * width
    return order


def cumulative_max(values: Int64Array) -> Int64Array:
    out = values.copy()
    for i in range(1, len(out)):
        out[U(i)] = max(out[U(i - 1)], out[U(i)])
    return out


def counts_to_offsets(counts: AnyArray) -> Int64Array:
    out, total = np.empty(len(counts) + 1, np.int64), 0
    for i in range(len(counts)):
        out[i] = total
        total += np.int64(counts[i])  # type: ignore[assignment]
    out[len(counts)] = total
    return out


def expand_ranges(starts: AnyArray, counts: AnyArray) -> tuple[Int64Array, Int64Array]:
    total, count_bits = 0, 0
    for i in range(len(counts)):
        total += np.int64(counts[i])  # type: ignore[assignment]
        count_bits |= np.int64(counts[i])  # type: ignore[assignment]
    if count_bits >> 32 or len(starts) != len(counts):
        raise ValueError("counts must be as long as starts, with values in range(2**32)")
    values = np.empty(total + _UNROLLED_LENGTH, np.int64)
    group_index, size = np.empty(total + _UNROLLED_LENGTH, np.int64), 0
    for i in range(len(counts)):
        start, count = np.int64(starts[i]), np.int64(counts[i])
        for j in range(_UNROLLED_LENGTH):
            values[U(size + j)] = start + j
        for j in range(_UNROLLED_LENGTH):
            group_index[U(size + j)] = i
        for j in range(_UNROLLED_LENGTH, count):
            values[U(size + j)], group_index[U(size + j)] = start + j, i
        size += count  # type: ignore[assignment]
    return values[:total], group_index[:total]


def group_by(keys: Int64Array, group_count: int) -> tuple[Int64Array, Int64Array]:
    offsets, order, total = np.zeros(group_count + 1, np.int64), np.empty(len(keys), np.int64), 0
    for i in range(len(keys)):
        offsets[_check_index(keys[i], group_count)] += 1
    for key in range(group_count + 1):
        total += offsets[key]
        offsets[key] = total
    for i in range(len(keys) - 1, -1, -1):
        offsets[U(keys[U(i)])] -= 1
        order[U(offsets[U(keys[U(i)])])] = i
    return order, offsets


def concatenate(parts: Sequence[Int64Array]) -> Int64Array:
    size = 0
    for part in parts:
        size += len(part)
    out, size = np.empty(size, np.int64), 0
    for part in parts:
        for i in range(len(part)):  # a compiled slice assignment is several times slower
            out[U(size + i)] = part[i]
        size += len(part)
    return out


def backtrack(packed: Int64Array, index_bits: int, eos_nodes: Int64Array) -> Int64Array:
    out, start, index_mask = np.empty(len(packed), np.int64), len(packed), (1 << index_bits) - 1
    for i in range(len(eos_nodes)):
        node = np.int64(_check_index(eos_nodes[i], len(packed)))
        while start and node < packed[U(node)] & index_mask < len(packed):
            node = packed[U(node)] & index_mask
            start -= 1
            out[U(start)] = node
    return out[start:]


def find_max(values: Int64Array) -> int:
    result = values[_check_index(0, len(values))]
    for i in range(len(values)):
        result = max(result, values[i])
    return int(result)


def contains_true(mask: BoolArray) -> bool:
    result = False
    for i in range(len(mask)):
        result |= mask[i]
    return result
