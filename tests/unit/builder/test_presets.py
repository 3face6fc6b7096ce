"""Presets, from a recipe through the artifact to a Tokenizer."""

import json

import pytest

from kugiri import Tokenizer
from kugiri.errors import OptionError
from kugiri.segmenter import get_pipeline
from kugiri_builder.compiler import compile_dictionary
from kugiri_formats.errors import SourceError

pytestmark = pytest.mark.quick

PRESETS = """
[nouns]
segmenter = { max_grouping_len = 9 }
character_filters = [{ kind = "mapping", args = { mapping = { "犬" = "猫" } } }]
token_filters = [{ kind = "japanese_keep_tags", args = { tags = ["名詞"] } }]
"""


def build_with_presets(source, presets=PRESETS):
    source.write("recipe.toml", 'presets = ["mine.toml"]')
    source.write("mine.toml", presets)
    return source.build()


def test_preset_builds_pipeline_and_accepts_option_overrides(source):
    build_with_presets(source, "\ufeff" + PRESETS.replace("\n", "\r\n"))
    tokenizer = Tokenizer.preset(source.output, "nouns")
    assert tokenizer("犬舌が") == ["猫舌"]
    assert get_pipeline(tokenizer.segmenter).options.max_grouping_len == 9
    changed = Tokenizer.preset(source.output, "nouns", max_grouping_len=3)
    assert get_pipeline(changed.segmenter).options.max_grouping_len == 3
    with pytest.raises(OptionError, match="nouns"):
        Tokenizer.preset(source.output, "noun")


def test_presets_round_trip_through_export(source, tmp_path):
    presets = build_with_presets(source)["presets"]
    source.read_exported_lines("lex.csv")
    assert compile_dictionary(tmp_path / "exported", tmp_path / "again")["presets"] == presets


def test_artifact_without_presets_suggests_rebuild(source):
    assert "presets" not in source.build()
    with pytest.raises(OptionError, match="Rebuild"):
        Tokenizer.preset(source.output, "search")


@pytest.mark.parametrize(
    ("preset", "message"),
    [
        ('token_filters = ["lowercas"]', "lowercase"),
        ("filters = []", "section"),
        ('segmenter = { mode = "fast" }', "mode"),
        ('segmenter = { user_dictionary = "a.csv" }', "user_dictionary"),
        ('token_filters = [{ kind = "stop_words", args = { words = "a" } }]', "name a file"),
        ('token_filters = [{ kind = "stop_words", args = { words = ["a.txt"] } }]', "name a file"),
        ("token_filters = [", "mine.toml"),
    ],
)
def test_invalid_preset_fails_build(source, preset, message):
    with pytest.raises(SourceError, match=message):
        build_with_presets(source, f"[bad]\n{preset}")
    assert not source.output.exists()


def test_incompatible_preset_logs_warning(source, caplog):
    build_with_presets(source, PRESETS.replace("名詞", "形容詞"))
    assert "'nouns' is incompatible" in caplog.text


def test_preset_in_modified_metadata_cannot_read_files(source):
    metadata = build_with_presets(source)
    words = {"words": str(source.directory / "dicrc")}
    metadata["presets"]["nouns"]["token_filters"] = [{"kind": "stop_words", "args": words}]
    (source.output / "metadata.json").write_text(json.dumps(metadata), "utf-8")
    with pytest.raises(OptionError, match="cannot name a file"):
        Tokenizer.preset(source.output, "nouns")
