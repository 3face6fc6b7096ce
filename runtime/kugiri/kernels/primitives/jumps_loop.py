"""The loop form of `follow_jumps`. It gives the same safety guarantees as `arrays_loop`."""

import numpy as np

from kugiri.kernels.primitives.arrays_loop import U
from kugiri.kernels.types import AnyArray, BoolArray


def follow_jumps(steps: AnyArray) -> BoolArray:
    out, position = np.zeros(len(steps) + 1, np.bool_), 0
    while position < len(steps):
        out[U(position)] = True
        position += max(steps[U(position)], 1)
    out[len(steps)] = True
    return out
