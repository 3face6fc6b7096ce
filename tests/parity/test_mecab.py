"""With compat="mecab", surfaces and features are identical to those of MeCab."""

import fugashi
import ipadic as ipadic_package
import pytest

from kugiri import Segmenter
from tests.support.mecab import create_mecab_parser, find_differing_lines
from tests.support.texts import SENTENCES, generate_mixed_lines, load_translated_lines

DICTIONARY_NAMES = ["ipadic", "unidic", "ko-dic"]


def compare_with_mecab(name, lines):
    return find_differing_lines(Segmenter(name, compat="mecab"), create_mecab_parser(name), lines)


@pytest.mark.parametrize("name", DICTIONARY_NAMES)
def test_every_corpus_line_equals_mecab(name, corpus):
    assert compare_with_mecab(name, corpus("ko-*" if name == "ko-dic" else "ja-*")) == []


@pytest.mark.parametrize("name", DICTIONARY_NAMES)
def test_translated_lines_equal_mecab(name):
    assert compare_with_mecab(name, load_translated_lines("ko" if name == "ko-dic" else "ja")) == []


@pytest.mark.parametrize("name", DICTIONARY_NAMES)
def test_random_mixed_script_lines_equal_mecab(name):
    assert compare_with_mecab(name, generate_mixed_lines(1, 4000)) == []


@pytest.mark.parametrize("name", DICTIONARY_NAMES)
def test_long_lines_equal_mecab(name):
    long_line = "".join(generate_mixed_lines(2, 600))
    assert (
        compare_with_mecab(name, [long_line, "あ" * 3001, "a" * 40_000, "ア" * 1501, "하" * 2001])
        == []
    )


@pytest.mark.parametrize("name", DICTIONARY_NAMES)
def test_lines_on_which_the_default_rules_differ_equal_mecab(name):
    lines = ["a" * 27, "一般的", "!〇一", "〇", "!" * 27, "!、!", "Google\tが", "は尾張氏、"]
    lines += ["에듀 는", "에듀 ", "에듀  는", "에듀  ", " 는", "영치기 영차", "", " "]
    assert compare_with_mecab(name, lines + SENTENCES["ja"] + SENTENCES["ko"]) == []


def test_ipadic_recipe_adds_reiwa():
    assert Segmenter("ipadic", compat="mecab").surfaces("令和の時代") == ["令和", "の", "時代"]


@pytest.mark.parametrize("text", ["すもももももももものうち", *SENTENCES["ja"]])
def test_nbest_costs_equal_mecab_costs(text):
    # MeCab reports cumulative costs only for the best path, so each result's cost is recomputed.
    formats = '-F "%phl,%phr,%pw " -U "%phl,%phr,%pw " -E "0,0,0\\\\n"'
    tagger = fugashi.GenericTagger(f"{ipadic_package.MECAB_ARGS} {formats}")
    segmenter = Segmenter("ipadic", compat="mecab")
    matrix = segmenter.dictionary.arrays["matrix"]
    expected = []
    for line in tagger.nbest(text, 50).splitlines():
        total = previous_right_id = 0
        for node in line.split():
            left_id, right_id, cost = map(int, node.split(","))
            total, previous_right_id = (
                total + cost + int(matrix[left_id, previous_right_id]),
                right_id,
            )
        expected.append(total)
    assert len(expected) == 50
    assert [cost for _, cost in segmenter.segment_nbest(text, 50)] == expected
