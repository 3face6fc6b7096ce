"""The interface between the Segmenter and an algorithm, and shared option checks."""

from collections.abc import Callable
from typing import Any, Protocol

from kugiri.kernels.output import OutputTables
from kugiri.kernels.spans import TokenSpans
from kugiri.options import Options
from kugiri.text.batch import TextBatch

#: Takes one short text and the start and end of each of its protected tokens, and returns output.
ShortKernel = Callable[[str, list[int]], Any]


class Algorithm(Protocol):
    """An algorithm is created once per Segmenter, and is then shared between threads."""

    def segment(self, text: TextBatch) -> TokenSpans: ...

    def bind_short_kernel(self, output: OutputTables) -> ShortKernel: ...


def reject_lattice_options(algorithm: str, options: Options) -> None:
    """Raise OptionError if `options` sets an option that only algorithm="viterbi" supports."""
    options.reject_unsupported(
        algorithm,
        "skip_whitespace",
        "max_grouping_len",
        "unknown_word_ladder",
        "compat",
        "break_characters",
    )
    if options.space_penalty is not False:
        options.reject_unsupported(algorithm, "space_penalty")
