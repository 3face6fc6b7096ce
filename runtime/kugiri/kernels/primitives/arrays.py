"""The numpy forms of the basic primitives, from which kernels are written.

Each function has a loop form of the same name in `arrays_loop`, which the compiler substitutes. All
arrays are one-dimensional. Every index is checked or clipped, so corrupt data cannot cause an
out-of-bounds access.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from kugiri.kernels.types import AnyArray, BoolArray, Int64Array

Array = TypeVar("Array", bound=AnyArray)

_accumulate, _INT64 = np.add.accumulate, np.dtype(np.int64)
#: Below this size, call overhead dominates, so the method with the fewest numpy calls is fastest.
_SMALL_ARRAY_SIZE = 512
#: `backtrack` switches to a Python loop when at most this many chains remain.
_MAX_SCALAR_CHAINS = 16


def take(values: Array, index: AnyArray) -> Array:
    """Return `values[index]`, clipping the indexes.

    An index past the end gives the last value. A negative index gives the first value in the numpy
    form and the last value in the loop form.
    """
    return values.take(index, None, None, "clip")  # type: ignore[return-value]


def put(target: AnyArray, index: Int64Array, values: AnyArray) -> None:
    """Set `target[index] = values`.

    The last of duplicate indexes takes effect. An index that is out of range raises IndexError.
    """
    target[index] = values


def fill(target: AnyArray, index: Int64Array, value: Any) -> None:
    """Set `target[index]` to the scalar `value`, with the index rules of `put`."""
    target[index] = value


def minimum_at(target: Int64Array, index: Int64Array, values: Int64Array) -> None:
    """Set each `target[index[i]]` to the minimum of itself and `values[i]`."""
    np.minimum.at(target, index, values)


def maximum_at(target: Int64Array, index: Int64Array, values: Int64Array) -> None:
    """Set each `target[index[i]]` to the maximum of itself and `values[i]`."""
    np.maximum.at(target, index, values)


def add_at(target: Int64Array, index: Int64Array, values: Int64Array) -> None:
    """Add each `values[i]` to `target[index[i]]`."""
    np.add.at(target, index, values)


def flatnonzero(mask: BoolArray) -> Int64Array:
    """Return the indexes at which `mask` is true."""
    return mask.nonzero()[0]


def where(mask: BoolArray, true_values: Int64Array, false_values: Int64Array) -> Int64Array:
    """Call `np.where`. This is a primitive because numba compiles `np.where` to a slow loop."""
    return np.where(mask, true_values, false_values)


def find_next_true(mask: BoolArray) -> Int64Array:
    """Return, for each index, the first true index at or after it. `mask[-1]` must be true."""
    true_indexes = mask.nonzero()[0]
    counts = true_indexes.copy()
    counts[1:] -= true_indexes[:-1]
    counts[0] += 1
    return true_indexes.repeat(counts)


def search_sorted(sorted_values: Int64Array, values: Int64Array) -> Int64Array:
    """Return, for each of `values`, the number of `sorted_values` that are less than it."""
    return sorted_values.searchsorted(values)


def argsort(keys: Int64Array) -> Int64Array:
    """Return the indexes that sort `keys` stably."""
    return keys.argsort(kind="stable")


def counts_to_offsets(counts: AnyArray) -> Int64Array:
    """Convert (n,) counts to (n + 1,) offsets: group i is `offsets[i]:offsets[i + 1]`."""
    offsets = np.zeros(len(counts) + 1, _INT64)
    _accumulate(counts, 0, _INT64, offsets[1:])
    return offsets


def expand_ranges(starts: AnyArray, counts: AnyArray) -> tuple[Int64Array, Int64Array]:
    """Return `range(starts[i], starts[i] + counts[i])` concatenated over i, and each value's i."""
    ends = _accumulate(counts, 0, _INT64)
    if len(counts) < _SMALL_ARRAY_SIZE:
        group_index = np.arange(len(counts)).repeat(counts)
    else:  # `repeat` mispredicts a branch for each range, and holds the GIL
        group_index = np.zeros(ends.item(-1) + 1, _INT64)
        if counts.min() > 0:
            group_index[ends] = 1
        else:
            nonempty = flatnonzero(counts > 0)
            group_index[(ends - counts).take(nonempty)] = np.diff(nonempty, prepend=0)
        group_index = _accumulate(group_index, 0, _INT64, group_index)[:-1]
    ends -= counts
    values = (starts - ends).take(group_index)
    values += np.arange(len(values))
    return values, group_index


def group_by(keys: Int64Array, group_count: int) -> tuple[Int64Array, Int64Array]:
    """Return the indexes that sort `keys` stably, and (group_count + 1,) offsets into them.

    Every key must be in `range(group_count)`.
    """
    offsets = counts_to_offsets(np.bincount(keys, None, group_count))
    if len(keys) < _SMALL_ARRAY_SIZE:
        return keys.argsort(kind="stable"), offsets
    if group_count <= 2**16:  # numpy uses a radix sort for 8-bit and 16-bit keys
        return keys.astype(np.min_scalar_type(group_count - 1)).argsort(kind="stable"), offsets
    # numpy's `sort` uses SIMD and is several times faster than its `argsort`.
    index_bits = len(keys).bit_length()
    packed = keys << index_bits
    packed += np.arange(len(keys))
    packed.sort()
    packed &= (1 << index_bits) - 1
    return packed, offsets


def concatenate(parts: Sequence[Int64Array]) -> Int64Array:
    """Concatenate one or more arrays."""
    return np.concatenate(parts)


def backtrack(packed: Int64Array, index_bits: int, eos_nodes: Int64Array) -> Int64Array:
    """Return the nodes on the predecessor chains of `eos_nodes`, in descending order.

    The low `index_bits` bits of `packed[node]` hold its predecessor, which is a greater index into
    `packed`; any other value ends the chain. `eos_nodes` must be ascending, and each chain must end
    before the next one starts. The result excludes `eos_nodes` themselves.
    """
    node_count, index_mask, path_nodes = len(packed), (1 << index_bits) - 1, [eos_nodes[:0]]
    nodes = eos_nodes
    while len(nodes) > _MAX_SCALAR_CHAINS:
        predecessors = packed.take(nodes) & index_mask
        nodes = predecessors[(nodes < predecessors) & (predecessors < node_count)]
        path_nodes.append(nodes)
    # The remaining chains may be long, and a Python iteration is faster than a numpy call.
    remaining_nodes, get_packed = [], packed.item
    for node in nodes.tolist():
        while node < (predecessor := get_packed(node) & index_mask) < node_count:
            remaining_nodes.append(node := predecessor)
    result = np.concatenate([*path_nodes, np.array(remaining_nodes, _INT64)])
    result.sort()
    return result[::-1]


def find_max(values: Int64Array) -> int:
    """Return the greatest of one or more `values`."""
    return int(values.max())


def contains_true(mask: BoolArray) -> bool:
    return bool(np.count_nonzero(mask))


def cumulative_max(values: Int64Array) -> Int64Array:
    """Return, for each index i, the maximum of `values[: i + 1]`."""
    return np.maximum.accumulate(values)
