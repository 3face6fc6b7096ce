"""Locate and open a built dictionary: an artifact, a wheel, an archive or an installed name."""

import os
from pathlib import Path

from kugiri.dictionary.loading import find_installed_dictionary
from kugiri_builder.errors import BuildError
from kugiri_builder.fetch.archives import extract_archive
from kugiri_builder.fetch.locate import find_shallowest_files
from kugiri_formats.layout import METADATA_FILE


def find_artifact(name: str, directory: Path = Path()) -> Path | None:
    """Return the path `name` under `directory`, else the installed dictionary `name`, else None.

    A directory that is not an artifact does not hide an installed dictionary of the same name.
    """
    path = directory / name
    if os.path.isfile(path) or os.path.isfile(path / METADATA_FILE):  # noqa: PTH113 (never raises)
        return path
    return find_installed_dictionary(name) or (path if os.path.isdir(path) else None)  # noqa: PTH112


def is_packed_artifact(path: Path) -> bool:
    return path.name.lower().endswith((".whl", ".tar.zst"))


def unpack_artifact(location: Path, scratch: Path) -> Path:
    """Return the artifact directory of `location`. A file is extracted into `scratch`."""
    if not location.is_file():
        return location
    extract_archive(location, scratch, str(location))
    metadata_files = find_shallowest_files(scratch, [METADATA_FILE])
    if len(metadata_files) != 1:
        raise BuildError(f"{location} is not the wheel or the archive of a Kugiri dictionary")
    return metadata_files[0].parent
