"""Token spans and boundary constraints over a `TextBatch`."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.primitives.arrays import concatenate, expand_ranges, fill, put, take
from kugiri.kernels.primitives.scratch import release_scratch
from kugiri.kernels.types import BoolArray, Int64Array, UInt8Array

#: The constraint flags of a character. FORCED_BOUNDARY means that no word spans the boundary before
#: it. PROTECTED means that it is in a protected token, which extends from one forced boundary to
#: the next.
FORCED_BOUNDARY, PROTECTED = 1, 2
NO_CONSTRAINT_FLAGS = np.zeros(0, np.uint8)
TAB, LF, CR = map(ord, "\t\n\r")


class TokenSpans(NamedTuple):
    """Tokens in text order, as `TextBatch` positions and entry indexes. Arrays are (tokens,)."""

    start: Int64Array
    end: Int64Array
    entry: Int64Array

    def select(self, index: Int64Array) -> "TokenSpans":
        """Return the tokens at `index`."""
        return TokenSpans(take(self.start, index), take(self.end, index), take(self.entry, index))


def create_empty_spans() -> TokenSpans:
    empty = np.zeros(0, np.int64)
    return TokenSpans(empty, empty, empty)


def concatenate_spans(parts: list[TokenSpans]) -> TokenSpans:
    """Concatenate any number of `parts`. A single part is returned without a copy."""
    if len(parts) < 2:
        return parts[0] if len(parts) else create_empty_spans()
    return TokenSpans(
        concatenate([part.start for part in parts]),
        concatenate([part.end for part in parts]),
        concatenate([part.entry for part in parts]),
    )


def positions_to_mask(positions: Int64Array, position_count: int) -> BoolArray:
    """Return a (position_count,) mask that is true at `positions`."""
    mask = np.zeros(position_count, np.bool_)
    fill(mask, positions, True)
    return mask


def release_all_but_spans(mark: int, spans: TokenSpans) -> TokenSpans:
    """Call `release_scratch`, and return a copy of `spans` that outlives it."""
    columns = release_scratch(mark, [spans.start, spans.end, spans.entry])
    return TokenSpans(columns[0], columns[1], columns[2])


def build_protection_flags(position_count: int, bounds: Int64Array) -> UInt8Array:
    """Return the flags for the protected tokens whose start and end `bounds` lists in turn."""
    flags = np.zeros(0, np.uint8)
    if not len(bounds):
        return flags
    first = np.arange(0, len(bounds), 2)
    start, end = take(bounds, first), take(bounds, first + 1)
    return add_constraint_flags(flags, position_count, bounds[:0], start, end)


def add_constraint_flags(
    flags: UInt8Array,
    position_count: int,
    boundaries: Int64Array,
    start: Int64Array,
    end: Int64Array,
) -> UInt8Array:
    """Return `flags` with `boundaries`, and with the tokens `start:end` overriding older ones."""
    if not len(boundaries) + len(start):
        return flags
    flags = flags.copy() if len(flags) else np.zeros(position_count, np.uint8)
    fill(flags, expand_ranges(start, end - start)[0], PROTECTED)
    forced = concatenate([boundaries, start, end])
    put(flags, forced, take(flags, forced) | FORCED_BOUNDARY)
    return flags
