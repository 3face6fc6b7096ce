"""Force a split where candidate words overlap continuously for 32 KiB."""

from collections.abc import Callable

import numpy as np

from kugiri.kernels.spans import FORCED_BOUNDARY, PROTECTED
from kugiri.kernels.types import CodePointArray, Int64Array, UInt8Array
from kugiri.kernels.utf8 import compute_utf8_offsets
from kugiri.text.batch import TextBatch

#: Takes (codes, constraint_flags, start, stop), and returns the number of candidate words that span
#: each boundary in that range.
SpanningWordCounter = Callable[[CodePointArray, UInt8Array, int, int], Int64Array]

FORCED_SPLIT_BYTES = 32 * 1024
#: Normal text has a free boundary just before the limit, so this many characters are scanned first.
_INITIAL_SCAN_LENGTH = 64


def add_forced_splits(
    text: TextBatch,
    starts: Int64Array,
    stops: Int64Array,
    count_spanning: SpanningWordCounter,
    max_surface_length: int,
) -> TextBatch:
    """Return `text` with FORCED_BOUNDARY set after each FORCED_SPLIT_BYTES with no free boundary.

    A boundary is free if no candidate word spans it. The sentences are starts[i]:stops[i].
    """
    splits = []
    for sentence in (stops - starts > FORCED_SPLIT_BYTES // 4).nonzero()[0]:
        position, stop = int(starts[sentence]), int(stops[sentence])
        while (limit := _find_byte_limit(text, position, stop)) < stop:
            scan_stop = min(limit + max_surface_length + 1, stop)
            boundary = _find_last_free_boundary(
                text,
                count_spanning,
                max(limit - _INITIAL_SCAN_LENGTH, position),
                limit,
                scan_stop,
                max_surface_length,
            )
            boundary = boundary or _find_last_free_boundary(
                text, count_spanning, position, limit, scan_stop, 0
            )
            if not boundary:
                splits.append(limit)
            position = boundary or limit
    if len(text.constraint_flags):
        splits = [split for split in splits if not text.constraint_flags[split] & PROTECTED]
    if not splits:
        return text

    import logging

    text_index = int(text.offsets.searchsorted(splits[0], "right")) - 1
    logging.getLogger("kugiri").warning(
        "forced %d split(s) where candidate words overlap continuously for %d bytes, the first at "
        "character %d; a word that spans a forced boundary is split there",
        *(len(splits), FORCED_SPLIT_BYTES, splits[0] - text.offsets[text_index]),
    )
    return text.add_flags(np.array(splits), FORCED_BOUNDARY)


def _find_byte_limit(text: TextBatch, position: int, stop: int) -> int:
    """Return the first boundary at least FORCED_SPLIT_BYTES after `position`.

    The result exceeds `stop` if there is no such boundary.
    """
    offsets = compute_utf8_offsets(text.codes[position : min(position + FORCED_SPLIT_BYTES, stop)])
    return position + int(offsets.searchsorted(FORCED_SPLIT_BYTES))


def _find_last_free_boundary(
    text: TextBatch,
    count_spanning: SpanningWordCounter,
    after: int,
    limit: int,
    scan_stop: int,
    lookbehind: int,
) -> int:
    """Return the last position in (after, limit] that no candidate word spans, or 0."""
    scan_start = max(after - lookbehind, 0)
    spanning_counts = count_spanning(text.codes, text.constraint_flags, scan_start, scan_stop)
    free_boundaries = (
        spanning_counts[after - scan_start + 1 : limit - scan_start + 1] == 0
    ).nonzero()[0]
    return after + 1 + int(free_boundaries[-1]) if len(free_boundaries) else 0
