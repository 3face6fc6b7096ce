"""Download pinned packages with pip, and archives by URL."""

import hashlib
import logging
import os
import subprocess
import sys
import urllib.parse
from importlib.util import find_spec
from pathlib import Path

from kugiri.explain.display import escape_unprintable
from kugiri_builder.directories import create_output_file
from kugiri_builder.errors import BuildError
from kugiri_builder.recipe import Package
from kugiri_formats.reader import compute_sha256

log = logging.getLogger(__name__)

LOCAL_SOURCE_HINT = "or build from files that you have, with --source (SOURCE= for make)"


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def run_pip(*arguments: str | Path, temp_directory: Path) -> str | None:
    """Run this interpreter's pip. Return None on success, or the last lines of its stderr.

    pip writes its temporary files into `temp_directory`, so a killed build leaves none in TMPDIR.
    """
    if not find_spec("pip"):
        raise BuildError(
            "this step needs pip, and this Python has none; add it with "
            f"`{sys.executable} -m ensurepip`, or with `uv pip install pip` if uv made the venv"
        )
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-input", *arguments]
    environment = os.environ | {"TMPDIR": str(temp_directory.resolve())}
    result = subprocess.run(
        command, capture_output=True, text=True, errors="replace", check=False, env=environment
    )
    error_output = [f"  {line}" for line in result.stderr.splitlines() if line.strip()]
    return "\n".join(error_output[-8:]) if result.returncode else None


def fetch_package(package: Package, cache: Path) -> Path:
    """Return the path of the package's file, downloading it unless a valid copy is cached."""
    requirement = f"{package['package']}=={package['version']}"
    expected_sha256 = package["sha256"].lower()
    target = cache / f"{package['package']}-{package['version']}-{expected_sha256[:12]}"
    if target.is_file() and compute_sha256(target) == expected_sha256:
        return target
    log.info("fetching %s", requirement)
    with create_output_file(target) as temporary_path:
        # pip runs an sdist's setup.py. With a hash, it rejects any other file before that.
        requirements, pip_directory = (
            temporary_path.with_name("requirements.txt"),
            temporary_path.with_name("pip"),
        )
        requirements.write_text(f"{requirement} --hash=sha256:{expected_sha256}\n", "ascii")
        error_output = run_pip(
            "download",
            "--no-deps",
            "--require-hashes",
            "-r",
            requirements,
            "-d",
            pip_directory,
            temp_directory=temporary_path.parent,
        )
        if error_output is not None:
            hint = (
                "the file is not the one that the recipe pins: run `pip cache purge` and try again"
                if "DO NOT MATCH THE HASHES" in error_output
                else "check your network and pip's index settings"
            )
            raise BuildError(
                f"pip could not fetch {requirement}:\n{error_output}\n{hint}, {LOCAL_SOURCE_HINT}"
            )
        next(pip_directory.iterdir()).rename(temporary_path)
        check_hash(temporary_path, expected_sha256, requirement)
    return target


def get_cache_path(url: str, cache: Path) -> Path:
    return cache / f"url-{hashlib.sha256(os.fsencode(url)).hexdigest()[:16]}"


def split_url(url: str) -> urllib.parse.SplitResult:
    try:
        parts = urllib.parse.urlsplit(url)
        _ = parts.port  # parses the port
    except ValueError:  # Its message may quote a part of the password.
        raise BuildError(
            "the source URL has an invalid host or port; "
            "if it contains a password, percent-encode any / ? # [ or ] in that"
        ) from None
    return parts


def get_url_file_name(url: str) -> str:
    """Return only the file name: a URL may contain a secret token, and metadata is published."""
    name = urllib.parse.unquote(split_url(url).path.rpartition("/")[2].partition(";")[0])
    return escape_unprintable(name) or "download"


def check_hash(path: Path, expected_sha256: str, name: str) -> None:
    if expected_sha256 and (actual_sha256 := compute_sha256(path)) != expected_sha256.lower():
        raise BuildError(
            f"{name} has sha256 {actual_sha256}, expected {expected_sha256}; fetch it again, "
            "and change the expected hash only if you trust the new file"
        )
