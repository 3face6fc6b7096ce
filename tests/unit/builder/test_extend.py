"""The recipe keys `extends`, `words` and `remove_words`."""

import dataclasses
import lzma
import shutil
import subprocess
from pathlib import Path

import pytest

from kugiri import Segmenter, SourceError, load_dictionary
from kugiri_builder import pipeline
from kugiri_builder.convert.export import export_sources
from kugiri_builder.recipe import load_recipe
from tests.support.mecab import create_mecab_parser, find_differing_lines
from tests.support.texts import load_translated_lines

MECAB_DICT_INDEX = Path("/usr/lib/mecab/mecab-dict-index")


def write_files(directory, files):
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (directory / name).write_text(content, "utf-8")
    return directory


def export_dictionary(name, directory):
    directory.mkdir()
    export_sources(load_dictionary(name).path, directory)
    return str(directory)


def test_recipe_inherits_keys_and_files_from_parent(tmp_path):
    write_files(
        tmp_path / "team", {"a.toml": 'extends = "ipadic"\nname = "a"\nwords = ["a.csv"]\n'}
    )
    write_files(tmp_path, {"b.toml": 'extends = "team/a.toml"\nname = "b"\nwords = ["b.csv"]\n'})
    recipe, ipadic = load_recipe(tmp_path / "b.toml"), load_recipe("ipadic")
    assert (recipe.name, recipe.fields, recipe.packages) == ("b", ipadic.fields, ipadic.packages)
    assert list(map(recipe.resolve_path, recipe.words)) == [
        tmp_path / "team/a.csv",
        tmp_path / "b.csv",
    ]
    assert recipe.resolve_path(recipe.extra_rows[0]).is_file()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('extends = "ipadic"', "name must differ"),
        ('extends = "a.toml"\nname = "a"', "extends itself"),
        ('extends = "ipadc"\nname = "a"', "no recipe .*ipadic"),
        ('extends = "../a.toml"\nname = "a"', "relative path inside"),
        ('extends = "ipadic"\nname = "a"\nwords = "a.csv"', "write it as a list"),
    ],
)
def test_invalid_child_recipe_is_reported_with_its_path(tmp_path, content, message):
    with pytest.raises(SourceError, match=f"a.toml: .*{message}"):
        load_recipe(write_files(tmp_path, {"a.toml": content}) / "a.toml")


def test_built_in_words_segment_like_user_dictionary(tmp_path, caplog):
    files = {
        "recipe.toml": 'extends = "jieba"\nname = "mine"\nwords = ["a.txt", "b.csv"]\n'
        'remove_words = ["没这词"]\n',
        "a.txt": "云原生 500 nz\n中国 9\n科学院 0\n蓝壶牌\n",
        "b.csv": "杭研大厦,杭研 大厦,hangyan dasha,nz\n",
    }
    recipe = load_recipe(write_files(tmp_path, files) / "recipe.toml")
    source = export_dictionary("jieba", tmp_path / "source")
    pipeline.compile_source(source, tmp_path / "out", dataclasses.replace(recipe, definitions=[]))
    assert "has no '没这词'" in caplog.text
    text = "中国的云原生和蓝壶牌在杭研大厦和科学院"
    with_user_words = Segmenter("jieba", user_dictionary=[tmp_path / "a.txt", tmp_path / "b.csv"])
    built = Segmenter(tmp_path / "out")
    assert [(t.surface, t.pos) for t in built.segment(text)] == [
        (t.surface, t.pos) for t in with_user_words.segment(text)
    ]


@pytest.mark.skipif(not MECAB_DICT_INDEX.exists(), reason="needs Debian's mecab-utils")
def test_neologd_seeds_match_mecab(tmp_path, shared, corpus):
    source = Path(export_dictionary("ipadic", tmp_path / "source"))
    (source / "recipe.toml").unlink()
    shutil.copy(shared / "neologd" / "COPYING", tmp_path)
    # One file, since MeCab reads several in directory order, which decides ties.
    seeds = [
        lzma.decompress(p.read_bytes()) for p in sorted((shared / "neologd" / "seed").iterdir())
    ]
    (source / "lex.csv").write_bytes(b"".join([(source / "lex.csv").read_bytes(), *seeds]))
    metadata = pipeline.compile_source(str(source), tmp_path / "out", "ipadic-neologd")
    assert metadata["counts"]["entries"] > 800_000
    assert any("neologd" in notice for notice in metadata["notices"].values())

    command = [MECAB_DICT_INDEX, "-d", source, "-o", source, "-f", "utf-8", "-t", "utf-8"]
    subprocess.run(command, check=True, capture_output=True)
    words = [row.partition(",")[0] for seed in seeds for row in seed.decode().splitlines()[::200]]
    lines = [*corpus("ja-*"), *load_translated_lines("ja"), *(f"あの{word}だ" for word in words)]
    segmenter = Segmenter(tmp_path / "out", compat="mecab")
    assert find_differing_lines(segmenter, create_mecab_parser("neologd", source), lines) == []
