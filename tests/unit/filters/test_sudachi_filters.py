"""SudachiDict's presets and filters, on whichever edition is installed."""

import pickle
import random

import pytest

from benchmarks.sudachi import add_unit_splitting, compare_tokenizers
from kugiri import OptionError, Tokenizer, filters, load_dictionary

SENTENCES = [
    "国家公務員が東京都の附属病院でシュミレーションを行った。",
    "ＮＨＫのTシャツは２０２４年に1,000円！（税込）　Hello  World",
    "漢字(かんじ)と難読（なんどくご）を…読む㍿、Ⅻ章の三万五千二百人",
    "すごーーーい、ｶﾞｲﾄﾞﾌﾞｯｸとか゛っこうのヴァヴィアイアイ",
    "gitシャツ\tlibfoobar.so.1.2.3 と 12,34 と 1.50万 αβγ Привет 👍🏻！",
]


@pytest.fixture(scope="module")
def preset():
    return Tokenizer.preset("sudachi", "sudachipy")


@pytest.fixture(scope="module")
def sudachipy():
    """SudachiPy's dictionary of the same edition."""
    entry_count = load_dictionary("sudachi").metadata["counts"]["entries"]
    edition = "small" if entry_count < 1_000_000 else "core" if entry_count < 2_000_000 else "full"
    pytest.importorskip(f"sudachidict_{edition}")
    return pytest.importorskip("sudachipy").Dictionary(dict=edition)


@pytest.mark.parametrize("unit", "ABC")
def test_boundaries_and_features_match_sudachipy(preset, sudachipy, unit):
    assert compare_tokenizers(
        add_unit_splitting(preset, unit), sudachipy.tokenizer(unit), SENTENCES
    ) == ([], 0)


@pytest.mark.parametrize("unit", "AC")
def test_corpus_segmentation_matches_sudachipy(preset, sudachipy, corpus, unit):
    lines = corpus("ja-gsd")
    boundary_mismatches, feature_mismatch_count = compare_tokenizers(
        add_unit_splitting(preset, unit), sudachipy.tokenizer(unit), lines
    )
    assert len(boundary_mismatches) + feature_mismatch_count <= 0.01 * len(lines)


def test_random_numbers_match_sudachipy(preset, sudachipy):
    rng = random.Random(0)
    lines = ["".join(rng.choices("00123,.と", k=rng.randint(1, 12))) for _ in range(600)]
    assert compare_tokenizers(preset, sudachipy.tokenizer(), lines) == ([], 0)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("三万五千二百", "35200"),
        ("1,000", "1000"),
        ("1.50万", "15000"),
        ("007", "007"),
        ("十", "10"),
    ],
)
def test_joined_number_keeps_surface_and_sets_normalized_form(preset, text, value):
    number, _ = preset.segment(text + "円")
    assert (number.surface, number["normalized_form"], number.pos) == (text, value, "名詞")


def test_very_long_number_is_parsed(preset):
    [number] = preset.segment("1" * 5000 + "万")
    assert number["normalized_form"] == "1" * 5000 + "0000"


def test_tokens_are_not_joined_across_texts(preset):
    texts = ["1", "2", None, "", "アイ", "アイ", "ー", "ー", "漢", "(かん)", "か", "゛"]
    expected = [None if text is None else preset(text) for text in texts]
    assert preset.segment_batch(texts).surfaces() == expected


def test_unit_offsets_refer_to_original_text(preset):
    text = "ｶﾞｽと㍿と国家公務員"
    tokens = add_unit_splitting(preset, "A").segment(text)
    assert [(t.surface, text[t.start : t.end]) for t in tokens] == [
        *(("ガス", "ｶﾞｽ"), ("と", "と"), ("株式", "㍿"), ("会社", "㍿"), ("と", "と")),
        *(("国家", "国家"), ("公務", "公務"), ("員", "員")),
    ]


def test_earlier_surface_filters_apply_to_joined_tokens():
    token_filters = [filters.Kana("hiragana"), filters.JoinKatakana()]
    assert Tokenizer("sudachi", [], token_filters)("アイアイアイとネコ") == [
        "あいあいあい",
        "と",
        "ねこ",
    ]


def test_join_filters_support_ipadic_but_split_units_does_not():
    token_filters = [filters.JoinNumbers("名詞,数"), filters.JoinKatakana(5)]
    assert Tokenizer("ipadic", [], token_filters)("三万五千円のメロンパン") == [
        "三万五千",
        "円",
        "の",
        "メロンパン",
    ]
    with pytest.raises(OptionError, match="ipadic has no field split_a"):
        Tokenizer("ipadic", [], [filters.SplitUnits("a")])


@pytest.mark.parametrize(
    ("character_filter", "text", "expected"),
    [
        (filters.Fold(), "ＡbⅫｶﾞか゛は\u309aあ゛", "abxiiガがぱあ \u3099"),
        (filters.Fold(["Ⅰ-ⅿ", "゛"]), "゛Ⅻ①あ゛", "゛ⅻ1あ゛"),
        (filters.Squeeze(), "ーあー〜-い--", "ーあーいー"),
        (filters.Squeeze("w", "w"), "www.w", "w.w"),
        (
            filters.IgnoreYomigana(),
            "字(じ)あ(あ)字()字(あいうえお)字（ジ",
            "字あ(あ)字()字(あいうえお)字（ジ",
        ),
        (filters.IgnoreYomigana(5), "字（あいうえお）", "字"),
        (filters.IgnoreYomigana(), "𠮷(よし)田", "𠮷田"),
        (filters.IgnoreYomigana(), "時々(どき)〇(まる)⼀(いち)﨑(さき)", "時々〇⼀﨑"),
    ],
)
def test_character_filter_produces_expected_text(character_filter, text, expected):
    assert Tokenizer("ipadic", [character_filter]).filter_text(text) == expected


@pytest.mark.parametrize(
    "create_filter",
    [
        lambda: filters.SplitUnits("D"),
        lambda: filters.Fold(["abc"]),
        lambda: filters.Fold(["z-a"]),
        lambda: filters.Squeeze(""),
        lambda: filters.IgnoreYomigana(0),
        lambda: filters.JoinKatakana(-1),
    ],
)
def test_invalid_arguments_are_rejected(create_filter):
    with pytest.raises(OptionError):
        create_filter()


def test_preset_survives_pickle_round_trip(preset):
    assert pickle.loads(pickle.dumps(preset)).segment(SENTENCES[2]) == preset.segment(SENTENCES[2])


def test_search_preset_normalizes_variants_and_nouns_preset_keeps_nouns():
    search = Tokenizer.preset("sudachi", "search")
    assert search("附属のシュミレーション、２０２４") == search("付属　シミュレーション 2024")
    assert "京都" not in search("東京都") and "東京" in search("東京都")
    assert Tokenizer.preset("sudachi", "nouns")("猫が3匹いることを東京で知った") == ["猫", "東京"]


def test_dictionary_metadata_includes_license_notices():
    notices = load_dictionary("sudachi").metadata["notices"]
    assert "Apache License" in notices["LICENSE-2.0.txt"]
    assert "The UniDic Consortium" in notices["BSD"]
    assert "Toshinori Sato" in notices["NOTICE.sudachi"]
