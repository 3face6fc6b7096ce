"""The loop forms of `hash_map`: open addressing, since numba's dict needs its C runtime.

A map is a list of one array, which holds the item count and then a (key, value) pair per slot.
"""

import numpy as np

from kugiri.kernels.types import Int64Array


def create_map() -> list[Int64Array]:
    return [_create_table(64)]


def _create_table(slot_count: int) -> Int64Array:
    table = np.full(1 + 2 * slot_count, -1)
    table[0] = 0
    return table


def _update_table(table: Int64Array, key: int, value: int) -> int:
    mask = (len(table) >> 1) - 1
    slot = (key ^ key >> 32) & mask
    while table[2 * slot + 2] >= 0 and table[2 * slot + 1] != key:
        slot = slot + 1 & mask
    previous = int(table[2 * slot + 2])
    table[0] += previous < 0 <= value
    table[2 * slot + 1], table[2 * slot + 2] = key, max(previous, value)
    return previous


def raise_map_value(hash_map: list[Int64Array], key: int, value: int) -> int:
    table = hash_map[0]
    if 4 * table[0] >= len(table):
        hash_map[0] = _create_table(len(table) - 1)
        for index in range(1, len(table), 2):
            _update_table(hash_map[0], table[index], table[index + 1])
    return _update_table(hash_map[0], key, value)
