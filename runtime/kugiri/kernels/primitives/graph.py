"""The inputs of the primitives `viterbi_forward` and `forward_backward`."""

from typing import NamedTuple

from kugiri.kernels.types import Int16Array, Int64Array, UInt8Array

#: A node's packed cost starts as UNREACHABLE. While the packed costs of real paths stay within
#: ±MAX_PACKED_COST, that of an unreachable node stays above REACHABLE_LIMIT.
MAX_PACKED_COST, REACHABLE_LIMIT, UNREACHABLE = 1 << 60, 1 << 61, 1 << 62


class NodeTable(NamedTuple):
    """The nodes of a lattice, sorted by the boundary at which they begin.

    Every node that ends at a boundary (a *left node*) connects to every node that begins there (a
    *right node*). A node's end boundary has a lower index and a greater `sentence_offset` than its
    start boundary. A node without an end boundary has `end_boundary == len(sentence_offset)`.
    Paths begin at the boundaries with `sentence_offset` 0, after a BOS with right id 0.
    """

    sentence_offset: Int64Array  # (boundaries,): the distance from the start of the sentence
    begin_node_offsets: Int64Array  # (boundaries + 1,): offsets into the nodes
    end_boundary: Int64Array  # (nodes,)
    word_param: Int64Array  # (nodes,): the cost, left id and right id


class ConnectionMatrix(NamedTuple):
    """Connection costs, with pruning bounds that affect only speed (see docs/format.md)."""

    costs: Int16Array  # [left id * right_id_count + right id]
    right_id_count: int
    rank: Int64Array  # (right ids,)
    advantage: UInt8Array  # [rank * rank_count + rank]
    rank_count: int
