"""The steps from candidates to the minimum path cost of each node."""

from kugiri.kernels.lattice.candidate_sources import Candidates
from kugiri.kernels.lattice.construction import Lattice, build_lattice
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.penalties import apply_length_penalty, apply_space_penalty
from kugiri.kernels.lattice.sentences import SentenceBatch
from kugiri.kernels.primitives.viterbi_forward import viterbi_forward
from kugiri.kernels.types import Int64Array


def build_penalized_lattice(
    context: SearchContext, sentences: SentenceBatch, candidates: Candidates
) -> Lattice:
    """Return the lattice of `candidates`, with the length and space penalties in its word costs."""
    word_params = context.lexicon.word_params
    lattice = build_lattice(
        sentences, candidates.matches, candidates.is_non_space, word_params, context.max_nodes
    )
    apply_length_penalty(lattice, context.decompose, context.lexicon.first_user_entry)
    apply_space_penalty(
        lattice,
        context.space_penalties,
        candidates.is_space,
        context.options.penalty_requires_skipped_space,
    )
    return lattice


def compute_min_costs(context: SearchContext, lattice: Lattice) -> tuple[Int64Array, int]:
    """Return each node's packed cost, `cost << index_bits | predecessor`, and `index_bits`."""
    index_bits = 1
    while len(lattice.word_index) >> index_bits:
        index_bits += 1
    return viterbi_forward(lattice.node_table, context.matrix, index_bits), index_bits
