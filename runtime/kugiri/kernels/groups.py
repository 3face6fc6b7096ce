"""Reductions over consecutive groups of an array."""

from kugiri.kernels.primitives.arrays import counts_to_offsets, take
from kugiri.kernels.types import AnyArray, Int64Array


def sum_groups(values: AnyArray, offsets: Int64Array) -> Int64Array:
    """Return the sum of each `values[offsets[i] : offsets[i + 1]]`, which wraps at 64 bits."""
    prefix_sums = take(counts_to_offsets(values), offsets)
    return prefix_sums[1:] - prefix_sums[:-1]
