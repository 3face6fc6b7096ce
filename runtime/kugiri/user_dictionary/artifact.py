"""Write and load artifacts of kind "user", each tied to one build of one system dictionary."""

import hashlib
from pathlib import Path

import numpy as np

from kugiri.dictionary.dictionary import Dictionary
from kugiri.user_dictionary.lexicon import CompiledUserLexicon
from kugiri.user_dictionary.words import UserWords
from kugiri_formats.errors import ArtifactError
from kugiri_formats.extension import get_base
from kugiri_formats.layout import Arrays
from kugiri_formats.metadata import Description, Extension, Source
from kugiri_formats.reader import Artifact, check_hashes, read_artifact
from kugiri_formats.validation import find_compatibility_error, find_internal_error


def write_compiled_dictionary(
    path: Path, words: UserWords, compiled: CompiledUserLexicon, dictionary: Dictionary
) -> None:
    """Write `compiled` and its source `words` to the directory `path`."""
    from kugiri_formats.writer import write_artifact

    system = dictionary.metadata
    totals, arrays = serialize_lexicon(words, compiled, dictionary)
    description: Description = {
        "kind": "user",
        "name": path.resolve().name,
        "version": "0",
        "summary": f"User words for {dictionary.name}",
        "source": _identify_build(dictionary),
        "license": "",
        "notices": {},
        "schema": system["schema"],
        "counts": totals["counts"],
        "categories": [],
        "skip_whitespace": system["skip_whitespace"],
        "space_penalty": None,
        "algorithm": system["algorithm"],
        "frequencies": totals["frequencies"],
        "dicrc": {},
        "pos_ids": [],
    }
    write_artifact(path, description, arrays)


def serialize_lexicon(
    words: UserWords, compiled: CompiledUserLexicon, dictionary: Dictionary
) -> tuple[Extension, Arrays]:
    """Return the metadata values and the arrays that store `compiled` and its source `words`."""
    first_entry, frequencies = (
        compiled.arrays["trie.first_entry"],
        dictionary.metadata["frequencies"],
    )
    if frequencies:
        frequencies = frequencies.copy()
        frequencies["total"] += compiled.added_frequency
    totals: Extension = {
        "counts": {
            "entries": int(first_entry[-1]),
            "surfaces": int(np.count_nonzero(np.diff(first_entry))),
            "longest_surface": compiled.max_surface_length,
        },
        "frequencies": frequencies,
    }
    return totals, compiled.arrays | {"user.words": np.frombuffer(words.to_bytes(), np.uint8)}


def open_compiled_dictionary(path: Path) -> Artifact:
    """Open the artifact at `path`, and verify its checksums and internal consistency."""
    artifact = read_artifact(path)
    if artifact.metadata["kind"] != "user":
        raise ArtifactError(f"{path} is a system dictionary, and cannot serve as a user dictionary")
    # Its values index the system dictionary's arrays, so detect corruption before any search.
    check_hashes(path, artifact.metadata["files"])
    if invalid_part := find_internal_error(artifact.metadata, artifact.arrays):
        raise _build_corruption_error(path, invalid_part)
    return artifact


def read_source_words(artifact: Artifact, dictionary: Dictionary) -> UserWords:
    """Return the words that `artifact` was compiled from."""
    data = load_compiled_lexicon(artifact, dictionary).arrays["user.words"].tobytes()
    return parse_source_words(data, artifact.path)


def parse_source_words(data: bytes, path: Path) -> UserWords:
    """Return the words in `data`, the array `user.words` of the artifact at `path`."""
    try:
        return UserWords.from_bytes(data)
    except (ValueError, TypeError, LookupError, RecursionError):
        raise _build_corruption_error(path, "user.words") from None


def _build_corruption_error(path: Path, invalid_part: str) -> ArtifactError:
    return ArtifactError(f"{path} is corrupt: {invalid_part!r} is invalid; compile it again")


def load_compiled_lexicon(artifact: Artifact, dictionary: Dictionary) -> CompiledUserLexicon:
    """Return the lexicon in `artifact`, after validating it against the system `dictionary`."""
    path, metadata, arrays = artifact
    expected, actual = metadata["source"], _identify_build(dictionary)
    if expected["sha256"] != actual["sha256"]:
        expected_build, actual_build = (
            f"{s['name']} (build {s['sha256'][:8]})" for s in (expected, actual)
        )
        raise ArtifactError(
            f"{path} was compiled for {expected_build}, and cannot be used with {actual_build}; "
            "compile its words again, or pass them uncompiled"
        )
    invalid_part = find_compatibility_error(
        metadata, arrays, dictionary.metadata, dictionary.arrays
    )
    if invalid_part:
        raise _build_corruption_error(path, invalid_part)
    return deserialize_lexicon(artifact, dictionary)


def deserialize_lexicon(artifact: Artifact, dictionary: Dictionary) -> CompiledUserLexicon:
    """Return the lexicon in `artifact`, which must be valid for the system `dictionary`."""
    _, metadata, arrays = artifact
    user_frequencies = metadata["frequencies"]
    system_frequencies = dictionary.metadata["frequencies"]
    added_frequency = (
        user_frequencies["total"] - system_frequencies["total"]
        if user_frequencies and system_frequencies
        else 0
    )
    return CompiledUserLexicon(arrays, metadata["counts"]["longest_surface"], added_frequency)


def _identify_build(dictionary: Dictionary) -> Source:
    """Return the name of `dictionary` and a hash over the checksums of its files.

    An extension is excluded, since a compiled user dictionary refers only to the base's entries.
    """
    files = get_base(dictionary.metadata, dictionary.arrays)[0]["files"]
    hashes = sorted(file["sha256"] for file in files.values())
    return {
        "name": f"{dictionary.name} {dictionary.metadata['version']}",
        "sha256": hashlib.sha256("".join(hashes).encode()).hexdigest(),
    }
