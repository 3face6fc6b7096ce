import random
from pathlib import Path

import dawg_python
import numpy as np
import polars as pl
import pytest

from kugiri.dictionary.word_list import WordList
from kugiri_builder.compiler import compile_dictionary, words
from kugiri_builder.convert.export import export_sources
from kugiri_builder.recipe import Recipe
from kugiri_builder.sources import matrix, text
from kugiri_builder.sources.interning import ABSENT_CODE, FieldInterner
from kugiri_formats.layout import ABSENT
from kugiri_formats.reader import read_artifact
from kugiri_formats.verification import verify_artifact

DEBIAN_IPADIC = Path("/usr/share/mecab/dic/ipadic")


def test_export_preserves_quotes_and_homograph_order(source):
    source.build()
    rows = source.read_exported_lines("lex.csv")
    assert sorted(rows) == sorted(source.read("lex.csv").replace('a"b', '"a""b"').splitlines())
    assert rows.index("猫,1,2,500,名詞,ネコ") < rows.index("猫,0,0,500,動詞,")


def test_lexicon_files_are_read_in_sorted_order_with_case_insensitive_suffix(source):
    source.write("z.csv", "猫,0,0,1,z,z\n")
    source.write("a.CSV", "猫,0,0,1,a,a\n")
    source.write("._a.csv", "\0Finder")
    source.build()
    homograph_tags = [
        row.split(",")[4] for row in source.read_exported_lines("lex.csv") if row.startswith("猫,")
    ]
    assert homograph_tags == ["a", "名詞", "動詞", "z"]


def test_matrix_is_indexed_by_left_id_then_right_id(source):
    source.build()
    assert read_artifact(source.output).arrays["matrix"].tolist() == [[0, 10, -20], [1, 11, 21]]


def test_only_fields_past_the_end_of_a_row_are_absent(source):
    entries = source.build()["counts"]["entries"]
    readings = read_artifact(source.output).arrays["features.1"]
    assert ABSENT not in readings[:entries]
    assert readings[entries:].tolist() == [ABSENT] * 4


def test_unknown_rows_follow_the_order_of_char_def(source):
    source.append("unk.def", "DEFAULT,1,1,1,二\n")
    source.build()
    rows = [row.split(",")[::4] for row in source.read_exported_lines("unk.def")]
    assert rows[:3] == [["DEFAULT", "記号"], ["DEFAULT", "二"], ["SPACE", "空白"]]


@pytest.mark.parametrize(
    ("char", "primary", "mask"),
    [
        ("猫", 2, 0b100),
        ("一", 3, 0b1100),
        ("!", 0, 1),
        ("\uffff", 0, 1),
        ("𠮷", 2, 0b100),
        ("\U00030000", 0, 1),
    ],
)
def test_later_char_mapping_overrides_earlier_one(source, char, primary, mask):
    source.append("char.def", "0x20000..0x2A6DF KANJI\n")
    source.build()
    arrays = read_artifact(source.output).arrays
    char_class = arrays["chars.class"].take(ord(char), mode="clip")
    assert (arrays["chars.primary"][char_class], arrays["chars.mask"][char_class]) == (
        primary,
        mask,
    )


def test_word_list_contains_each_surface_once(source):
    source.build()
    path = source.root / "words"
    path.write_bytes(read_artifact(source.output).arrays["words.dawg"])
    keys = dawg_python.CompletionDAWG().load(str(path)).keys()
    assert keys == sorted(["猫", "が", "1,000", '"', 'a"b', "猫舌"])


@pytest.mark.parametrize("offset_limit", [1 << 13, words.OFFSET_MAX])
def test_sharded_word_list_equals_a_sorted_list(monkeypatch, offset_limit):
    rng = random.Random(0)
    surfaces = ["".join(rng.choices("aabあア猫𠮷", k=rng.randint(1, 8))) for _ in range(5000)]
    unsharded = words.build_word_list(pl.Series(surfaces))["words.dawg"]
    limits = {"MAX_UNSHARDED_BYTES": 0, "MIN_SHARD_BYTES": 200, "MAX_SHARD_BYTES": 2000}
    for name, limit in (limits | {"OFFSET_MAX": offset_limit}).items():
        monkeypatch.setattr(words, name, limit)
    sharded = words.build_word_list(pl.Series(surfaces))["words.dawg"]
    assert len(sharded) > len(unsharded)
    word_list, expected = WordList(sharded), sorted(set(surfaces))
    assert word_list.complete("", None) == expected
    for query in (surface[:3] + rng.choice(["", "c", "猫"]) for surface in surfaces[:200]):
        assert word_list.complete(query, None) == [key for key in expected if key.startswith(query)]
        assert word_list.find_variants(query) == [query] * (query in expected)


def test_interned_fields_have_one_code_per_distinct_value():
    rng, interner, expected = random.Random(0), FieldInterner(), []
    for row_count in (1, 0, 30, 5000, 20000):
        values = [
            rng.choice([None, "", "\0", f"猫{rng.randrange(3000)}" * 3]) for _ in range(row_count)
        ]
        interner.append_columns([pl.Series(values, dtype=pl.String)])
        expected += values
    fields = interner.finish()
    strings = fields.strings.to_list()
    strings[ABSENT_CODE] = None
    assert [strings[code] for code in fields.get_column(0)] == expected
    assert len(strings) == len(set(expected))


@pytest.mark.parametrize(
    ("encoding", "line_ending"),
    [
        ("utf-8", "\r"),
        ("utf-8-sig", "\r\n"),
        ("euc-jp", "\n"),
        ("utf-16", "\r\n"),
        ("iso-2022-jp", "\n"),
    ],
)
def test_block_size_does_not_change_artifact_or_line_numbers(
    source, monkeypatch, caplog, encoding, line_ending
):
    source.append("lex.csv", "犬,1,1,5,名詞\n,1,1,5,名詞,イヌ\n")
    expected = source.build()
    caplog.clear()
    monkeypatch.setattr(text, "BLOCK_BYTES", 7)
    source.write("lex.csv", source.read("lex.csv").replace("\n", line_ending), encoding)
    for name in ("char.def", "unk.def", "dicrc"):
        source.write(name, source.read(name), encoding)
    assert source.build(encoding=encoding) == expected
    assert "lex.csv:9: skipped a row with an empty surface" in caplog.text


def test_one_pass_parser_agrees_with_the_general_parser(source, monkeypatch):
    rng = random.Random(0)
    values = ["a", "猫", "a b", '"a,b"', '""""', '""', "", "#", "\ufeff", "x^", "\u3000", "NaN"]
    numbers = ["0", "1", "+1", "01", "-0", '"1"', " 1"]
    rows = [
        ",".join(
            [
                rng.choice(values),
                *rng.choices(numbers, [30, 30, 1, 1, 1, 1, 1], k=3),
                *rng.choices(values, k=rng.choice([2, 2, 2, 1, 3])),
            ]
        )
        for _ in range(60)
    ]
    rows += ['"",1,1,1,a,b'] * 8  # enough for a block of their own
    source.write("lex.csv", "\n" + "\n".join(rows))  # a blank line selects the general parser
    expected = source.build(recipe=Recipe(ragged=True))
    monkeypatch.setattr(text, "BLOCK_BYTES", 40)
    assert source.build(recipe=Recipe(ragged=True)) == expected


def test_without_a_recipe_the_first_field_is_the_tag(source):
    metadata = source.build()
    assert metadata["schema"] == {
        "fields": ["pos", "field_1"],
        "pos": "pos",
        "pos_levels": ["pos"],
        "base_form": None,
        "reading": None,
    }
    assert metadata["counts"] == {"entries": 7, "surfaces": 6, "longest_surface": 5}
    assert metadata["dicrc"]["node-format-w"] == "%m "


def test_role_uses_first_candidate_field_present_in_rows(source):
    recipe = Recipe(
        fields=["tag", "pronunciation", "kana"],
        reading=["kana", "pronunciation"],
        skip_whitespace=False,
    )
    metadata = source.build(recipe=recipe)
    assert (metadata["schema"]["reading"], metadata["skip_whitespace"]) == ("pronunciation", False)


@pytest.mark.parametrize(
    "reformat",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n" + text.replace("\n", "\n\n \n"),
        lambda text: text.removesuffix("\n"),
    ],
    ids=["bom", "crlf", "cr", "blank-lines", "no-final-newline"],
)
def test_bom_and_line_endings_do_not_change_artifact(source, reformat):
    expected = source.build()
    for path in source.directory.iterdir():
        source.write(path.name, reformat(source.read(path.name)))
    assert source.build() == expected


def test_extra_whitespace_and_empty_rows_do_not_change_artifact(source):
    expected = source.build()
    source.write("matrix.def", source.read("matrix.def").replace(" ", " \t").replace("\n", " \n"))
    source.write("lex.csv", source.read("lex.csv").replace(",500,", ', "500" ,') + ",,,,,\n")
    assert source.build() == expected


@pytest.mark.parametrize("declared", [True, False])
def test_encoding_comes_from_the_option_or_the_dicrc(source, declared):
    expected = source.build()
    source.append("dicrc", "config-charset = EUC-JP\n" * declared)
    for path in source.directory.iterdir():
        source.write(path.name, source.read(path.name), "euc-jp")
    assert source.build(encoding=None if declared else "euc-jp") == expected


def test_shuffled_matrix_is_read_across_blocks(source, monkeypatch):
    monkeypatch.setattr(matrix, "BLOCK_BYTES", 64)
    costs = np.random.default_rng(1).integers(-32768, 32768, (7, 11))
    lines = [f"{right} {left} {cost}\n" for (left, right), cost in np.ndenumerate(costs)]
    random.Random(1).shuffle(lines)
    source.write("matrix.def", "11 7\n" + "".join(lines))
    source.build()
    assert np.array_equal(read_artifact(source.output).arrays["matrix"], costs)


def test_extra_rows_are_added_unless_the_source_has_them(source):
    (source.root / "extra.csv").write_text("犬,1,1,5,名詞,イヌ\nが,0,1,100,助詞,ガ\n", "utf-8")
    recipe = Recipe(extra_rows=["extra.csv"], directory=source.root)
    assert source.build(recipe=recipe)["counts"]["entries"] == 8


def test_an_empty_lexicon_builds_with_a_warning(source, caplog):
    source.write("lex.csv", "")
    assert source.build()["counts"]["entries"] == 0
    assert source.read_exported_lines("lex.csv") == []
    assert "has no rows" in caplog.text


@pytest.mark.parametrize("seed", range(8))
def test_random_lexicons_round_trip_through_export(source, seed):
    rng = random.Random(seed)

    def generate_field(min_length):
        value = "".join(rng.choices('ab猫𠮷 ,"#\u3000\u2028\ufeff', k=rng.randint(min_length, 3)))
        return (
            '"' + value.replace('"', '""') + '"'
            if rng.random() < 0.3 or {*value} & {*',"'} or value[:1] == " "
            else value
        )

    rows = [
        ",".join(
            [
                generate_field(1),
                "1",
                "2",
                str(rng.randint(-9, 9)),
                *(generate_field(0) for _ in range(rng.randint(1, 4))),
            ]
        )
        for _ in range(200)
    ]
    source.write("lex.csv", "\n" + "\n".join(rows))
    first = source.build(recipe=Recipe(ragged=True))
    (exported := source.root / "exported").mkdir()
    export_sources(source.output, exported)
    assert first["counts"]["entries"] == 200
    assert compile_dictionary(exported, source.root / "again") == first


@pytest.mark.skipif(not DEBIAN_IPADIC.exists(), reason="mecab-ipadic is not installed")
def test_upstream_euc_jp_ipadic_builds_with_one_row_for_reiwa(tmp_path):
    metadata = compile_dictionary(DEBIAN_IPADIC, tmp_path / "out", recipe="ipadic")
    assert (metadata["counts"]["entries"], len(metadata["pos_ids"])) == (392_127, 69)
    assert verify_artifact(tmp_path / "out").arrays["matrix"].shape == (1316, 1316)


@pytest.mark.parametrize("case", ["autolink", "chartype", "katakana", "ngram"])
def test_mecab_test_dictionaries_compile(tmp_path, shared, case):
    directory = shared / "mecab-cases" / case
    metadata = compile_dictionary(directory, tmp_path / "out", encoding="EUC-JP")
    rows = (directory / "dic.csv").read_bytes().splitlines()
    assert metadata["counts"]["entries"] == len(rows)
