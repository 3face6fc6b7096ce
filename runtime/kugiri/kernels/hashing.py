"""Integer hashing."""

from kugiri.kernels.types import Int64Array


def hash_int64(values: Int64Array) -> Int64Array:
    """Return a 64-bit hash of each value, mixed so that a sum of hashes can identify a set."""
    for multiplier in (0x2545F4914F6CDD1D, 0x5851F42D4C957F2D, 0x369DEA0F31A53F85):
        values = (values ^ (values >> 29 & 0x7FFFFFFFF)) * multiplier + 1
    return values
