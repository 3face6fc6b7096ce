"""Write an artifact atomically: a reader sees the complete old version or the complete new one.

Data file names contain a content hash, so a rebuild never overwrites a file that a process has
mapped. Replacing metadata.json is the single step that switches between versions.
"""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import cast

import numpy as np

from kugiri_formats.atomic import create_staging_directory
from kugiri_formats.errors import ArtifactError
from kugiri_formats.layout import ALIGNMENT, METADATA_FILE, Arrays, get_array_spec
from kugiri_formats.metadata import (
    ArrayLayout,
    Description,
    File,
    Metadata,
    compute_checksum,
    get_format_version,
)
from kugiri_formats.validation import find_shape_error

DATA_FILE_PATTERN = re.compile(r"[a-z]+-[0-9a-f]{12}\.bin")
#: For each kind of artifact, the stem of a data file that only that kind has.
_DISTINGUISHING_STEMS = {
    "system": get_array_spec("matrix").file,
    "user": get_array_spec("user.words").file,
}


def write_artifact(directory: Path, description: Description, arrays: Arrays) -> Metadata:
    """Create or replace the artifact at `directory`, deterministically, and return its metadata.

    Raises:
        ArtifactError: The input is inconsistent, writing fails, or `directory` contains
            something other than an artifact of the same kind.
    """
    directory = directory.resolve()
    try:
        with create_staging_directory(directory) as staging:
            _check_target_contents(directory, description["kind"])
            metadata = _write_staged_files(staging, description, arrays)
            _commit_staged_files(staging, directory, metadata)
    except OSError as error:
        raise ArtifactError(
            f"cannot write {directory}: {error}; its previous contents are unchanged"
        ) from None
    return metadata


def _check_target_contents(directory: Path, kind: str) -> None:
    """Allow replacing only an artifact of `kind`. Uses file names, as metadata may be corrupt."""
    names = [path.name for path in directory.iterdir()] if directory.exists() else []
    stems = {name.partition("-")[0] for name in names if DATA_FILE_PATTERN.fullmatch(name)}
    if names and not stems:
        raise ArtifactError(
            f"{directory} holds other files ({names[0]}) and no Kugiri dictionary; "
            "choose a new or empty directory"
        )
    for other_kind, stem in _DISTINGUISHING_STEMS.items():
        if other_kind != kind and stem in stems:
            raise ArtifactError(
                f"{directory} holds a {other_kind} dictionary, which a {kind} dictionary may not "
                "replace; choose another directory"
            )


def _write_staged_files(staging: Path, description: Description, arrays: Arrays) -> Metadata:
    def write_data_file(stem: str) -> tuple[str, File]:
        members = {
            name: arrays[name] for name in sorted(arrays) if get_array_spec(name).file == stem
        }
        file = _write_arrays(staging / stem, members)
        name = f"{stem}-{file['sha256'][:12]}.bin"
        (staging / stem).rename(staging / name)
        return name, file

    # Hashing and writing release the GIL, and one file's fsync overlaps the others' work.
    with ThreadPoolExecutor() as pool:
        stems = sorted({get_array_spec(name).file for name in arrays})
        files = dict(pool.map(write_data_file, stems))
    version = get_format_version(description, files)
    metadata = cast(Metadata, {**description, "format_version": version, "files": files})
    metadata["checksum"] = compute_checksum(metadata)
    if problem := find_shape_error(metadata, arrays):
        raise ArtifactError(f"cannot write an inconsistent dictionary: {problem}")
    _write_durably(staging / METADATA_FILE, [memoryview(serialize_metadata(metadata))])
    return metadata


def serialize_metadata(metadata: Metadata) -> bytes:
    return (json.dumps(metadata, ensure_ascii=False, indent=1, sort_keys=True) + "\n").encode()


def _write_arrays(path: Path, arrays: Arrays) -> File:
    layouts: dict[str, ArrayLayout] = {}
    blocks: list[memoryview] = []
    size = 0
    for name, array in arrays.items():
        if array.dtype.str not in get_array_spec(name).dtypes:
            raise TypeError(f"{name} cannot be stored as {array.dtype.str}")
        layouts[name] = {"dtype": array.dtype.str, "shape": list(array.shape), "offset": size}
        padding = -array.nbytes % ALIGNMENT
        blocks += [
            np.ascontiguousarray(array).ravel().view(np.uint8).data,
            memoryview(bytes(padding)),
        ]
        size += array.nbytes + padding
    return {"size": size, "sha256": _write_durably(path, blocks), "arrays": layouts}


def _write_durably(path: Path, blocks: Iterable[memoryview]) -> str:
    """Write `blocks` to `path`, fsync the file, and return its sha256."""
    digest = hashlib.sha256()
    with path.open("wb") as stream:
        for block in blocks:
            digest.update(block)
            stream.write(block)
        stream.flush()
        os.fsync(stream.fileno())
    return digest.hexdigest()


def _commit_staged_files(staging: Path, directory: Path, metadata: Metadata) -> None:
    if not directory.exists():
        staging.rename(directory)
        return
    for name in metadata["files"]:
        # Windows cannot replace or delete a mapped file; equal names imply equal contents.
        with contextlib.suppress(*([PermissionError] if (directory / name).exists() else [])):
            (staging / name).replace(directory / name)
    (staging / METADATA_FILE).replace(directory / METADATA_FILE)
    for path in directory.iterdir():
        if DATA_FILE_PATTERN.fullmatch(path.name) and path.name not in metadata["files"]:
            with contextlib.suppress(PermissionError):
                path.unlink()
