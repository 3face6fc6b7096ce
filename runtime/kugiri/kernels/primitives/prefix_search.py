"""The numpy form of the traversal of a trie, whose layout `kernels.trie` describes."""

from typing import Any

import numpy as np

from kugiri.kernels.primitives.arrays import concatenate, flatnonzero, take
from kugiri.kernels.types import Int64Array

#: Prefixes that are not keys are normally filtered out in one pass at the end of a search. From
#: this length on they are filtered at each step, which bounds memory.
_EAGER_FILTER_DEPTH = 12


def match_prefixes(
    trie: Any, codes: Int64Array, start: Int64Array, max_length: int
) -> tuple[Int64Array, Int64Array, Int64Array, Int64Array]:
    """Return the start, end, first entry and entry count of each key that begins at one of `start`.

    They are sorted by length, and then in the order of `start`. All traversals advance together by
    one character per step. `codes` must end with a code that is in no key.
    """
    starts, ends, slots = [start[:0]], [start[:0]], [start[:0]]
    bucket = code = take(codes, start)
    for length in range(1, min(max_length + 1, len(codes))):
        slot = code + take(trie.shift, bucket)
        active = flatnonzero(take(trie.check, slot) == bucket)
        if not len(active):
            break
        start, slot = take(start, active), take(slot, active)
        code = take(codes[length:], start)
        bucket = code + take(trie.child, slot)
        if length < _EAGER_FILTER_DEPTH:
            starts.append(start)
            slots.append(slot)
        else:
            terminal = flatnonzero(take(trie.first_entry, slot) < take(trie.first_entry[1:], slot))
            starts.append(take(start, terminal))
            slots.append(take(slot, terminal))
        ends.append(starts[-1] + length)

    slot = concatenate(slots)
    first_entry = take(trie.first_entry, slot).astype(np.int64)
    entry_count = take(trie.first_entry[1:], slot) - first_entry
    keys = flatnonzero(entry_count > 0)
    start, end = take(concatenate(starts), keys), take(concatenate(ends), keys)
    return start, end, take(first_entry, keys), take(entry_count, keys)
