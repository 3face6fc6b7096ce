"""Run the lattice search for one SearchContext on one engine, over texts of any length."""

from collections.abc import Callable
from functools import partial
from typing import Any

from kugiri.algorithms.forced_splits import FORCED_SPLIT_BYTES, add_forced_splits
from kugiri.algorithms.windows import find_windowed_paths
from kugiri.backend.engines import Engine
from kugiri.caching import lazy_attribute
from kugiri.errors import InputTooLargeError
from kugiri.kernels.lattice import best_paths
from kugiri.kernels.lattice.best_paths import WindowBatchResult, Windows, concatenate_window_results
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.viterbi import STATUS_COST_OVERFLOW, STATUS_NO_PATH, STATUS_OK
from kugiri.kernels.spans import TokenSpans, create_empty_spans
from kugiri.kernels.types import CodePointArray, Int64Array, UInt8Array
from kugiri.text.batch import TextBatch
from kugiri_formats.layout import MAX_UNKNOWN_LENGTH


class Searcher:
    """Its methods take sentences as the ranges starts[i]:stops[i] of a TextBatch."""

    def __init__(self, context: SearchContext, engine: Engine) -> None:
        self.context, self.engine = context, engine

    @lazy_attribute
    def _search_windows(
        self,
    ) -> Callable[[CodePointArray, UInt8Array, Windows, int, bool], WindowBatchResult]:
        return self.engine.bind(best_paths.search_windows, self.context)

    def add_forced_splits(
        self, text: TextBatch, starts: Int64Array, stops: Int64Array
    ) -> TextBatch:
        if (
            not self.context.options.allow_forced_splits
            or len(text.codes) <= FORCED_SPLIT_BYTES // 4
        ):
            return text
        count_spanning = self.engine.bind(best_paths.count_spanning_candidates, self.context)
        return add_forced_splits(
            text, starts, stops, count_spanning, self.context.lexicon.max_surface_length
        )

    def find_best_paths(
        self, text: TextBatch, starts: Int64Array, stops: Int64Array, postprocesses: bool = False
    ) -> TokenSpans:
        """Return the words of the paths, or if `postprocesses` their `postprocess_tokens`."""
        if not len(starts):
            return create_empty_spans()
        window_size = self.engine.sizes.window_size
        max_surface_length = self.context.lexicon.max_surface_length
        search = partial(self._search_in_parallel, text, postprocesses)
        search_checkpointed = partial(self._find_checkpointed_path, text, postprocesses)
        return find_windowed_paths(
            search, search_checkpointed, starts, stops, window_size, max_surface_length
        )

    def compute_best_costs(
        self, text: TextBatch, starts: Int64Array, stops: Int64Array
    ) -> Int64Array:
        """Return the best path cost of each of one or more short sentences."""
        return self.search_sentences(text, starts, stops).cost

    def search_sentences(
        self, text: TextBatch, starts: Int64Array, stops: Int64Array
    ) -> WindowBatchResult:
        """Return the best path and its cost for each of one or more short sentences."""
        windows, sizes = Windows(starts, starts, stops, stops), self.engine.sizes
        if len(text.codes) > sizes.min_task_size:
            return self._search_in_parallel(text, False, windows)
        result = self._search_windows(
            text.codes, text.constraint_flags, windows, sizes.chunk_size, False
        )
        check_status(self.context, result.status, len(text.codes))
        return result

    def _find_checkpointed_path(
        self, text: TextBatch, postprocesses: bool, start: int, stop: int
    ) -> TokenSpans:
        from kugiri.algorithms.checkpointed_viterbi import find_checkpointed_path
        from kugiri.kernels.lattice.checkpoints import search_from_frontier

        kernel = self.engine.bind(search_from_frontier, self.context)

        def search(window: Any, start_frontier: Any, end_frontier_index: int) -> Any:
            result = kernel(
                text.codes, text.constraint_flags, window, start_frontier, end_frontier_index
            )
            check_status(self.context, result.status, window.stop - window.start)
            if postprocesses:
                spans = best_paths.postprocess_tokens(
                    self.context, text.codes, text.constraint_flags, result.spans
                )
                return result._replace(spans=spans)
            return result

        overlap = 2 * max(self.context.lexicon.max_surface_length, MAX_UNKNOWN_LENGTH)
        with self.engine.retain_scratch():
            return find_checkpointed_path(
                search, start, stop, self.engine.sizes.task_size // 2, overlap
            )

    def _search_in_parallel(
        self, text: TextBatch, postprocesses: bool, windows: Windows
    ) -> WindowBatchResult:
        lengths, chunk_size = windows.stop - windows.start, self.engine.sizes.chunk_size

        def task_function(first: int, last: int) -> WindowBatchResult:
            result = self._search_windows(
                text.codes,
                text.constraint_flags,
                windows.get_range(first, last),
                chunk_size,
                postprocesses,
            )
            if result.status != STATUS_OK:
                check_status(self.context, result.status, lengths[first:last].max())
            return result

        with self.engine.retain_scratch():
            parts = self.engine.map_partitions(task_function, lengths + 1)
        return concatenate_window_results(parts)


def check_status(context: SearchContext, status: int, character_count: int) -> None:
    """Raise unless `status` is STATUS_OK.

    STATUS_NO_PATH raises IndexError, because only a corrupt dictionary causes it. An exceeded limit
    raises InputTooLargeError.
    """
    if status == STATUS_NO_PATH:
        raise IndexError("the lattice has no path from BOS to EOS")
    if status != STATUS_OK:
        reason = (
            "and its costs do not fit in 64 bits"
            if status == STATUS_COST_OVERFLOW
            else f"which would have over {context.max_nodes:,} nodes"
        )
        raise InputTooLargeError(
            f"a span of {character_count:,} characters must be searched as one lattice, "
            f"{reason}; split the text with line breaks"
        )
