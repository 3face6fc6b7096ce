"""The Viterbi search: the minimum cost of every node, and the best path of each sentence."""

from typing import NamedTuple

import numpy as np

from kugiri.errors import InputTooLargeError
from kugiri.kernels.lattice.candidate_sources import Candidates
from kugiri.kernels.lattice.construction import Lattice
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.min_costs import build_penalized_lattice, compute_min_costs
from kugiri.kernels.lattice.sentences import SentenceBatch
from kugiri.kernels.primitives.arrays import backtrack, contains_true, flatnonzero, take
from kugiri.kernels.primitives.graph import MAX_PACKED_COST, REACHABLE_LIMIT, UNREACHABLE
from kugiri.kernels.types import BoolArray, Int64Array
from kugiri.kernels.word_params import get_word_cost
from kugiri_formats.layout import MAX_WORD_COST

#: The status of a search. Python turns a failure into an error that names the limit.
STATUS_OK, STATUS_TOO_MANY_NODES, STATUS_COST_OVERFLOW, STATUS_NO_PATH = range(4)
#: The most that one character can add to a path cost: a word cost, two penalties and a connection.
_MAX_COST_PER_CHARACTER = 4 * MAX_WORD_COST


class ViterbiResult(NamedTuple):
    """A lattice after the forward pass."""

    lattice: Lattice
    packed: Int64Array  # (nodes,): `cost << index_bits | predecessor`, without the node's word cost
    index_bits: int
    eos_nodes: Int64Array  # one per sentence, last sentence first; empty unless STATUS_OK
    status: int

    def get_path_costs(self, nodes: Int64Array) -> Int64Array:
        """Return the cost of the best path that ends with each node, including its word cost."""
        word_cost = get_word_cost(take(self.lattice.node_table.word_param, nodes))
        return (take(self.packed, nodes) >> self.index_bits) + word_cost

    def get_predecessors(self, nodes: Int64Array) -> Int64Array:
        """Return each node's best predecessor, or an index past all nodes if that is BOS."""
        return take(self.packed, nodes) & (1 << self.index_bits) - 1

    def is_reachable(self, nodes: Int64Array) -> BoolArray:
        """Return whether a path from BOS reaches each node."""
        return take(self.packed, nodes) < REACHABLE_LIMIT

    def backtrack_best_paths(self) -> Int64Array:
        """Return the nodes of each sentence's best path, in text order and without EOS."""
        return backtrack(self.packed, self.index_bits, self.eos_nodes)


def run_viterbi(
    context: SearchContext, sentences: SentenceBatch, candidates: Candidates
) -> ViterbiResult:
    """Build the lattice of `candidates` and search it."""
    return search_lattice(context, build_penalized_lattice(context, sentences, candidates))


def search_lattice(context: SearchContext, lattice: Lattice) -> ViterbiResult:
    """Run the forward pass over `lattice`, and select each sentence's EOS node."""
    sentences, (packed, index_bits) = lattice.sentences, compute_min_costs(context, lattice)
    eos_nodes, status = _select_eos_nodes(lattice, packed), STATUS_OK
    if lattice.exceeds_max_nodes:
        status = STATUS_TOO_MANY_NODES
    elif _has_cost_overflow(packed, index_bits, len(sentences.codes)):
        status = STATUS_COST_OVERFLOW
    elif len(eos_nodes) < len(sentences.stop):
        status = STATUS_NO_PATH
    return ViterbiResult(
        lattice, packed, index_bits, eos_nodes if status == STATUS_OK else eos_nodes[:0], status
    )


def raise_for_status(status: int) -> None:
    """For a short text, which only a word with very many entries can take past a limit."""
    if status == STATUS_NO_PATH:
        raise IndexError("the lattice has no path from BOS to EOS")
    if status != STATUS_OK:
        raise InputTooLargeError("the lattice of the text has too many nodes; split the text")


def _select_eos_nodes(lattice: Lattice, packed: Int64Array) -> Int64Array:
    """Return each sentence's reachable EOS node with the greatest node start, as MeCab does."""
    eos_nodes = take(
        lattice.eos_nodes, flatnonzero(take(packed, lattice.eos_nodes) < REACHABLE_LIMIT)
    )
    if len(lattice.eos_nodes) == len(lattice.sentences.stop):
        return eos_nodes
    sentence_stop = lattice.get_word_starts(take(lattice.word_index, eos_nodes))
    is_selected = np.ones(len(eos_nodes), np.bool_)
    np.not_equal(sentence_stop[1:], sentence_stop[:-1], is_selected[1:])
    return take(eos_nodes, flatnonzero(is_selected))


def _has_cost_overflow(packed: Int64Array, index_bits: int, position_count: int) -> bool:
    """Return whether a path cost has exceeded ±MAX_PACKED_COST.

    Costs change in small steps, so an overflowing path always has a node whose packed cost is
    neither in the valid range nor near UNREACHABLE.
    """
    if position_count * _MAX_COST_PER_CHARACTER < MAX_PACKED_COST >> index_bits:
        return False
    is_out_of_range = (packed < -MAX_PACKED_COST) | (
        (packed > MAX_PACKED_COST) & (packed < UNREACHABLE - MAX_PACKED_COST)
    )
    return contains_true(is_out_of_range)
