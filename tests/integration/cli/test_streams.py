"""Files, encodings, pipes and terminals."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from kugiri.cli import flags, reading, writing

WAKATI = ("segment", "-Owakati")
TEXT, EXPECTED_OUTPUT = "東京に行く\n\n猫だ\n", "東京 に 行く \n\n猫 だ \n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals or terminals")


@pytest.fixture
def spawn_kugiri():
    """Start the command in a subprocess, which is killed after a timeout of 60 seconds."""
    processes = []

    def spawn_kugiri(*arguments, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen([sys.executable, "-m", "kugiri", *arguments], **pipes | options)
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        processes.append((process, watchdog))
        return process

    yield spawn_kugiri
    for process, watchdog in processes:
        watchdog.cancel()
        with process:
            process.kill()


@pytest.fixture(params=[1, 1 << 17], ids=["bytewise", "whole"])
def _set_read_size(request, monkeypatch):
    monkeypatch.setattr(reading, "_READ_BYTES", request.param)
    monkeypatch.setattr(reading, "BATCH_BYTES", request.param)


@pytest.mark.usefixtures("_set_read_size")
@pytest.mark.parametrize(
    "text", ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.replace("\n", "\r"), TEXT.rstrip()]
)
def test_bom_crlf_and_missing_final_newline_do_not_affect_output(run_kugiri, text):
    Path("a.txt").write_bytes(text.encode())
    assert run_kugiri(*WAKATI, "a.txt", "-", "a.txt", input=text.encode()) == EXPECTED_OUTPUT * 3


def test_long_input_with_cr_line_ends_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_CR_LOOKAHEAD", 16)
    monkeypatch.setattr(reading, "_READ_BYTES", 64)
    monkeypatch.setattr(reading, "BATCH_BYTES", 64)
    (path := tmp_path / "a.txt").write_bytes(("猫が\r" * 100 + "犬\r\n鳥").encode())
    batches = [batch.lines for batch in reading.read_lines(str(path), "utf-8")]
    assert len(batches) > 5
    assert [line for lines in batches for line in lines] == ["猫が"] * 100 + ["犬", "鳥"]


def test_lines_end_only_at_a_line_feed(run_kugiri):
    assert run_kugiri(*WAKATI, input="a\rb\x0cc\x85d\u2028e\0f\n".encode()).count("\n") == 1


@pytest.mark.usefixtures("_set_read_size")
@pytest.mark.parametrize("encoding", ["cp932", "euc-jp", "iso-2022-jp", "utf-16"])
def test_other_encodings_are_read_and_written(invoke_kugiri, run_kugiri, encoding):
    arguments, data = (*WAKATI, "--encoding", encoding), TEXT.encode(encoding)
    assert invoke_kugiri(*arguments, input=data).stdout_bytes.decode(encoding) == EXPECTED_OUTPUT
    assert run_kugiri(*arguments, "--output-encoding", "utf-8", input=data) == EXPECTED_OUTPUT


@pytest.mark.usefixtures("_set_read_size")
@pytest.mark.parametrize("suffix", [b"\xff\n" + TEXT.encode(), b"\xe6\x9d"])
def test_undecodable_bytes_are_reported_after_earlier_lines_are_printed(invoke_kugiri, suffix):
    Path("bad.txt").write_bytes(f"{TEXT}犬".encode() + suffix)
    result = invoke_kugiri(*WAKATI, "bad.txt")
    assert (result.exit_code, result.stdout) == (1, EXPECTED_OUTPUT)
    assert "bad.txt:4: this is not utf-8" in result.stderr
    assert "--encoding" in result.stderr


def test_unencodable_output_is_an_error(run_expecting_error):
    assert "ascii cannot encode" in run_expecting_error("segment", "--encoding", "ascii", input="a")


def test_overlong_line_is_rejected(run_expecting_error, monkeypatch):
    monkeypatch.setattr(reading, "MAX_TEXT_LENGTH", 10)
    assert "<stdin>:1: the line has over 10" in run_expecting_error("segment", input="a" * 11)


@pytest.mark.parametrize(
    "arguments",
    [["a.txt"], ["link.txt"], ["-u", "a.txt"], *(["--config", f"{name}.json"] for name in "cde")],
    ids=" ".join,
)
def test_output_never_replaces_an_input(run_expecting_error, arguments):
    Path("a.txt").write_text("鍋奉行\n", "utf-8")
    Path("link.txt").hardlink_to("a.txt")
    Path("c.json").write_text('{"segmenter": {"user_dictionary": "a.txt"}}')
    Path("d.json").write_text('{"segmenter": {"user_dictionary": ["a.txt"]}}')
    Path("e.json").write_text(
        '{"token_filters": [{"kind": "stop_words", "args": {"words": "a.txt"}}]}'
    )
    assert "both an input and the output" in run_expecting_error(
        "segment", *arguments, "-o", "./a.txt"
    )
    assert Path("a.txt").read_text("utf-8") == "鍋奉行\n"


def test_redirected_input_cannot_be_the_output(spawn_kugiri):
    path = Path("a.txt")
    path.write_bytes(TEXT.encode())
    with path.open("rb") as source, path.open("ab") as appended:
        processes = (
            spawn_kugiri("segment", "-o", path, stdin=source),
            spawn_kugiri("segment", path, stdout=appended),
        )
        assert [process.wait() for process in processes] == [1, 1]
    assert path.read_bytes() == TEXT.encode()


@pytest.mark.parametrize(
    "arguments", [["absent.txt"], ["-F", "%q"], ["-d", "absent"], ["--unique"]]
)
def test_invalid_arguments_leave_the_output_file_unchanged(run_expecting_error, arguments):
    Path("out").write_text("original")
    run_expecting_error("segment", *arguments, "-o", "out")
    assert Path("out").read_text() == "original"


@posix_only
def test_output_is_flushed_per_line_and_sigint_prints_no_error(spawn_kugiri):
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    process = spawn_kugiri(
        *("segment", "-F", "%m・", "-E", r"\n"),
        env=os.environ | ascii_locale,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    for request, expected in [("東京に\n猫", "東京・に・\n"), ("だ\n", "猫・だ・\n")]:
        process.stdin.write(request.encode())
        process.stdin.flush()
        assert process.stdout.readline().decode() == expected
    process.send_signal(signal.SIGINT)
    assert (process.wait(), process.stderr.read()) == (-signal.SIGINT, b"")


@posix_only
def test_broken_pipe_exits_with_141_and_no_message(spawn_kugiri):
    Path("a.txt").write_bytes(TEXT.encode() * 60_000)
    process = spawn_kugiri("segment", "a.txt")
    assert process.stdout.readline().startswith("東京".encode())
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (141, b"")


def test_forced_split_warning_is_written_to_stderr(spawn_kugiri):
    output, errors = spawn_kugiri(*WAKATI).communicate(b"a" * 40_000)
    assert output.replace(b" ", b"") == b"a" * 40_000 + b"\n"
    assert b"forced 1 split" in errors


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_only_on_a_terminal_and_is_erased(monkeypatch, capsys, is_terminal):
    Path("a.txt").write_bytes(bytes(4_000_000))
    monkeypatch.setattr(writing, "_PROGRESS_DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with writing.show_progress(["a.txt"], "out", True) as update_progress:
        update_progress(1_000_000)
    assert capsys.readouterr().err == f"\r1 of 4 MB (25%)\r{' ' * 15}\r" * is_terminal


def test_default_dictionary_is_the_only_installed_one_or_an_error_lists_all(
    run_kugiri, run_expecting_error, monkeypatch
):
    monkeypatch.delenv("KUGIRI_DICTIONARY")
    assert "ipadic, jieba, ko-dic" in run_expecting_error("segment")
    monkeypatch.setattr(flags, "installed_dictionaries", lambda: {"ko-dic": None})
    assert run_kugiri(*WAKATI, input="한국어를") == "한국어 를 \n"


def test_line_exceeding_max_nodes_is_reported_with_its_line_number(
    run_expecting_error, monkeypatch
):
    monkeypatch.setattr("kugiri.algorithms.search_context.MAX_NODES", 100)
    assert "<stdin>:2: a span of" in run_expecting_error("segment", input="猫\n" + "も" * 99 + "\n")


@pytest.mark.parametrize("signature", [b"PK\x03\x04\x14\0", bytes.fromhex("d0cf11e0a1b11ae1")])
@pytest.mark.parametrize("arguments", [["book"], ["-"], ["book", "--encoding", "latin-1"]])
def test_workbook_input_is_rejected(invoke_kugiri, signature, arguments):
    Path("book").write_bytes(signature + b"\n\xff")
    result = invoke_kugiri(*WAKATI, *arguments, input=signature)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "workbook" in result.stderr
    assert "save it as CSV" in result.stderr
