"""Feature keys: one 64-bit hash per entry, equal for entries with the same feature value."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from kugiri.kernels.hashing import hash_int64
from kugiri.kernels.types import Int64Array

#: The key of an entry to which the feature does not apply.
NO_KEY = 0


def hash_values(values: pl.Series) -> Int64Array:
    """Return the key of each of `values`, with NO_KEY for a null."""
    hashes = values.hash(0).to_numpy().view(np.int64)
    return np.where(values.is_null().to_numpy(), NO_KEY, hashes)


def hash_value(value: str) -> int:
    return int(hash_values(pl.Series([value]))[0])


def combine_keys(parts: Iterable[Int64Array], size: int) -> Int64Array:
    """Hash `parts`, each (size,), into one key per row: NO_KEY where any part is NO_KEY."""
    key, is_absent = np.ones(size, np.int64), np.zeros(size, np.bool_)
    for part in parts:
        key = hash_int64(key + part)
        is_absent |= part == NO_KEY
    key[is_absent] = NO_KEY
    return key
