"""The loop form of `forward_backward`. It gives the same safety guarantees as `arrays_loop`."""

from typing import Any, NamedTuple

import numpy as np

from kugiri.kernels.primitives.arrays import flatnonzero, take
from kugiri.kernels.primitives.arrays_loop import U
from kugiri.kernels.primitives.forward_backward import (
    COST_COUNT,
    ConnectionScores,
    ForwardBackwardResult,
)
from kugiri.kernels.primitives.graph import NodeTable
from kugiri.kernels.types import CodePointArray, Float64Array, Int64Array, UInt16Array
from kugiri.kernels.word_params import get_left_id, get_right_id

#: The initial value of a maximum over scores. It is finite because -inf minus -inf is NaN.
_MIN_SCORE = -1e300


def forward_backward(
    node_table: NodeTable, scores: Float64Array, connections: ConnectionScores, counts: Float64Array
) -> ForwardBackwardResult:
    """Process one boundary at a time.

    If `connections.weights` is present, each side of a boundary is scaled by its maximum, and an
    edge takes one multiplication. Otherwise edges are summed in log space. One extra node, after
    those of `node_table`, represents the BOS of the current sentence.
    """
    sentence_offset, begin_node_offsets, end_boundary, word_param = node_table
    node_count, boundary_count = len(word_param), len(sentence_offset)
    score_count, matrix_size = len(connections.scores), _get_matrix_size(connections)
    is_valid = len(connections.weights) in (0, score_count) and len(counts) in (0, score_count)
    is_valid = is_valid and (score_count == COST_COUNT or not len(connections.costs))
    is_valid = is_valid and len(begin_node_offsets) == boundary_count + 1
    is_valid = is_valid and len(end_boundary) == len(scores) == node_count
    if not is_valid or not 0 < connections.right_id_count <= matrix_size:
        raise ValueError("node_table, scores, connections and counts have inconsistent sizes")
    end_nodes = _group_end_nodes(node_table, connections.right_id_count)
    backward = _run_backward_pass(node_table, end_nodes, scores, connections)
    alpha, marginal = _run_forward_pass(
        node_table, end_nodes, scores, connections, backward, counts
    )
    log_partition = take(backward.bos_beta, flatnonzero(sentence_offset == 0)[::-1])
    return ForwardBackwardResult(
        log_partition, alpha[:node_count], backward.beta[:node_count], marginal
    )


def _get_matrix_size(connections: ConnectionScores) -> int:
    return len(connections.costs) if len(connections.costs) else len(connections.scores)


def _get_score_index(costs: UInt16Array, matrix_index: int) -> Any:
    return U(costs[U(matrix_index)]) if len(costs) else U(matrix_index)


class _EndNodes(NamedTuple):
    """The nodes that end at each boundary, and their right ids."""

    #: (boundaries + 2,): offsets into the other arrays. Nodes without an end boundary come last.
    offsets: Int64Array
    node: CodePointArray
    right_id: CodePointArray


class _BackwardResult(NamedTuple):
    beta: Float64Array  # (nodes + 1,)
    bos_beta: Float64Array  # (boundaries,): at sentence offset 0, the sentence's log partition
    weight: Float64Array  # (nodes,): exp(score + beta - `scale` of the node's start boundary)
    scale: Float64Array  # (boundaries,)


def _group_end_nodes(node_table: NodeTable, right_id_count: int) -> _EndNodes:
    """Counting-sort the nodes by end boundary, adding BOS at the start of each sentence."""
    sentence_offset, _, end_boundary, word_param = node_table
    node_count, boundary_count = len(word_param), len(sentence_offset)
    offsets = np.zeros(boundary_count + 2, np.int64)
    for node in range(node_count):
        offsets[min(U(end_boundary[node]), U(boundary_count))] += 1
    for boundary in range(boundary_count):
        offsets[boundary] += sentence_offset[boundary] == 0
        offsets[boundary + 1] += offsets[boundary]
    size = offsets[boundary_count + 1] = offsets[boundary_count]
    left_node, right_id = np.full(size, node_count, np.uint32), np.zeros(size, np.uint32)
    for boundary in range(boundary_count):
        offsets[boundary] -= sentence_offset[boundary] == 0
    for node in range(node_count):
        clipped_boundary = min(U(end_boundary[node]), U(boundary_count))
        index = offsets[clipped_boundary] = offsets[clipped_boundary] - 1
        clipped_id = min(get_right_id(word_param[node]), right_id_count - 1)
        left_node[U(index)], right_id[U(index)] = node, clipped_id
    return _EndNodes(offsets, left_node, right_id)


def _run_backward_pass(
    node_table: NodeTable, end_nodes: _EndNodes, scores: Float64Array, connections: ConnectionScores
) -> _BackwardResult:
    (_, begin_node_offsets, _, word_param), (offsets, left_node, right_id) = node_table, end_nodes
    connection_scores, weights, right_id_count, costs = connections
    node_count, boundary_count = len(word_param), len(offsets) - 2
    max_row_offset = _get_matrix_size(connections) - right_id_count
    beta, node_weight = np.zeros(node_count + 1), np.zeros(node_count)
    sums = np.empty(len(left_node))
    bos_beta, scale = np.empty(boundary_count), np.empty(boundary_count)
    for boundary in range(boundary_count):
        right_start = max(begin_node_offsets[boundary], 0)
        right_stop = min(begin_node_offsets[boundary + 1], node_count)
        left_start, left_count = offsets[boundary], offsets[boundary + 1] - offsets[boundary]
        max_score = _MIN_SCORE
        for right_node in range(right_start, right_stop):
            max_score = max(max_score, scores[U(right_node)] + beta[U(right_node)])
        for i in range(left_count):
            sums[i] = 0.0 if len(weights) else -np.inf
        for right_node in range(right_start, right_stop):
            left_id = get_left_id(word_param[U(right_node)])
            row_offset = min(left_id * right_id_count, max_row_offset)
            score = scores[U(right_node)] + beta[U(right_node)]
            if not len(weights):
                for i in range(left_count):
                    score_index = _get_score_index(costs, row_offset + right_id[U(left_start + i)])
                    sums[i] = np.logaddexp(sums[i], connection_scores[score_index] + score)
            elif score > -np.inf:
                weight = node_weight[U(right_node)] = np.exp(score - max_score)
                for i in range(left_count):
                    sums[i] += (
                        weights[_get_score_index(costs, row_offset + right_id[U(left_start + i)])]
                        * weight
                    )
        for i in range(left_count):
            beta[left_node[U(left_start + i)]] = (
                np.log(sums[i]) + max_score if len(weights) else sums[i]
            )
        bos_beta[boundary], scale[boundary] = beta[node_count], max_score
    return _BackwardResult(beta, bos_beta, node_weight, scale)


def _run_forward_pass(
    node_table: NodeTable,
    end_nodes: _EndNodes,
    scores: Float64Array,
    connections: ConnectionScores,
    backward: _BackwardResult,
    counts: Float64Array,
) -> tuple[Float64Array, Float64Array]:
    """Return alpha, (nodes + 1,), and the marginals, (nodes,)."""
    sentence_offset, begin_node_offsets, _, word_param = node_table
    offsets, left_node, right_id = end_nodes
    connection_scores, weights, right_id_count, costs = connections
    beta, bos_beta, node_weight, scale = backward
    node_count, max_row_offset = len(word_param), _get_matrix_size(connections) - right_id_count
    normalizer = np.inf
    alpha, marginal = np.full(node_count + 1, -np.inf), np.zeros(node_count)
    left_alpha = np.empty(len(left_node))
    alpha[node_count] = 0.0
    for boundary in range(len(sentence_offset) - 1, -1, -1):
        if not sentence_offset[U(boundary)]:
            # A sentence without a path is normalized by infinity, which makes its marginals 0.
            normalizer = bos_beta[U(boundary)] if bos_beta[U(boundary)] > -np.inf else np.inf
        right_start = max(begin_node_offsets[boundary], 0)
        right_stop = min(begin_node_offsets[boundary + 1], node_count)
        left_start, left_count = offsets[boundary], offsets[boundary + 1] - offsets[boundary]
        max_score = _MIN_SCORE
        for i in range(left_count):
            left_alpha[i] = alpha[left_node[U(left_start + i)]]
            max_score = max(max_score, left_alpha[i])
        for i in range(left_count if len(weights) else 0):
            left_alpha[i] = np.exp(left_alpha[i] - max_score)
        probability_scale = np.exp(max_score + scale[U(boundary)] - normalizer)
        for right_node in range(right_start, right_stop):
            left_id, score = get_left_id(word_param[U(right_node)]), scores[U(right_node)]
            row_offset = min(left_id * right_id_count, max_row_offset)
            if score == -np.inf:
                continue
            if len(weights):
                total, beta_weight = 0.0, node_weight[U(right_node)] * probability_scale
                for i in range(left_count):
                    score_index = _get_score_index(costs, row_offset + right_id[U(left_start + i)])
                    weight = weights[score_index] * left_alpha[i]
                    total += weight
                    if len(counts):
                        counts[score_index] += weight * beta_weight
                alpha[U(right_node)] = np.log(total) + max_score + score
                marginal[U(right_node)] = total * beta_weight
            else:
                total, normalized_beta = -np.inf, beta[U(right_node)] - normalizer
                for i in range(left_count):
                    score_index = _get_score_index(costs, row_offset + right_id[U(left_start + i)])
                    edge_alpha = left_alpha[i] + connection_scores[score_index] + score
                    total = np.logaddexp(total, edge_alpha)
                    if len(counts):
                        counts[score_index] += np.exp(edge_alpha + normalized_beta)
                alpha[U(right_node)] = total
                marginal[U(right_node)] = np.exp(total + normalized_beta)
    return alpha, marginal
