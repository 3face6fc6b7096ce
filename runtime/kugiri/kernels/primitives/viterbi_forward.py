"""The numpy form of the Viterbi forward pass.

Step t relaxes the edges of all boundaries with sentence offset t, from each left node to each right
node. The bottleneck depends on the number of nodes in the step. In a narrow step it is the overhead
of numpy calls, so the edges of a group of consecutive narrow steps are expanded together. In a wide
step it is the number of edges, so left nodes that cannot be on a best path are pruned first.
"""

from bisect import bisect_right
from itertools import pairwise

import numpy as np

from kugiri.kernels.primitives.arrays import (
    counts_to_offsets,
    expand_ranges,
    flatnonzero,
    group_by,
    take,
)
from kugiri.kernels.primitives.graph import UNREACHABLE, ConnectionMatrix, NodeTable
from kugiri.kernels.types import Int16Array, Int32Array, Int64Array
from kugiri.kernels.word_params import get_left_id, get_right_id, get_word_cost
from kugiri_formats.layout import ADVANTAGE_SHIFT, UNBOUNDED

#: A step with at least this many right nodes is wide.
WIDE_STEP_NODES = 3000
#: A group of narrow steps has at most this many right nodes.
STEP_GROUP_NODES = 8000
#: This exceeds the difference between any two connection costs.
_MAX_COST_GAP = 1 << 16


def viterbi_forward(node_table: NodeTable, matrix: ConnectionMatrix, index_bits: int) -> Int64Array:
    """Return (nodes,) packed costs: `cost << index_bits | predecessor` of each node's best path.

    The cost excludes the node's own word cost. Packing lets one minimum find both values, and
    resolves a tie in favour of the lowest predecessor index. The first node of a path has the
    predecessor `(1 << index_bits) - 1`, which must not be the index of a node.
    """
    forward_pass = _ForwardPass(node_table, matrix, index_bits)
    step_count = len(forward_pass.step_run_offsets) - 2
    if len(node_table.word_param) <= STEP_GROUP_NODES:
        forward_pass.relax_narrow_steps(1, step_count)
        return forward_pass.packed

    boundaries, boundary_offsets = group_by(node_table.sentence_offset, step_count)
    begin_counts = forward_pass.begin_counts[boundaries]
    node_offsets = counts_to_offsets(begin_counts)[boundary_offsets].tolist()
    step = 1
    while step < step_count:
        if node_offsets[step + 1] - node_offsets[step] >= WIDE_STEP_NODES:
            stop = step + 1
            step_boundaries = boundaries[boundary_offsets[step] : boundary_offsets[stop]]
            forward_pass.relax_wide_step(step, step_boundaries)
        else:
            stop = bisect_right(node_offsets, node_offsets[step] + STEP_GROUP_NODES) - 1
            forward_pass.relax_narrow_steps(step, stop)
        step = stop
    return forward_pass.packed


class _ForwardPass:
    """The state of one forward pass.

    A *run* is a range of consecutive nodes with the same end boundary. A `left_path_cost` is
    `cost << index_bits | left_node`, where the cost includes the left node's word cost.
    """

    def __init__(self, node_table: NodeTable, matrix: ConnectionMatrix, index_bits: int) -> None:
        self.node_table, self.matrix, self.index_bits = node_table, matrix, index_bits
        sentence_offset, begin_node_offsets, end_boundary, word_param = node_table
        self.begin_counts = begin_node_offsets[1:] - begin_node_offsets[:-1]
        step_count = int(sentence_offset.max(initial=0)) + 1
        # Adjacent nodes usually share an end boundary, so runs are cheaper to sort than nodes.
        is_run_start = np.ones(len(end_boundary) + 1, np.bool_)
        np.not_equal(end_boundary[1:], end_boundary[:-1], is_run_start[1:-1])
        self.run_offsets = flatnonzero(is_run_start)
        self.run_end_boundary = end_boundary.take(self.run_offsets[:-1])
        run_step = np.append(sentence_offset, step_count).take(self.run_end_boundary)
        self.runs, self.step_run_offsets = group_by(run_step, step_count + 1)
        self.index_in_step = np.empty_like(sentence_offset)  # (boundaries,)
        self.packed = np.full(len(word_param), UNREACHABLE)
        right_nodes, _ = self._get_right_nodes(flatnonzero(sentence_offset == 0))
        bos_cost = take(matrix.costs, self._get_row_offsets(right_nodes))
        self.packed[right_nodes] = self._pack_costs(bos_cost) + ((1 << index_bits) - 1)

    def relax_narrow_steps(self, start_step: int, stop_step: int) -> None:
        """Expand the edges of all these steps together, which leaves four numpy calls per step."""
        offsets = self.step_run_offsets[start_step : stop_step + 1]
        runs = self.runs[offsets[0] : offsets[-1]]
        left_nodes, run_index, right_id, left_word_cost = self._expand_runs(runs)
        boundaries = self.run_end_boundary.take(runs).take(run_index)
        right_node, left_index = self._get_right_nodes(boundaries)
        edge_offsets = left_index.searchsorted(run_index.searchsorted(offsets - offsets[0]))
        matrix_index = self._get_row_offsets(right_node) + right_id[left_index]
        edge_cost = self._pack_costs(take(self.matrix.costs, matrix_index))
        edge_cost += left_word_cost[left_index]
        left_node, packed = left_nodes[left_index], self.packed
        cost_mask = np.array(-1 << self.index_bits)
        bitwise_and, add, minimum_at = np.bitwise_and, np.add, np.minimum.at
        for start, stop in pairwise(dict.fromkeys(edge_offsets.tolist())):
            cost = packed[left_node[start:stop]]
            bitwise_and(cost, cost_mask, cost)
            minimum_at(packed, right_node[start:stop], add(cost, edge_cost[start:stop], cost))

    def relax_wide_step(self, step: int, boundaries: Int64Array) -> None:
        """Relax the edges of each boundary's best left node, and then those of unpruned nodes."""
        packed, index_bits, costs = self.packed, self.index_bits, self.matrix.costs
        runs = self.runs[self.step_run_offsets[step] : self.step_run_offsets[step + 1]]
        left_nodes, run_index, right_id, left_path_cost = self._expand_runs(runs)
        left_path_cost += packed.take(left_nodes) & -1 << index_bits
        self.index_in_step[boundaries] = np.arange(len(boundaries))
        boundary_index = self.index_in_step.take(self.run_end_boundary.take(runs)).take(run_index)
        best_left_cost = np.full(len(boundaries), UNREACHABLE)
        np.minimum.at(best_left_cost, boundary_index, left_path_cost)
        best_left_node = best_left_cost & (1 << index_bits) - 1
        best_right_id = get_right_id(take(self.node_table.word_param, best_left_node))

        begin_counts = self.begin_counts.take(boundaries)
        right_nodes, group_index = expand_ranges(
            self.node_table.begin_node_offsets.take(boundaries), begin_counts
        )
        row_offset = self._get_row_offsets(right_nodes)
        best_connection_cost = take(costs, row_offset + best_right_id.take(group_index))
        min_cost = best_left_cost.take(group_index)
        min_cost += self._pack_costs(best_connection_cost)
        if len(self.matrix.rank) > 1:
            unpruned, cost_gap = self._select_unpruned_nodes(
                left_path_cost - best_left_cost.take(boundary_index),
                right_id,
                best_right_id,
                boundary_index,
            )
            boundary_index = boundary_index.take(unpruned)
            right_index, left_index = expand_ranges(
                counts_to_offsets(begin_counts).take(boundary_index),
                begin_counts.take(boundary_index),
            )
            matrix_index = row_offset.take(right_index)
            matrix_index += right_id.take(unpruned).take(left_index)
            connection_cost = take(costs, matrix_index)
            # Few edges can match or improve on the best. Only those are widened to 64 bits and
            # passed to `np.minimum.at`, which holds the GIL.
            edges = flatnonzero(
                cost_gap.take(left_index) + connection_cost
                <= best_connection_cost.take(right_index)
            )
            path_cost = left_path_cost.take(unpruned.take(left_index.take(edges)))
            path_cost += self._pack_costs(connection_cost.take(edges))
            np.minimum.at(min_cost, right_index.take(edges), path_cost)
        packed[right_nodes] = min_cost

    def _select_unpruned_nodes(
        self,
        packed_gap: Int64Array,
        right_id: Int64Array,
        best_right_id: Int64Array,
        boundary_index: Int64Array,
    ) -> tuple[Int64Array, Int32Array]:
        """Return the indexes of the left nodes that may improve on their boundary's best left node.

        Also returns a lower bound on each one's cost gap to that node. Overwrites `packed_gap`.
        """
        _, _, rank, advantage, rank_count = self.matrix
        pair_index = (take(rank, best_right_id) * rank_count).take(boundary_index)
        pair_index += take(rank, right_id)
        is_not_best, bound = packed_gap != 0, take(advantage, pair_index)
        packed_gap >>= self.index_bits
        cost_gap = np.minimum(packed_gap, _MAX_COST_GAP, out=packed_gap).astype(np.int32)
        is_within_bound = (cost_gap >> ADVANTAGE_SHIFT <= bound) | (bound == UNBOUNDED)
        unpruned = flatnonzero(is_within_bound & is_not_best)
        return unpruned, cost_gap.take(unpruned)

    def _expand_runs(
        self, runs: Int64Array
    ) -> tuple[Int64Array, Int64Array, Int64Array, Int64Array]:
        """Return the nodes of `runs` and three arrays of the same shape.

        They hold each node's index into `runs`, its right id, and `word_cost << index_bits | node`.
        """
        starts = self.run_offsets.take(runs)
        nodes, run_index = expand_ranges(starts, self.run_offsets[1:].take(runs) - starts)
        word_param = self.node_table.word_param.take(nodes)
        packed_word_cost = (get_word_cost(word_param) << self.index_bits) + nodes
        return nodes, run_index, get_right_id(word_param), packed_word_cost

    def _get_right_nodes(self, boundaries: Int64Array) -> tuple[Int64Array, Int64Array]:
        """Return the nodes that begin at `boundaries`, and each node's index into `boundaries`."""
        return expand_ranges(
            self.node_table.begin_node_offsets.take(boundaries), self.begin_counts.take(boundaries)
        )

    def _get_row_offsets(self, nodes: Int64Array) -> Int64Array:
        return get_left_id(self.node_table.word_param.take(nodes)) * self.matrix.right_id_count

    def _pack_costs(self, costs: Int16Array) -> Int64Array:
        packed_costs = costs.astype(np.int64)
        packed_costs <<= self.index_bits
        return packed_costs
