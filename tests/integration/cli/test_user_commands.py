"""check-user, the user dictionary flags, and the error messages written to the terminal."""

import subprocess
import sys
from pathlib import Path

import pytest


def test_check_user_lists_parsed_words_and_mismatches(invoke_kugiri):
    Path("w.csv").write_text("用語集\nword,cost\n朝鍋会,\n鍋奉行,30000\n", "utf-8")
    result = invoke_kugiri("check-user", "w.csv")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert lines[:3] == ["format: table", "line 1 is a title: 用語集", "line 2 is the header"]
    assert "鍋奉行 cost 30000" in lines
    assert (result.exit_code, lines[-2:]) == (1, ["word comes out as", "鍋奉行 鍋 / 奉行"])


def test_every_command_accepts_user_format(run_kugiri, run_expecting_error):
    Path("w.txt").write_text("STEINS;GATE\n", "utf-8")
    Path("c.json").write_text('{"segmenter": {"user_dictionary": "w.txt"}}')
    assert "--user-format" in run_expecting_error("segment", "-u", "w.txt")
    format_flags = ("--user-format", "plain")
    assert "1 of 1" in run_kugiri("check-user", "w.txt", *format_flags)
    run_kugiri("compile-user", "w.txt", "-o", "compiled", *format_flags)
    for flags in (
        ("-u", "w.txt", *format_flags),
        ("--config", "c.json", *format_flags),
        ("-u", "compiled"),
    ):
        assert run_kugiri("segment", "-Owakati", *flags, input="STEINS;GATE") == "STEINS;GATE \n"


def test_user_columns_maps_a_table(run_kugiri, run_expecting_error):
    Path("w.csv").write_text("品番,品名\nA001,青鍋堂\n", "utf-8")
    assert "'A001', '青鍋堂'" in run_expecting_error("check-user", "w.csv")
    assert "1 of 1" in run_kugiri("check-user", "w.csv", "--user-columns", "word=品名")
    run_kugiri("compile-user", "w.csv", "-o", "compiled", "--user-columns", "word=品名")
    options = '{"user_dictionary": "w.csv", "user_columns": {"word": "品名"}}'
    Path("c.json").write_text(f'{{"segmenter": {options}}}', "utf-8")
    for flags in "-u compiled", "-u w.csv --user-columns word=品名", "--config c.json":
        assert run_kugiri("segment", "-Owakati", *flags.split(), input="青鍋堂") == "青鍋堂 \n"


@pytest.mark.parametrize("command", ["segment -u", "check-user", "compile-user -o compiled"])
def test_encoding_hint_names_a_flag_that_the_command_accepts(
    run_kugiri, run_expecting_error, command
):
    Path("w.csv").write_bytes("鍋奉行\n".encode("cp932"))
    assert "--user-encoding" in run_expecting_error(*command.split(), "w.csv")
    run_kugiri(*command.split(), "w.csv", "--user-encoding", "cp932")


def test_control_characters_in_fields_and_file_names_are_escaped(run_kugiri, run_expecting_error):
    Path("a\x9b2J.csv").write_text("鍋,1,1,\x1b]0;x\x07,名詞\n", "utf-8")
    Path("b.csv").write_text("\x1b]0;x\x07\nword,pos\n鍋,\x1b]0;x\x07\n", "utf-8")
    for output in (
        run_expecting_error("segment", "-u", "a\x9b2J.csv"),
        run_kugiri("check-user", "b.csv"),
    ):
        assert r"\x1b]0;x\x07" in output and output.replace("\n", "").isprintable()


@pytest.mark.parametrize("arguments", ["segment", "list", "--help"])
def test_closed_standard_output_is_reported_without_traceback(arguments):
    command = ["sh", "-c", f'"$0" -m kugiri {arguments} >&-', sys.executable]
    process = subprocess.run(command, input=b"a\n", capture_output=True, check=False)
    assert (process.returncode, process.stderr) == (1, b"Error: standard output is closed\n")
