"""Segment input lines into the OutputBatch objects that the renderer prints."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kugiri.cli.formatting.nodes import OutputBatch
from kugiri.cli.reading import LineBatch
from kugiri.dictionary.features import Features
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.output.batch import TokenBatch
from kugiri.output.strings import Categorical
from kugiri.output.tokens import Token, tokens_to_columns
from kugiri.segmenter import Segmenter, get_pipeline

if TYPE_CHECKING:
    from kugiri.multilingual.tokenizer import MultilingualTokenizer
    from kugiri.tokenizer import Tokenizer

#: An N-best batch ends after the line that brings it to this many tokens.
_NBEST_BATCH_TOKENS = 1 << 15


class BestPathAnalyzer:
    """Produces the best segmentation of each line, filtered if `tokenizer` is not None."""

    def __init__(
        self, segmenter: Segmenter, tokenizer: "Tokenizer | MultilingualTokenizer | None"
    ) -> None:
        self._pipeline = segmenter if tokenizer is None else tokenizer
        self._lexicon, self._is_filtered = get_pipeline(segmenter).lexicon, tokenizer is not None
        self._algorithm = segmenter.algorithm

    @property
    def has_lattice_nodes(self) -> bool:
        """Whether the tokens are lattice nodes, and therefore have costs and context ids."""
        has_segments = len(self._lexicon.arrays.segments.entry) > 0
        return self._algorithm == "viterbi" and not self._is_filtered and not has_segments

    def prepare_input(self, line_batches: Iterator[LineBatch]) -> Iterator[LineBatch]:
        """Return the lines of one file in the form that `analyze_lines` takes."""
        return line_batches

    def analyze_lines(self, lines: list[str], first_line_number: int) -> Iterator[OutputBatch]:
        """Yield the results for `lines`, which are numbered from `first_line_number`."""
        tokens = self._pipeline.segment_batch(lines)
        line_numbers = np.arange(len(lines)) + first_line_number
        yield OutputBatch(tokens, self._lexicon, self._is_filtered, line_numbers)


class NBestAnalyzer(BestPathAnalyzer):
    """Produces the `n` best segmentations of each line."""

    def __init__(
        self,
        segmenter: Segmenter,
        tokenizer: "Tokenizer | MultilingualTokenizer | None",
        n: int,
        unique: bool,
        cost_threshold: int | None,
    ) -> None:
        super().__init__(segmenter, tokenizer)
        self._nbest_arguments = n, unique, cost_threshold
        get_pipeline(segmenter).require_viterbi("N-best")  # Fail before the output is opened.

    def analyze_lines(self, lines: list[str], first_line_number: int) -> Iterator[OutputBatch]:
        results: list[tuple[str, int, Any, int]] = []
        token_count, last_line_number = 0, first_line_number + len(lines) - 1
        for line_number, line in enumerate(lines, first_line_number):
            for tokens, cost in self._pipeline.segment_nbest(line, *self._nbest_arguments):
                results.append((line, line_number, tokens, cost))
                token_count += len(tokens) + 1
            if token_count >= _NBEST_BATCH_TOKENS or line_number == last_line_number:
                yield self._build_batch(results)
                results, token_count = [], 0

    def _build_batch(self, results: list[tuple[str, int, list[Token], int]]) -> OutputBatch:
        texts, line_numbers, paths, costs = zip(*results, strict=True)
        batch = self.build_tokens(texts, paths)
        return OutputBatch(batch, self._lexicon, self._is_filtered, np.array(line_numbers), costs)

    def build_tokens(self, texts: Sequence[str], paths: Sequence[list[Token]]) -> TokenBatch:
        return build_path_batch(texts, paths, self._lexicon.features, self._is_filtered)


def build_path_batch(
    texts: Sequence[str], paths: Sequence[list[Token]], features: Features, is_filtered: bool
) -> TokenBatch:
    """Return the batch in which text i has the tokens `paths[i]`."""
    tokens = [token for path in paths for token in path]
    start, end, entry = tokens_to_columns(tokens)
    if is_filtered:
        # Filters may add different entries to each result, so build one table for all results.
        rows = sorted({(not token.is_unknown, token.details) for token in tokens})
        row_index = {row: index for index, row in enumerate(rows)}
        entry = np.array([row_index[not t.is_unknown, t.details] for t in tokens], np.int64)
        unknown = range(sum(not is_known for is_known, _ in rows))
        features = Features(features.schema, [], unknown).append_rows([row for _, row in rows])
    offsets = counts_to_offsets(np.array(list(map(len, paths))))
    surfaces = Categorical([token.surface for token in tokens], np.arange(len(tokens)))
    return TokenBatch(texts, (), offsets, start, end, entry, features, surfaces)
