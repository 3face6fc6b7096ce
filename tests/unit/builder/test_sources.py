"""Every error in a source is reported with its file, line and cause."""

import pickle
import re

import pytest

from kugiri_builder.errors import MAX_ERRORS, BuildError, SourceErrorGroup
from kugiri_builder.recipe import Recipe
from kugiri_builder.sources import matrix, text

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("file", "line", "message"),
    [
        (
            "lex.csv",
            "犬,-7,1,500,名詞,イヌ",
            "8: left id -7 is out of range; matrix.def allows 0..1",
        ),
        ("lex.csv", "犬,2,1,500,名詞,イヌ", "8: left id 2 is out of range"),
        (
            "lex.csv",
            "犬,1,3,500,名詞,イヌ",
            "8: right id 3 is out of range; matrix.def allows 0..2",
        ),
        ("lex.csv", "犬,,1,500,名詞,イヌ", "8: the left id is blank"),
        ("lex.csv", "犬,1,1,5.5,名詞,イヌ", "8: cost '5.5' is not an integer"),
        ("lex.csv", "犬,1,1,99999999,名詞,イヌ", "8: cost 99999999 is out of range"),
        (
            "lex.csv",
            '"犬,1,1,500,名詞,イヌ',
            "8: the field '\"犬,1,1,500,名詞,イヌ' has an unclosed quote",
        ),
        ("lex.csv", '犬,1,1,500,"名詞,"イヌ"', '8: the field \'"名詞,"イヌ"\' has text after'),
        ("lex.csv", "犬,1,2,名詞,イヌ", "8: cost '名詞' is not an integer"),
        ("lex.csv", "2,000,1,1,500,数,ニセン", "8: the row of '2' has 3 features, not 2"),
        ("lex.csv", "犬,1,1,500", "8: '犬,1,1,500' has 4 of at least 5 columns"),
        ("lex.csv", "犬;1;1;500;名詞;イヌ", "8: '犬;1;1;500;名詞;イヌ' is separated by semicolons"),
        ("lex.csv", "surface,left,right,cost,pos", "8: 'surface,left,right,cost,pos' has no ids"),
        ("lex.csv", "犬\0,1,1,500,名詞,イヌ", "8: the line contains a NUL"),
        ("lex.csv", "犬" * 513 + ",1,1,500,名詞,イヌ", "8: the surface '犬犬"),
        ("lex.csv", "犬,1,1,500" + ",*" * 129, "8: the row has 129 features"),
        ("lex.csv", "Total,1,2,2450,,", "8: every feature in the row of 'Total' is empty"),
        ("lex.csv", "合計,0,0,2450,", "8: every feature in the row of '合計' is empty"),
        ("lex.csv", "犬,1,1, ,名詞,イヌ", "8: the cost is blank"),
        ("unk.def", "KANA,0,0,0,名詞", "5: 'KANA' is not a category of char.def"),
        ("unk.def", "KANJI,9,0,0,名詞", "5: left id 9 is out of range"),
        ("matrix.def", "3 0 0", "8: the right id '3' is not a number in 0..2"),
        ("matrix.def", "0 0 40000", "8: the cost '40000' is not a number in -32768..32767"),
        ("matrix.def", "0 x 0", "8: the left id 'x' is not a number"),
        ("matrix.def", "0 0", "8: '0 0' is not three numbers"),
        ("matrix.def", "0 0 0 0", "8: '0 0 0 0' is not three numbers"),
        ("char.def", "0x3041 KANA", "9: the category 'KANA' is not defined"),
        ("char.def", "0x30..0x20 ALPHA", "9: '0x30..0x20' is not a range"),
        ("char.def", "0x110000 ALPHA", "9: '0x110000' is not a range"),
        ("char.def", "0xZZ ALPHA", "9: '0xZZ ALPHA' is not a mapping"),
        ("char.def", "KANA 1 1 16", "9: 'KANA 1 1 16' is not a category"),
        ("char.def", "KANJI 1 1 0", "9: the category 'KANJI' is defined twice"),
        ("dicrc", "cost-factor 800", "5: 'cost-factor 800' is not a setting"),
    ],
    ids=lambda value: value[:20],
)
@pytest.mark.parametrize("block_bytes", [16, text.BLOCK_BYTES])
def test_invalid_line_is_reported_once_with_hint(
    source, monkeypatch, block_bytes, file, line, message
):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    source.append(file, line + "\n")
    problem, hint = source.build_expecting_errors().splitlines()
    assert f"{file}:{message}" in problem
    assert hint.startswith("  hint: ")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("matrix.def", "2 1 21\n", "", "matrix.def:6: the file ends after 5 of the 6 costs"),
        ("matrix.def", "3 2\n", "65536 65536\n", "ends after 6 of the 4,294,967,296 costs"),
        ("matrix.def", "3 2\n", "", "matrix.def:1: '0 0 0' is not a matrix size"),
        ("matrix.def", "2 1 21", "2 0 21", "the id pair `2 1` is missing"),
        ("unk.def", "ALPHA,1,1,800,名詞\n", "", "unk.def: the category ALPHA has no row"),
        ("char.def", "DEFAULT 0 1 0\n", "", "char.def: the category DEFAULT is missing"),
    ],
)
def test_a_missing_part_is_reported(source, file, old, new, message):
    source.write(file, source.read(file).replace(old, new))
    assert message in source.build_expecting_errors()


@pytest.mark.parametrize("file", ["matrix.def", "char.def", "unk.def"])
def test_a_missing_file_is_named(source, file):
    (source.directory / file).unlink()
    assert f"{file}: cannot be read" in source.build_expecting_errors()


def test_directory_without_lexicon_is_rejected(source):
    (source.directory / "lex.csv").unlink()
    with pytest.raises(BuildError, match=r"no \*\.csv"):
        source.build()


def test_the_wrong_encoding_names_the_line_and_the_option(source):
    source.write("more.csv", "a,1,1,0,x,y\n犬,1,1,500,名詞,イヌ\n", "euc-jp")
    assert re.search(
        r"more\.csv:2: .* not valid utf-8\n.*--encoding", source.build_expecting_errors()
    )
    with pytest.raises(BuildError, match="'hex' is not a text encoding"):
        source.build(encoding="hex")


def test_matrix_lines_are_counted_across_blocks_and_blank_lines(source, monkeypatch):
    monkeypatch.setattr(matrix, "BLOCK_BYTES", 8)
    source.write("matrix.def", source.read("matrix.def").replace("\n", "\n\n") + "0 0 x\n")
    assert "matrix.def:15: the cost 'x'" in source.build_expecting_errors()


def test_one_run_reports_the_errors_of_every_file(source):
    source.append("lex.csv", "犬,9,9,x,名詞,イヌ\n" * 1000)
    source.append("matrix.def", "0 0 x\n")
    source.append("char.def", "0x3041 KANA\n")
    with pytest.raises(SourceErrorGroup) as raised:
        source.build()
    message = str(pickle.loads(pickle.dumps(raised.value)))
    assert all(location in message for location in ("lex.csv:9:", "matrix.def:8:", "char.def:9:"))
    assert message.count("hint:") == MAX_ERRORS
    assert message.endswith("there are more")


def test_a_file_with_only_empty_surfaces_is_an_error(source):
    source.write("more.csv", ",1,1,500,名詞,イヌ\n,1,1,500,名詞,ネコ\n")
    assert "more.csv:1: no row of the file has a surface" in str(source.build_expecting_errors())


def test_an_empty_surface_is_skipped_and_reported(source, caplog):
    source.append("lex.csv", ",1,1,500,名詞,イヌ\n")
    assert source.build()["counts"]["entries"] == 7
    assert "lex.csv:8: skipped a row with an empty surface" in caplog.text


@pytest.mark.parametrize("features", ["名詞 ,イヌ", "名詞, イヌ"])
def test_a_space_that_mecab_keeps_beside_a_feature_is_reported(source, caplog, features):
    source.append("lex.csv", f"犬,1,1,500,{features}\n")
    source.append("unk.def", f"KANJI,1,1,500,{features}\n")
    source.build()
    assert "unk.def:5: kept a space beside a feature" in caplog.text
    assert "lex.csv:8: kept a space beside a feature" in caplog.text


def test_irregular_feature_count_is_error_with_schema_and_warning_without(source, caplog):
    source.append("lex.csv", "犬,1,1,500,名詞,イ,ヌ\n")
    assert "lex.csv:8: the row of '犬' has 3" in source.build_expecting_errors(
        recipe=Recipe(fields=["a", "b"])
    )
    assert source.build()["counts"]["entries"] == 8
    assert "lex.csv:8: kept a row that does not have the usual 2 features" in caplog.text


def test_invalid_source_preserves_existing_artifact(source):
    source.build()
    before = {path.name: path.read_bytes() for path in source.output.iterdir()}
    source.append("lex.csv", "犬\n")
    with pytest.raises(SourceErrorGroup):
        source.build()
    assert {path.name: path.read_bytes() for path in source.output.iterdir()} == before


def test_unassigned_roles_log_warning_unless_declared_empty(source, caplog):
    def get_unassigned_roles(**keys):
        caplog.clear()
        source.build(recipe=Recipe(**keys))
        return "".join(re.findall("no field gives (.*), so", caplog.text))

    assert get_unassigned_roles() == "base_form or reading"
    assert get_unassigned_roles(fields=["tag", "kana"], reading=["kana"]) == "base_form"
    assert (
        get_unassigned_roles(fields=["tag", "kana", "lemma"], reading=[], base_form=["lemma"])
        == "base_form"
    )
    assert get_unassigned_roles(fields=["tag", "kana"], reading=["kana"], base_form=[]) == ""


def test_rows_may_all_lack_features_or_be_declared_ragged(source):
    source.append("lex.csv", "犬,1,1,500,,\n")
    assert source.build(recipe=Recipe(ragged=True))["counts"]["entries"] == 8
    source.write("lex.csv", "犬,1,1,500,\n猫,1,1,500,\n")
    assert source.build()["counts"]["entries"] == 2


@pytest.mark.parametrize("whitespace", [" ", "\t", "\u3000", "\xa0", " \u3000"])
def test_whitespace_after_an_unquoted_surface_is_kept_and_reported(source, caplog, whitespace):
    """IPADIC and ko-dic have such surfaces, and removing the whitespace would depart from MeCab."""
    source.write("more.csv", f'"子犬{whitespace}",1,1,5,名詞,コイヌ\n')
    expected = source.build()
    source.write("more.csv", f"子犬{whitespace},1,1,5,名詞,コイヌ\n")
    assert source.build() == expected
    assert "more.csv:1: kept the whitespace after a surface" in caplog.text


def test_quoted_whitespace_and_an_ideographic_space_are_kept_and_exported(source, caplog):
    rows = ['"子犬 ",1,1,5,名詞,コイヌ', '"子犬\u3000",1,1,5,名詞,コイヌ', "\u3000,1,1,5,空白,*"]
    source.write("lex.csv", "\n".join(rows))
    source.build()
    assert sorted(source.read_exported_lines("lex.csv")) == sorted(rows)
    assert "whitespace after" not in caplog.text


def test_the_first_errors_are_reported_whatever_the_block_size(source, monkeypatch):
    source.write("lex.csv", "犬,1,1,5,名詞,イヌ\n犬,9,1,5,名詞,イヌ\n" * 100)
    expected = source.build_expecting_errors()
    monkeypatch.setattr(text, "BLOCK_BYTES", 200)
    assert source.build_expecting_errors() == expected


def test_the_lowest_connection_cost_is_not_taken_for_a_missing_one(source):
    source.write("matrix.def", source.read("matrix.def").replace("-20", "-32768"))
    source.build()
    assert "2 0 -32768" in source.read_exported_lines("matrix.def")
