"""The numpy form of `follow_jumps`, which avoids a Python iteration per jump."""

import numpy as np

from kugiri.kernels.types import AnyArray, BoolArray

_WINDOW_SIZE = 1 << 15


def follow_jumps(steps: AnyArray) -> BoolArray:
    """Return a mask of the positions visited from 0, where position p jumps to `p + steps[p]`.

    Every step must be at least 1. The mask is (len(steps) + 1,), and its last element is true.
    """
    is_visited = np.zeros(len(steps) + 1, np.bool_)
    start = 0
    while start < len(steps):
        stop = start + _WINDOW_SIZE
        start += _follow_jumps_in_window(steps[start:stop], is_visited[start : stop + 1])
    is_visited[-1] = True
    return is_visited


def _follow_jumps_in_window(steps: AnyArray, is_visited: BoolArray) -> int:
    """Set `is_visited` at the positions visited from 0, and return the first one past `steps`."""
    size = len(steps)
    target = np.arange(size + 1)
    target[:-1] += steps
    # A position that no jump skips is always visited. In real text, this finds nearly all of them.
    is_reached = np.ones(size + 1, np.bool_)
    is_reached[1:-1] = np.maximum.accumulate(target[:-2]) == np.arange(1, size)
    # Pointer doubling: take 1, 2, 4, ... jumps from all reached positions until none is added.
    jump = np.minimum(target, size)
    reached = is_reached.nonzero()[0]
    while True:
        is_reached[jump[reached]] = True
        previous_count, reached = len(reached), is_reached.nonzero()[0]
        if len(reached) == previous_count:
            break
        jump = jump[jump]
    is_visited[:size] = is_reached[:-1]
    return int(target[reached[-2]])
