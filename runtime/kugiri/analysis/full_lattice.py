"""A lattice that is kept in memory for constrained search, marginals and listing nodes."""

import copy
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from kugiri.algorithms.searcher import check_status
from kugiri.algorithms.viterbi import Viterbi, clamp_cost_threshold
from kugiri.analysis.constraints import Constraints, Pattern, PatternMatchers
from kugiri.analysis.marginals import compute_marginals, compute_mecab_marginals
from kugiri.caching import lazy_attribute
from kugiri.dictionary.features import Features
from kugiri.dictionary.lexicon import Lexicon
from kugiri.errors import InputTooLargeError
from kugiri.kernels.lattice.best_paths import (
    get_path_tokens,
    get_validated_status,
)
from kugiri.kernels.lattice.constraints import search_constrained
from kugiri.kernels.lattice.dictionary_matches import build_boundary_constraints
from kugiri.kernels.lattice.nbest import enumerate_nbest_paths
from kugiri.kernels.lattice.sentences import build_sentence_batch
from kugiri.kernels.primitives.arrays import counts_to_offsets, flatnonzero
from kugiri.kernels.primitives.forward_backward import ForwardBackwardResult
from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.types import BoolArray, Int64Array
from kugiri.text.batch import TextBatch

#: A full lattice cannot use windows, and takes a few kilobytes per character.
MAX_LINE_LENGTH = 200_000
#: Short sentences are grouped into one lattice of about this many characters.
LATTICE_GROUP_SIZE = 1 << 14


class FullLattice:
    """One lattice over the sentences starts[i]:stops[i] of `text`.

    `text` must already have the flags of `constraints`.
    """

    def __init__(
        self,
        viterbi: Viterbi,
        lexicon: Lexicon,
        constraints: Constraints,
        text: TextBatch,
        starts: Int64Array,
        stops: Int64Array,
    ) -> None:
        self._context = context = viterbi.context
        self._engine, self.text = viterbi.searcher.engine, text
        sentences = build_sentence_batch(text.codes, text.constraint_flags, starts, stops)
        matchers = PatternMatchers(lexicon.features, viterbi.compat).get_matchers(
            constraints.patterns
        )
        self.viterbi_result = search_constrained(
            context, sentences, constraints.to_arrays(matchers)
        )
        self._lattice = self.viterbi_result.lattice
        status = get_validated_status(
            context, self.viterbi_result, self._lattice.entry, len(matchers)
        )
        check_status(context, status, len(sentences.codes))
        self._base_lexicon, self._patterns = lexicon, constraints.patterns

    @lazy_attribute
    def lexicon(self) -> Lexicon:
        """The lexicon, followed by any synthetic entries, whose context ids and cost are 0."""
        lexicon = self._base_lexicon
        if not np.any(self._lattice.entry >= len(lexicon.entries)):
            return lexicon
        extended = copy.copy(lexicon)
        word_params = np.append(lexicon.entries, np.zeros(len(self._patterns), np.int64))
        extended.arrays = lexicon.arrays._replace(word_params=word_params)
        extended.features = _SyntheticFeatures(lexicon.features, self._patterns)
        return extended

    def run_forward_backward(self, theta: float, as_mecab: bool = False) -> ForwardBackwardResult:
        """Return alpha, beta and the marginal of each node. `as_mecab` selects MeCab's rounding."""
        if as_mecab:
            return compute_mecab_marginals(self.viterbi_result, self._context.matrix, theta)
        return compute_marginals(self.viterbi_result, self._context.matrix, theta, self._engine)

    def build_tokens(self, path: Int64Array) -> tuple[TokenSpans, Int64Array]:
        """Return the tokens of `path`, and the lattice node that each token comes from."""
        codes, flags = self.text.codes, self.text.constraint_flags
        return get_path_tokens(self._context, codes, flags, self.viterbi_result, path)

    def find_nbest_paths(
        self, n: int, unique: bool, cost_threshold: int | None
    ) -> tuple[list[Int64Array], list[int]]:
        """Return the nodes and the cost of each N-best path, over all sentences concatenated."""
        threshold = clamp_cost_threshold(cost_threshold)
        paths, costs = enumerate_nbest_paths(
            self._context,
            self.text.codes,
            self.text.constraint_flags,
            self.viterbi_result,
            n,
            unique,
            threshold,
        )
        return [path[~np.isin(path, self._lattice.eos_nodes)] for path in paths], costs

    def list_nodes(self) -> Int64Array:
        """Return the reachable nodes other than EOS, sorted by node start and then as in MeCab.

        At each start, MeCab lists the unknown words from longest to shortest, but with a grouped
        run last, and then the dictionary words in reverse order.
        """
        lattice, char_property = self._lattice, self._context.char_property
        is_listed = self.viterbi_result.is_reachable(np.arange(len(lattice.word_index)))
        is_listed[lattice.eos_nodes] = False
        nodes = flatnonzero(is_listed)[::-1]
        word_index, sentences = lattice.word_index[nodes], lattice.sentences
        start, end = lattice.get_word_starts(word_index), lattice.word_end[word_index]
        char_class = char_property.get_classes(sentences.codes)
        category_mask = char_property.category_mask[char_class]
        category_mask[sentences.stop] = 0
        ends_run = category_mask[end - 1] & category_mask[end] == 0
        if len(sentences.constraint_flags):
            ends_run |= build_boundary_constraints(sentences).max_end[start] == end
        is_run = ends_run & char_property.group[char_property.primary_category[char_class[start]]]
        sort_rank = np.where(self.lexicon.features.is_unknown(lattice.entry[nodes]), is_run, 2)
        return nodes[np.lexsort((sort_rank, lattice.get_node_starts(word_index)))]


def build_full_lattices(
    viterbi: Viterbi, lexicon: Lexicon, constraints: Constraints, text: TextBatch
) -> Iterator[FullLattice]:
    """Yield one FullLattice for each group of consecutive sentences in `text`."""
    text, starts, stops = viterbi.split_sentences(constraints.add_flags(text))
    check_line_length(int((stops - starts).max()))
    for first, last in group_sentences(stops - starts):
        yield FullLattice(
            viterbi, lexicon, constraints, text, starts[first:last], stops[first:last]
        )


def group_sentences(lengths: Int64Array) -> Iterator[tuple[int, int]]:
    """Return index ranges of consecutive sentences, of about LATTICE_GROUP_SIZE characters each."""
    offsets = counts_to_offsets(lengths + 1)
    bounds = offsets.searchsorted(np.arange(0, offsets[-1], LATTICE_GROUP_SIZE))
    return pairwise(dict.fromkeys([*bounds.tolist(), len(lengths)]))


def check_line_length(length: int) -> None:
    if length > MAX_LINE_LENGTH:
        raise InputTooLargeError(
            f"for probabilities, constraints or all candidates, a line may have at most "
            f"{MAX_LINE_LENGTH:,} characters, got {length:,}; split it into sentences"
        )


class _SyntheticFeatures(Features):
    """A lexicon's features followed by those of synthetic entries, which are unknown words."""

    def __init__(self, base: Features, patterns: list[Pattern]) -> None:
        self._first_synthetic = len(base)
        super().__init__(base.schema, base.append_rows(patterns).tables, base.unknown_entries)

    def is_unknown(self, entries: Int64Array) -> BoolArray:
        return super().is_unknown(entries) | (entries >= self._first_synthetic)
