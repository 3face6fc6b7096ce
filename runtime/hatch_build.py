"""The build hook that compiles the engine, or records why it cannot and builds without it.

KUGIRI_ENGINE=numpy builds the pure wheel. KUGIRI_ENGINE=compiled makes a failure an error.
"""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

#: numba is pinned because the build patches its internals, and supplies its runtime.
REQUIREMENTS = ["numba==0.68.1"]
#: The pinned numba has wheels for these. Elsewhere pip would try to build LLVM, and fail.
MAX_PYTHON_VERSION, MIN_GLIBC_VERSION = (3, 14), (2, 28)
SUPPORTED_PLATFORMS = {"linux x86_64", "linux aarch64", "darwin arm64"}
#: The library calls only the stable ABI of Python 3.11, so one wheel serves every later version.
STABLE_ABI_TAG = "cp311-abi3"
BACKEND_PACKAGE = "kugiri/backend"
#: Paths are arguments because pip's build isolation removes the directories of an editable install
#: from PYTHONPATH.
BUILD_SCRIPT = """
import sys
sys.path[:0] = sys.argv[2:]
from kugiri.backend.compiler.build import main
main(sys.argv[1])
"""


def get_skip_reason() -> str:
    """Return the reason not to attempt compilation, or "" if there is none."""
    if os.environ.get("KUGIRI_ENGINE", "").lower() == "numpy":
        return "this is the pure Python build"
    is_standard_cpython = sys.implementation.name == "cpython" and not sysconfig.get_config_var(
        "Py_GIL_DISABLED"
    )
    if not is_standard_cpython or sys.version_info[:2] > MAX_PYTHON_VERSION:
        return f"the build's numba does not run on this Python ({platform.python_version()})"
    libc, version = platform.libc_ver()
    has_supported_glibc = (
        libc == "glibc" and tuple(map(int, version.split("."))) >= MIN_GLIBC_VERSION
    )
    platform_name = f"{sys.platform} {platform.machine().lower()}"
    if (
        platform_name not in SUPPORTED_PLATFORMS
        or sys.maxsize < 2**32
        or (sys.platform == "linux" and not has_supported_glibc)
    ):
        return f"the build does not support this platform ({platform.platform()})"
    linker = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")[0]
    if not shutil.which(linker):
        return f"there was no linker ({linker}) when Kugiri was installed"
    return ""


class CompileEngineHook(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        return [] if get_skip_reason() else REQUIREMENTS

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._temporary_directory = tempfile.TemporaryDirectory()
        output_directory = Path(self._temporary_directory.name)
        if skip_reason := get_skip_reason() or self._compile_extension(output_directory):
            if os.environ.get("KUGIRI_ENGINE", "").lower() == "compiled":
                raise RuntimeError(f"cannot compile the engine: {skip_reason}")
            self.app.display_warning(f"Kugiri will run on numpy: {skip_reason}")
            (output_directory / "_not_compiled.txt").write_text(skip_reason, "utf-8")
        if version == "editable":
            directory = Path(self.root, "runtime", BACKEND_PACKAGE)
            # Unlink instead of overwriting, because a running process may have a file mapped.
            for path in directory.glob("_*compiled*"):
                path.unlink()
            for path in output_directory.iterdir():
                shutil.copy(path, directory)
            return
        for path in output_directory.iterdir():
            build_data["force_include"][str(path)] = f"{BACKEND_PACKAGE}/{path.name}"
        if not skip_reason:
            platform_tag = re.sub("[-.]", "_", sysconfig.get_platform())
            build_data.update(pure_python=False, tag=f"{STABLE_ABI_TAG}-{platform_tag}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._temporary_directory.cleanup()

    def _compile_extension(self, output_directory: Path) -> str:
        """Build the extension in `output_directory`. Return an error message, or "" on success."""
        paths = [str(Path(self.root, name)) for name in ("runtime", "formats")]
        process = subprocess.run(
            [sys.executable, "-B", "-c", BUILD_SCRIPT, str(output_directory), *paths],
            capture_output=True,
            text=True,
            errors="replace",
        )
        if not process.returncode:
            return ""
        self.app.display_info(process.stderr)
        for partial_output in output_directory.iterdir():
            partial_output.unlink()
        last_line = process.stderr.strip().rpartition("\n")[2]
        return f"compiling failed when Kugiri was installed ({last_line:.200})"
