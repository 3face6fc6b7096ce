"""Conditions on array values, which the checks of both kinds of artifact share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kugiri_formats.layout import (
    ENTRY,
    MAX_WORD_COST,
)

#: Pairs of an array name or metadata key, and whether it is valid. Consumers stop at the first
#: failure, so each check may assume that the earlier ones passed.
Checks = Iterator[tuple[str, object]]


def find_first_failure(checks: Checks) -> str | None:
    return next((name for name, is_valid in checks if not is_valid), None)


def is_in_range(values: NDArray[Any], start: int, stop: int) -> bool:
    return not values.size or bool(start <= values.min() and values.max() < stop)


def are_costs_in_range(costs: NDArray[Any]) -> bool:
    return is_in_range(costs, -MAX_WORD_COST, MAX_WORD_COST + 1)


def are_offsets_valid(offsets: NDArray[Any], first: int, last: int, min_step: int) -> bool:
    """Return whether `offsets` go from `first` to `last` in steps of at least `min_step`."""
    if offsets[0] != first or offsets[-1] != last:
        return False
    return bool(np.all(np.diff(offsets.astype(np.int64)) >= min_step))


def are_context_ids_in_range(entries: NDArray[Any], matrix: NDArray[Any]) -> bool:
    left_id_count, right_id_count = matrix.shape
    records = entries.view(ENTRY)
    return is_in_range(records["left_id"], 0, left_id_count) and is_in_range(
        records["right_id"], 0, right_id_count
    )
