"""The marginal probability of each lattice node, where a path's weight is exp(-theta * cost)."""

from functools import lru_cache
from numbers import Real

import numpy as np

from kugiri.backend.engines import Engine
from kugiri.dictionary.dictionary import Dictionary
from kugiri.errors import OptionError
from kugiri.kernels.lattice.marginals import compute_node_scores, run_forward_backward
from kugiri.kernels.lattice.viterbi import ViterbiResult
from kugiri.kernels.primitives.forward_backward import (
    COST_COUNT,
    ConnectionScores,
    ForwardBackwardResult,
    build_connection_scores,
    forward_backward_with_dtype,
)
from kugiri.kernels.primitives.graph import ConnectionMatrix, NodeTable
from kugiri.kernels.types import Float64Array

MECAB_THETA = 0.75
MAX_THETA = 100
#: MeCab's default for a dicrc that has no cost-factor.
_DEFAULT_COST_FACTOR = 800
_NO_COUNTS = np.zeros(0)
NO_SCORES = ConnectionScores(np.zeros(0), np.zeros(0), 0, np.zeros(0, np.uint16))


def resolve_theta(theta: float | None, dictionary: Dictionary, compat: str | None) -> float:
    """Return `theta` after validating it, or the default if it is None.

    The default is the inverse of the factor that scaled log probabilities to costs, or MeCab's
    value if `compat` is set.
    """
    if theta is not None:
        if isinstance(theta, bool) or not isinstance(theta, Real) or not 0 <= theta <= MAX_THETA:
            raise OptionError(f"theta must be a number from 0 to {MAX_THETA}, not {theta!r}")
        return float(theta)
    if compat:
        return MECAB_THETA
    if frequencies := dictionary.metadata["frequencies"]:
        return 1 / frequencies["scale"]
    cost_factor = dictionary.metadata["dicrc"].get("cost-factor", "").strip()
    return 1 / ((cost_factor.isdecimal() and int(cost_factor)) or _DEFAULT_COST_FACTOR)


def compute_marginals(
    viterbi_result: ViterbiResult, matrix: ConnectionMatrix, theta: float, engine: Engine
) -> ForwardBackwardResult:
    node_table, scores, connections = _compute_scores(viterbi_result, matrix, theta)
    result = engine.bind(run_forward_backward, node_table)(scores, connections, _NO_COUNTS)
    return result._replace(marginal=np.minimum(result.marginal, 1))


# On a very long line, the accumulated rounding error alone overflows exp.
@np.errstate(over="ignore")
def compute_mecab_marginals(
    viterbi_result: ViterbiResult, matrix: ConnectionMatrix, theta: float
) -> ForwardBackwardResult:
    """Compute marginals with MeCab's rounding, which stores theta and node values as float32."""
    result = forward_backward_with_dtype(
        np.float32, *_compute_scores(viterbi_result, matrix, float(np.float32(theta))), _NO_COUNTS
    )
    sentences = viterbi_result.lattice.sentences
    log_partition = result.alpha[viterbi_result.eos_nodes[::-1]].astype(np.float64)
    sentence_index = sentences.sentence_index[
        viterbi_result.lattice.get_node_starts(viterbi_result.lattice.word_index)
    ]
    marginal = np.exp(result.alpha + result.beta - log_partition[sentence_index]).astype(np.float32)
    return result._replace(marginal=marginal.astype(np.float64))


@lru_cache(4)
def _scale_all_costs(theta: float) -> ConnectionScores:
    costs = np.arange(COST_COUNT, dtype=np.uint16).view(np.int16)
    return build_connection_scores(np.multiply(costs, -theta, dtype=np.float64), 1)


def scale_connection_costs(matrix: ConnectionMatrix, theta: float) -> ConnectionScores:
    """Return the scores `-theta * cost`, as a table by cost."""
    costs = matrix.costs.view(np.uint16)
    return _scale_all_costs(theta)._replace(right_id_count=matrix.right_id_count, costs=costs)


def _compute_scores(
    viterbi_result: ViterbiResult, matrix: ConnectionMatrix, theta: float
) -> tuple[NodeTable, Float64Array, ConnectionScores]:
    scores = compute_node_scores(viterbi_result, theta)
    return viterbi_result.lattice.node_table, scores, scale_connection_costs(matrix, theta)
