"""The name, version and file list that wheels and archives have in common."""

import io
import re
from pathlib import Path

from packaging.version import Version

from kugiri_builder.errors import BuildError
from kugiri_builder.recipe import NAME_PATTERN
from kugiri_formats.layout import FORMAT_VERSION, METADATA_FILE
from kugiri_formats.metadata import Metadata
from kugiri_formats.writer import serialize_metadata

#: A date (2025-06-01), or numbers and then a date (2.7.0-20070801). Dashes are read as dots.
_DATE_VERSION = re.compile(r"(?:[0-9]+(?:\.[0-9]+)*[-_])?[0-9]{4,}(?:[-_][0-9]+)*")


def get_distribution_name(metadata: Metadata) -> str:
    if metadata["kind"] != "system" or not NAME_PATTERN.fullmatch(metadata["name"]):
        raise BuildError(f"{metadata['name']!r} is not a system dictionary with a valid name")
    return f"kugiri-dict-{metadata['name']}"


def build_release_version(version: str, post: int, format_version: int = FORMAT_VERSION) -> str:
    """Return a PEP 440 version: `format_version`, then `version`, whose ordering is kept."""
    try:
        parsed = Version(
            re.sub("[-_]", ".", version) if _DATE_VERSION.fullmatch(version) else version
        )
    except ValueError:
        parsed = None
    if parsed is None or parsed.epoch:
        raise BuildError(
            f"pip cannot order the version {version!r}; in the recipe, write one such "
            "as 1.2.0, 1.2.0rc1 or 2025-06-01 (PEP 440 with no epoch, or a date)"
        )
    if post and (parsed.is_postrelease or parsed.is_devrelease):
        raise BuildError(f"--post cannot follow the version {version!r}; increment its last number")
    suffix = (f".post{post}" if post else "") + (f"+{parsed.local}" if parsed.local else "")
    return f"{format_version}.{parsed.public}{suffix}"


def collect_contents(artifact: Path, metadata: Metadata) -> dict[str, Path | bytes]:
    """Return the files by name. metadata.json is from `metadata`, as a rebuild may replace it."""
    data_files: dict[str, Path | bytes] = {
        name: artifact / name for name in sorted(metadata["files"])
    }
    return data_files | {METADATA_FILE: serialize_metadata(metadata)}


def open_content(content: Path | bytes) -> io.BufferedReader | io.BytesIO:
    return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)
