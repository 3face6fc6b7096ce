"""Replace feature values by integer codes as they are read, so that each is stored once.

polars' Categorical does the same, but takes about 140 bytes and 200 ns per distinct value, which
made it the largest cost of a build. This is a vectorized hash table over polars' string hashes.
"""

import random
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from kugiri.kernels.types import AnyArray
from kugiri_builder.sources.csv_fields import split_lines

#: The code of a field past the end of a short row.
ABSENT_CODE = 0
_FREE_SLOT = -1


class _FingerprintTable:
    """Numbers 128-bit fingerprints consecutively, by open addressing with linear probing."""

    def __init__(self) -> None:
        self._count = 0
        self._slots = np.full(0, _FREE_SLOT, np.int32)  # codes; the length is a power of two
        self._low, self._high = np.zeros((2, 0), np.int64)  # by code

    def assign_codes(self, low: AnyArray, high: AnyArray) -> tuple[AnyArray, AnyArray]:
        """Return the (n,) codes of n >= 1 fingerprints, and an index of each new code, in order."""
        self._reserve(self._count + len(low))
        slots, mask = self._slots, len(self._slots) - 1
        codes, new_indexes = np.empty(len(low), np.int32), []
        pending, slot = np.arange(len(low)), low & mask
        while len(pending):
            slot_codes = slots.take(slot)
            # All that reach a free slot write their index to it, and the one that stays is new.
            claims = np.flatnonzero(slot_codes == _FREE_SLOT)
            claimed_slots = slot.take(claims)
            slots[claimed_slots] = claims
            new = claims[slots.take(claimed_slots) == claims]
            start, self._count = self._count, self._count + len(new)
            slots[slot.take(new)] = np.arange(start, self._count)
            self._low[start : self._count] = low.take(new)
            self._high[start : self._count] = high.take(new)
            new_indexes.append(pending.take(new))
            slot_codes[claims] = slots.take(claimed_slots)
            codes[pending] = slot_codes
            index = slot_codes.astype(np.intp)
            misses = np.flatnonzero(
                (self._low.take(index) != low) | (self._high.take(index) != high)
            )
            pending, low, high = pending.take(misses), low.take(misses), high.take(misses)
            slot = slot.take(misses) + 1 & mask
        return codes, np.concatenate(new_indexes)

    def _reserve(self, count: int) -> None:
        """Grow the table if `count` codes would fill more than half of its slots."""
        if count <= len(self._low):
            return
        capacity = 2 << count.bit_length()
        low, high = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
        low[: self._count], high[: self._count] = (
            self._low[: self._count],
            self._high[: self._count],
        )
        self._low, self._high = low, high
        self._slots = slots = np.full(2 * capacity, _FREE_SLOT, np.int32)
        codes, slot = np.arange(self._count, dtype=np.int32), low[: self._count] & len(slots) - 1
        while len(codes):
            occupants = slots.take(slot)
            slots[slot] = np.where(occupants == _FREE_SLOT, codes, occupants)
            misses = np.flatnonzero(slots.take(slot) != codes)
            codes, slot = codes.take(misses), slot.take(misses) + 1 & len(slots) - 1


class HashedFields(NamedTuple):
    """The fields of some rows, one after another, with each run of equal values counted once."""

    values: pl.Series  # (fields * rows,)
    field_count: int
    run_start: AnyArray  # (runs,): indexes into `values`
    low: AnyArray  # (runs,): the halves of the fingerprints
    high: AnyArray


class FieldInterner:
    """Collects the feature fields of rows. Values must not contain a line break.

    Values are identified by two hashes with independent random seeds. Among 10**8 distinct values,
    the expected number of pairs that agree in both is about 10**-23.
    """

    def __init__(self) -> None:
        self._seeds = [random.SystemRandom().getrandbits(64) for _ in range(2)]
        self._table = _FingerprintTable()
        self._blocks: list[AnyArray] = []
        self._texts: list[bytes] = []  # the distinct values in code order, one per line
        self._intern(self.hash_columns([pl.Series([None], dtype=pl.String)]))  # is ABSENT_CODE

    def hash_columns(self, columns: Sequence[pl.Series]) -> HashedFields:
        """Hash one series of strings per field, in any thread. Null denotes an absent field."""
        values = pl.concat(columns)
        low, high = (values.hash(seed).to_numpy().view(np.int64) for seed in self._seeds)
        # Most fields are tags, which repeat the previous row's.
        is_run_start = np.ones(len(values), np.bool_)
        is_run_start[1:] = (low[1:] != low[:-1]) | (high[1:] != high[:-1])
        run_start = np.flatnonzero(is_run_start)
        return HashedFields(values, len(columns), run_start, low[run_start], high[run_start])

    def append_fields(self, fields: HashedFields) -> None:
        """Append the rows that this interner's `hash_columns` has hashed."""
        if len(fields.values):
            self._blocks.append(self._intern(fields).reshape(fields.field_count, -1))

    def append_columns(self, columns: Sequence[pl.Series]) -> None:
        self.append_fields(self.hash_columns(columns))

    def _intern(self, fields: HashedFields) -> AnyArray:
        values, _, run_start, low, high = fields
        codes, new_indexes = self._table.assign_codes(low, high)
        if len(new_indexes):
            # Joining copies the values; a gathered series would keep its block's text alive.
            new_values = values.gather(run_start[new_indexes]).fill_null("")
            self._texts.append(new_values.str.join("\n").cast(pl.Binary).item() + b"\n")
        return codes.repeat(np.diff(run_start, append=len(values)))

    def finish(self) -> "InternedFields":
        """Return the collected fields, and free the table. The interner cannot be used again."""
        del self._table
        return InternedFields(self._blocks, self._texts)


class InternedFields:
    """The feature fields of some rows, as codes. The codes vary between runs."""

    def __init__(self, blocks: list[AnyArray], texts: list[bytes]) -> None:
        #: Consecutive rows; each block is (fields of its longest row, rows) int32.
        self.blocks, self._texts = blocks, texts

    @cached_property
    def strings(self) -> pl.Series:
        """The values by code. Until they are needed, their text takes much less memory."""
        parts = [split_lines(self._texts.pop()) for _ in range(len(self._texts))]
        return pl.concat(reversed(parts), rechunk=True)

    def count_fields(self) -> int:
        """Return the number of fields in the longest row."""
        return max(map(len, self.blocks), default=0)

    def get_column(self, field_index: int) -> AnyArray:
        """Return the (rows,) codes of one field."""
        return np.concatenate(
            [
                block[field_index]
                if field_index < len(block)
                else np.full_like(block[0], ABSENT_CODE)
                for block in self.blocks
            ]
        )
