"""`python -m kugiri.backend.compiler.build [DIRECTORY]`: compile the kernels to a shared library.

Each subpackage of `kernels/` is a *unit*: one object file, compiled in a process of its own, and
cached under a hash of all the sources that it imports.
"""

import hashlib
import os
import platform
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import files, version
from pathlib import Path

import kugiri_formats
from kugiri.backend import extension
from kugiri.backend.extension import BACKEND_DIRECTORY, KERNELS_DIRECTORY, LIBRARY_NAME, Library
from kugiri.backend.threads import get_default_thread_count

CACHE_VARIABLE = "KUGIRI_BUILD_CACHE"
#: Appended to the name of a module of numpy forms, for the module of their loop forms.
LOOP_SUFFIX = "_loop"

_SOURCE_ROOTS = {
    "kugiri": BACKEND_DIRECTORY.parents[1],
    "kugiri_formats": Path(kugiri_formats.__file__).parents[1],
}
_IMPORT = re.compile(r"^from (kugiri[\w.]*) import", re.MULTILINE)


def list_units() -> list[list[Path]]:
    """Return the files with exported kernels of each unit. The last has none: it is the arena."""
    units: dict[Path, list[Path]] = {}
    for path in sorted(KERNELS_DIRECTORY.rglob("*.py")):
        if "\n@export_kernel" in path.read_text("utf-8"):
            units.setdefault(path.parent, []).append(path)
    return [*sorted(units.values(), key=len, reverse=True), []]


def _hash_inputs(unit: list[Path], cpu: str) -> str:
    pending, sources = [*unit, *KERNELS_DIRECTORY.glob("primitives/native/*.py")], {}
    while pending:
        path = pending.pop()
        if path not in sources and path.exists():
            sources[path] = path.read_text("utf-8")
            pending.append(path.with_stem(path.stem + LOOP_SUFFIX))
            for name in _IMPORT.findall(sources[path]):
                parts = name.split(".")
                pending.append(_SOURCE_ROOTS[parts[0]].joinpath(*parts).with_suffix(".py"))
    compiler = [path.read_text("utf-8") for path in extension.list_compiler_sources()]
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    inputs = sorted(sources.values()), compiler, settings, version("numba"), sys.platform, cpu
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]


def compile_objects(cache_directory: Path, cpu: str) -> list[Path]:
    """Return every unit's object file, and compile in parallel those that the cache lacks."""
    cache_directory.mkdir(parents=True, exist_ok=True)

    def compile_unit(unit: list[Path]) -> Path:
        output_path = cache_directory / f"{_hash_inputs(unit, cpu)}.o"
        if not output_path.exists():
            relative_paths = (path.relative_to(_SOURCE_ROOTS["kugiri"]) for path in unit)
            modules = [".".join(path.with_suffix("").parts) for path in relative_paths]
            # Not PYTHONPATH: pip's build isolation drops the directories of an editable install.
            program = (
                f"import sys; sys.path[:] = {sys.path!r}; import {__package__}.unit as u; u.main()"
            )
            subprocess.run(
                [sys.executable, "-B", "-c", program, output_path, cpu, *modules], check=True
            )
        return output_path

    with ThreadPoolExecutor(get_default_thread_count()) as pool:
        return list(pool.map(compile_unit, list_units()))


def get_linker_command() -> list[str]:
    """A C compiler's driver is the portable way to call the linker. It compiles nothing."""
    return shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")


def build_library(output_directory: Path, cache_directory: Path) -> None:
    """Write the library for the current sources, and remove the result of any earlier build."""
    name = LIBRARY_NAME.format(extension.compute_fingerprint())
    cpu = extension.X86_LEVEL if platform.machine() == "x86_64" else "generic"
    objects = compile_objects(cache_directory, cpu)
    # CPython's symbols are left for the interpreter that loads the library to supply.
    flags = (
        ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else ["-Wl,-Bsymbolic", "-lm"]
    )
    with tempfile.TemporaryDirectory(dir=output_directory) as staging:
        staged_path = Path(staging, name)
        subprocess.run(
            [*get_linker_command(), "-shared", "-o", staged_path, *objects, *flags], check=True
        )
        for path in output_directory.glob("_*compiled*"):
            path.unlink()
        staged_path.replace(output_directory / name)
    (output_directory / "_compiled_LICENSE.txt").write_text(_read_numba_license(), "utf-8")


def _read_numba_license() -> str:
    """The library contains code that numba generated from its own sources."""
    paths = [
        path
        for path in files("numba") or ()
        if path.name.startswith("LICENSE") and "dist-info" in path.parts[0]
    ]
    return "\n".join(
        ["The compiled library contains code from numba.\n", *(p.read_text() for p in paths)]
    )


def load_in_process() -> Library:
    """Compile the same object files, and load them with llvmlite, which needs no linker."""
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine()
    loader = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
    cpu = extension.X86_LEVEL if extension.supports_x86_level() else "generic"
    with tempfile.TemporaryDirectory() as temporary:
        for path in compile_objects(Path(os.environ.get(CACHE_VARIABLE) or temporary), cpu):
            loader.add_object_file(str(path))
    loader.finalize_object()
    return Library(loader.get_global_value_address)


def main(output_directory: str | Path = BACKEND_DIRECTORY) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        build_library(Path(output_directory), Path(os.environ.get(CACHE_VARIABLE) or temporary))


if __name__ == "__main__":
    main(*sys.argv[1:])
