"""The loop form of `match_prefixes`. It gives the same safety guarantees as `arrays_loop`."""

from typing import Any

import numpy as np

from kugiri.kernels.primitives.arrays_loop import U
from kugiri.kernels.types import Int64Array


def match_prefixes(
    trie: Any, codes: Int64Array, start: Int64Array, max_length: int
) -> tuple[Int64Array, Int64Array, Int64Array, Int64Array]:
    """Each read of the trie is a short loop without branches, so that its cache misses overlap.

    That takes half the time of one loop that also drops the finished traversals.
    """
    shift, check, child, first_entry = trie
    slot_count = min(len(check), len(child), len(first_entry) - 1)
    if len(start) and (not len(shift) or not len(codes) or slot_count < 1):
        raise IndexError("cannot search an empty trie or text")
    max_bucket, max_slot, max_position = U(len(shift) - 1), U(slot_count - 1), U(len(codes) - 1)
    active_count, match_count, capacity = len(start), 0, 3 * len(start)
    active_start, node = start.copy(), np.zeros(active_count, np.int64)
    slot, has_edge = np.empty(active_count, np.uint64), np.empty(active_count, np.bool_)
    entry, entry_count = np.empty(active_count, np.int64), np.empty(active_count, np.int64)
    match_start, match_end = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    match_entry, match_size = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    length = 0
    while active_count and length < min(max_length, len(codes) - 1):
        if match_count + active_count > len(match_start):
            match_start, match_end = _double_capacity(match_start), _double_capacity(match_end)
            match_entry, match_size = _double_capacity(match_entry), _double_capacity(match_size)
        for i in range(active_count):
            code = codes[min(U(active_start[i] + length), max_position)]
            node[i] += code  # now the bucket
            slot[i] = min(U(code + shift[min(U(node[i]), max_bucket)]), max_slot)
        for i in range(active_count):
            has_edge[i] = check[slot[i]] == node[i]
        edge_count = 0
        for i in range(active_count):
            active_start[U(edge_count)], slot[U(edge_count)] = active_start[i], slot[i]
            edge_count += has_edge[i]
        for i in range(edge_count):
            node[i], entry[i] = child[slot[i]], first_entry[slot[i]]
            entry_count[i] = first_entry[slot[i] + U(1)] - entry[i]
        active_count, length = 0, length + 1
        for i in range(edge_count):
            position, index = active_start[i], U(match_count)
            match_start[index], match_end[index] = position, position + length
            match_entry[index], match_size[index] = entry[i], entry_count[i]
            match_count += entry_count[i] > 0
            active_start[U(active_count)], node[U(active_count)] = position, node[i]
            active_count += node[i] >= 0
    count = match_count
    return match_start[:count], match_end[:count], match_entry[:count], match_size[:count]


def _double_capacity(values: Int64Array) -> Int64Array:
    out = np.empty(2 * len(values), np.int64)
    for i in range(len(values)):
        out[i] = values[i]
    return out
