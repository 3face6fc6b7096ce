"""Bounds on connection costs, which let the search prune nodes that are on no best path."""

import numpy as np

from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.types import AnyArray
from kugiri_formats.layout import ADVANTAGE_SHIFT, ENTRY, UNBOUNDED, Arrays

#: The computation is cubic, so only the most frequent right ids get bounds. They cover most text.
_MAX_RANKS, _MAX_RANKS_FOR_LARGE_MATRIX = 512, 1024
_LARGE_MATRIX_ID_COUNT = 2048
#: A block of costs and its differences fit in a core's cache together.
_BLOCK_BYTES = 384 << 10


def estimate_right_id_weights(codes: AnyArray, lengths: AnyArray, right_ids: AnyArray) -> AnyArray:
    """Estimate the frequency of each right id in lattices, from the lexicon rows alone.

    A row's weight is the probability of its surface under a character unigram model of all
    surfaces. Fixed-point arithmetic makes the result independent of row order and platform.
    """
    if not len(codes):
        return np.zeros(0, np.int64)
    char_surprisal_bits = np.frexp(len(codes) // np.maximum(np.bincount(codes), 1))[1]
    surface_surprisal_bits = np.add.reduceat(
        char_surprisal_bits[codes], counts_to_offsets(lengths)[:-1], dtype=np.int32
    ).astype(np.int64)
    weights = np.zeros(int(right_ids.max()) + 1, np.int64)
    np.add.at(weights, right_ids, 1 << np.maximum(36 - surface_surprisal_bits, 0))
    return weights


def build_pruning_arrays(arrays: Arrays, weights: AnyArray) -> Arrays:
    matrix = arrays["matrix"]
    id_count = matrix.shape[1]
    weights = np.append(weights, np.zeros(id_count - len(weights), np.int64))
    unknown_ids = arrays["entries"].view(ENTRY)["right_id"][arrays["unknown.first_entry"][0] :]
    weights[unknown_ids] = np.iinfo(np.int64).max
    rank_count = min(
        id_count, _MAX_RANKS_FOR_LARGE_MATRIX if id_count > _LARGE_MATRIX_ID_COUNT else _MAX_RANKS
    )
    ranked_ids = np.argsort(-weights, kind="stable")[:rank_count]

    rank = np.full(id_count, rank_count, "<u2")
    rank[ranked_ids] = np.arange(rank_count)
    advantage = np.full((rank_count + 1, rank_count + 1), UNBOUNDED, np.uint8)
    bounds = _compute_max_differences(matrix.take(ranked_ids, axis=1)) >> ADVANTAGE_SHIFT
    advantage[:rank_count, :rank_count] = bounds.clip(0, UNBOUNDED)
    return {"pruning.rank": rank, "pruning.advantage": advantage}


def _compute_max_differences(costs: AnyArray) -> AnyArray:
    """Map (left ids, n) to (n, n), where [a, b] is max over l of costs[l, a] - costs[l, b]."""
    fits_int16 = int(costs.max()) - int(costs.min()) <= np.iinfo(np.int16).max
    # A quarter of the rows of real matrices are duplicates, which cannot change a maximum.
    distinct_rows = list({row.tobytes(): index for index, row in enumerate(costs)}.values())
    # numpy reduces a contiguous axis fastest.
    costs = np.ascontiguousarray(costs[distinct_rows].T, np.int16 if fits_int16 else np.int32)
    max_differences = np.zeros((len(costs),) * 2, costs.dtype)
    block_size = max(_BLOCK_BYTES // costs[0].nbytes, 1)
    buffer = np.empty_like(costs[:block_size])
    for start in range(0, len(costs), block_size):
        block = costs[start : start + block_size]
        stop, differences = start + len(block), buffer[: len(block)]
        # One subtraction serves both [a, b] and [b, a], so only half of the pairs are visited.
        for index in range(stop):
            np.subtract(block, costs[index], differences)
            max_differences[start:stop, index] = differences.max(axis=1)
            max_differences[index, start:stop] = -differences.min(axis=1)
    return max_differences
