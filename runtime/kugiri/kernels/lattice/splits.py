"""Search and rank the candidate splits of words, for `algorithms.decompounding`."""

from typing import Any

import numpy as np

from kugiri.kernels.exports import export_kernel
from kugiri.kernels.groups import sum_groups
from kugiri.kernels.lattice.best_paths import (
    get_validated_status,
    postprocess_tokens,
    search_sentences,
)
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.viterbi import raise_for_status
from kugiri.kernels.primitives.arrays import (
    argsort,
    expand_ranges,
    fill,
    put,
    search_sorted,
    take,
)
from kugiri.kernels.primitives.objects import (
    read_code_points,
    read_integers,
    take_item_groups,
    to_list,
)
from kugiri.kernels.spans import FORCED_BOUNDARY

#: A sort key is `(unknown_count << _COUNT_BITS | single_count) << _COST_BITS`, plus the cost.
_COUNT_BITS, _COST_BITS = 8, 44


@export_kernel(uses_objects=True)
def rank_splits(
    context: SearchContext,
    text: str,
    offsets: list[int],
    boundaries: list[int],
    unknown_start: int,
    unknown_stop: int,
) -> tuple[list[int], list[int], list[list[Any]]]:
    """Find the best path through each `text[offsets[i] : offsets[i + 1]]`, given `boundaries`.

    Returns the indexes i, best first; and by i, the number of unknown words and the tokens. Each
    token is its start, end and entry in turn, with offsets relative to `offsets[i]`.
    """
    codes, bounds = read_code_points(text), read_integers(offsets)
    flags = np.zeros(len(codes), np.uint8)
    fill(flags, read_integers(boundaries), FORCED_BOUNDARY)
    result = search_sentences(context, codes, flags, bounds[:-1], bounds[1:])
    words = result.lattice.get_spans(result.backtrack_best_paths())
    raise_for_status(get_validated_status(context, result, words.entry, 0))
    start, end, entry = postprocess_tokens(context, codes, flags, words)

    token_offsets = search_sorted(start, bounds)
    unknown_count = sum_groups((entry >= unknown_start) & (entry < unknown_stop), token_offsets)
    # Single characters match by coincidence most often: 東京大学 is not 東京大 + 学.
    single_count = sum_groups(end - start == 1, token_offsets)
    cost = result.get_path_costs(result.eos_nodes)[::-1].copy()
    order = argsort(((unknown_count << _COUNT_BITS) + single_count << _COST_BITS) + cost)

    token, group = expand_ranges(token_offsets[:-1], token_offsets[1:] - token_offsets[:-1])
    values, base = np.empty(3 * len(token), np.int64), take(bounds, group)
    put(values, 3 * token, start - base)
    put(values, 3 * token + 1, end - base)
    put(values, 3 * token + 2, entry)
    splits = take_item_groups(to_list(values), np.arange(len(values)), 3 * token_offsets)
    return to_list(order), to_list(unknown_count), splits
