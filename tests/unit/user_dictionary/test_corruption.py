"""A corrupt compiled user dictionary is rejected before any search reads it."""

import json

import numpy as np
import pytest

from kugiri import Segmenter, UserDictionary
from kugiri.segmenter import transform_user_words
from kugiri_formats.errors import ArtifactError
from kugiri_formats.reader import read_artifact
from kugiri_formats.writer import write_artifact

ROWS = ["火锅队长", "中国", ("中将", 0), ("北京", 9, "x"), ("朝鍋会", "朝 鍋会", "a b", "x")]


@pytest.fixture
def compiled_directory(tmp_path):
    return UserDictionary(ROWS).compile("jieba", tmp_path / "words")


def load_and_segment(compiled_directory):
    segmenter = Segmenter("jieba", user_dictionary=compiled_directory)
    transform_user_words(segmenter, list)
    return [(t.surface, t.details) for t in segmenter.segment("火锅队长中国中将北京朝鍋会")]


def iter_integer_locations(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, dict | list):
            yield from iter_integer_locations(item)
        elif type(item) is int:
            yield value, key


def test_modified_metadata_integer_is_rejected_or_has_no_effect(compiled_directory):
    expected, path = load_and_segment(compiled_directory), compiled_directory / "metadata.json"
    metadata, rejected_count = json.loads(path.read_bytes()), 0
    for container, key in iter_integer_locations(metadata):
        original = container[key]
        for container[key] in {-1, 0, original - 1, original + 1, original + 64, 10**30}:
            path.write_text(json.dumps(metadata))
            try:
                assert load_and_segment(compiled_directory) == expected
            except ArtifactError:
                rejected_count += 1
        container[key] = original
    assert rejected_count > 200


@pytest.mark.parametrize("value", [-1, 2**31 - 1])
@pytest.mark.parametrize(
    "name",
    [
        *(f"user.{n}" for n in ("recosted", "hidden", "removed", "keeps_runs", "pieces", "words")),
        *("trie.first_entry", "features.0", "entries"),
    ],
)
def test_out_of_range_index_is_rejected(compiled_directory, tmp_path, name, value):
    _, metadata, arrays = read_artifact(compiled_directory)
    modified = arrays[name].copy()
    modified.flat[2 if name == "user.words" else 0] = np.array(value).astype(modified.dtype)
    write_artifact(tmp_path / "changed", metadata, arrays | {name: modified})
    with pytest.raises(ArtifactError, match=f"'{name}' is invalid"):
        load_and_segment(tmp_path / "changed")


@pytest.mark.parametrize("row", range(3))
@pytest.mark.parametrize("value", [-(2**40), 2**40])
def test_corrupt_boost_table_is_rejected(tmp_path, row, value):
    compiled_directory = UserDictionary(["鍋奉行", "東京", ("ググる", "動詞")]).compile(
        "ipadic", tmp_path / "a"
    )
    _, metadata, arrays = read_artifact(compiled_directory)
    modified = arrays["user.favoured"].copy()
    modified[row, 0] = value
    write_artifact(tmp_path / "b", metadata, arrays | {"user.favoured": modified})
    with pytest.raises(ArtifactError, match=r"'user\.favoured' is invalid"):
        Segmenter("ipadic", user_dictionary=tmp_path / "b")
