"""The two engines that run kernels, numpy and compiled code, and the selection of one."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kugiri.backend.extension import Library, get_unsupported_reason, load_extension
from kugiri.backend.marshalling import pack, split_parameter_types, wrap_array_kernel
from kugiri.backend.threads import get_default_thread_count, map_in_threads
from kugiri.errors import OptionError, format_unknown_name
from kugiri.kernels.exports import EXPORTED_KERNELS
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.types import Int64Array

Result = TypeVar("Result")

ENGINE_VARIABLE = "KUGIRI_ENGINE"

#: Empty until `jit=True` has compiled the kernels. It keeps their machine code alive.
_jit_libraries: list[Library] = []


class ChunkSizes(NamedTuple):
    """How an engine divides its work, in characters. Results do not depend on these sizes."""

    max_short_text_length: int  # a text up to this length is segmented in one call
    window_size: int  # per window of a long sentence
    chunk_size: int  # per lattice
    min_task_size: int  # the minimum that justifies a thread
    task_size: int  # per kernel call


#: numpy vectorizes across sentences but not within one, and only its long calls run in parallel.
NUMPY_SIZES = ChunkSizes(
    max_short_text_length=256,
    window_size=124,
    chunk_size=1 << 19,
    min_task_size=3 << 15,
    task_size=1 << 18,
)
COMPILED_SIZES = ChunkSizes(
    max_short_text_length=1 << 12,
    window_size=1 << 11,
    chunk_size=1 << 11,
    min_task_size=1 << 12,
    task_size=1 << 16,
)


class Engine(NamedTuple):
    """Runs kernels. On numpy, `library` is None and `fallback_reason` says why."""

    sizes: ChunkSizes
    thread_count: int
    library: Library | None = None
    fallback_reason: str = ""

    @property
    def name(self) -> str:
        return "compiled" if self.library else "numpy"

    def __str__(self) -> str:
        return f"numpy, because {self.fallback_reason}" if self.fallback_reason else self.name

    def bind(self, kernel: Callable[..., Result], *tables: Any) -> Callable[..., Result]:
        """Return this engine's form of the exported `kernel`, with its leading `tables` bound."""
        if not self.library:
            return partial(kernel, *tables)
        compiled = self.library.bind(
            kernel.__name__, pack(tables, split_parameter_types(kernel)[0])
        )
        return compiled if EXPORTED_KERNELS[kernel] else wrap_array_kernel(kernel, compiled)

    def retain_scratch(self) -> AbstractContextManager[None]:
        """Keep working memory between a series of large calls. Page faults double their time."""
        return self.library.retain_arenas() if self.library else nullcontext()

    def run_interruptibly(self, function: Callable[[], Result]) -> Result:
        """Return the result of a long call, during which the caller still handles Ctrl-C."""
        return map_in_threads(lambda _: function(), [None], 1)[0] if self.library else function()

    def map_partitions(
        self, task_function: Callable[[int, int], Result], sizes: Int64Array
    ) -> list[Result]:
        """Partition items by `sizes`, and return each `task_function(start, stop)` in order."""
        offsets = counts_to_offsets(sizes)
        total_size = offsets.item(-1)
        thread_count = max(min(self.thread_count, total_size // self.sizes.min_task_size), 1)
        task_count = -(-total_size // (self.sizes.task_size * thread_count)) * thread_count
        if task_count <= 1:
            return [task_function(0, len(sizes))] if len(sizes) else []
        split_indexes = offsets.searchsorted(
            np.arange(1, task_count) * total_size // task_count
        ).tolist()
        tasks = list(pairwise(dict.fromkeys([0, *split_indexes, len(sizes)])))
        # Ctrl-C cannot interrupt compiled code, so a long call never runs on the caller's thread.
        if thread_count == 1 and not (self.library and sizes.max() > self.sizes.task_size):
            return [task_function(*task) for task in tasks]
        return map_in_threads(lambda task: task_function(*task), tasks, thread_count)

    def compute_chunk_size(self, character_count: int) -> int:
        """Return a chunk size that gives every thread a part of `character_count` characters."""
        sizes = self.sizes
        return min(
            sizes.chunk_size,
            sizes.task_size,
            max(sizes.min_task_size, character_count // self.thread_count),
        )

    def map_range(
        self, task_function: Callable[[int, int], Result], item_count: int
    ) -> list[Result]:
        """Partition range(item_count), and return each `task_function(start, stop)` in order."""
        bounds = np.append(np.arange(0, item_count, self.sizes.min_task_size), item_count)
        return self.map_partitions(
            lambda first, last: task_function(bounds.item(first), bounds.item(last)),
            np.diff(bounds),
        )


def choose_engine(threads: int | None = None, jit: bool = False) -> Engine:
    """Return the engine that KUGIRI_ENGINE names, or else the fastest available one."""
    threads = threads or get_default_thread_count()
    requested = os.environ.get(ENGINE_VARIABLE, "").lower()
    if requested == "numpy":
        return _create_numpy_engine(threads, f"{ENGINE_VARIABLE}=numpy asks for it")
    if requested not in ("", "compiled"):
        raise OptionError(format_unknown_name(ENGINE_VARIABLE, requested, ["compiled", "numpy"]))
    extension = load_extension()
    if not isinstance(extension, str):
        return Engine(COMPILED_SIZES, threads, extension)
    if jit:
        return Engine(COMPILED_SIZES, threads, _compile_in_process())
    if requested:
        raise OptionError(
            f"{ENGINE_VARIABLE}=compiled is set, but that engine is unavailable: {extension}"
        )
    return _create_numpy_engine(threads, extension)


def get_fastest_engine() -> Engine:
    """Return the engine for work that belongs to no Segmenter, with `jit` if any has used it."""
    return choose_engine(1, jit=bool(_jit_libraries))


def _create_numpy_engine(thread_count: int, reason: str) -> Engine:
    """With a single thread, use smaller tasks, whose lattices have better cache locality."""
    sizes = (
        NUMPY_SIZES
        if thread_count > 1
        else NUMPY_SIZES._replace(task_size=NUMPY_SIZES.task_size // 3)
    )
    return Engine(sizes, thread_count, fallback_reason=reason)


def _compile_in_process() -> Library:
    from kugiri.backend.compiler.build import load_in_process

    if not find_spec("numba"):
        raise OptionError("jit=True needs numba; install the extra `jit`")
    if reason := get_unsupported_reason():
        raise OptionError(f"jit=True is not supported: {reason}")
    _jit_libraries[:] = _jit_libraries or [load_in_process()]
    return _jit_libraries[0]
