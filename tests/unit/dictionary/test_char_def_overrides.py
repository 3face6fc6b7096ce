"""Default overrides of char.def, and the quoting of feature values."""

import pytest

from kugiri import Segmenter
from kugiri.dictionary.string_tables import quote_field, unquote_field
from kugiri_builder.compiler import compile_dictionary


@pytest.mark.parametrize("name", ["ipadic", "unidic"])
def test_supplementary_ideographs_are_categorized_as_kanji(name):
    assert Segmenter(name).segment("𠮷田さん")[0].pos == "名詞"
    assert Segmenter(name, compat="mecab").segment("𠮷田さん")[0].pos.endswith("記号")
    assert Segmenter(name).segment("😀")[0].pos.endswith("記号")


def test_korean_middle_dot_separates_words():
    text = "사과ㆍ배ㆍ포도"
    tokens = Segmenter("ko-dic").segment(text)
    assert [token.surface for token in tokens if token.pos == "NNG"] == ["사과", "배", "포도"]
    assert Segmenter("ko-dic", compat="mecab").surfaces(text) == ["사과", "ㆍ배ㆍ포도"]


def test_leading_space_is_stripped_from_values_but_not_raw_rows(tmp_path):
    files = {
        "words.csv": "猫,0,0,100,名詞, ネコ\n",
        "unk.def": "DEFAULT,0,0,9000,x,*\nSPACE,0,0,9000,x,*\n",
        "char.def": "DEFAULT 0 0 1\nSPACE 0 1 0\n0x0020 SPACE\n",
        "matrix.def": "1 1\n0 0 0\n",
    }
    (source := tmp_path / "source").mkdir()
    for name, content in files.items():
        (source / name).write_text(content, "utf-8")
    compile_dictionary(source, tmp_path / "out")
    batch = Segmenter(tmp_path / "out").segment_batch(["猫"])
    assert batch[0][0].details == ("名詞", "ネコ")
    assert batch.features.factorize_field(1, batch.entry)[0] == ["ネコ"]
    assert batch.features.format_raw_rows(batch.entry)[0] == "名詞, ネコ"


@pytest.mark.parametrize("value", [" a", "\ta", " ", '"a', "a,b", "a b ", ""])
def test_quote_field_round_trips(value):
    assert unquote_field(quote_field(value)) == value
