"""The numpy form of the forward-backward algorithm, which sums over all paths of a lattice.

A *score* is the log of a weight. A path's score is the sum of its node and connection scores.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kugiri.kernels.primitives.arrays import counts_to_offsets, expand_ranges, flatnonzero, group_by
from kugiri.kernels.primitives.graph import NodeTable
from kugiri.kernels.types import Float64Array, Int64Array, UInt16Array
from kugiri.kernels.word_params import get_left_id, get_right_id

#: A weight underflows at e^-708 times the largest weight at its boundary. If all connection scores
#: are within ±MAX_SAFE_SCORE, no connection can make such a weight significant again.
MAX_SAFE_SCORE = 200.0
#: The length of a table of scores that has one for every cost.
COST_COUNT = 1 << 16
_NO_COSTS = np.zeros(0, np.uint16)


class ConnectionScores(NamedTuple):
    """The connection matrix as scores. Its index is `left id * right_id_count + right id`."""

    #: By matrix index; or, if there are `costs`, by the 16 bits of the cost at that index.
    scores: Float64Array
    weights: Float64Array  # exp(scores), which saves the loop form one exp per edge; or empty
    right_id_count: int
    costs: UInt16Array  # a view of the int16 matrix, which is too large to scale; or empty


class ForwardBackwardResult(NamedTuple):
    """All fields except `marginal` are logs of summed weights, and -inf where no path exists."""

    log_partition: Float64Array  # (sentences,), in text order: the sum over all paths
    alpha: Float64Array  # (nodes,): the sum over paths from BOS, including the node's score
    beta: Float64Array  # (nodes,): the sum over paths to the end, excluding the node's score
    marginal: Float64Array  # (nodes,): the probability that the sentence's path contains the node


def build_connection_scores(
    scores: Float64Array, right_id_count: int, costs: UInt16Array = _NO_COSTS
) -> ConnectionScores:
    """Wrap `scores`, adding weights if all are within ±MAX_SAFE_SCORE."""
    is_safe = scores.min() >= -MAX_SAFE_SCORE and scores.max() <= MAX_SAFE_SCORE
    return ConnectionScores(
        scores, np.exp(scores if is_safe else scores[:0]), right_id_count, costs
    )


def forward_backward(
    node_table: NodeTable, scores: Float64Array, connections: ConnectionScores, counts: Float64Array
) -> ForwardBackwardResult:
    """Sum over the paths from the start of each sentence to a node that has no end boundary.

    A sentence consists of a boundary with `sentence_offset` 0 and the boundaries with lower
    indexes, down to the next one with `sentence_offset` 0. A sentence without a path has marginals
    of 0 and adds nothing to `counts`.

    Args:
        node_table: Only the context ids of its word params are read. They may be renumbered, but
            BOS keeps right id 0.
        scores: (nodes,). A score of -inf excludes a node, such as an EOS node that is not in
            `ViterbiResult.eos_nodes`.
        connections: The connection scores.
        counts: Either empty, or contiguous and as long as `connections.scores`. The expected count
            of each connection is added to it.
    """
    return forward_backward_with_dtype(np.float64, node_table, scores, connections, counts)


def forward_backward_with_dtype(
    dtype: type,
    node_table: NodeTable,
    scores: Float64Array,
    connections: ConnectionScores,
    counts: Float64Array,
) -> ForwardBackwardResult:
    """Run `forward_backward`, rounding each node's alpha and beta to the float type `dtype`."""
    node_count, edges = len(scores), _Edges(node_table, connections)
    alpha: Float64Array = np.full(len(edges.right_id), -np.inf, dtype)
    beta = alpha.copy()
    beta[flatnonzero(node_table.end_boundary >= len(node_table.sentence_offset))] = 0
    for left_node, right_node, score_index, group_starts in edges.iterate_steps(reverse=True):
        edge_beta = connections.scores[score_index] + scores[right_node] + beta[right_node]
        beta[left_node[group_starts]] = np.logaddexp.reduceat(edge_beta, group_starts)

    log_partition = beta[node_count:]
    sentence_index = counts_to_offsets(node_table.sentence_offset == 0)[:-1].repeat(
        np.diff(node_table.begin_node_offsets)
    )
    normalizer = np.where(log_partition > -np.inf, log_partition, np.inf)[sentence_index]
    normalized_beta = beta[:node_count] - normalizer
    alpha[node_count:] = 0
    for left_node, right_node, score_index, group_starts in edges.iterate_steps(reverse=False):
        edge_alpha = alpha[left_node] + connections.scores[score_index] + scores[right_node]
        alpha[right_node[group_starts]] = np.logaddexp.reduceat(edge_alpha, group_starts)
        if len(counts):
            np.add.at(counts, score_index, np.exp(edge_alpha + normalized_beta[right_node]))
    marginal = np.exp(alpha[:node_count] + normalized_beta)
    return ForwardBackwardResult(
        log_partition[::-1].copy(), alpha[:node_count], beta[:node_count], marginal
    )


class _Edges:
    """The edges from every left node to every right node of each boundary.

    Each sentence's BOS is also a left node, with an index after those of the real nodes.
    """

    def __init__(self, node_table: NodeTable, connections: ConnectionScores) -> None:
        self.costs = connections.costs
        sentence_offset, self.begin_offsets, end_boundary, word_param = node_table
        bos_boundaries, boundary_count = flatnonzero(sentence_offset == 0), len(sentence_offset)
        self.right_id = np.append(get_right_id(word_param), np.zeros_like(bos_boundaries))
        self.row_offset = get_left_id(word_param) * connections.right_id_count
        end_boundary = np.append(end_boundary, bos_boundaries)
        self.end_nodes, self.end_offsets = group_by(end_boundary, boundary_count + 1)
        self.end_counts = np.diff(self.end_offsets)[:-1]
        self.begin_counts = np.diff(self.begin_offsets)
        connected = flatnonzero(self.end_counts * self.begin_counts > 0)
        step_count = int(sentence_offset.max(initial=0)) + 1
        order, step_offsets = group_by(sentence_offset[connected], step_count)
        self.boundaries = connected[order]
        self.steps = list(pairwise(np.unique(step_offsets).tolist()))

    def iterate_steps(
        self, reverse: bool
    ) -> Iterator[tuple[Int64Array, Int64Array, Int64Array, Int64Array]]:
        """Yield the edges at each sentence offset, in descending order of offset if `reverse`.

        Each item holds the left node, right node and score index of every edge, and the index at
        which each group of edges starts. Edges are grouped by right node, or by left node if
        `reverse`.
        """
        left, right = (self.end_offsets, self.end_counts), (self.begin_offsets, self.begin_counts)
        sides = (left, right) if reverse else (right, left)
        (outer_offsets, outer_counts), (inner_offsets, inner_counts) = sides
        for start, stop in reversed(self.steps) if reverse else self.steps:
            boundary = self.boundaries[start:stop]
            outer, group_index = expand_ranges(outer_offsets[boundary], outer_counts[boundary])
            boundary = boundary[group_index]
            group_sizes = inner_counts[boundary]
            inner, group_index = expand_ranges(inner_offsets[boundary], group_sizes)
            outer = outer[group_index]
            left_index, right_node = (outer, inner) if reverse else (inner, outer)
            left_node = self.end_nodes[left_index]
            score_index = self.row_offset[right_node] + self.right_id[left_node]
            if len(self.costs):
                score_index = self.costs[score_index]
            yield left_node, right_node, score_index, counts_to_offsets(group_sizes)[:-1]
