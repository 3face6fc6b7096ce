"""Derive the probability and cost columns of an OutputBatch from its lattice."""

import numpy as np

from kugiri.analysis.full_lattice import FullLattice
from kugiri.cli.formatting.nodes import OutputBatch
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.types import AnyArray, Int64Array
from kugiri.kernels.word_params import get_word_cost
from kugiri_formats.layout import ENTRY


class ColumnBuilder:
    """Sets the columns of `batch` that are derived from the lattice.

    nodes: (tokens,), the lattice node of each token.
    line_index: (results,), the index of each result's text in `full_lattice.text`.

    A line that contains tabs consists of several sentences, and its cumulative values continue
    from one sentence to the next.
    """

    def __init__(
        self,
        full_lattice: FullLattice,
        batch: OutputBatch,
        nodes: Int64Array,
        line_index: Int64Array,
    ) -> None:
        self._full_lattice, self._viterbi_result = full_lattice, full_lattice.viterbi_result
        self._batch, self._nodes, self._line_index = batch, nodes, line_index
        lattice = self._viterbi_result.lattice
        self._node_start = lattice.get_node_starts(lattice.word_index[nodes])
        self._sentence_index = lattice.sentences.sentence_index[self._node_start]
        sentence_start = lattice.sentences.text_position[lattice.sentences.start]
        self._sentence_offsets = sentence_start.searchsorted(full_lattice.text.offsets)

    def add_marginal_columns(self, theta: float, as_mecab: bool) -> None:
        result, nodes = self._full_lattice.run_forward_backward(theta, as_mecab), self._nodes
        eos_nodes = self._viterbi_result.eos_nodes[::-1]
        alpha_before, _, alpha_total = self._sum_over_sentences(result.alpha[eos_nodes])
        _, beta_after, beta_total = self._sum_over_sentences(result.log_partition)
        bos_probability = int(not as_mecab)  # MeCab leaves the probability of BOS at 0.
        self._batch.marginal_columns = (
            self._build_path_column(bos_probability, result.marginal[nodes], 1),
            self._build_path_column(0, result.alpha[nodes] + alpha_before, alpha_total),
            self._build_path_column(beta_total, result.beta[nodes] + beta_after, 0),
        )

    def add_lattice_columns(self, as_mecab: bool) -> None:
        """Set the columns that OutputBatch derives from adjacent tokens: these form no path."""
        batch, nodes, result = self._batch, self._nodes, self._viterbi_result
        batch.on_best_path = np.isin(nodes, result.backtrack_best_paths())
        batch.space_start = result.lattice.sentences.text_position[self._node_start]
        eos_nodes = result.eos_nodes[::-1]
        cost_before, _, line_cost = self._sum_over_sentences(result.get_path_costs(eos_nodes))
        path_cost = result.get_path_costs(nodes) + cost_before
        cumulative_cost = self._build_path_column(0, path_cost, line_cost)
        if as_mecab:  # MeCab subtracts the cumulative cost of the previously printed node.
            word_cost = get_word_cost(batch.lexicon.entries[batch.tokens.entry])
            connection_cost = (
                np.diff(cumulative_cost, prepend=0) - self._build_path_column(0, word_cost, 0)
            ) * self._build_path_column(0, 1, 1)
        else:
            line_eos_nodes = eos_nodes[self._sentence_offsets[1:] - 1]
            connection_cost = self._build_path_column(
                0,
                self._compute_connection_costs(nodes),
                self._compute_connection_costs(line_eos_nodes),
            )
        batch.path_costs = connection_cost, cumulative_cost

    def add_path_cost_columns(self, spans: TokenSpans, matrix: AnyArray) -> None:
        """Set the costs along each printed path as the search counted them.

        A connection cost includes the word's penalties, as in mecab-ko, and after a tab also the
        connections to the end of one sentence and from the start of the next.
        """
        batch, result = self._batch, self._viterbi_result
        # Whitespace that the search skipped has the node of a neighbor, and costs nothing.
        words = result.lattice.get_spans(self._nodes)
        rows = np.flatnonzero((words.start == spans.start) & (words.entry == spans.entry))
        params = result.lattice.node_table.word_param[self._nodes[rows]].view(ENTRY)
        sentence, result_index = self._sentence_index[rows], batch.text_index[rows]
        is_first = np.diff(result_index, prepend=-1) > 0
        first_sentence = self._sentence_offsets[self._line_index[result_index]]
        ended_sentences = sentence - np.where(is_first, first_sentence, np.roll(sentence, 1))
        right_id, has_ended = np.roll(params["right_id"], 1) * ~is_first, ended_sentences > 0
        step = np.zeros(len(self._nodes), np.int64)
        step[rows] = (
            params["cost"].astype(np.int64)
            + matrix[params["left_id"], right_id * ~has_ended]
            + has_ended * (matrix[0, right_id] + (ended_sentences - 1) * matrix[0, 0])
        )
        totals, offsets = counts_to_offsets(step), batch.tokens.offsets
        eos_costs = result.get_path_costs(result.eos_nodes[::-1])
        line_cost = batch.cost if len(batch.cost) else self._sum_over_sentences(eos_costs)[2]
        word_cost = get_word_cost(batch.lexicon.entries[batch.tokens.entry])
        batch.path_costs = (
            self._build_path_column(0, step - word_cost, line_cost - np.diff(totals[offsets])),
            self._build_path_column(0, totals[1:] - totals[offsets[batch.text_index]], line_cost),
        )

    def _compute_connection_costs(self, nodes: Int64Array) -> Int64Array:
        """Return the connection cost between each node and its best predecessor."""
        result = self._viterbi_result
        predecessors = result.get_predecessors(nodes)
        previous_cost = result.get_path_costs(predecessors) * (predecessors < len(result.packed))
        return (result.packed[nodes] >> result.index_bits) - previous_cost

    def _sum_over_sentences(self, values: AnyArray) -> tuple[AnyArray, AnyArray, AnyArray]:
        """Sum `values`, of shape (sentences,), within each line.

        Returns the sum over the sentences before each token's sentence, (tokens,); the sum over
        those after it, (tokens,); and the sum over the whole line, (results,).
        """
        prefix_sum = np.append(0, values.cumsum(dtype=np.result_type(values, np.int64)))
        at_line_start = prefix_sum[self._sentence_offsets[self._line_index]]
        at_line_end = prefix_sum[self._sentence_offsets[self._line_index + 1]]
        result_index = self._batch.text_index
        return (
            prefix_sum[self._sentence_index] - at_line_start[result_index],
            at_line_end[result_index] - prefix_sum[self._sentence_index + 1],
            at_line_end - at_line_start,
        )

    def _build_path_column(
        self, bos: AnyArray | int, words: AnyArray | int, eos: AnyArray | int
    ) -> AnyArray:
        """Interleave the values of each result's BOS, tokens and EOS, in that order."""
        offsets, result_index = self._batch.tokens.offsets, self._batch.text_index
        path_offsets = offsets + 2 * np.arange(len(offsets))
        column = np.empty(path_offsets[-1], np.result_type(bos, words, eos))
        column[path_offsets[:-1]], column[path_offsets[1:] - 1] = bos, eos
        column[np.arange(len(result_index)) + 2 * result_index + 1] = words
        return column
