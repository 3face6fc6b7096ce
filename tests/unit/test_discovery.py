"""Ranking the words that a dictionary lacks."""

import math
import random
import unicodedata
from collections import Counter

import numpy as np
import pytest

from benchmarks.discovery import NOUN_TAGS, count_nouns, measure_recall
from kugiri import Segmenter
from kugiri.discovery import ranking
from kugiri.discovery.blocks import Block, hash_strings
from kugiri.discovery.counter import KeyCounter
from kugiri.discovery.ranking import discover_words
from kugiri.discovery.statistics import CandidateStatistics

LINES = [
    "雨が降った。今日は鍋奉行が来た。皆が喜んだ。",
    "あの鍋奉行は厳しい。",
    "私も鍋奉行になりたい。",
    "父を鍋奉行と呼ぶ。",
    "ゴルキが釣れた。Kugiri is here.",
    "またゴルキを釣った。Kugiri again.",
]


def list_surfaces(lines, segmenter, min_count=2):
    return [word.surface for word in discover_words(lines, segmenter, 100, min_count)]


def test_split_word_is_first_with_its_count_and_sentence(ipadic):
    assert discover_words(LINES, ipadic, 1, 2) == [("鍋奉行", 4, "今日は鍋奉行が来た。")]


def test_unknown_tokens_are_listed_unless_they_are_latin(ipadic):
    assert list_surfaces(LINES, ipadic) == ["鍋奉行", "ゴルキ"]
    assert list_surfaces(LINES, ipadic, min_count=3) == ["鍋奉行"]


def test_user_words_are_not_listed(dictionary_name):
    lines = ["鍋奉行、", "（鍋奉行）", "鍋奉行！"]
    assert "鍋奉行" in list_surfaces(lines, Segmenter(dictionary_name))
    assert "鍋奉行" not in list_surfaces(lines, Segmenter(dictionary_name, "normal", ["鍋奉行"]))


def test_removed_words_are_listed():
    lines = ["学校に行く。", "その学校は遠い。"]
    assert list_surfaces(lines, Segmenter("ipadic", remove_words=["学校"])) == ["学校"]


def test_result_does_not_depend_on_blocks_or_unicode_form(ipadic, monkeypatch):
    expected = discover_words(LINES, ipadic, 100, 1)
    decomposed = [unicodedata.normalize("NFD", line) for line in LINES]
    assert discover_words(decomposed, ipadic, 100, 1) == expected
    monkeypatch.setattr(ranking, "BLOCK_LENGTH", 10)
    assert discover_words(iter(LINES), ipadic, 100, 1) == expected


def test_long_line_is_divided_without_losing_occurrences(ipadic):
    word = discover_words(["鍋奉行、" * 15_000], ipadic, 1, 2)[0]
    assert word[:2] == ("鍋奉行", 15_000)
    assert len(word.example) < 200


@pytest.mark.parametrize(
    "lines", [[], [""], ["。。 123"], ["\0\ud800\U0010ffff"] * 2, ["a" * 99] * 2]
)
def test_text_without_candidates_gives_no_words(ipadic, lines):
    assert list_surfaces(lines, ipadic) == []


def test_dictionary_without_universal_pos(build_toy_dictionary):
    segmenter = Segmenter(build_toy_dictionary("甲,1", "乙,1", "丙,1", "丁,1"))
    assert list_surfaces(["丙甲乙丁", "丁甲乙丙", "甲乙"], segmenter) == ["甲乙"]


def test_statistics_match_a_plain_loop(build_toy_dictionary):
    segmenter = Segmenter(build_toy_dictionary("甲,1", "乙,1", "丙,1"))
    text = "".join(random.Random(0).choices("甲甲乙丙、", k=500))
    words = sorted(["甲乙", "乙丙甲", "甲甲"], key=lambda word: hash_strings([word])[0])
    statistics = CandidateStatistics(hash_strings(words))
    statistics.add_block(Block.from_lines([text], segmenter), 0)
    text = f"、{text}、"
    for index, word in enumerate(words):
        starts = [start for start in range(len(text)) if text.startswith(word, start)]
        assert statistics.counts[index] == len(starts)
        for side, shift in enumerate((-1, len(word))):
            neighbors = Counter(s if text[s + shift] == "、" else text[s + shift] for s in starts)
            shares = [count / len(starts) for count in neighbors.values()]
            expected = -sum(share * math.log2(share) for share in shares)
            assert statistics.compute_entropies()[side, index] == pytest.approx(expected)


@pytest.mark.quick
def test_counter_keeps_frequent_keys_within_its_capacity():
    counter, generator = KeyCounter(100), np.random.default_rng(0)
    for _ in range(20):
        counter.add_keys(np.append(generator.integers(10, 2**62, 80), [7, 7, -3, -3, -3]))
        assert len(counter.keys) <= 100
    assert counter.get_counts(np.array([7, -3, 5])).tolist() == [40, 60, 0]


def test_red_shirt_is_in_the_first_twenty_of_botchan(shared, ipadic):
    lines = (shared / "corpora/ja-botchan.txt").read_text("utf-8").splitlines()
    assert "赤シャツ" in list_surfaces(lines, ipadic)[:20]


@pytest.mark.parametrize(
    ("name", "dictionary"), [("ja-botchan", "ipadic"), ("ko-gsd", "ko-dic"), ("zh-gsd", "jieba")]
)
def test_removed_nouns_are_rediscovered(shared, name, dictionary):
    lines = (shared / f"corpora/{name}.txt").read_text("utf-8").splitlines()
    counts = count_nouns(lines, dictionary, NOUN_TAGS[name[:2]][dictionary])
    assert measure_recall(lines, dictionary, [noun for noun, _ in counts.most_common(200)]) >= 0.8
