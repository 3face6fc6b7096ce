"""The loop forms of `scratch`, which rewind the arena."""

import numpy as np

from kugiri.kernels.primitives.arrays import concatenate
from kugiri.kernels.primitives.native import arena
from kugiri.kernels.primitives.native import cpython as c
from kugiri.kernels.primitives.native.memory import WORD_SIZE, get_address, load, view_int64
from kugiri.kernels.types import Int64Array


def get_scratch_mark() -> int:
    mark: int = load(arena.get_current_arena(), arena.TOP)
    return mark


def release_scratch(mark: int, results: list[Int64Array]) -> list[Int64Array]:
    """Join the results behind their lengths, and move that one array down to the mark."""
    count = len(results)
    lengths = np.empty(count, np.int64)
    for i in range(count):
        lengths[i] = len(results[i])
    results.insert(0, lengths)
    joined = concatenate(results)
    arena.rewind_arena(mark)
    address = arena.allocate(len(joined) * WORD_SIZE)
    if not address:
        raise MemoryError
    c.memmove(address, get_address(joined), len(joined) * WORD_SIZE)
    copies, offset = [], count
    for i in range(count):
        copies.append(view_int64(address + offset * WORD_SIZE, load(address, i)))
        offset += load(address, i)
    return copies
