"""The scores from which forward-backward computes each node's marginal probability."""

import numpy as np

from kugiri.kernels.exports import export_kernel
from kugiri.kernels.lattice.viterbi import ViterbiResult
from kugiri.kernels.primitives.arrays import fill
from kugiri.kernels.primitives.forward_backward import (
    ConnectionScores,
    ForwardBackwardResult,
    forward_backward,
)
from kugiri.kernels.primitives.graph import NodeTable
from kugiri.kernels.types import Float64Array
from kugiri.kernels.word_params import get_word_cost


def compute_node_scores(result: ViterbiResult, theta: float) -> Float64Array:
    """Return `-theta * word cost` per node. Of a sentence's EOS nodes, only the selected counts."""
    scores = get_word_cost(result.lattice.node_table.word_param).astype(np.float64) * -theta
    fill(scores, result.lattice.eos_nodes, -np.inf)
    fill(scores, result.eos_nodes, 0.0)
    return scores


@export_kernel()
def run_forward_backward(
    node_table: NodeTable, scores: Float64Array, connections: ConnectionScores, counts: Float64Array
) -> ForwardBackwardResult:
    """Call the primitive `forward_backward` as an exported kernel, which an engine can bind."""
    return forward_backward(node_table, scores, connections, counts)
