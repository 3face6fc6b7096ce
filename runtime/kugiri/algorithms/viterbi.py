"""algorithm="viterbi": the lattice search with MeCab's cost model."""

from functools import partial

import numpy as np

from kugiri.algorithms.base import ShortKernel
from kugiri.algorithms.search_context import build_viterbi_context
from kugiri.algorithms.searcher import Searcher, check_status
from kugiri.backend.engines import Engine
from kugiri.dictionary.lexicon import Lexicon
from kugiri.errors import InputTooLargeError, OptionError
from kugiri.kernels.lattice.nbest import NBestResult, search_nbest
from kugiri.kernels.lattice.sentences import split_sentences
from kugiri.kernels.lattice.short_text import segment_short_text
from kugiri.kernels.output import OutputTables
from kugiri.kernels.spans import FORCED_BOUNDARY, PROTECTED, TokenSpans
from kugiri.kernels.types import Int64Array
from kugiri.options import Options
from kugiri.text.batch import TextBatch

#: The whole text is one lattice, of a few kilobytes per character.
MAX_NBEST_TEXT_LENGTH = 200_000
#: The limit on characters * n, to which the size of the result is proportional.
MAX_NBEST_SIZE = 4_000_000
#: A query stays one token if that costs at most this much more than its best path.
_WHOLE_QUERY_COST_MARGIN = 4000
_MAX_COST_THRESHOLD = 2**61


class Viterbi:
    """Segments text by the lowest-cost path through its lattice."""

    def __init__(self, lexicon: Lexicon, options: Options, engine: Engine) -> None:
        options.reject_unsupported("viterbi", "hmm")
        if options.mode == "full":
            raise OptionError(f"mode={options.mode!r} needs algorithm='jieba'")
        self.context = build_viterbi_context(lexicon, options)
        self.searcher = Searcher(self.context, engine)
        self._lexicon, self.compat, self._decompounder = lexicon, options.compat, None
        if options.mode == "search":
            from kugiri.algorithms.decompounding import Decompounder

            self._decompounder = Decompounder(lexicon, engine)

    def bind_short_kernel(self, output: OutputTables) -> ShortKernel:
        if self._decompounder:
            output = self._decompounder.add_to_output(output)
        return self.bind_undivided_kernel(output)

    def segment(self, text: TextBatch) -> TokenSpans:
        tokens = self._find_best_tokens(text)
        return self._decompounder.add_subtokens(text, tokens) if self._decompounder else tokens

    def bind_undivided_kernel(self, output: OutputTables) -> ShortKernel:
        """Return a short kernel that outputs no subtokens, even in search mode."""
        return self.searcher.engine.bind(segment_short_text, self.context, output)

    def segment_as_word(self, word: str) -> TokenSpans | None:
        """Return a query as one dictionary word, or None if that costs far more than its best path.

        The costs favor a sentence-final ending, so `segment` analyzes the noun 입구 as a verb and
        an ending. A query that is a dictionary word is therefore biased toward a single token.
        """
        text, flags = TextBatch.from_texts([word, word]), np.zeros(2 * len(word) + 2, np.uint8)
        flags[: len(word)] = PROTECTED
        flags[[0, len(word)]] |= FORCED_BOUNDARY
        result = self.searcher.search_sentences(
            text._replace(constraint_flags=flags), text.offsets[:-1], text.offsets[1:] - 1
        )
        single_token_cost, best_cost = result.cost.tolist()
        if single_token_cost > best_cost + _WHOLE_QUERY_COST_MARGIN:
            return None
        tokens = result.spans.select(np.arange(result.token_count[0]))
        return self._decompounder.add_subtokens(text, tokens) if self._decompounder else tokens

    def _find_best_tokens(self, text: TextBatch) -> TokenSpans:
        text, starts, stops = self.split_sentences(text)
        return self.searcher.find_best_paths(text, starts, stops, postprocesses=True)

    def check_nbest(self, text_length: int, n: int) -> None:
        """Raise unless N-best is supported, and the request is within its limits."""
        if self._decompounder:
            raise OptionError("N-best is not supported with mode='search', whose tokens overlap")
        if text_length > MAX_NBEST_TEXT_LENGTH:
            raise InputTooLargeError(
                f"for N-best, a text may have at most {MAX_NBEST_TEXT_LENGTH:,} characters, "
                f"got {text_length:,}; split it into sentences"
            )
        if text_length * n > MAX_NBEST_SIZE:
            raise InputTooLargeError(
                f"for N-best, n times the text's length may be at most {MAX_NBEST_SIZE:,}, got "
                f"n={n:,} and {text_length:,} characters; lower n, or split the text into sentences"
            )

    def find_nbest(self, text: TextBatch, n: int, unique: bool, cost_threshold: int) -> NBestResult:
        text, starts, stops = self.split_sentences(text)
        engine = self.searcher.engine
        arguments = text.codes, text.constraint_flags, starts, stops, n, unique, cost_threshold
        result = engine.run_interruptibly(
            partial(engine.bind(search_nbest, self.context), *arguments)
        )
        check_status(self.context, result.status, len(text.codes) - 1)
        return result

    def split_sentences(self, text: TextBatch) -> tuple[TextBatch, Int64Array, Int64Array]:
        """Return `text` with any forced splits, and the start and stop of each sentence."""
        starts, stops = split_sentences(
            text.codes, text.offsets, self.context.options.tab_ends_sentence
        )
        return self.searcher.add_forced_splits(text, starts, stops), starts, stops


def clamp_cost_threshold(cost_threshold: int | None) -> int:
    """Return a threshold that cannot overflow int64 path costs. None means no limit."""
    return (
        _MAX_COST_THRESHOLD
        if cost_threshold is None
        else min(int(cost_threshold), _MAX_COST_THRESHOLD)
    )
