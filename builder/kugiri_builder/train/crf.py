"""A conditional random field (CRF) over the lattices, and the maximization of its likelihood.

A *score* is a cost divided by -`scale`, which makes it a log potential. *Words* are the entries
that occur in the lattices, and *connections* are the (left id, right id) pairs that occur in them.
"""

import logging
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse
from threadpoolctl import threadpool_limits

from kugiri.arrays import factorize
from kugiri.backend.engines import Engine
from kugiri.backend.threads import map_in_threads
from kugiri.kernels.lattice.marginals import run_forward_backward
from kugiri.kernels.primitives.forward_backward import (
    ConnectionScores,
    ForwardBackwardResult,
    build_connection_scores,
)
from kugiri.kernels.types import Float64Array, Int64Array
from kugiri.kernels.word_params import pack_word_param
from kugiri_builder.train.dictionary import TrainingDictionary
from kugiri_builder.train.lattices import EOS, CorpusShard, TrainingLattice

log = logging.getLogger(__name__)

#: Shards are summed in this many fixed groups, so that rounding is independent of the thread count.
_GROUP_COUNT = 3
#: The approximate variance of a feature's count per occurrence, used to precondition the optimizer.
#: It affects only the speed of convergence.
_COUNT_VARIANCE = 1e-4
_LOG_INTERVAL = 10
#: Training stops when the relative decrease in loss over the window of iterations is below the
#: tolerance.
_TOLERANCE, _CONVERGENCE_WINDOW = 2e-3, 5


class Expectation(NamedTuple):
    """The log partition function and expected counts, over all paths or over the gold paths."""

    log_partition: float
    counts: Float64Array  # (words + connections,)


class _BoundLattice(NamedTuple):
    """A lattice with the forward-backward kernel bound to its node table."""

    forward_backward: Callable[..., ForwardBackwardResult]
    word_index: Int64Array  # (nodes,): an index into `Crf.entries`, or its length for EOS
    fixed_score: Float64Array  # (nodes,): the part of the score that is not learned


class Crf:
    """Computes expectations over the lattices of a corpus, and fits feature weights.

    Every array of scores or counts has the shape (words + connections,), with the words first.

    Attributes:
        entries: (words,), the dictionary entry of each word.
        left_ids, right_ids: (connections,), the context ids of each connection.
        seed_scores: The scores that correspond to the dictionary's current costs.
        skipped_sentences: The indexes of the sentences that have no gold path.
    """

    def __init__(
        self,
        dictionary: TrainingDictionary,
        shards: list[CorpusShard],
        scale: float,
        engine: Engine,
    ) -> None:
        self._engine, self._scale = engine, scale
        is_used = np.zeros(len(dictionary.rows) + 1, np.bool_)
        for shard in shards:
            is_used[shard.full.entry] = True
        self.entries = np.flatnonzero(is_used[:EOS])
        self._word_index_by_entry = np.append(is_used[:EOS].cumsum() - 1, len(self.entries))
        # A matrix restricted to the ids in use stays in cache. EOS adds id 0, which maps to 0.
        left_ids, compact_left = factorize(
            np.append(dictionary.get_column("left_id")[self.entries], 0)
        )
        right_ids, compact_right = factorize(
            np.append(dictionary.get_column("right_id")[self.entries], 0)
        )
        self._word_params = pack_word_param(
            compact_left, compact_right, np.zeros_like(compact_left)
        )
        self._right_id_count, self._matrix_size = len(right_ids), len(left_ids) * len(right_ids)

        zero_scores = build_connection_scores(np.zeros(self._matrix_size), self._right_id_count)
        # The full lattices, then the gold lattices.
        self._lattices: list[list[_BoundLattice]] = [[], []]
        self.skipped_sentences: list[int] = []
        occurrences = np.zeros(self._matrix_size)
        for shard in shards:
            full, gold = self._bind_lattice(shard.full), self._bind_lattice(shard.gold)
            full.forward_backward(np.zeros(len(full.word_index)), zero_scores, occurrences)
            gold_result = gold.forward_backward(gold.fixed_score, zero_scores, np.zeros(0))
            has_no_gold_path = gold_result.log_partition == -np.inf
            self.skipped_sentences += (
                shard.first_sentence + np.flatnonzero(has_no_gold_path)
            ).tolist()
            if has_no_gold_path.any():
                sentence_offset, begin_node_offsets, _, _ = shard.full.node_table
                is_bos, node_counts = sentence_offset == 0, np.diff(begin_node_offsets)
                reversed_sentence_index = (is_bos.cumsum() - is_bos).repeat(node_counts)
                full.fixed_score[has_no_gold_path[::-1][reversed_sentence_index]] = -np.inf
            self._lattices[0].append(full)
            self._lattices[1].append(gold)
        self._matrix_indexes = np.flatnonzero(occurrences)
        self.left_ids = left_ids[self._matrix_indexes // self._right_id_count]
        self.right_ids = right_ids[self._matrix_indexes % self._right_id_count]
        costs = (
            dictionary.get_column("cost")[self.entries],
            dictionary.matrix[self.left_ids, self.right_ids],
        )
        self.seed_scores: Float64Array = np.concatenate(costs) / -scale

    def _bind_lattice(self, lattice: TrainingLattice) -> _BoundLattice:
        word_index = self._word_index_by_entry[lattice.entry]
        node_table = lattice.node_table._replace(word_param=self._word_params[word_index])
        return _BoundLattice(
            self._engine.bind(run_forward_backward, node_table),
            word_index,
            lattice.cost_delta / -self._scale,
        )

    def compute_expectations(self, scores: Float64Array) -> tuple[Expectation, Expectation]:
        """Return the expectation over all paths and that over the gold paths, under `scores`."""
        word_scores = np.append(scores[: len(self.entries)], 0.0)
        matrix = np.zeros(self._matrix_size)
        matrix[self._matrix_indexes] = scores[len(self.entries) :]
        connections = build_connection_scores(matrix, self._right_id_count)
        groups = [
            lattices[first::_GROUP_COUNT]
            for lattices, first in product(self._lattices, range(_GROUP_COUNT))
        ]
        results = map_in_threads(
            lambda group: self._sum_group(group, word_scores, connections),
            groups,
            self._engine.thread_count,
        )
        full, gold = (
            Expectation(
                sum(result.log_partition for result in group_results),
                np.sum([result.counts for result in group_results], 0),
            )
            for group_results in (results[:_GROUP_COUNT], results[_GROUP_COUNT:])
        )
        return full, gold

    def _sum_group(
        self, group: list[_BoundLattice], word_scores: Float64Array, connections: ConnectionScores
    ) -> Expectation:
        log_partition = 0.0
        word_counts = np.zeros(len(word_scores))
        connection_counts = np.zeros(self._matrix_size)
        for forward_backward, word_index, fixed_score in group:
            result = forward_backward(
                word_scores.take(word_index) + fixed_score, connections, connection_counts
            )
            log_partition += float(result.log_partition[result.log_partition > -np.inf].sum())
            word_counts += np.bincount(word_index, result.marginal, len(word_counts))
        return Expectation(
            log_partition,
            np.concatenate([word_counts[:-1], connection_counts[self._matrix_indexes]]),
        )

    def fit_weights(
        self, design: sparse.csr_array, prior_stddev: Float64Array, max_iterations: int
    ) -> Float64Array:
        """Return the maximum a posteriori `weights`, for scores `seed_scores + design @ weights`.

        design: (words + connections, features).
        prior_stddev: (features,), the standard deviation of each weight's Gaussian prior.
        max_iterations: the iteration limit of L-BFGS.
        """
        seed_expectations = self.compute_expectations(self.seed_scores)
        counts = sum(expectation.counts for expectation in seed_expectations) / 2
        # Scale the optimizer's variables so that the loss has a similar curvature along each.
        variable_scale = (prior_stddev**-2 + _COUNT_VARIANCE * (design.power(2).T @ counts)) ** -0.5
        losses: list[float] = []

        def compute_loss_and_gradient(variables: Float64Array) -> tuple[float, Float64Array]:
            weights = variables * variable_scale
            full, gold = self.compute_expectations(self.seed_scores + design @ weights)
            l2_gradient = weights / prior_stddev**2
            loss = (
                full.log_partition - gold.log_partition + float((weights * l2_gradient).sum()) / 2
            )
            return loss, (design.T @ (full.counts - gold.counts) + l2_gradient) * variable_scale

        def check_convergence(intermediate_result: optimize.OptimizeResult) -> None:
            losses.append(intermediate_result.fun)
            if len(losses) % _LOG_INTERVAL == 0:
                log.info("iteration %d: loss %.1f", len(losses), losses[-1])
            threshold = losses[-1] * (1 + _TOLERANCE)
            if len(losses) > _CONVERGENCE_WINDOW and losses[-1 - _CONVERGENCE_WINDOW] < threshold:
                raise StopIteration

        if not len(prior_stddev):
            return prior_stddev
        log.info("learning %s weights", f"{len(prior_stddev):,}")
        with threadpool_limits(1):  # The rounding of BLAS sums depends on the thread count.
            result = optimize.minimize(
                compute_loss_and_gradient,
                np.zeros(len(prior_stddev)),
                method="L-BFGS-B",
                jac=True,
                callback=check_convergence,
                options={"maxiter": max_iterations},
            )
        weights: Float64Array = result.x * variable_scale
        return weights
