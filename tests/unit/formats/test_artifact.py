"""Artifacts are written atomically, and invalid ones are rejected when opened."""

import contextlib
import errno
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from kugiri import Segmenter, UserDictionary
from kugiri.dictionary.loading import load_dictionary
from kugiri_builder.compiler import compile_dictionary
from kugiri_builder.recipe import Recipe
from kugiri_formats.errors import ArtifactError
from kugiri_formats.layout import ALIGNMENT
from kugiri_formats.locking import lock_for_writing
from kugiri_formats.reader import read_artifact
from kugiri_formats.verification import verify_artifact
from kugiri_formats.writer import write_artifact

pytestmark = pytest.mark.quick

#: Rewrites an artifact with a new cost, and exits without cleanup at the nth call of os.FUNCTION.
KILLED_WRITER = """
import itertools, os, pathlib, sys
from kugiri_formats.reader import read_artifact
from kugiri_formats.writer import write_artifact
path, metadata, arrays = read_artifact(pathlib.Path(sys.argv[1]))
function, calls = getattr(os, sys.argv[2]), itertools.count(1)
last = int(sys.argv[3])
setattr(os, sys.argv[2], lambda *args: os._exit(9) if next(calls) == last else function(*args))
write_artifact(path, metadata, arrays | {"matrix": arrays["matrix"] + 1})
"""


@pytest.fixture
def artifact(tmp_path):
    files = {
        "lex.csv": "cat,0,0,1,noun\n",
        "matrix.def": "1 1\n0 0 0\n",
        "char.def": "DEFAULT 0 1 0\nSPACE 0 1 0\n",
        "unk.def": "DEFAULT,0,0,0,*\nSPACE,0,0,0,*\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    compile_dictionary(tmp_path, tmp_path / "out")
    return tmp_path / "out"


def rewrite_with_cost(artifact, cost, target=None):
    _, metadata, arrays = read_artifact(artifact)
    write_artifact(target or artifact, metadata, arrays | {"matrix": np.full((1, 1), cost, "<i2")})


def read_cost(artifact):
    return verify_artifact(artifact).arrays["matrix"].item()


def test_arrays_are_mapped_aligned_and_read_only(artifact):
    for array in read_artifact(artifact).arrays.values():
        assert (array.ctypes.data % ALIGNMENT, array.flags.writeable, array.flags.owndata) == (
            0,
            False,
            False,
        )


def test_rebuild_preserves_mapped_arrays_and_removes_stale_files(artifact):
    old = read_artifact(artifact)
    rewrite_with_cost(artifact, 5)
    assert (old.arrays["matrix"].item(), read_cost(artifact)) == (0, 5)
    assert len(list(artifact.glob("matrix-*"))) == 1


@pytest.mark.parametrize(
    ("function", "call"), [("fsync", 1), ("fsync", 5), ("replace", 3), ("replace", 5)]
)
def test_killed_writer_preserves_artifact_and_releases_lock(artifact, function, call):
    command = [sys.executable, "-c", KILLED_WRITER, artifact, function, str(call)]
    assert subprocess.run(command, check=False).returncode == 9
    assert read_cost(artifact) == 0
    rewrite_with_cost(artifact, 5)
    assert read_cost(artifact) == 5
    assert len(list(artifact.iterdir())) == 5
    assert not list(artifact.parent.glob("*.partial"))


def test_full_disk_preserves_artifact_and_removes_staging_directory(artifact, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(ArtifactError, match=r"No space left.*unchanged"):
        rewrite_with_cost(artifact, 5)
    assert read_cost(artifact) == 0
    assert not list(artifact.parent.glob("*.partial"))


def test_concurrent_readers_and_writers_see_complete_artifact(artifact):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(rewrite_with_cost, [artifact] * 16, range(1, 17)))
    assert read_cost(artifact) in range(1, 17)


def test_directory_with_unrelated_files_is_rejected_as_target(artifact):
    with pytest.raises(ArtifactError, match="holds other files"):
        rewrite_with_cost(artifact, 5, artifact.parent)


def test_truncated_data_file_is_named_in_error(artifact):
    path = next(artifact.glob("lexicon-*"))
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ArtifactError, match=f"{path.name} is corrupt.*build it again"):
        read_artifact(artifact)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "format version 3, and this Kugiri reads versions 1 and 2"),
        ({"categories": 3}, "categories has the wrong type"),
        ({"files": {}}, "is missing"),
    ],
)
def test_invalid_metadata_is_rejected_with_its_cause(artifact, change, message):
    path = artifact / "metadata.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    with pytest.raises(ArtifactError, match=message):
        read_artifact(artifact)


@pytest.mark.parametrize("is_corrupt", [False, True])
def test_artifact_is_not_replaced_by_another_kind(artifact, is_corrupt):
    words, user = UserDictionary(["dog"]), artifact.with_name("user")
    system = load_dictionary(artifact)
    words.compile(system, user)
    for directory in [artifact, user] * is_corrupt:
        (directory / "metadata.json").write_text("{")
    before = {path: path.read_bytes() for path in [*artifact.iterdir(), *user.iterdir()]}
    with pytest.raises(ArtifactError, match="holds a system dictionary"):
        words.compile(system, artifact)
    with pytest.raises(ArtifactError, match="holds a user dictionary"):
        compile_dictionary(artifact.parent, user)
    assert {path: path.read_bytes() for path in [*artifact.iterdir(), *user.iterdir()]} == before
    words.compile(system, user)
    compile_dictionary(artifact.parent, artifact)


def test_writer_lock_is_exclusive_and_removes_its_file(tmp_path):
    lock_holders = []

    def count_lock_holders(_):
        with lock_for_writing(tmp_path / "out"):
            lock_holders.append(None)
            time.sleep(0.001)
            holder_count = len(lock_holders)
            lock_holders.pop()
        return holder_count

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(count_lock_holders, range(60))) == {1}
    assert os.name != "posix" or not list(tmp_path.iterdir())


def mutate_integers(node):
    """Mutate each integer under `node` in place, yielding after each single change."""
    for key, value in list(node.items() if isinstance(node, dict) else enumerate(node)):
        if isinstance(value, dict | list):
            yield from mutate_integers(value)
        elif type(value) is int:
            for new_value in {-1, 0, value - 1, value + 1, value + 64, 2**31, 10**400} - {value}:
                node[key] = new_value
                yield key, new_value
            node[key] = value


@pytest.mark.parametrize("has_checksum", [True, False])
def test_mutated_metadata_is_rejected_or_without_checksum_segments_correctly(
    artifact, has_checksum
):
    (artifact.parent / "pos-id.def").write_text("noun 1")
    recipe = Recipe(
        frequencies={"total": 9, "scale": 9},
        space_penalty={"rules": [{"pos": ["noun"], "cost": 9}]},
    )
    metadata = compile_dictionary(artifact.parent, artifact, recipe=recipe)
    if not has_checksum:
        del metadata["checksum"]
    opened_count = 0
    for _ in mutate_integers(metadata):
        (artifact / "metadata.json").write_text(json.dumps(metadata))
        with contextlib.suppress(ArtifactError):
            segmenter = Segmenter(artifact)
            assert "".join(token.surface for token in segmenter.segment("cat cats")) == "cat cats"
            assert segmenter.dictionary.complete("") == ["cat"]
            opened_count += 1
    assert bool(opened_count) != has_checksum
