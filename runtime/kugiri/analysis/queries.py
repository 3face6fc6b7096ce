"""N-best, partial parsing and marginals. A short text is one call of an object kernel."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from kugiri.algorithms.viterbi import clamp_cost_threshold
from kugiri.analysis.constraints import Constraints, PatternMatchers
from kugiri.analysis.full_lattice import check_line_length, group_sentences
from kugiri.analysis.marginals import NO_SCORES, resolve_theta, scale_connection_costs
from kugiri.caching import BoundedCache
from kugiri.dictionary.dictionary import CORRUPTION_ERRORS
from kugiri.kernels.lattice.analysis import (
    ConstrainedSentences,
    analyze_sentences,
    analyze_short_text,
)
from kugiri.kernels.lattice.short_text import list_short_nbest
from kugiri.kernels.output import TOKENS
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.output.tokens import Token, Tokens, get_token_entry, replace_features
from kugiri.pipeline import Pipeline
from kugiri.text.inputs import check_text
from kugiri.validation import check_integer

#: N-best is one uninterruptible call while characters * n is at most this.
_MAX_SHORT_NBEST_SIZE = 1 << 16
_MAX_CACHED_THETAS = 4


class LatticeQueries:
    """`Segmenter` documents the arguments and errors of these methods."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._features = pipeline, pipeline.lexicon.features
        self._matchers = PatternMatchers(self._features, pipeline.options.compat)
        self._nbest_kernels = BoundedCache(self._bind_nbest_kernel)
        self._analysis_tables = BoundedCache(self._build_analysis_tables, _MAX_CACHED_THETAS)
        self._analysis_kernels: BoundedCache[float | None, Callable[..., Any]] = BoundedCache(
            lambda theta: pipeline.engine.bind(analyze_short_text, *self._analysis_tables[theta]),
            _MAX_CACHED_THETAS,
        )

    def find_nbest(
        self, text: str, n: int, unique: bool, cost_threshold: int | None, kind: int = TOKENS
    ) -> list[tuple[Any, int]]:
        check_text(text)
        check_integer("n", n, 0)
        if cost_threshold is not None:
            check_integer("cost_threshold", cost_threshold, 0)
        pipeline, n = self._pipeline, int(n)
        viterbi = pipeline.require_viterbi("N-best")
        viterbi.check_nbest(len(text), n)
        if not n:
            return []
        threshold = clamp_cost_threshold(cost_threshold)
        try:
            if (
                len(text) <= pipeline.max_short_text_length
                and len(text) * n <= _MAX_SHORT_NBEST_SIZE
            ):
                protected = pipeline.find_protected_bounds(text)
                paths, costs = self._nbest_kernels[kind](text, protected, n, unique, threshold)
            else:
                result = viterbi.find_nbest(pipeline.prepare_texts([text]), n, unique, threshold)
                offsets, costs = counts_to_offsets(result.token_count), result.cost.tolist()
                paths = pipeline.convert_spans(text, result.spans, offsets, kind)
        except CORRUPTION_ERRORS:
            pipeline.dictionary.check_hashes()
            raise
        return list(zip(paths, costs, strict=True))

    def compute_marginals(
        self, text: str, theta: float | None, boundaries: Iterable[int], tokens: Iterable[Any]
    ) -> list[tuple[Token, float]]:
        theta = resolve_theta(theta, self._pipeline.dictionary, self._pipeline.options.compat)
        return list(zip(*self.analyze(text, theta, boundaries, tokens), strict=True))

    def analyze(
        self, text: str, theta: float | None, boundaries: Iterable[int], tokens: Iterable[Any]
    ) -> tuple[list[Token], list[float]]:
        """Return the best tokens under the constraints, and with a `theta` their probabilities."""
        check_text(text)
        pipeline = self._pipeline
        viterbi = pipeline.require_viterbi("partial parsing" if theta is None else "marginals")
        constraints = Constraints.from_arguments(text, boundaries, tokens)
        constraints.check_within_sentences(text, viterbi.context.options.tab_ends_sentence)
        matchers = self._matchers.get_matchers(constraints.patterns)
        boundaries, token_rows, patterns = constraints
        try:
            if len(text) > pipeline.max_short_text_length:
                result = self._analyze_long_text(text, theta, constraints, matchers)
            else:
                protected = pipeline.find_protected_bounds(text)
                result = self._analysis_kernels[theta](
                    text, protected, boundaries, token_rows, matchers, theta or 0.0
                )
        except CORRUPTION_ERRORS:
            pipeline.dictionary.check_hashes()
            raise
        best_tokens, probabilities, synthetic = result
        for index in synthetic:
            best_tokens[index] = self._complete_synthetic_token(best_tokens[index], patterns)
        return best_tokens, probabilities

    def _analyze_long_text(
        self, text: str, theta: float | None, constraints: Constraints, matchers: list[Any]
    ) -> tuple[list[Token], list[float], list[int]]:
        """Return what `analyze_short_text` does, with one kernel call per group of sentences."""
        pipeline, tables = self._pipeline, self._analysis_tables[theta]
        batch, starts, stops = pipeline.require_viterbi("a lattice").split_sentences(
            constraints.add_flags(pipeline.prepare_texts([text]))
        )
        check_line_length(int((stops - starts).max()))
        token_rows = np.array(constraints.token_rows, np.int64)
        tokens, probabilities, synthetic = Tokens(), list[float](), list[int]()
        with pipeline.engine.retain_scratch():
            for first, last in group_sentences(stops - starts):
                row_range = token_rows[::3].searchsorted([starts[first], stops[last - 1]]) * 3
                sentences = ConstrainedSentences(
                    *(batch.codes, batch.constraint_flags, starts[first:last], stops[first:last]),
                    token_rows[slice(*row_range)],
                )
                analyze_group = pipeline.engine.bind(analyze_sentences, *tables, sentences)
                new_tokens, new_probabilities, indexes = analyze_group(text, matchers, theta or 0.0)
                synthetic += [len(tokens) + index for index in indexes]
                tokens += new_tokens
                probabilities += new_probabilities
        return tokens, probabilities, synthetic

    def _complete_synthetic_token(self, token: Token, patterns: list[tuple[str, ...]]) -> Token:
        """A kernel gives such a token only its span, and its pattern's index past the entries."""
        details = patterns[get_token_entry(token) - len(self._features)]
        return replace_features(token, self._features.schema, details, is_unknown=True)

    def _bind_nbest_kernel(self, kind: int) -> Callable[..., Any]:
        pipeline = self._pipeline
        context = pipeline.require_viterbi("N-best").context
        return pipeline.engine.bind(list_short_nbest, context, pipeline.get_output_tables(kind))

    def _build_analysis_tables(self, theta: float | None) -> tuple[Any, ...]:
        pipeline = self._pipeline
        context = pipeline.require_viterbi("a lattice").context
        scores = NO_SCORES if theta is None else scale_connection_costs(context.matrix, theta)
        return context, pipeline.get_output_tables(TOKENS), scores
