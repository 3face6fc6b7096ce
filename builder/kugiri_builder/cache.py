"""The state of the build directory: stamps of up-to-date outputs, and converted sources."""

import hashlib
import importlib.metadata
import json
from collections.abc import Iterable
from pathlib import Path

import kugiri
import kugiri_formats
from kugiri_builder.errors import BuildError
from kugiri_formats.reader import compute_sha256

#: Lists the modification time and the sha256 of each file in a directory of converted sources.
_MANIFEST_FILE = ".manifest.json"
#: A file manager writes these when it only displays a directory.
_IGNORED_FILES = (_MANIFEST_FILE, ".DS_Store", "Thumbs.db")
#: The libraries whose version can change the bytes of an artifact.
_HASHED_LIBRARIES = ("numpy", "polars", "dawg2", "scipy")


def hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def stat_files(paths: Iterable[Path], excluded: Iterable[Path] = ()) -> list[object]:
    """Return the path, size and times of each file under `paths`; hashing gigabytes is too slow."""
    states: list[object] = []
    for path in map(Path.resolve, paths):
        excluded_directories = [
            directory
            for directory in map(Path.resolve, excluded)
            if not path.is_relative_to(directory)
        ]
        for file in sorted([path, *path.rglob("*")]):
            if file.is_file() and not any(map(file.is_relative_to, excluded_directories)):
                status = file.stat()
                states.append((str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return states


def compute_code_hash() -> str:
    """Return a hash of all code that can affect a build, which includes the runtime's search."""
    packages = [Path(file).parent for file in (__file__, kugiri_formats.__file__, kugiri.__file__)]
    files = [path for package in packages for path in sorted(package.rglob("*.py"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    return hash_json([digest, *map(importlib.metadata.version, _HASHED_LIBRARIES)])


def read_stamp(stamp: Path, input_hash: str) -> list[Path] | None:
    """Return the outputs that `stamp` lists, or None unless they and the inputs are unchanged."""
    try:
        stored_hash, *names = json.loads(stamp.read_bytes())
    except (OSError, ValueError):
        return None
    outputs = list(map(Path, names))
    return outputs if stored_hash == hash_json([input_hash, stat_files(outputs)]) else None


def write_stamp(stamp: Path, input_hash: str, outputs: list[Path]) -> None:
    stored_hash = hash_json([input_hash, stat_files(outputs)])
    stamp.write_text(json.dumps([stored_hash, *(str(path.resolve()) for path in outputs)]), "ascii")


def reject_edited_sources(directory: Path, stamp: Path) -> None:
    """Raise BuildError if a file in `directory` differs from what `replace_sources` put there.

    Without a manifest, a file counts as edited unless it is older than the build's `stamp`.
    """
    files = _list_files(directory)
    try:
        manifest = json.loads((directory / _MANIFEST_FILE).read_bytes())
    except (OSError, ValueError):
        build_time = stamp.stat().st_mtime_ns if stamp.exists() else -1
        changes = {name: "edited" for name in files if files[name].stat().st_mtime_ns > build_time}
    else:
        changes = dict.fromkeys(files.keys() - manifest.keys(), "added")
        for name, (modification_time, sha256) in manifest.items():
            if name not in files:
                changes[name] = "deleted"
            elif files[name].stat().st_mtime_ns != modification_time and (
                compute_sha256(files[name]) != sha256
            ):
                changes[name] = "edited"
    if changes and files:
        listing = "".join(f"{directory / name} was {changes[name]}\n" for name in sorted(changes))
        raise BuildError(
            f"{listing}A build replaces {directory}. To keep the changes, move it elsewhere and "
            "build from there with --source; to discard them, delete it"
        )


def replace_sources(directory: Path, new_sources: Path, stamp: Path) -> None:
    """Move `new_sources`, a path in a scratch directory, to `directory`, with a manifest.

    If `new_sources` does not exist, `directory` is only removed.
    """
    reject_edited_sources(directory, stamp)
    if directory.exists():  # A rename is atomic, so a killed build leaves no partial directory.
        directory.rename(new_sources.with_name("previous-sources"))
    if new_sources.exists():
        manifest = {
            name: (path.stat().st_mtime_ns, compute_sha256(path))
            for name, path in _list_files(new_sources).items()
        }
        (new_sources / _MANIFEST_FILE).write_text(json.dumps(manifest), "ascii")
        directory.parent.mkdir(parents=True, exist_ok=True)
        new_sources.rename(directory)


def _list_files(directory: Path) -> dict[str, Path]:
    return {
        path.relative_to(directory).as_posix(): path
        for path in directory.rglob("*")
        if path.is_file() and path.name not in _IGNORED_FILES
    }
