"""Count integer keys in bounded memory."""

import numpy as np

from kugiri.kernels.types import BoolArray, Int64Array


class KeyCounter:
    """Counts that are exact until there are more than `capacity` keys.

    Beyond that, each merge drops the rarest keys, so a count may miss early occurrences.

    Attributes:
        keys: (keys,) in ascending order.
        counts: (keys,) the count of each key.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.keys: Int64Array = np.zeros(0, np.int64)
        self.counts: Int64Array = np.zeros(0, np.int64)

    def add_keys(self, keys: Int64Array) -> None:
        new_keys, new_counts = np.unique(keys, return_counts=True)
        index, is_present = search_keys(self.keys, new_keys)
        self.counts[index[is_present]] += new_counts[is_present]
        is_absent = ~is_present
        self.keys = np.insert(self.keys, index[is_absent], new_keys[is_absent])
        self.counts = np.insert(self.counts, index[is_absent], new_counts[is_absent])
        if len(self.keys) > self._capacity:
            self.keys, self.counts = self.select_most_common(self._capacity // 2, 1)

    def select_most_common(self, limit: int, min_count: int) -> tuple[Int64Array, Int64Array]:
        """Return up to `limit` keys, in ascending order, and their counts."""
        index = (self.counts >= min_count).nonzero()[0]
        if len(index) > limit:
            index = np.sort(index[np.argsort(-self.counts[index], kind="stable")[:limit]])
        return self.keys[index], self.counts[index]

    def get_counts(self, keys: Int64Array) -> Int64Array:
        """Return the count of each of `keys`, or 0 for an absent one."""
        index, is_present = search_keys(self.keys, keys)
        counts = np.zeros(len(keys), np.int64)
        counts[is_present] = self.counts[index[is_present]]
        return counts


def search_keys(sorted_keys: Int64Array, keys: Int64Array) -> tuple[Int64Array, BoolArray]:
    """Return the insertion index of each of `keys`, and whether the key is at that index."""
    index = sorted_keys.searchsorted(keys)
    if not len(sorted_keys):
        return index, np.zeros(len(keys), np.bool_)
    return index, sorted_keys.take(index, mode="clip") == keys
