"""Tests of the Sudachi converter, on a small system.dic that SudachiPy builds."""

import dataclasses
import random
import zipfile

import pytest
from sudachipy.sudachipy import build_system_dic

from kugiri import Segmenter, Tokenizer, filters, load_dictionary
from kugiri_builder.convert.sudachi import convert_system_file
from kugiri_builder.errors import BuildError
from kugiri_builder.pipeline import build_recipe, compile_source
from kugiri_builder.recipe import load_recipe
from kugiri_formats.errors import KugiriError, SourceError

LONG_READING = "あいうえお" * 9
#: Key, context id, cost, headword, tag, reading, normalized form, dictionary form, A and B units.
WORDS = [
    ("東京", 1, 500, "東京", "名詞", "トウキョウ", "東京", "*", "*", "*"),
    ("都", 1, 100, "都", "名詞", "ミヤコ", "都", "*", "*", "*"),
    ("都", 2, 900, "都", "接尾辞", "ト", "都", "*", "*", "*"),
    ("東京都", 1, 400, "東京都", "名詞", "トウキョウト", "東京都", "*", "0/2", "*"),
    ("庁", -1, 0, "庁", "接尾辞", "チョウ/:%", "庁", "*", "*", "*"),
    ("東京都庁", 1, 300, "東京都庁", "名詞", "トウキョウトチョウ", "東京都庁", "*", "0/2/4", "3/4"),
    ("行く", 2, 100, "行く", "動詞", "イク", "行く", "*", "*", "*"),
    ("いっ", 2, 100, "いっ", "動詞", "イッ", "行く", "6", "*", "*"),
    ("t", 1, 10, "T", "名詞", "ティー", "T", "*", "*", "*"),
    ("t都", 1, 10, "T都", "名詞", "ティート", "T都", "*", "8/2", "*"),
    ('","', 0, 10, '","', "記号", '","', '","', "*", "*", "*"),
    ("𠮷", 1, 10, "𠮷", "名詞", LONG_READING, "吉", "*", "*", "*"),
]


@pytest.fixture(scope="module")
def system_dic(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sudachi")
    rows = (
        f"{key},{id_},{id_},{cost},{head},{tag},*,*,*,*,*,{reading},{normal},{base},C,{a},{b},*,*\n"
        for key, id_, cost, head, tag, reading, normal, base, a, b in WORDS
    )
    (directory / "lex.csv").write_text("".join(rows), "utf-8")
    matrix_lines = (f"{a} {b} {10 * a + b}\n" for a in range(3) for b in range(3))
    (directory / "matrix.def").write_text("3 3\n" + "".join(matrix_lines))
    path = directory / "system.dic"
    build_system_dic(
        str(directory / "matrix.def"), [str(directory / "lex.csv")], str(path), "20250101"
    )
    return path


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    """The bundled recipe, without packages, and with an unk.def that fits the 3 × 3 matrix."""
    bundled, directory = load_recipe("sudachi"), tmp_path_factory.mktemp("recipe")
    (directory / "sudachi").mkdir()
    for name in bundled.definitions:
        (directory / name).write_bytes((bundled.directory / name).read_bytes())
    unk_def = directory / "sudachi/unk.def"
    categories = {line.split(",")[0] for line in unk_def.read_text("utf-8").splitlines()}
    unk_def.write_text("".join(f"{name},0,0,9000,未知\n" for name in sorted(categories)), "utf-8")
    return dataclasses.replace(bundled, directory=directory, packages=[], presets=[], tests=[])


@pytest.fixture(scope="module")
def artifact(system_dic, recipe, tmp_path_factory):
    output = tmp_path_factory.mktemp("built") / "sudachi"
    compile_source(str(system_dic), output, recipe)
    return output


def test_entries_keep_their_costs_forms_and_order(artifact):
    dictionary = load_dictionary(artifact)
    assert [(e.left_id, e.cost, e.details[8]) for e in dictionary.lookup("都")] == [
        (1, 100, "ミヤコ"),
        (2, 900, "ト"),
    ]
    assert dictionary.lookup("いっ")[0].details[6:9] == ("行く", "行く", "イッ")
    assert dictionary.lookup("𠮷")[0].details[6:9] == ("吉", "𠮷", LONG_READING)
    assert dictionary.lookup(",")[0].details[6:9] == (",", ",", ",")
    assert "庁" not in dictionary
    assert dictionary.metadata["version"] == "20250101"
    assert dictionary.metadata["skip_whitespace"] is False


def test_explicit_version_replaces_that_of_the_source(system_dic, recipe, tmp_path):
    recipe = dataclasses.replace(recipe, version="1.0", version_from_source=False)
    metadata = compile_source(str(system_dic), tmp_path / "out", recipe)
    assert metadata["version"] == "1.0"
    assert "Apache License" in metadata["notices"]["LICENSE-2.0.txt"]


def test_matrix_is_not_transposed(artifact):
    # A connection costs 10 × the preceding word's right id + the following word's left id.
    assert Segmenter(artifact).segment_nbest("東京行く", 1)[0][1] == 1 + 500 + 12 + 100 + 20


def test_unnormalized_text_matches_entries(artifact):
    tokens = Segmenter(artifact).segment("T都，")
    assert [(t.surface, t.reading) for t in tokens] == [("T都", "ティート"), ("，", ",")]


def test_letter_runs_are_not_split_into_low_cost_words(artifact):
    assert Segmenter(artifact).surfaces("ttt東京t") == ["ttt", "東京", "t"]


@pytest.mark.parametrize(
    ("unit", "text", "expected"),
    [
        ("A", "東京都庁", [("東京", 0, "トウキョウ"), ("都", 2, "ト"), ("庁", 3, "チョウ/:%")]),
        ("B", "東京都庁", [("東京都", 0, "トウキョウト"), ("庁", 3, "チョウ/:%")]),
        ("B", "東京都", [("東京都", 0, "トウキョウト")]),
        ("A", "都T都", [("都", 0, "ミヤコ"), ("T", 1, "ティー"), ("都", 2, "ト")]),
    ],
)
def test_split_units_resolve_to_referenced_entries(artifact, unit, text, expected):
    tokens = Tokenizer(artifact, [], [filters.SplitUnits(unit)]).segment(text)
    assert [(t.surface, t.start, t.reading) for t in tokens] == expected
    assert [text[t.start : t.end] for t in tokens] == [t.surface for t in tokens]


def test_wheel_built_from_source_wheel_contains_all_notices(system_dic, recipe, tmp_path):
    with zipfile.ZipFile(source := tmp_path / "edition.whl", "w") as archive:
        archive.write(system_dic, "sudachidict_x/resources/system.dic")
        archive.writestr("sudachidict_x-1.dist-info/licenses/LICENSE-2.0.txt", "Apache")
    wheel = build_recipe(recipe, tmp_path / "build", tmp_path / "dist", source=str(source))
    names = {name.rpartition("/")[2] for name in zipfile.ZipFile(wheel).namelist()}
    assert {"LICENSE-2.0.txt", "NOTICE.sudachi"} <= names


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda data: data[:16] + b"\2" + data[17:], "format version 2, and only version 1"),
        (
            lambda data: bytes(16) + data[16:],
            "not a Sudachi dictionary, or one in the older format",
        ),
        (lambda data: data[: len(data) // 2], "truncated"),
        (lambda data: data[:60], "truncated"),
        (lambda data: data[:10], "truncated"),
        (lambda data: b"", "truncated"),
        (
            lambda data: data.replace(b"TrieIndex", b"TrieOther"),
            "corrupt: missing one of the blocks",
        ),
    ],
)
def test_invalid_system_dic_raises_source_error(system_dic, recipe, tmp_path, corrupt, message):
    (path := tmp_path / "system.dic").write_bytes(corrupt(system_dic.read_bytes()))
    with pytest.raises(SourceError, match=rf"system\.dic: .*{message}"):
        compile_source(str(path), tmp_path / "out", recipe)
    assert not (tmp_path / "out").exists()


def test_corrupt_system_dic_converts_or_raises_kugiri_error(system_dic, recipe, tmp_path):
    data, rng, error_count = system_dic.read_bytes(), random.Random(0), 0
    nonzero_offsets = [offset for offset, byte in enumerate(data) if byte]
    for offset in rng.sample(nonzero_offsets, 60):
        corrupted = bytearray(data)
        corrupted[offset] = rng.randrange(256)
        (path := tmp_path / "system.dic").write_bytes(corrupted)
        try:
            convert_system_file(recipe, path, tmp_path)
        except KugiriError:
            error_count += 1
    assert error_count


def test_source_without_system_dic_raises_build_error(recipe, tmp_path):
    with pytest.raises(BuildError, match=r"holds no system\.dic"):
        compile_source(str(tmp_path), tmp_path / "out", recipe)
