"""Build the output batches for -m, -a, -p and %pc, which require each line's full lattice."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kugiri.analysis.constraints import Constraints
from kugiri.analysis.full_lattice import FullLattice, check_line_length, group_sentences
from kugiri.analysis.marginals import resolve_theta
from kugiri.cli.batches import BestPathAnalyzer
from kugiri.cli.formatting.nodes import OutputBatch
from kugiri.cli.lattice_columns import ColumnBuilder
from kugiri.cli.partial_input import group_sentence_rows, parse_sentences
from kugiri.cli.reading import LineBatch
from kugiri.errors import OptionError
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.spans import TokenSpans, concatenate_spans
from kugiri.kernels.types import Int64Array
from kugiri.output.batch import TokenBatch
from kugiri.output.strings import Slices
from kugiri.segmenter import Segmenter, get_pipeline


class FullLatticeOptions(NamedTuple):
    """The values of -m, -t, -a, -p and -N."""

    marginal: bool
    theta: float | None
    all_morphs: bool
    partial: bool
    nbest: tuple[int, bool, int | None] | None  # (n, unique, cost_threshold)


class FullLatticeAnalyzer(BestPathAnalyzer):
    """Produces results with marginals, with all candidate words, or under constraints."""

    def __init__(self, segmenter: Segmenter, options: FullLatticeOptions) -> None:
        super().__init__(segmenter, None)
        self._segmenter, self._options = segmenter, options
        self._viterbi = get_pipeline(segmenter).require_viterbi("each of -m, -a and -p")
        self._as_mecab = get_pipeline(segmenter).options.compat is not None
        self._theta = resolve_theta(
            options.theta, segmenter.dictionary, get_pipeline(segmenter).options.compat
        )

    def prepare_input(self, line_batches: Iterator[LineBatch]) -> Iterator[LineBatch]:
        if self._options.partial:
            return group_sentence_rows(line_batches, self._as_mecab)
        return line_batches

    def analyze_lines(self, lines: list[str], first_line_number: int) -> Iterator[OutputBatch]:
        lengths = np.array(list(map(len, lines)), np.int64)
        single_lines = ((index, index + 1) for index in range(len(lines)))
        for start, stop in single_lines if self._options.nbest else group_sentences(lengths):
            with self._segmenter.dictionary.verify_on_error():
                batch = self._build_batch(lines[start:stop], first_line_number + start)
            yield batch

    def _build_batch(self, texts: list[str], first_line_number: int) -> OutputBatch:
        options, constraints = self._options, Constraints.from_offsets([], [])
        if options.partial:
            texts, constraints = parse_sentences(texts)
        check_line_length(max(map(len, texts)))
        sentences = self._viterbi.split_sentences(
            constraints.add_flags(get_pipeline(self._segmenter).prepare_texts(texts))
        )
        full_lattice = FullLattice(self._viterbi, self._lexicon, constraints, *sentences)
        text, costs = full_lattice.text, None

        # A result is a line, or one of its N best paths. `line_index` maps results to `texts`.
        if options.nbest:
            paths, costs = full_lattice.find_nbest_paths(*options.nbest)
            results = list(map(full_lattice.build_tokens, paths))
            spans = concatenate_spans([path_spans for path_spans, _ in results])
            nodes = np.concatenate([path_nodes for _, path_nodes in results])
            offsets = counts_to_offsets(np.array([len(path_nodes) for _, path_nodes in results]))
            line_index = np.zeros(len(paths), np.int64)
        else:
            spans, nodes = self._select_tokens(full_lattice)
            offsets, line_index = spans.start.searchsorted(text.offsets), np.arange(len(texts))
        line_start = text.offsets[line_index].repeat(np.diff(offsets))
        # The entry does not determine the surface here: a synthetic entry has many surfaces.
        surfaces = Slices(text.codes, spans.start, spans.end).to_categorical()
        tokens = TokenBatch(
            [texts[index] for index in line_index.tolist()],
            *((), offsets, spans.start - line_start, spans.end - line_start, spans.entry),
            full_lattice.lexicon.features,
            surfaces,
        )
        line_numbers = line_index + first_line_number
        batch = OutputBatch(tokens, full_lattice.lexicon, False, line_numbers, costs)
        builder = ColumnBuilder(full_lattice, batch, nodes, line_index)
        if options.marginal:
            builder.add_marginal_columns(self._theta, self._as_mecab)
        if options.all_morphs:
            builder.add_lattice_columns(self._as_mecab)
        else:
            builder.add_path_cost_columns(spans, self._segmenter.dictionary.arrays["matrix"])
        return batch

    def _select_tokens(self, full_lattice: FullLattice) -> tuple[TokenSpans, Int64Array]:
        """Return the spans and the nodes of the best paths, or of all candidates with -a."""
        if not self._options.all_morphs:
            return full_lattice.build_tokens(full_lattice.viterbi_result.backtrack_best_paths())
        nodes = full_lattice.list_nodes()
        return full_lattice.viterbi_result.lattice.get_spans(nodes), nodes


class PathCostAnalyzer(FullLatticeAnalyzer):
    """Wraps `analyzer` for templates with %pC, %pn or %pc.

    The costs of the entries and the matrix add up to those of the search, unless it applied
    penalties or split a line at a tab. Only then is the full lattice built.
    """

    def __init__(
        self, segmenter: Segmenter, options: FullLatticeOptions, analyzer: BestPathAnalyzer
    ) -> None:
        super().__init__(segmenter, options)
        mode, context = get_pipeline(segmenter).options.mode, self._viterbi.context
        if mode == "search":
            raise OptionError(
                "%pC, %pn and %pc need a path, but the tokens of --mode search overlap"
            )
        self._analyzer, self._splits_at_tabs = analyzer, context.options.tab_ends_sentence
        self._has_penalties = mode != "normal" or len(context.space_penalties.costs) > 0

    def analyze_lines(self, lines: list[str], first_line_number: int) -> Iterator[OutputBatch]:
        if self._has_penalties or (self._splits_at_tabs and any("\t" in line for line in lines)):
            return super().analyze_lines(lines, first_line_number)
        return self._analyzer.analyze_lines(lines, first_line_number)
