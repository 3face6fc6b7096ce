"""Load the compiled library, or report why it cannot be used."""

import ctypes
import os
import pickle
import sys
import sysconfig
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

BACKEND_DIRECTORY = Path(__file__).parent
KERNELS_DIRECTORY = BACKEND_DIRECTORY.parent / "kernels"
#: The library's name holds the fingerprint of its sources, so a mapped file is never overwritten.
LIBRARY_NAME = "_compiled_{}.abi3.so"
#: Written in place of the library by a build that could not compile.
SKIP_REASON_FILE = "_not_compiled.txt"
ABSENT = "this install has no compiled extension"
STALE = "the sources have changed since they were compiled; run `make engine`"
#: On x86-64 the library is built for this level, which is a third faster than the base level.
X86_LEVEL = "x86-64-v3"
#: That level's instructions beyond x86-64, by Linux's names. abm is LZCNT, and pni is SSE3.
_X86_FLAGS = (
    "abm avx avx2 bmi1 bmi2 cx16 f16c fma lahf_lm movbe pni popcnt sse4_1 sse4_2 ssse3 xsave"
)

_create_builtin = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)


class Library:
    """The compiled kernels. `get_address` returns the address of an exported symbol."""

    def __init__(self, get_address: Callable[[str], int]) -> None:
        self._get_address = get_address
        self._create_builtin = _create_builtin(("PyCFunction_NewEx", ctypes.pythonapi))
        self._shrink_pool = self._get_function("shrink_pool", 2)
        self._add_retain_count = self._get_function("add_retain_count", 1)
        if not self._get_function("initialize_state", 1)(id(_raise_kernel_error)):
            raise MemoryError("the compiled engine could not create a thread-local key")

    def bind(self, kernel_name: str, packed_tables: bytes) -> Callable[..., Any]:
        """Return an exported kernel as a built-in function that keeps `packed_tables` alive."""
        definition = self._get_address(f"kugiri_{kernel_name}")
        function: Callable[..., Any] = self._create_builtin(definition, packed_tables, None)
        return function

    def shrink_arenas(self, max_bytes: int = sys.maxsize) -> int:
        """Shrink the idle arenas to `max_bytes` in all, and return the bytes that they hold."""
        return int(self._shrink_pool(min(max_bytes, sys.maxsize), 0))

    @contextmanager
    def retain_arenas(self) -> Iterator[None]:
        """Lift the limit on the size of idle arenas, and apply it again on exit."""
        try:
            self._add_retain_count(1)
            yield
        finally:
            self._add_retain_count(-1)

    def _get_function(self, name: str, parameter_count: int) -> Callable[..., int]:
        prototype = ctypes.PYFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * parameter_count)
        return prototype(self._get_address(f"kugiri_{name}"))


def _raise_kernel_error(description: bytes) -> NoReturn:
    """`description` is a constant of the library: numba's pickle of a `raise` statement."""
    error_type, arguments, _ = pickle.loads(description)
    raise error_type(*arguments or ())


def list_compiler_sources() -> list[Path]:
    """Return the files outside `kernels/` that determine the compiled code."""
    return [*sorted(BACKEND_DIRECTORY.glob("compiler/*.py")), BACKEND_DIRECTORY / "marshalling.py"]


def compute_fingerprint() -> str:
    paths = [*sorted(KERNELS_DIRECTORY.rglob("*.py")), *list_compiler_sources()]
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in paths)):08x}"


def is_checkout() -> bool:
    runtime = BACKEND_DIRECTORY.parents[1]
    return runtime.name == "runtime" and (runtime.parent / "Makefile").exists()


def read_cpu_flags() -> set[str]:
    """Return the CPU's features as Linux lists them, or none on another system."""
    try:
        with Path("/proc/cpuinfo").open(encoding="ascii", errors="replace") as lines:
            return set(next((line for line in lines if line.startswith("flags")), "").split())
    except OSError:
        return set()


def supports_x86_level() -> bool:
    return read_cpu_flags().issuperset(_X86_FLAGS.split())


def get_unsupported_reason() -> str:
    """Return why this interpreter cannot run compiled kernels, or "" if it can."""
    is_free_threaded = "t" in getattr(sys, "abiflags", "") or (
        os.name == "nt" and sysconfig.get_config_var("Py_GIL_DISABLED")
    )
    if sys.implementation.name != "cpython" or is_free_threaded or sys.maxsize < 2**32:
        return "the compiled engine needs a 64-bit CPython that has the GIL"
    return ""


@cache
def load_extension() -> Library | str:
    """Return the installed library, or the reason why there is none to use."""
    paths = list(BACKEND_DIRECTORY.glob(LIBRARY_NAME.format("*")))
    if not paths:
        reason_file = BACKEND_DIRECTORY / SKIP_REASON_FILE
        return reason_file.read_text("utf-8") if reason_file.exists() else ABSENT
    if reason := get_unsupported_reason():
        return reason
    if os.uname().machine == "x86_64" and not supports_x86_level():
        return f"this CPU lacks instructions of {X86_LEVEL}, such as AVX2 or BMI2"
    path = (
        BACKEND_DIRECTORY / LIBRARY_NAME.format(compute_fingerprint())
        if is_checkout()
        else paths[0]
    )
    if path not in paths:
        return STALE
    try:
        library = ctypes.PyDLL(str(path))
    except OSError as error:
        return f"the extension does not load ({error})"
    return Library(lambda name: ctypes.addressof(ctypes.c_char.in_dll(library, name)))
