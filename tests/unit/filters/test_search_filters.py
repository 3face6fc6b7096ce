"""Field, Synonyms, DropPunctuation, and functions as filters."""

import io
import json
import pickle

import pytest

from kugiri import OptionError, Segmenter, Tokenizer
from kugiri import filters as f
from kugiri_formats.errors import SourceError

SOLR_SYNONYMS = "# pets\n猫, ネコ\n\n犬, イヌ => 動物\n"


def test_field_replaces_surface_only_if_value_exists():
    assert Tokenizer("unidic", [], [f.Field("lexeme")])("子どものxyz") == ["子供", "の", "xyz"]
    tokens = Tokenizer("cc-cedict", [], [f.Field("simplified", keep=True)]).segment("我電腦")
    assert [(t.surface, t.start) for t in tokens] == [("我", 0), ("電腦", 1), ("电脑", 1)]


def test_field_filters_by_tag_and_suggests_field_name(ipadic):
    assert Tokenizer(ipadic, [], [f.Field("reading", "名詞")])("猫が") == ["ネコ", "が"]
    with pytest.raises(OptionError, match="base_form"):
        Tokenizer(ipadic, [], [f.Field("baseform")])


def test_drop_punctuation_selects_by_character_category(ipadic):
    assert Tokenizer(ipadic, [], [f.DropPunctuation()])("「猫」+ 1、😀。") == ["猫", "1", "😀"]


def test_synonyms_match_whole_tokens_after_earlier_filters(ipadic):
    synonyms = f.Synonyms({"猫": "ネコ", "ＰＣ": ["ＰＣ", "パソコン"]})
    tokenizer = Tokenizer(ipadic, [f.Normalize()], [f.Lowercase(), synonyms])
    surfaces = tokenizer.segment_batch(["猫と子猫", None, "Pc"]).surfaces()
    assert surfaces == [["ネコ", "と", "子猫"], None, ["pc", "パソコン"]]


@pytest.mark.parametrize(
    "content",
    [
        SOLR_SYNONYMS,
        "\ufeff" + SOLR_SYNONYMS.replace("\n", "\r\n"),
        "My synonyms\n" + SOLR_SYNONYMS.replace(", ", "\t"),
        SOLR_SYNONYMS.replace(", ", "、").replace("=>", "＝＞"),
        '"猫";"ネコ";\n;;\n"犬";"イヌ => 動物"\n',
    ],
)
def test_solr_file_accepts_editor_and_spreadsheet_variants(ipadic, tmp_path, content):
    (tmp_path / "synonyms.txt").write_bytes(content.encode())
    config = {
        "segmenter": {"dictionary": "ipadic"},
        "token_filters": [{"kind": "synonyms", "args": {"synonyms": "synonyms.txt"}}],
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    tokenizer = Tokenizer.from_config(tmp_path / "config.json")
    (tmp_path / "synonyms.txt").unlink()
    assert pickle.loads(pickle.dumps(tokenizer))("ネコと犬") == ["猫", "ネコ", "と", "動物"]


def test_backslash_escapes_separator():
    assert f.Synonyms(io.StringIO(r"1\,000 => 千")).synonyms == {"1,000": ("千",)}


@pytest.mark.parametrize(
    ("content", "message"),
    [("a, b\na =>", ":2: =>"), ("a => b => c", ":1: =>"), ("猫 ネコ\n犬 イヌ", ":1: no line")],
)
def test_malformed_synonym_rule_reports_line_number(content, message):
    with pytest.raises(SourceError, match=message):
        f.Synonyms(io.StringIO(content))


def test_function_filter_can_drop_reorder_and_rewrite_tokens(ipadic):
    def reverse_readings(tokens):
        return [f.with_surface(t, t.reading) for t in reversed(tokens) if t.pos != "助詞"]

    tokenizer = Tokenizer(ipadic, [f.Normalize()], [reverse_readings, f.KeepTags("名詞")])
    first, missing, empty = tokenizer.segment_batch(["ｶﾞｲﾄﾞの猫だ", None, ""])
    assert [(t.surface, t.start, t.end) for t in first] == [("ネコ", 6, 7), ("ガイド", 0, 5)]
    assert (missing, empty) == (None, [])


def test_function_filter_can_return_tokens_of_another_segmenter(ipadic):
    foreign_tokens = Segmenter("ipadic", user_dictionary=["猫犬"]).segment("猫犬")
    assert Tokenizer(ipadic, [], [lambda _: foreign_tokens]).segment("猫犬") == foreign_tokens
    with pytest.raises(ValueError, match="another text"):
        Tokenizer(ipadic, [], [lambda _: foreign_tokens])("鳥")


@pytest.mark.parametrize("function", [lambda _: None, lambda tokens: list(map(str, tokens))])
def test_function_filter_must_return_tokens(ipadic, function):
    with pytest.raises(TypeError, match="list of Tokens"):
        Tokenizer(ipadic, [], [function])("猫")
