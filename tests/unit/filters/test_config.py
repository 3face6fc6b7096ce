import json
import shutil
import sys

import pytest

from kugiri import OptionError, SourceError, Tokenizer, load_dictionary
from kugiri.config import read_config
from kugiri.filters import IterationMarks
from kugiri.filters.registry import CHARACTER_FILTERS, TOKEN_FILTERS

CONFIG = {
    "segmenter": {"dictionary": "embedded://ipadic", "mode": "normal"},
    "character_filters": [{"kind": "unicode_normalize", "args": {"kind": "nfkc"}}],
    "token_filters": [
        {"kind": "japanese_stop_tags", "args": {"tags": ["助詞", "助動詞,*,*,*"]}},
        {"kind": "japanese_base_form", "args": None},
        {"kind": "lowercase"},
    ],
}
YAML = """\
segmenter: {dictionary: ipadic}
character_filters:
  - kind: unicode_normalize
    args: {kind: NFKC}
token_filters:
  - kind: japanese_stop_tags
    args:
      tags: [助詞, 助動詞]
  - japanese_base_form
  - kind: lowercase
"""
TEXT, EXPECTED_SURFACES = "ＴＥＡを飲んだ", ["tea", "飲む"]


def test_mapping_configures_segmenter_and_filters():
    assert Tokenizer.from_config(CONFIG)(TEXT) == EXPECTED_SURFACES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "content"),
    [("a.JSON", json.dumps(CONFIG, ensure_ascii=False, indent=1)), ("a.yml", YAML)],
    ids=["json", "yaml"],
)
def test_config_file_accepts_bom_utf16_and_crlf(tmp_path, name, content, encoding):
    (tmp_path / name).write_text(content, encoding, newline="\r\n")
    assert Tokenizer.from_config(tmp_path / name)(TEXT) == EXPECTED_SURFACES


def test_relative_paths_resolve_against_config_directory(tmp_path):
    shutil.copytree(load_dictionary("ipadic").path, tmp_path / "custom")
    (tmp_path / "words.csv").write_text("猫鍋将軍\n", "utf-8")
    path = tmp_path / "a.yml"
    path.write_text("segmenter: {dictionary: custom, user_dictionary: words.csv}")
    assert Tokenizer.from_config(str(path))("猫鍋将軍だ") == ["猫鍋将軍", "だ"]

    (tmp_path / "ipadic").mkdir()  # an installed name takes precedence, as in the Python API
    path.write_text("segmenter: {dictionary: ipadic}")
    assert read_config(path) == {"segmenter": {"dictionary": "ipadic"}}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yml", "token_filter: []", "Did you mean 'token_filters'"),
        ("a.yml", "segmenter: {dictionry: ipadic}", "Did you mean 'dictionary'"),
        ("a.yml", YAML + "  - lowercas", "token filter 4: .*Did you mean 'lowercase'"),
        ("a.yml", YAML + "  - {kind: length, args: {mim: 1}}", "Did you mean 'min'"),
        ("a.yml", YAML + "  - {kind: length, min: 1}", "unknown key 'min'"),
        ("a.yml", YAML + "  - {kind: uppercase, args: {a: 1}}", "takes no arguments"),
        ("a.yml", YAML + "  - stop_words", "requires `words`"),
        ("a.yml", YAML + "  - {kind: stop_words, args: {words: [no]}}", "put it in quotes"),
        ("a.yml", YAML + "  - regex", "regex is a character filter"),
        ("a.yml", YAML.replace("助動詞", "助動"), "did you mean '助動詞'"),
        ("a.yml", YAML + "token_filters: []", "11: the key 'token_filters' is given twice"),
        ("a.yml", YAML.replace("ipadic", "nodic"), "no dictionary 'nodic'"),
        ("a.yml", "token_filters: lowercase", "must be a list"),
        ("a.yml", "a: 1\n\tb: 2", "2: not YAML"),
        ("a.yml", "a: !!python/name:os.getcwd", "1: not YAML"),
        ("a.yml", YAML.encode("cp932"), "not UTF-8"),
        ("a.yml", "# nothing", "it is empty"),
        ("a.json", '{"segmenter":\n {,}}', "2: not JSON"),
        ("a.json", '{"segmenter": 1, "segmenter": 2}', "given twice"),
        ("a.json", '{"segmenter": NaN}', "expected a mapping"),
        ("a.json", "[]", "expected a mapping"),
        ("a.json", "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_config_error_reports_file_and_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(SourceError, match=f"{name}:.*{message}"):
        Tokenizer.from_config(tmp_path / name)


def test_missing_config_error_reports_path(tmp_path):
    with pytest.raises(SourceError, match=r"absent\.json"):
        read_config(tmp_path / "absent.json")


def test_missing_pyyaml_error_includes_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "yaml", None)
    (tmp_path / "a.yml").write_text(YAML, "utf-8")
    with pytest.raises(SourceError, match="pip install pyyaml"):
        read_config(tmp_path / "a.yml")


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (None, IterationMarks()),
        ({"normalize_kanji": True}, IterationMarks(True, False)),
        ({"normalize_kanji": False, "normalize_kana": True}, IterationMarks(False, True)),
    ],
)
def test_iteration_mark_kind_expands_every_mark_unless_given_arguments(args, expected):
    spec = {"kind": "japanese_iteration_mark", "args": args}
    assert CHARACTER_FILTERS.build_filters([spec]) == (expected,)


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({}, ["무궁", "화", "가", "았", "다"]),
        ({"mode": "mixed"}, ["무궁화", "무궁", "화", "갔", "가", "았", "다"]),
        ({"types": ["Compound"]}, ["무궁", "화", "갔", "다"]),
    ],
)
def test_korean_decompound_takes_lindera_arguments(args, expected):
    spec = {"kind": "korean_decompound", "args": args}
    assert Tokenizer("ko-dic", [], [spec])("무궁화 갔다") == expected


@pytest.mark.parametrize("words", ["the", "[the, 犬]"])
def test_word_is_not_read_as_the_file_of_that_name(tmp_path, words):
    (tmp_path / "the").write_text("猫\n", "utf-8")
    (tmp_path / "a.yml").write_text(
        "segmenter: {dictionary: ipadic}\n"
        f"token_filters: [{{kind: stop_words, args: {{words: {words}}}}}]",
        "utf-8",
    )
    assert Tokenizer.from_config(tmp_path / "a.yml")("the 猫") == ["猫"]


def test_directory_in_user_word_list_needs_an_explicit_path(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "metadata.json").touch()
    (tmp_path / "a.yml").write_text("segmenter: {user_dictionary: [./shop, AC/DC, [shop]]}")
    words = read_config(tmp_path / "a.yml")["segmenter"]["user_dictionary"]
    assert words == [tmp_path / "shop", "AC/DC", ["shop"]]
    (tmp_path / "a.yml").write_text("segmenter: {user_dictionary: [shop]}")
    with pytest.raises(SourceError, match=r"write \./shop"):
        read_config(tmp_path / "a.yml")


def test_filter_kinds_use_lindera_defaults():
    (compound,) = TOKEN_FILTERS.build_filters(
        [{"kind": "korean_compound_word", "args": {"tags": ["NR"]}}]
    )
    assert compound.new_tag == "복합어"


def test_filter_class_instead_of_instance_is_rejected():
    with pytest.raises(OptionError, match=r"write IterationMarks\(\)"):
        Tokenizer("ipadic", [IterationMarks])


@pytest.mark.parametrize("key", ["user_dictionary", "remove_words", "protect"])
@pytest.mark.parametrize("words", ["[007]", "[猫, NO]", "[1.10]", "[[007, 名詞]]", "[~]", "007"])
def test_word_parsed_as_non_string_by_yaml_is_rejected(tmp_path, key, words):
    (tmp_path / "a.yml").write_text(f"segmenter: {{dictionary: ipadic, {key}: {words}}}", "utf-8")
    with pytest.raises(SourceError, match=f"{key} must be a string.*quotes"):
        read_config(tmp_path / "a.yml")


@pytest.mark.parametrize("form", ["w 1.txt", "[w 1.txt]", "[w 1.txt, 犬]", "URI", "[URI]"])
def test_word_files_resolve_against_config_directory(tmp_path, form):
    (tmp_path / "w 1.txt").write_text("猫鍋将軍\n", "utf-8")
    source = form.replace("URI", repr((tmp_path / "w 1.txt").as_uri()))
    (tmp_path / "a.yml").write_text(
        f"segmenter: {{dictionary: ipadic, user_dictionary: {source}}}\n"
        f"token_filters: [{{kind: keep_words, args: {{words: {source}}}}}]",
        "utf-8",
    )
    assert Tokenizer.from_config(tmp_path / "a.yml")("猫鍋将軍だ") == ["猫鍋将軍"]


@pytest.mark.parametrize("words", ["[w.txt]", "[w.txt, cat]"])
def test_missing_file_in_word_list_raises(tmp_path, words):
    (tmp_path / "a.yml").write_text(f"segmenter: {{dictionary: ipadic, user_dictionary: {words}}}")
    with pytest.raises(SourceError, match=r"w\.txt"):
        Tokenizer.from_config(tmp_path / "a.yml")


def test_dictionary_accepts_file_uri():
    uri = load_dictionary("ipadic").path.as_uri()
    assert Tokenizer.from_config({"segmenter": {"dictionary": uri}})("猫だ") == ["猫", "だ"]


@pytest.mark.parametrize("section", ["segmenter", "tokenizer"])
def test_lindera_stock_tags_and_legacy_schemas_load(tmp_path, section):
    (tmp_path / "w.csv").write_text("猫鍋将軍\n", "utf-8")
    sources = {"dictionary": {"kind": "ipadic"}, "user_dictionary": {"path": "w.csv"}}
    filters = [
        {"kind": "japanese_compound_word", "args": {"kind": "ipadic", "tags": ["名詞,数"]}},
        {"kind": "japanese_stop_tags", "args": {"tags": ["助詞", "助詞,間投助詞", "非言語音"]}},
    ]
    (tmp_path / "a.json").write_text(json.dumps({section: sources, "token_filters": filters}))
    assert Tokenizer.from_config(tmp_path / "a.json")("猫鍋将軍が五十") == ["猫鍋将軍", "五十"]


def test_workbook_is_rejected_as_workbook(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(b"PK\x03\x04\x14\0\0\0")
    with pytest.raises(SourceError, match="workbook"):
        read_config(tmp_path / "a.xlsx")
