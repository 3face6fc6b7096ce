"""The loop form of `viterbi_forward`. It gives the same safety guarantees as `arrays_loop`."""

import numpy as np

from kugiri.kernels.primitives.arrays_loop import U
from kugiri.kernels.primitives.graph import UNREACHABLE, ConnectionMatrix, NodeTable
from kugiri.kernels.types import Int64Array
from kugiri.kernels.word_params import get_left_id, get_right_id, get_word_cost
from kugiri_formats.layout import ADVANTAGE_SHIFT, UNBOUNDED

#: At a boundary with fewer edges than this, pruning costs more than it saves.
_MIN_PRUNED_EDGE_COUNT = 80


def viterbi_forward(node_table: NodeTable, matrix: ConnectionMatrix, index_bits: int) -> Int64Array:
    """Process one boundary at a time, keeping the nodes that end at each in a linked list."""
    sentence_offset, begin_node_offsets, end_boundary, word_param = node_table
    costs, node_count, boundary_count = matrix.costs, len(word_param), len(sentence_offset)
    right_id_count = matrix.right_id_count
    if (
        len(begin_node_offsets) != boundary_count + 1
        or len(end_boundary) != node_count
        or not 0 < right_id_count <= len(costs)
    ):
        raise ValueError("node_table and matrix have inconsistent sizes")
    index_mask, max_row_offset = (1 << index_bits) - 1, len(costs) - right_id_count
    packed = np.full(node_count, UNREACHABLE)
    list_head, list_next = np.full(boundary_count + 1, -1, np.int32), np.empty(node_count, np.int32)
    left_path_cost = np.empty(node_count + 1, np.int64)
    right_id = np.empty(node_count + 1, np.int64)
    rank, advantage, stop = matrix.rank, matrix.advantage, node_count
    can_prune = len(rank) >= right_id_count and len(advantage) > 0
    for boundary in range(boundary_count - 1, -1, -1):
        left_path_cost[0], right_id[0] = index_mask, 0  # BOS, counted only at sentence offset 0
        left_count, node = 0 if sentence_offset[U(boundary)] else 1, list_head[U(boundary)]
        best_cost = UNREACHABLE
        while node >= 0:
            cost = (packed[U(node)] >> index_bits) + get_word_cost(word_param[U(node)])
            cost = (cost << index_bits) + node
            node_right_id = min(get_right_id(word_param[U(node)]), right_id_count - 1)
            left_path_cost[U(left_count)], right_id[U(left_count)] = cost, node_right_id
            best_cost, left_count, node = min(best_cost, cost), left_count + 1, list_next[U(node)]
        start = max(0, min(begin_node_offsets[U(boundary)], stop))
        if can_prune and left_count > 1 and left_count * (stop - start) >= _MIN_PRUNED_EDGE_COUNT:
            # Keep the left nodes whose connections may make up for their gap to the best one.
            best_node = min(U(best_cost & index_mask), U(node_count - 1))
            best_right_id = min(get_right_id(word_param[best_node]), right_id_count - 1)
            pair_offset, unpruned_count = rank[U(best_right_id)] * matrix.rank_count, 0
            for i in range(left_count):
                cost, node_right_id = left_path_cost[i], right_id[i]
                pair_index = U(pair_offset + rank[U(node_right_id)])
                bound = advantage[min(pair_index, U(len(advantage) - 1))]
                left_path_cost[U(unpruned_count)], right_id[U(unpruned_count)] = cost, node_right_id
                cost_gap = cost - best_cost >> index_bits + ADVANTAGE_SHIFT
                unpruned_count += (cost_gap <= bound) | (bound == UNBOUNDED)
            left_count = unpruned_count
        for right_node in range(start, stop if left_count else start):
            min_cost, left_id = UNREACHABLE, get_left_id(word_param[U(right_node)])
            row_offset = min(left_id * right_id_count, max_row_offset)
            for i in range(left_count):
                connection_cost = np.int64(costs[U(row_offset + right_id[U(i)])])
                min_cost = min(min_cost, left_path_cost[U(i)] + (connection_cost << index_bits))
            packed[U(right_node)] = min_cost
            list_index = min(U(end_boundary[U(right_node)]), U(boundary_count))
            list_next[U(right_node)], list_head[list_index] = list_head[list_index], right_node
        stop = start
    return packed
