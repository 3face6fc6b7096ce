import random
import shutil
from xml.etree import ElementTree

import pytest

from kugiri import InputTooLargeError, KugiriError, OptionError, Segmenter
from kugiri.explain import Explanation, NoPathError
from kugiri.explain.display import format_table

FRAGMENTS = [
    "東京都",
    "に住む",
    "関西国際空港",
    "검색 이",
    "我们学习",
    "abc",
    " ",
    "\t",
    "\n",
    "。",
]
requires_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


@pytest.mark.parametrize("mode", ["normal", "decompose"])
def test_path_costs_match_nbest_costs(dictionary_name, mode):
    segmenter, rng = Segmenter(dictionary_name, mode, algorithm="viterbi"), random.Random(0)
    for _ in range(6):
        text = "東京" + "".join(rng.choices(FRAGMENTS, k=4))
        explanation = Explanation(segmenter, text)
        assert explanation.best.surfaces == segmenter.surfaces(text)
        for tokens, cost in segmenter.segment_nbest(text, 4, unique=True):
            words = [token.surface for token in tokens]
            path = explanation.path_through(words)
            assert (path.surfaces, path.cost) == (words, cost)
            assert sum(s.connection_cost + s.word_cost + s.penalty for s in path.steps) == cost


def test_find_rivals_starts_with_second_best_segmentation(ipadic):
    text = "外国人参政権について"
    tokens, cost = ipadic.segment_nbest(text, 2, unique=True)[1]
    rivals = Explanation(ipadic, text).find_rivals(4)
    assert (rivals[0].surfaces, rivals[0].cost) == ([token.surface for token in tokens], cost)
    assert len({tuple(path.surfaces) for path in rivals}) == 4


def test_repeated_word_uses_occurrence_off_best_path(ipadic):
    explanation = Explanation(ipadic, "京都と東京都")
    assert explanation.path_through(["京都"]).surfaces == ["京都", "と", "東", "京都"]
    assert explanation.report(["と"]) == "と is on the best path."


@pytest.mark.parametrize("word", ["東京都", "住む"])
def test_report_compares_unselected_user_word_with_best_path(word):
    segmenter = Segmenter("ipadic", user_dictionary=[(word, 1285, 1285, 20000, "名詞")])
    explanation = Explanation(segmenter, "東京都に住む")
    [(step, path)] = explanation.find_lost_user_words()
    assert (step.surface, step.source, step.word_cost) == (word, "user", 20000)
    assert path.cost in [cost for _, cost in segmenter.segment_nbest("東京都に住む", 500)]
    report = explanation.report()
    assert f"loses by {path.cost - explanation.best.cost}" in report
    assert "名詞 (user)" in report


def test_report_attributes_cost_gap_to_penalty():
    explanation = Explanation(Segmenter("ipadic", "decompose"), "関西国際空港")
    assert "penalties +12000" in explanation.report(["関西国際空港"])


def test_missing_path_error_states_the_cause(ipadic):
    with pytest.raises(NoPathError, match="covers '京都に'"):
        Explanation(ipadic, "東京都に住む").path_through(["東", "京都に"])
    with pytest.raises(NoPathError, match="both sides"):
        Explanation(ipadic, "Apple").path_through(["ple"])
    with pytest.raises(OptionError, match="does not occur"):
        Explanation(ipadic, "東京").path_through(["大阪"])


@pytest.mark.parametrize("text", ["", " ", "\n", "\0\ud800"])
def test_text_without_words_has_report_and_graph(ipadic, text):
    explanation = Explanation(ipadic, text)
    assert "EOS" in explanation.report()
    assert b"BOS -> " in explanation.draw()


@requires_graphviz
@pytest.mark.parametrize("word", ['"];}', "<&>", r"\N\\", "&amp;", "]]>", "\x1b\0"])
def test_svg_labels_escape_special_characters(word):
    explanation = Explanation(Segmenter("ipadic", protect=[r"[^猫]+"]), f"猫{word}猫")
    svg = ElementTree.fromstring(explanation.draw("svg"))
    svg_texts = [element.text for element in svg.iter("{http://www.w3.org/2000/svg}text")]
    assert (word if word.isprintable() else r"\x1b\x00") in svg_texts


def test_missing_graphviz_and_oversized_text_raise_errors(ipadic, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(KugiriError, match="needs Graphviz"):
        Explanation(ipadic, "猫").draw("svg")
    with pytest.raises(InputTooLargeError, match="200 characters"):
        Explanation(ipadic, "猫が" * 101).draw()
    with pytest.raises(InputTooLargeError, match="5,000 characters"):
        Explanation(ipadic, "猫" * 5001)


def test_columns_align_with_wide_and_control_characters():
    rows = [("東京", "1"), ("ｶe\u0301", "22"), ("\x1b", "3")]
    assert format_table(rows, numeric_columns=[1]).split("\n") == [
        "東京   1",
        "ｶe\u0301    22",
        r"\x1b   3",
    ]
