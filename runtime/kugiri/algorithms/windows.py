"""Find the best paths of sentences of any length, by searching long ones in overlapping windows.

One lattice over a long sentence would be large, and could not be divided among threads. The
sentence is therefore split at multiples of `window_size`, and each part is searched as a separate
sentence with some overlap on both sides.

The *frontier* at a split is the set of nodes that start before it and end at or after it. If the
windows on both sides of a split have the same frontier, with the same costs up to a constant, then
from there on the later window computes exactly what one lattice over the whole sentence would. If
their best paths also cross the split through the same node, the two paths concatenate to the best
path of that lattice, and the windows have *converged*. Where either test fails, the text is
searched again with larger windows and overlaps, and finally by checkpointed Viterbi, so the result
is always exact.
"""

from collections.abc import Callable

import numpy as np

from kugiri.arrays import concatenate_ranges
from kugiri.kernels.lattice.best_paths import WindowBatchResult, Windows, concatenate_window_results
from kugiri.kernels.primitives.arrays import counts_to_offsets, expand_ranges, flatnonzero
from kugiri.kernels.spans import TokenSpans, concatenate_spans
from kugiri.kernels.types import Int64Array

#: The minimum number of extra characters on each side of a window. Most paths converge in fewer.
MIN_OVERLAP = 16
#: If most windows of this size do not converge, the text is repetitive or a run of one category.
_MAX_FINE_WINDOW_SIZE = 1 << 11
#: At this size, the overlaps cover a run from one forced split to the next. Sentences that do not
#: converge at this window size use checkpointed Viterbi.
MAX_WINDOW_SIZE = 1 << 17


def find_windowed_paths(
    search: Callable[[Windows], WindowBatchResult],
    search_checkpointed: Callable[[int, int], TokenSpans],
    starts: Int64Array,
    stops: Int64Array,
    window_size: int,
    max_surface_length: int,
) -> TokenSpans:
    """Return the best path through each of one or more sentences starts[i]:stops[i]."""
    window_size = max(window_size, 1 << max_surface_length.bit_length())
    if (stops - starts).max() <= 2 * window_size:
        return search(Windows(starts, starts, stops, stops)).spans

    def build_windows(
        sentence: Int64Array, core_start: Int64Array, core_stop: Int64Array, overlap: int
    ) -> Windows:
        # The right overlap contains every dictionary word that starts in the window's core.
        stop = np.minimum(core_stop + max(overlap, max_surface_length), stops[sentence])
        return Windows(
            np.maximum(core_start - overlap, starts[sentence]), core_start, core_stop, stop
        )

    window_counts = np.where(
        stops - starts > 2 * window_size, -((starts - stops) // window_size), 1
    )
    window_index, sentence = expand_ranges(np.zeros_like(window_counts), window_counts)
    core_start = starts[sentence] + window_index * window_size
    core_stop = np.where(
        window_index + 1 < window_counts[sentence], core_start + window_size, stops[sentence]
    )
    result = search(
        build_windows(sentence, core_start, core_stop, max(MIN_OVERLAP, window_size // 64))
    )
    while len(unconverged_windows := _find_unconverged_windows(sentence, result)):
        if window_size * 2 > MAX_WINDOW_SIZE:
            unconverged_sentences = np.unique(sentence[unconverged_windows])
            return _replace_with_checkpointed_paths(
                result.spans,
                search_checkpointed,
                starts[unconverged_sentences],
                stops[unconverged_sentences],
            )
        window_size = _grow_window_size(
            window_size, most_failed=len(unconverged_windows) > len(sentence)
        )
        aligned_start = core_start - (core_start - starts[sentence]) % window_size
        new_start, first_occurrence = np.unique(
            aligned_start[unconverged_windows], return_index=True
        )
        new_sentence = sentence[unconverged_windows[first_occurrence]]
        new_stop = np.minimum(new_start + window_size, stops[new_sentence])
        new_result = search(
            build_windows(new_sentence, new_start, new_stop, max(window_size // 8, 4 * MIN_OVERLAP))
        )

        kept = flatnonzero(
            np.append(~np.isin(aligned_start, new_start), np.ones(len(new_start), np.bool_))
        )
        core_start, sentence = np.append(core_start, new_start), np.append(sentence, new_sentence)
        kept = kept[core_start[kept].argsort(kind="stable")]
        core_start, sentence = core_start[kept], sentence[kept]
        result = _select_windows(concatenate_window_results([result, new_result]), kept)
    return result.spans


def _grow_window_size(window_size: int, most_failed: bool) -> int:
    """Return a multiple of `window_size`, so that each new window replaces whole old ones."""
    max_size = window_size << (MAX_WINDOW_SIZE // window_size).bit_length() - 1
    return (
        max_size
        if most_failed and window_size >= _MAX_FINE_WINDOW_SIZE
        else min(window_size * 4, max_size)
    )


def _replace_with_checkpointed_paths(
    spans: TokenSpans,
    search_checkpointed: Callable[[int, int], TokenSpans],
    starts: Int64Array,
    stops: Int64Array,
) -> TokenSpans:
    """Return `spans`, with the sentences starts[i]:stops[i] searched by `search_checkpointed`."""
    parts, copied_count = [], 0
    for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
        first_token, stop_token = spans.start.searchsorted([start, stop])
        parts += [
            TokenSpans._make(column[copied_count:first_token] for column in spans),
            search_checkpointed(start, stop),
        ]
        copied_count = stop_token
    return concatenate_spans([*parts, TokenSpans._make(column[copied_count:] for column in spans)])


def _find_unconverged_windows(sentence: Int64Array, result: WindowBatchResult) -> Int64Array:
    """Return the indexes of the windows on both sides of each split whose frontiers differ."""
    mismatches = flatnonzero(
        (sentence[1:] == sentence[:-1])
        & (result.end_frontier_hash[:-1] != result.start_frontier_hash[1:])
    )
    return np.concatenate([mismatches, mismatches + 1])


def _select_windows(result: WindowBatchResult, windows: Int64Array) -> WindowBatchResult:
    spans, token_count, start_hash, end_hash, cost, status = result
    spans = spans.select(
        concatenate_ranges(counts_to_offsets(token_count)[windows], token_count[windows])
    )
    return WindowBatchResult(
        spans, token_count[windows], start_hash[windows], end_hash[windows], cost[windows], status
    )
