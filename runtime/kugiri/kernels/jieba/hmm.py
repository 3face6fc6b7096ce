"""jieba's character HMM, decoded for many runs of Han characters at once."""

from typing import NamedTuple

import numpy as np

from kugiri.kernels.jieba.blocks import FIRST_HAN
from kugiri.kernels.primitives.arrays import (
    concatenate,
    find_max,
    flatnonzero,
    group_by,
    put,
    take,
    where,
)
from kugiri.kernels.types import Float64Array, Int64Array

#: The states are the beginning, end and middle of a word, and a single. Odd states end a word.
B, E, M, S = range(4)
STATE_COUNT = 4
#: The two possible predecessors of each state. The second wins a tie, as in jieba.
FIRST_PREDECESSOR, SECOND_PREDECESSOR = np.array([E, B, B, E]), np.array([S, M, M, S])


class Hmm(NamedTuple):
    """Natural-log probabilities, indexed by state. All arrays are empty if the HMM is disabled."""

    start: Float64Array
    from_first: Float64Array  # the transition from FIRST_PREDECESSOR
    from_second: Float64Array  # the transition from SECOND_PREDECESSOR
    emission: Float64Array  # [(code - FIRST_HAN) * 4 + state]


def decode_hmm(hmm: Hmm, codes: Int64Array, start: Int64Array, end: Int64Array) -> Int64Array:
    """Return the positions in the runs start[i]:end[i] whose decoded state does not end a word.

    Step t processes character t of every run that has one. Runs are sorted longest first, so the
    active runs are a prefix. A node is a run in a state, and has the index run * 4 + state.
    """
    max_length = find_max(end - start)
    order, run_offsets = group_by(max_length - (end - start), max_length)
    start, node = take(start, order), np.arange(STATE_COUNT * len(start))
    state = node & STATE_COUNT - 1
    first_predecessor = node - state + take(FIRST_PREDECESSOR, state)
    second_predecessor = node - state + take(SECOND_PREDECESSOR, state)
    from_first, from_second = take(hmm.from_first, state), take(hmm.from_second, state)
    position = take(start, node >> 2)

    score = take(hmm.start, state) + _get_emissions(hmm, codes, position, state)
    backpointers = [node]  # indexed [step][node]
    for step in range(1, max_length):
        active_count = STATE_COUNT * run_offsets[max_length - step]
        # Add in jieba's order: HMM_MIN_LOG_PROBABILITY absorbs the other terms, so rounding decides
        # ties.
        emission = _get_emissions(hmm, codes[step:], position[:active_count], state[:active_count])
        first_score = (
            take(score, first_predecessor[:active_count]) + from_first[:active_count] + emission
        )
        second_score = (
            take(score, second_predecessor[:active_count]) + from_second[:active_count] + emission
        )
        backpointers.append(
            where(
                second_score >= first_score,
                second_predecessor[:active_count],
                first_predecessor[:active_count],
            )
        )
        put(score, node[:active_count], np.maximum(first_score, second_score))

    first_node = np.arange(0, len(node), STATE_COUNT)
    path_node = where(
        take(score, first_node + S) >= take(score, first_node + E), first_node + S, first_node + E
    )
    non_final_positions = []
    for step in range(max_length - 1, -1, -1):
        run_count = run_offsets[max_length - step]
        non_final_positions.append(take(start, flatnonzero(path_node[:run_count] & 1 == 0)) + step)
        put(path_node, node[:run_count], take(backpointers[step], path_node[:run_count]))
    return concatenate(non_final_positions)


def _get_emissions(
    hmm: Hmm, codes: Int64Array, position: Int64Array, state: Int64Array
) -> Float64Array:
    return take(hmm.emission, (take(codes, position) - FIRST_HAN) * STATE_COUNT + state)
