"""algorithm="mmseg", "forward", "backward" and "bidirectional": schedule their kernels."""

import math
from functools import cache

import numpy as np

from kugiri.algorithms.base import ShortKernel, reject_lattice_options
from kugiri.algorithms.decompounding import Decompounder
from kugiri.algorithms.search_context import build_word_list_context
from kugiri.backend.engines import Engine
from kugiri.dictionary.lexicon import Lexicon
from kugiri.kernels.chunks import TextArrays
from kugiri.kernels.matching import segmentation
from kugiri.kernels.matching.units import find_unit_offsets
from kugiri.kernels.output import OutputTables
from kugiri.kernels.primitives.arrays import flatnonzero
from kugiri.kernels.spans import TokenSpans, concatenate_spans
from kugiri.kernels.types import BoolArray
from kugiri.kernels.word_params import get_word_cost
from kugiri.options import Options
from kugiri.text.batch import TextBatch

_METHODS = {
    "mmseg": segmentation.MMSEG,
    "forward": segmentation.FORWARD,
    "backward": segmentation.BACKWARD,
    "bidirectional": segmentation.BIDIRECTIONAL,
}
#: Unicode has no letter or digit at or above this code point.
_ALPHANUMERIC_LIMIT = 0x40000


class Matching:
    """Segments text by MMSEG or by maximum matching."""

    def __init__(self, name: str, lexicon: Lexicon, options: Options, engine: Engine) -> None:
        reject_lattice_options(name, options)
        if options.mode != "search":
            options.reject_unsupported(name, "mode")
        if options.hmm:
            options.reject_unsupported(name, "hmm")
        mmseg_fields = (0, np.zeros(0, np.bool_))
        if name == "mmseg":
            mmseg_fields = _compute_rarest_cost(lexicon), _build_alphanumeric_table()
        self._context = segmentation.MatchingContext(
            build_word_list_context(lexicon, options), _METHODS[name], *mmseg_fields
        )
        self._engine = engine
        self._segment_chunks = engine.bind(segmentation.segment_matching_chunks, self._context)
        self._decompounder = Decompounder(lexicon, engine) if options.mode == "search" else None

    def bind_short_kernel(self, output: OutputTables) -> ShortKernel:
        if self._decompounder:
            output = self._decompounder.add_to_output(output)
        return self._engine.bind(segmentation.segment_matching_short, self._context, output)

    def segment(self, text: TextBatch) -> TokenSpans:
        tokens = self._find_tokens(text)
        return self._decompounder.add_subtokens(text, tokens) if self._decompounder else tokens

    def _find_tokens(self, text: TextBatch) -> TokenSpans:
        text_arrays = TextArrays(text.codes, text.offsets, text.constraint_flags)
        sizes = self._engine.sizes
        if np.diff(text.offsets).max(initial=0) > sizes.task_size:
            return self._segment_long(text_arrays)
        chunk_offsets = text.compute_chunk_offsets(self._engine.compute_chunk_size(len(text.codes)))

        def task_function(first: int, last: int) -> TokenSpans:
            return self._segment_chunks(text_arrays, chunk_offsets[first : last + 1])

        return concatenate_spans(self._engine.map_partitions(task_function, np.diff(chunk_offsets)))

    def _segment_long(self, text_arrays: TextArrays) -> TokenSpans:
        """Run the steps of `segment_matching_chunks`, partitioning those that look up words."""
        engine = self._engine
        unit_offsets = find_unit_offsets(text_arrays.codes, text_arrays.constraint_flags)
        choose_lengths = engine.bind(segmentation.choose_word_lengths, self._context)
        parts = engine.map_range(
            lambda *bounds: choose_lengths(text_arrays, unit_offsets, *bounds),
            len(unit_offsets) - 1,
        )
        forward_lengths, backward_lengths = np.concatenate(parts, axis=1)
        boundaries = unit_offsets[
            flatnonzero(
                segmentation.find_word_boundaries(
                    self._context.method, forward_lengths, backward_lengths
                )
            )
        ]
        build_tokens = engine.bind(segmentation.build_tokens_from_boundaries, self._context)
        return concatenate_spans(
            engine.map_range(
                lambda start, stop: build_tokens(text_arrays, boundaries[start : stop + 1]),
                len(boundaries) - 1,
            )
        )


def _compute_rarest_cost(lexicon: Lexicon) -> int:
    """Return the cost of frequency 1, or the highest cost if there are no frequencies."""
    if frequencies := lexicon.frequencies:
        return round(frequencies["scale"] * math.log(frequencies["total"]))
    return get_word_cost(int(lexicon.entries.max()))


@cache
def _build_alphanumeric_table() -> BoolArray:
    return np.strings.isalnum(np.arange(_ALPHANUMERIC_LIMIT + 1, dtype=np.uint32).view("U1"))
