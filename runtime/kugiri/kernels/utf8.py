"""Byte offsets in UTF-8."""

import numpy as np

from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.types import AnyArray, Int64Array


def compute_utf8_offsets(codes: AnyArray) -> Int64Array:
    """Return the (n + 1,) UTF-8 offsets of n characters. A lone surrogate counts as 3 bytes."""
    return counts_to_offsets(
        (codes > 0x7F).astype(np.uint8) + (codes > 0x7FF) + (codes > 0xFFFF) + 1
    )
