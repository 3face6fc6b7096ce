"""Verify the hashes of an artifact's files and the range of every index in its arrays."""

from pathlib import Path

from kugiri_formats.errors import ArtifactError
from kugiri_formats.reader import (
    REBUILD_HINT,
    Artifact,
    build_inconsistency_error,
    check_hashes,
    read_artifact,
)
from kugiri_formats.validation import find_cost_error, find_internal_error
from kugiri_formats.writer import DATA_FILE_PATTERN


def verify_artifact(directory: Path) -> Artifact:
    """Return the artifact in `directory`, or raise an ArtifactError that names the invalid file."""
    artifact = _, metadata, arrays = read_artifact(directory)
    files = metadata["files"]
    if invalid_names := [name for name in files if not DATA_FILE_PATTERN.fullmatch(name)]:
        raise ArtifactError(
            f"{directory}: {invalid_names[0]!r} is not a valid data file name; {REBUILD_HINT}"
        )
    check_hashes(directory, files)
    if invalid_part := find_internal_error(metadata, arrays) or find_cost_error(arrays):
        raise build_inconsistency_error(artifact, invalid_part)
    return artifact
