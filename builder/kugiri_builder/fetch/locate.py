"""Locate the dictionary and the licence files in an extracted source of any layout."""

from collections.abc import Sequence
from pathlib import Path

from kugiri_builder.errors import BuildError

_MAX_DEPTH = 6
_DICTIONARY_FILES = ("matrix.def", "char.def", "sys.dic")


def find_shallowest_files(root: Path, patterns: Sequence[str]) -> list[Path]:
    """Return the files that match any of `patterns` at the smallest depth that has a match."""
    for depth in range(_MAX_DEPTH):
        if matches := {path for name in patterns for path in root.glob("[!.]*/" * depth + name)}:
            return sorted(matches)
    return []


def find_dictionary_directory(root: Path) -> Path | None:
    """Return the only directory with a source or compiled MeCab dictionary, or None."""
    directories = sorted({path.parent for path in find_shallowest_files(root, _DICTIONARY_FILES)})
    if len(directories) > 1:
        names = ", ".join(str(directory.relative_to(root)) for directory in directories)
        raise BuildError(f"the source contains several dictionaries ({names}); give one directory")
    return directories[0] if directories else None


def list_notice_directories(root: Path, directory: Path) -> tuple[Path, ...]:
    """Return the directories that may contain licences: `directory` up to `root`, and dist-info."""
    ancestors = [path for path in (directory, *directory.parents) if path.is_relative_to(root)]
    return (
        *ancestors,
        *sorted(root.glob("*.dist-info")),
        *sorted(root.glob("*.dist-info/licenses")),
    )
