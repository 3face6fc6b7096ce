"""The entry point of kugiri-build, which is installed even without the builder extra."""

import atexit
import ctypes
import gc
import os
import sys
from importlib.util import find_spec

#: The distribution that provides each module of the builder extra.
_REQUIRED_PACKAGES = {
    "polars": "polars",
    "zstandard": "zstandard",
    "dawg": "dawg2",
    "packaging": "packaging",
    "tomli_w": "tomli-w",
    "openpyxl": "openpyxl",
    "scipy": "scipy",
    "threadpoolctl": "threadpoolctl",
}
_ALLOCATIONS_PER_COLLECTION = 1_000_000
#: Parameters of glibc's mallopt(3), and their values.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MALLOC_OPTIONS = {_M_TRIM_THRESHOLD: 32 << 20, _M_MMAP_THRESHOLD: 16 << 20}


def _configure_process() -> None:
    """Set the defaults of the libraries for a short, allocation-heavy process."""
    # No step uses BLAS, whose idle threads spin after import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # polars' allocator otherwise keeps each thread's freed memory for 1.5 s.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,dirty_decay_ms:100,muzzy_decay_ms:0")
    # glibc otherwise unmaps each block of text, and the page faults take 8% of a build's time.
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        for option in _MALLOC_OPTIONS.items():
            libc.mallopt(*option)
    # Imports create many objects and no cyclic garbage, and none needs collecting at exit.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)


def main() -> None:
    if missing := [
        package for module, package in _REQUIRED_PACKAGES.items() if not find_spec(module)
    ]:
        sys.exit(
            f"kugiri-build needs the builder extra; {', '.join(missing)} could not be found.\n"
            "Install Kugiri with it (`pip install '.[builder]'` in a checkout), or run\n"
            f"  {sys.executable} -m pip install {' '.join(missing)}"
        )
    _configure_process()
    from kugiri_builder.commands import run_commands

    run_commands()
