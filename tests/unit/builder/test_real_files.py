"""Irregularities of published sources, which the builder must read as MeCab does."""

import io
import subprocess
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from kugiri import Segmenter
from kugiri.cli.app import kugiri
from kugiri_builder.pipeline import compile_source, unpack_source
from kugiri_formats.errors import SourceError

JUMAN_SOURCES, JUMAN = Path("/usr/share/mecab/dic/juman"), Path("/var/lib/mecab/dic/juman-utf8")
VALID_ROWS = "".join(f"犬{number},1,1,0,名詞,イヌ\n" for number in range(30))
TRUNCATED_ROWS = "で\udce3\udc81,1,1,0,助動詞,デ\nです,1,1,0,助動詞,デ\udce3\n".encode(
    errors="surrogateescape"
)
XLS = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504)


def build_zip_bytes(name):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(name, "<xml/>")
    return data.getvalue()


XLSX, ODS = build_zip_bytes("[Content_Types].xml"), build_zip_bytes("META-INF/manifest.xml")


def run_mecab_and_kugiri(compiled, artifact, text, *arguments):
    """Return the output of mecab and that of `kugiri segment`."""
    command = ["mecab", "-r", compiled / "dicrc", "-d", compiled, *arguments]
    mecab_output = subprocess.run(command, input=text.encode(), capture_output=True, check=True)
    kugiri_output = CliRunner().invoke(
        kugiri, ["segment", "--compat=mecab", f"-d{artifact}", *arguments], text
    )
    return mecab_output.stdout.decode(), kugiri_output.stdout


def test_spaces_are_skipped_where_mecab_skips_them(source, compile_with_mecab):
    source.append(
        "lex.csv", '犬,1,1,100, 名詞,イヌ\n 鳥, 1, 1, 100,\t名詞, トリ\n "1,2" ,1,1,0,数,イチ\n'
    )
    source.write(
        "unk.def", " KANJI,1,1,9, 名詞,*\nDEFAULT,0,0,9,a,*\nSPACE,0,0,0,a,*\nALPHA,1,1,8,a,*\n"
    )
    source.build()
    compiled = compile_with_mecab(source.directory)
    mecab_output, kugiri_output = run_mecab_and_kugiri(
        compiled, source.output, "犬鳥1,2馬\n", "-F", r"%m|%H|%f[0,1]\n"
    )
    assert kugiri_output == mecab_output
    assert [token.pos for token in Segmenter(source.output).segment("犬鳥馬")] == ["名詞"] * 3


@pytest.mark.parametrize("from_compiled", [False, True])
def test_unk_feature_gives_every_unknown_word_its_features(
    source, compile_with_mecab, from_compiled
):
    source.append("dicrc", 'unk-feature = 未知語,"a,b",*\n')
    compiled = compile_with_mecab(source.directory)
    compile_source(str(compiled if from_compiled else source.directory), source.output)
    mecab_output, kugiri_output = run_mecab_and_kugiri(compiled, source.output, "猫が馬abc\n")
    assert kugiri_output == mecab_output
    assert Segmenter(source.output).segment("馬")[0].details == ("未知語", "a,b", "*")


def test_misquoted_unk_feature_is_rejected(source):
    source.append("dicrc", 'unk-feature = "a\n')
    assert "dicrc: unk-feature cannot be" in source.build_expecting_errors()


@pytest.mark.parametrize(
    ("charset", "encoding", "word"),
    [
        ("shift-jis", "cp932", "①髙～"),
        ("SJIS", "cp932", "①髙～"),
        ("Shift_JIS", "cp932", "①髙～"),
        ("euc", "euc-jp", "犬〜"),
    ],
)
def test_charset_names_match_mecab(source, compile_with_mecab, charset, encoding, word):
    source.append("lex.csv", f"{word},1,1,0,名詞,{word}\n")
    expected = source.build()["files"]
    source.append("dicrc", f"config-charset = {charset}\n")
    for path in source.directory.iterdir():
        source.write(path.name, source.read(path.name), encoding)
    assert source.build()["files"] == expected
    compiled = compile_with_mecab(source.directory, charset, charset)
    assert compile_source(str(compiled), source.output)["files"] == expected


@pytest.mark.parametrize("from_compiled", [False, True])
def test_rows_with_truncated_character_are_skipped_with_warning(
    source, compile_with_mecab, caplog, from_compiled
):
    source.append("lex.csv", VALID_ROWS)
    expected = source.build()["files"]
    (source.directory / "lex.csv").write_bytes(TRUNCATED_ROWS + source.read("lex.csv").encode())
    directory = compile_with_mecab(source.directory) if from_compiled else source.directory
    assert compile_source(str(directory), source.output)["files"] == expected
    locations = ["sys.dic"] * 2 if from_compiled else ["lex.csv:1", "lex.csv:2"]
    assert f"{locations[0]}: skipped 'で\ufffd,1,1,0" in caplog.text
    assert f"{locations[1]}: skipped 'です,1,1,0" in caplog.text


def test_truncated_rows_after_the_first_block_are_skipped(source, monkeypatch, caplog):
    source.append("lex.csv", VALID_ROWS * 2)
    expected = source.build()["files"]
    monkeypatch.setattr("kugiri_builder.sources.text.BLOCK_BYTES", 300)
    head = source.read("lex.csv").removesuffix(VALID_ROWS).encode()
    (source.directory / "lex.csv").write_bytes(head + TRUNCATED_ROWS + VALID_ROWS.encode())
    assert source.build()["files"] == expected
    assert "lex.csv:38: skipped" in caplog.text


@pytest.mark.parametrize(
    "data",
    [
        VALID_ROWS.encode("euc-jp"),
        VALID_ROWS.encode("cp932"),
        "café,1,1,0,a,b\n".encode("latin-1"),
        VALID_ROWS.encode() + "猫,1,1,0,名詞,ネコ\n".encode("cp932"),
        VALID_ROWS.encode()[:-2],
    ],
    ids=["euc-jp", "cp932", "latin-1", "mixed", "truncated"],
)
def test_other_undecodable_files_are_rejected(source, data):
    (source.directory / "more.csv").write_bytes(data)
    assert "not valid utf-8" in source.build_expecting_errors()


@pytest.mark.skipif(not JUMAN.exists(), reason="mecab-jumandic-utf8 is not installed")
def test_debians_juman_builds_from_both_forms_and_equals_mecab(tmp_path, caplog):
    for directory in (JUMAN_SOURCES, JUMAN):
        caplog.clear()
        compile_source(str(directory), tmp_path / "out")
        assert caplog.text.count("truncated character") == 6
        mecab_output, kugiri_output = run_mecab_and_kugiri(
            JUMAN, tmp_path / "out", "東京で猫がPythonを書く。\n", "-Owakati"
        )
        assert kugiri_output == mecab_output


@pytest.mark.parametrize("workbook", [XLSX, ODS, XLS], ids=["xlsx", "ods", "xls"])
@pytest.mark.parametrize(
    "name", ["lex.csv", "matrix.def", "char.def", "unk.def", "dicrc", "hmm.def", "recipe.toml"]
)
def test_workbook_as_source_file_is_identified(source, name, workbook):
    (source.directory / name).write_bytes(workbook)
    with pytest.raises(SourceError, match=f"{name}: this is a workbook.*\n.*save it as CSV"):
        source.build()


@pytest.mark.parametrize("workbook", [XLSX, ODS, XLS], ids=["xlsx", "ods", "xls"])
@pytest.mark.parametrize("command", [compile_source, unpack_source])
def test_workbook_as_source_archive_is_identified(tmp_path, command, workbook):
    (tmp_path / "words").write_bytes(workbook)
    with pytest.raises(SourceError, match="words: this is a workbook"):
        command(str(tmp_path / "words"), tmp_path / "out")


def test_unconverted_workbook_logs_warning_or_fails_without_csv(source, caplog):
    for name in ("lex.xlsx", "more.xlsx"):
        (source.directory / name).write_bytes(XLSX)
    source.build()
    assert ("more.xlsx: skipped" in caplog.text, "lex.xlsx" in caplog.text) == (True, False)
    (source.directory / "lex.csv").unlink()
    with pytest.raises(SourceError, match=r"lex\.xlsx: this is a workbook"):
        source.build()
