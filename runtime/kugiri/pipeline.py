"""What a Segmenter does with a text: choose the kernel for its length, and create the result."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from kugiri.algorithms.numbers import NumberJoiner
from kugiri.algorithms.selection import create_algorithm
from kugiri.algorithms.viterbi import Viterbi
from kugiri.backend.engines import Engine
from kugiri.dictionary.dictionary import CORRUPTION_ERRORS
from kugiri.dictionary.lexicon import Lexicon
from kugiri.errors import OptionError
from kugiri.kernels.output import COLUMNS, OutputTables, TokenGroups, convert_token_groups
from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.types import Int64Array
from kugiri.options import Options
from kugiri.output.batch import TokenBatch
from kugiri.output.creation import build_output_tables
from kugiri.text.batch import TextBatch
from kugiri.text.inputs import check_text, collect_texts

if TYPE_CHECKING:
    from kugiri.text.protection import Protection

_NO_BOUNDS: list[int] = []


class Pipeline:
    """The internal interface of a Segmenter, for the rest of the package. It is immutable."""

    def __init__(
        self,
        lexicon: Lexicon,
        algorithm_name: str,
        options: Options,
        protection: "Protection | None",
        engine: Engine,
    ) -> None:
        self.lexicon, self.algorithm_name, self.options = lexicon, algorithm_name, options
        self.protection, self.engine, self.dictionary = protection, engine, lexicon.dictionary
        with self.dictionary.verify_on_error():
            self.algorithm = create_algorithm(algorithm_name, lexicon, options, engine)
        joins_numbers = self.dictionary.metadata.get("join_numbers") and not options.compat
        self._number_joiner = NumberJoiner(lexicon) if joins_numbers else None
        self.max_short_text_length = engine.sizes.max_short_text_length
        self._short_kernels: list[Any] = [None] * 3  # by kind of output, bound on first use

    def replace_options(self, **changes: Any) -> "Pipeline":
        options = Options.from_arguments(**self.options._asdict() | changes)
        return Pipeline(self.lexicon, self.algorithm_name, options, self.protection, self.engine)

    def segment_text(self, text: str, kind: int) -> Any:
        """Return the tokens of `text` as one of `kernels.output`'s kinds."""
        try:  # This inlines `verify_on_error`, which would add a microsecond per call.
            if type(text) is str and len(text) <= self.max_short_text_length:
                kernel = self._short_kernels[kind] or self._bind_short_kernel(kind)
                protection = self.protection
                return kernel(text, protection.find_bounds(text) if protection else _NO_BOUNDS)
            check_text(text)
            spans = self.segment_to_spans(self.prepare_texts([text]))
            return self.convert_spans(text, spans, np.array([0, len(spans.start)]), kind)[0]
        except CORRUPTION_ERRORS:
            self.dictionary.check_hashes()
            raise

    def segment_batch(self, texts: Iterable[str | None]) -> TokenBatch:
        text_list, missing = collect_texts(texts)
        text = self.prepare_texts(text_list)
        with self.dictionary.verify_on_error():
            spans = self.segment_to_spans(text)
        return TokenBatch.from_spans(text_list, missing, text, spans, self.lexicon.features)

    def segment_to_spans(self, text: TextBatch) -> TokenSpans:
        spans = self.algorithm.segment(text)
        return self._number_joiner.join_spans(text, spans) if self._number_joiner else spans

    def prepare_texts(self, texts: list[str]) -> TextBatch:
        """Concatenate `texts` for the algorithms, and flag the spans that match `protect`."""
        text = TextBatch.from_texts(texts)
        return self.protection.add_flags(text, texts) if self.protection else text

    def find_protected_bounds(self, text: str) -> list[int]:
        return self.protection.find_bounds(text) if self.protection else _NO_BOUNDS

    def get_output_tables(self, kind: int) -> OutputTables:
        return build_output_tables(self.lexicon.features, kind, bool(self.engine.library))

    def convert_spans(self, text: str, spans: TokenSpans, offsets: Int64Array, kind: int) -> Any:
        """Return the output for each group `offsets[i]:offsets[i + 1]` of the tokens of `text`."""
        tables, groups = self.get_output_tables(kind), TokenGroups(spans, offsets)
        return self.engine.bind(convert_token_groups, tables, groups)(text)

    def require_viterbi(self, purpose: str) -> Viterbi:
        """Return the Viterbi algorithm, or raise an OptionError saying that `purpose` needs it."""
        if not isinstance(self.algorithm, Viterbi):
            raise OptionError(f"{purpose} needs algorithm='viterbi', not {self.algorithm_name!r}")
        return self.algorithm

    def _bind_short_kernel(self, kind: int) -> Callable[[str, list[int]], Any]:
        kernel = self.algorithm.bind_short_kernel(self.get_output_tables(kind))
        if self._number_joiner:
            columns_kernel = self.algorithm.bind_short_kernel(self.get_output_tables(COLUMNS))
            kernel = self._number_joiner.wrap_short_kernel(kernel, columns_kernel, kind)
        self._short_kernels[kind] = kernel
        return kernel
