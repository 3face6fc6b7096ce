"""The targets of kugiri_formats.atomic change only when the block succeeds."""

import os
import signal
import subprocess
import sys

import pytest

from kugiri_formats.atomic import (
    DirectoryNotEmptyError,
    create_directory_atomically,
    create_file_atomically,
    open_atomically,
)

pytestmark = pytest.mark.quick

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, modes and signals")

TERMINATED_WRITER = """
import signal, sys
from kugiri_formats.atomic import open_atomically
with open_atomically(sys.argv[1]) as stream:
    stream.write(b"new")
    signal.raise_signal(signal.SIGTERM)
"""


@pytest.fixture
def target(tmp_path):
    (path := tmp_path / "target").write_bytes(b"old")
    return path


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_file_is_replaced_when_block_ends(target):
    with open_atomically(target) as stream:
        stream.write(b"new")
        stream.flush()
        assert target.read_bytes() == b"old"
    assert read_directory(target.parent) == {"target": b"new"}


@pytest.mark.parametrize("writer", [open_atomically, create_file_atomically])
def test_exception_preserves_file_and_removes_temporary_files(target, writer):
    with pytest.raises(KeyError), writer(target):
        raise KeyError
    assert target.read_bytes() == b"old"
    assert not list(target.parent.glob("*.partial"))


@posix_only
def test_sigterm_preserves_file_and_removes_temporary_file(target):
    result = subprocess.run([sys.executable, "-c", TERMINATED_WRITER, target], check=False)
    assert result.returncode == -signal.SIGTERM
    assert read_directory(target.parent) == {"target": b"old"}


@posix_only
@pytest.mark.parametrize("create_link", [os.link, os.symlink])
def test_links_and_permissions_are_preserved(target, create_link):
    target.chmod(0o640)
    create_link(target, link := target.with_name("link"))
    with open_atomically(link) as stream:
        stream.write(b"new")
    assert read_directory(target.parent) == {"target": b"new", "link": b"new"}
    assert target.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("exists", [False, True])
def test_directory_is_populated_once_and_never_overwritten(tmp_path, exists):
    directory = tmp_path / "output"
    if exists:
        directory.mkdir()
    with create_directory_atomically(directory) as staging:
        (staging / "file").write_bytes(b"new")
        assert not (directory / "file").exists()
    with pytest.raises(DirectoryNotEmptyError), create_directory_atomically(directory):
        pass
    assert read_directory(directory) == {"file": b"new"}
