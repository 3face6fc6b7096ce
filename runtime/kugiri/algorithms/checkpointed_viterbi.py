"""Find the best path in bounded memory through a sentence whose windows do not converge.

In highly repetitive text, every decision can depend on both ends of the sentence. The forward pass
therefore searches the windows in order, each starting from the end frontier of the previous one,
and stores only those frontiers. The backward pass searches the windows again in reverse order and
backtracks through each.
"""

from collections.abc import Callable

import numpy as np

from kugiri.kernels.lattice.checkpoints import Frontier, Window, WindowResult
from kugiri.kernels.spans import TokenSpans, concatenate_spans

WindowSearch = Callable[[Window, Frontier, int], WindowResult]

_BOS_FRONTIER = Frontier._make([np.zeros(0, np.int64)] * 3)
#: A frontier's costs must fit in the cost field of a packed word parameter.
_MAX_FRONTIER_COST = 2**31 - 1


def find_checkpointed_path(
    search: WindowSearch, start: int, stop: int, window_size: int, overlap: int
) -> TokenSpans:
    """Return the best path through the sentence start:stop.

    `overlap` must exceed the length of every dictionary word and every `length` in char.def.
    """
    checkpoints, start_frontier, core_start = [], _BOS_FRONTIER, start
    core_stop = core_start + window_size
    while True:
        window, end_frontier = _search_next_window(
            search,
            Window(max(core_start - overlap, start), core_start, core_stop, stop),
            start_frontier,
            overlap,
        )
        checkpoints.append((window, start_frontier))
        if end_frontier is None:
            break
        # A window extends past every word in its start frontier, so no word is in two frontiers.
        start_frontier, core_start = end_frontier, window.core_stop
        core_stop = int(end_frontier.end.max(initial=core_start)) + window_size

    parts, frontier_index = [], -1
    for window, start_frontier in reversed(checkpoints):
        _, spans, frontier_index, _ = search(window, start_frontier, frontier_index)
        parts.append(spans)
    return concatenate_spans(parts[::-1])


def _search_next_window(
    search: WindowSearch, window: Window, start_frontier: Frontier, overlap: int
) -> tuple[Window, Frontier | None]:
    """Return `window` with `stop` reduced as far as truncates no word, and its end frontier.

    The frontier is None for the last window, which extends to the end of the sentence.
    """
    while window.core_stop + overlap < window.stop:
        truncated_window = window._replace(stop=window.core_stop + overlap)
        end_frontier = search(truncated_window, start_frontier, -1).end_frontier
        if end_frontier.cost.max(initial=0) > _MAX_FRONTIER_COST:
            break
        if end_frontier.end.max(initial=0) < truncated_window.stop:
            return truncated_window, end_frontier
        overlap *= 4
    return window._replace(core_stop=window.stop), None
