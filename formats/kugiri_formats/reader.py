"""Open an artifact: validate its metadata and file sizes, and memory-map its arrays."""

import json
import math
import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from kugiri_formats.errors import ArtifactError
from kugiri_formats.layout import (
    ALIGNMENT,
    EXTENDED_FORMAT_VERSION,
    FORMAT_VERSION,
    METADATA_FILE,
    Arrays,
    get_array_spec,
)
from kugiri_formats.metadata import (
    File,
    Metadata,
    compute_checksum,
    find_type_error,
    get_format_version,
)
from kugiri_formats.validation import find_shape_error, find_table_error

REBUILD_HINT = "reinstall the dictionary, or build it again"


class Artifact(NamedTuple):
    path: Path
    metadata: Metadata
    arrays: Arrays


def compute_sha256(path: Path) -> str:
    import hashlib  # imported lazily, because opening a dictionary computes no hash

    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def check_hashes(directory: Path, files: Mapping[str, File]) -> None:
    """Raise an ArtifactError that names each of `files` whose sha256 differs from the stored one.

    This reads the whole files, so `read_artifact` does not call it. A file that a concurrent
    rebuild has removed is skipped.
    """
    hashes = {directory / Path(name).name: file["sha256"] for name, file in files.items()}
    if corrupt_paths := [str(p) for p in hashes if p.exists() and compute_sha256(p) != hashes[p]]:
        raise ArtifactError(
            f"{' and '.join(corrupt_paths)} is corrupt: sha256 mismatch; {REBUILD_HINT}"
        )


def read_metadata(directory: Path) -> Metadata:
    """Return the contents of metadata.json, after checking its format version and types."""
    path = directory / METADATA_FILE
    try:
        metadata = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise ArtifactError(
            f"{directory} is not a Kugiri dictionary: it has no {METADATA_FILE}. "
            "`kugiri-build compile` builds one from a MeCab dictionary"
        ) from None
    except (OSError, ValueError, RecursionError) as error:
        raise ArtifactError(f"{path} cannot be read ({error}); {REBUILD_HINT}") from None
    version = metadata.get("format_version") if isinstance(metadata, dict) else None
    if version not in (FORMAT_VERSION, EXTENDED_FORMAT_VERSION):
        raise ArtifactError(
            f"{path} has format version {version}, and this Kugiri reads versions "
            f"{FORMAT_VERSION} and {EXTENDED_FORMAT_VERSION}; "
            "upgrade Kugiri, or build the dictionary again with this one"
        )
    if problem := find_type_error(metadata, Metadata):
        raise ArtifactError(f"{path}: {problem}; {REBUILD_HINT}")
    if version > get_format_version(metadata, metadata["files"]):
        raise ArtifactError(f"{path}: format version {version} needs an extension; {REBUILD_HINT}")
    return cast(Metadata, metadata)


def read_artifact(directory: Path, *, use_mmap: bool = True) -> Artifact:
    """Open the artifact in `directory`. The arrays are read-only.

    Only the values of the small index tables are checked.

    Raises:
        ArtifactError: The artifact is missing, has another format version, or has inconsistent
            metadata, file sizes, array shapes or index tables.
    """
    metadata = read_metadata(directory)
    arrays: Arrays = {}
    for name, file in metadata["files"].items():
        path = directory / Path(name).name
        try:
            arrays |= _read_arrays(path, file, use_mmap)
        except (OSError, ValueError, OverflowError) as error:
            if read_metadata(directory) != metadata:  # a concurrent rebuild replaced the artifact
                return read_artifact(directory, use_mmap=use_mmap)
            raise ArtifactError(f"{path} is corrupt ({error}); {REBUILD_HINT}") from None
    if problem := find_shape_error(metadata, arrays):
        raise ArtifactError(f"{directory / METADATA_FILE}: {problem}; {REBUILD_HINT}")
    if "checksum" in metadata and metadata["checksum"] != (computed := compute_checksum(metadata)):
        raise ArtifactError(
            f"{directory / METADATA_FILE}: checksum mismatch "
            f"(stored {metadata['checksum']}, computed {computed}); {REBUILD_HINT}"
        )
    artifact = Artifact(directory, metadata, arrays)
    if invalid_part := find_table_error(metadata, arrays):
        raise build_inconsistency_error(artifact, invalid_part)
    return artifact


def build_inconsistency_error(artifact: Artifact, invalid_part: str) -> ArtifactError:
    """Return the error that names the file of `invalid_part`, an array name or a metadata key."""
    files = artifact.metadata["files"]
    name = next((name for name in files if invalid_part in files[name]["arrays"]), METADATA_FILE)
    return ArtifactError(
        f"{artifact.path / name} is corrupt: {invalid_part} is inconsistent with the rest of the "
        f"artifact; {REBUILD_HINT}"
    )


def _read_arrays(path: Path, file: File, use_mmap: bool) -> Arrays:
    size = path.stat().st_size
    if size != file["size"]:
        raise ValueError(f"it has {size:,} bytes, expected {file['size']:,}")
    with path.open("rb") as stream:
        data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) if use_mmap else stream.read()
    arrays: Arrays = {}
    offset = 0
    for name, layout in sorted(file["arrays"].items()):
        try:
            spec = get_array_spec(name)
        except KeyError:
            raise ValueError(f"the format has no array named {name}") from None
        shape = layout["shape"]
        if layout["dtype"] not in spec.dtypes or len(shape) != spec.ndim or min(shape) < 0:
            raise ValueError(f"{name} cannot have dtype {layout['dtype']} and shape {shape}")
        flat = np.frombuffer(data, layout["dtype"], math.prod(shape), offset)
        # The arrays are contiguous, and each is zero-padded to ALIGNMENT.
        end = offset + flat.nbytes
        next_offset = end + -end % ALIGNMENT
        if layout["offset"] != offset or any(data[end:next_offset]):
            raise ValueError(f"{name} does not have the offset and size given in {METADATA_FILE}")
        arrays[name], offset = flat.reshape(shape), next_offset
    if offset != size:
        raise ValueError(f"its arrays end after {offset:,} of its {size:,} bytes")
    for name, array in arrays.items():
        if name.endswith("words.dawg") and not _is_dawg_size_valid(array.data):
            raise ValueError(f"{name} does not have the size given in {METADATA_FILE}")
    return arrays


def _is_dawg_size_valid(dawg: memoryview) -> bool:
    """A DAWG is a length-prefixed array of 4-byte units, then one of 2-byte units (the guide)."""
    guide_offset = 4 + 4 * int.from_bytes(dawg[:4], "little")
    return len(dawg) == guide_offset + 4 + 2 * int.from_bytes(
        dawg[guide_offset : guide_offset + 4], "little"
    )
