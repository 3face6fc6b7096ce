"""Find tokens with equal surfaces, so that they can share one str object."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.exports import export_kernel
from kugiri.kernels.groups import sum_groups
from kugiri.kernels.hashing import hash_int64
from kugiri.kernels.primitives.arrays import (
    concatenate,
    counts_to_offsets,
    expand_ranges,
    fill,
    find_max,
    flatnonzero,
    put,
    take,
)
from kugiri.kernels.primitives.scratch import get_scratch_mark, release_scratch
from kugiri.kernels.types import CodePointArray, Int64Array

#: Strings are processed in blocks, so that temporaries stay in cache and cause no page faults.
_BLOCK_SIZE = 1 << 13
_MAX_SLOT_COUNT = 1 << 19
#: Longer strings are not compared, which bounds the memory of a block.
_MAX_COMPARED_LENGTH = 64


class StringSlices(NamedTuple):
    """String i is codes[start[i]:end[i]], and is not empty."""

    codes: CodePointArray
    start: Int64Array
    end: Int64Array


@export_kernel()
def intern_strings(
    strings: StringSlices, label: Int64Array, ambiguous_start: int, ambiguous_stop: int
) -> tuple[Int64Array, Int64Array]:
    """Return the indexes of representative strings, and each string's index into those.

    Strings with the same label are equal, unless the label is in ambiguous_start:ambiguous_stop.
    Equal strings may have different representatives if they are long, or after a hash collision.
    """
    first_slot, slot_count = find_max(label) + 1, 2
    while slot_count < min(len(label), _MAX_SLOT_COUNT):
        slot_count *= 2
    # A string's key is its label or, if the label is ambiguous, a slot for its hash.
    # `hash_table[key]` is 1 + the index of the representative for that key, or 0 if the slot is
    # empty.
    hash_table, inverse = (
        np.zeros(first_slot + slot_count, np.int32),
        np.empty(len(label), np.int64),
    )
    representatives, unique_count = [label[:0]], 0
    for block_start in range(0, len(label), _BLOCK_SIZE):
        mark = get_scratch_mark()
        key = label[block_start : block_start + _BLOCK_SIZE].copy()
        string_index = np.arange(block_start, block_start + len(key))
        ambiguous = flatnonzero((key >= ambiguous_start) & (key < ambiguous_stop))
        put(
            key,
            ambiguous,
            (_hash_strings(strings, ambiguous + block_start) & slot_count - 1) + first_slot,
        )
        empty_slots = flatnonzero(take(hash_table, key) == 0)
        put(hash_table, take(key, empty_slots), empty_slots + (block_start + 1))
        representative = take(hash_table, key).astype(np.int64) - 1

        collisions = take(
            ambiguous,
            _find_collisions(strings, ambiguous + block_start, take(representative, ambiguous)),
        )
        put(representative, collisions, collisions + block_start)
        new_indexes = flatnonzero(representative == string_index) + block_start
        put(inverse, new_indexes, np.arange(unique_count, unique_count + len(new_indexes)))
        put(inverse, string_index, take(inverse, representative))
        unique_count += len(new_indexes)
        representatives.append(release_scratch(mark, [new_indexes])[0])
    return concatenate(representatives), inverse


def _hash_strings(strings: StringSlices, indexes: Int64Array) -> Int64Array:
    start = take(strings.start, indexes)
    length = np.minimum(take(strings.end, indexes) - start, _MAX_COMPARED_LENGTH)
    position, group_index = expand_ranges(start, length)
    terms = hash_int64((position - take(start, group_index) << 32) + take(strings.codes, position))
    return sum_groups(terms, counts_to_offsets(length)) >> 32


def _find_collisions(
    strings: StringSlices, indexes: Int64Array, representative: Int64Array
) -> Int64Array:
    """Return the indexes into `indexes` of strings that may differ from their representative."""
    start, representative_start = take(strings.start, indexes), take(strings.start, representative)
    length = take(strings.end, indexes) - start
    is_different = take(strings.end, representative) - representative_start != length
    is_different |= length > _MAX_COMPARED_LENGTH
    position, group_index = expand_ranges(start, np.minimum(length, _MAX_COMPARED_LENGTH))
    representative_codes = take(
        strings.codes, position + take(representative_start - start, group_index)
    )
    fill(
        is_different,
        take(group_index, flatnonzero(take(strings.codes, position) != representative_codes)),
        True,
    )
    return flatnonzero(is_different)
