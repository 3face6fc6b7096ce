"""The -o file changes only when a run succeeds, and keeps its links and permissions."""

import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")
WAKATI, OUTPUT = ("segment", "-Owakati"), Path("out")
COMMAND = [sys.executable, "-m", "kugiri", *WAKATI]


def read_files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (WAKATI, "a\n猫\n".encode("cp932")),
        ((*WAKATI, "--output-encoding", "ascii"), "a\n猫\n"),
        (("lattice", "猫", "--split", "犬"), ""),
    ],
)
def test_failed_run_changes_no_file(run_expecting_error, arguments, text, exists):
    if exists:
        OUTPUT.write_text("original")
    before = read_files()
    run_expecting_error(*arguments, "-o", OUTPUT, input=text)
    assert read_files() == before


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_interrupted_run_changes_no_file(signal_number):
    OUTPUT.write_text("original")
    with subprocess.Popen(
        [*COMMAND, "-o", OUTPUT],
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),
    ) as process:
        while len(read_files()) < 2 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal_number)
        assert process.wait(60) == -signal_number
    assert read_files() == {"out": b"original"}


@pytest.mark.parametrize("create_link", [Path.symlink_to, Path.hardlink_to])
def test_links_and_permissions_are_preserved(run_kugiri, create_link):
    (target := Path("target")).write_text("original")
    target.chmod(0o640)
    create_link(OUTPUT, target)
    run_kugiri(*WAKATI, "-o", OUTPUT, input="猫")
    assert read_files() == dict.fromkeys(["target", "out"], "猫 \n".encode())
    assert (OUTPUT.samefile(target), stat.S_IMODE(target.stat().st_mode)) == (True, 0o640)


def test_new_file_has_default_permissions(run_kugiri):
    Path("reference").touch()
    run_kugiri(*WAKATI, "-o", OUTPUT)
    assert OUTPUT.stat().st_mode == Path("reference").stat().st_mode


def test_missing_directory_error_shows_the_original_path(run_expecting_error):
    assert "'absent/out'" in run_expecting_error(*WAKATI, "-o", "absent/out")


def test_named_pipe_is_written_and_not_replaced(run_kugiri):
    os.mkfifo(OUTPUT)
    with os.fdopen(os.open(OUTPUT, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        run_kugiri(*WAKATI, "-o", OUTPUT, input="猫")
        assert (pipe.read().decode(), OUTPUT.is_fifo()) == ("猫 \n", True)


def test_descriptor_path_writes_to_the_open_descriptor():
    with OUTPUT.open("w+b") as stream:
        subprocess.run([*COMMAND, "-o", "/dev/stdout"], input=b"a", stdout=stream, check=True)
        assert stream.read() == b"a \n"
