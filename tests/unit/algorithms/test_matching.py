"""Compare MMSEG and maximum matching with reference implementations in plain Python."""

import random
import re
from fractions import Fraction
from itertools import accumulate, pairwise
from statistics import pvariance

import pytest

from kugiri import Segmenter

UNIT = re.compile(r"(?:[a-z0-9]|(?<=[0-9])\.(?=[0-9]))+|\r\n|.", re.DOTALL)
ALPHABET = "山山山川川川海海海ab1.，"


def list_word_lengths(units, position, costs):
    multi_unit_lengths = range(2, min(max(map(len, costs)), len(units) - position) + 1)
    return [1, *(n for n in multi_unit_lengths if "".join(units[position : position + n]) in costs)]


def segment_forward(units, costs):
    boundaries = [0]
    while boundaries[-1] < len(units):
        boundaries.append(boundaries[-1] + max(list_word_lengths(units, boundaries[-1], costs)))
    return boundaries


def segment_backward(units, costs):
    reversed_words = {word[::-1] for word in costs}
    boundaries = segment_forward([unit[::-1] for unit in reversed(units)], reversed_words)
    return [len(units) - boundary for boundary in reversed(boundaries)]


def segment_bidirectional(units, costs):
    def count_words_and_singles(boundaries):
        return len(boundaries), sum(b - a == 1 for a, b in pairwise(boundaries))

    directions, boundaries = (segment_backward(units, costs), segment_forward(units, costs)), [0]
    for start, stop in pairwise(sorted(set(directions[0]) & set(directions[1]))):
        boundaries += min(
            ([c for c in direction if start <= c <= stop] for direction in directions),
            key=count_words_and_singles,
        )[1:]
    return boundaries


def segment_mmseg(units, costs):
    rarest_cost = max(9000, *costs.values())

    def enumerate_chunks(position, word_count):
        is_clause_end = position == len(units) or (
            word_count < 3 and not units[position][0].isalnum()
        )
        if is_clause_end or not word_count:
            return [[]]
        lengths = list_word_lengths(units, position, costs)
        return [
            [n, *rest] for n in lengths for rest in enumerate_chunks(position + n, word_count - 1)
        ]

    def score_chunk(chunk):
        starts = accumulate(chunk[:-1], initial=boundaries[-1])
        singles = [units[start] for start, n in zip(starts, chunk, strict=True) if n == 1]
        log_frequency = sum(
            rarest_cost - costs.get(single_unit, rarest_cost) for single_unit in singles
        )
        variance = pvariance(map(Fraction, chunk))
        return sum(chunk), Fraction(sum(chunk), len(chunk)), -variance, log_frequency, chunk[0]

    boundaries = [0]
    while boundaries[-1] < len(units):
        boundaries.append(
            boundaries[-1] + max(enumerate_chunks(boundaries[-1], 3), key=score_chunk)[0]
        )
    return boundaries


@pytest.mark.parametrize("seed", range(4))
def test_each_algorithm_matches_its_reference_implementation(seed, build_toy_dictionary):
    rng = random.Random(seed)
    words = sorted({"".join(rng.choices(ALPHABET, k=rng.randint(1, 5))) for _ in range(120)})
    costs = {word: rng.choice([1000, 2000, 9000]) for word in words}
    path = build_toy_dictionary(*(f"{word},{cost}" for word, cost in costs.items()))
    pieces = [*words, *ALPHABET, " ", "\r\n", "\0"]
    texts = ["".join(rng.choices(pieces, k=rng.randint(0, 8))) for _ in range(120)]
    for oracle in (segment_forward, segment_backward, segment_bidirectional, segment_mmseg):
        algorithm = oracle.__name__.removeprefix("segment_")
        segmenter = Segmenter(path, algorithm=algorithm, keep_whitespace=True)
        for text, actual in zip(texts, segmenter.segment_batch(texts).surfaces(), strict=True):
            units = UNIT.findall(text)
            assert actual == ["".join(units[a:b]) for a, b in pairwise(oracle(units, costs))]


@pytest.mark.parametrize(
    ("rows", "text", "expected"),
    [
        # 1+4+1 is longer than 2+1+1, which has less variance.
        pytest.param(["甲乙,0", "乙丙丁戊,0"], "甲乙丙丁戊己", "甲 乙丙丁戊 己", id="length"),
        # 1+3 has fewer words than 2+1+1, which has less variance.
        pytest.param(["甲乙,0", "乙丙丁,0"], "甲乙丙丁", "甲 乙丙丁", id="mean"),
        # 2+2 has less variance than 3+1, which has a frequent one-character word.
        pytest.param(
            ["甲乙,0", "丙丁,0", "甲乙丙,0", "丁,0"], "甲乙丙丁", "甲乙 丙丁", id="variance"
        ),
        pytest.param(["甲乙,0", "乙丙,0", "甲,10", "丙,20"], "甲乙丙", "甲 乙丙", id="frequency"),
        pytest.param(["甲乙,0", "乙丙,0", "甲,10", "丙,10"], "甲乙丙", "甲乙 丙", id="tie"),
    ],
)
def test_each_mmseg_rule_can_determine_the_result(rows, text, expected, build_toy_dictionary):
    assert (
        Segmenter(build_toy_dictionary(*rows), algorithm="mmseg").surfaces(text) == expected.split()
    )


def test_mmseg_reads_frequencies_from_the_dictionary():
    assert Segmenter("jieba", algorithm="mmseg").surfaces("设施和服务") == ["设施", "和", "服务"]


@pytest.mark.parametrize("algorithm", ["mmseg", "forward", "backward", "bidirectional"])
def test_latin_words_and_numbers_are_not_split(algorithm):
    words = Segmenter("jieba", algorithm=algorithm).surfaces("DNA型和A型café花3.14元，MP3")
    assert words == ["DNA", "型", "和", "A型", "café", "花", "3.14", "元", "，", "MP3"]


def test_word_alignment_propagates_across_tasks_in_a_long_line(build_toy_dictionary, small_tasks):
    path, text = build_toy_dictionary("哈哈,0"), "哈" * 150_001
    for algorithm, single_index in [
        ("mmseg", -1),
        ("forward", -1),
        ("backward", 0),
        ("bidirectional", 0),
    ]:
        words = Segmenter(path, algorithm=algorithm, threads=2).surfaces(text)
        assert words.pop(single_index) == "哈"
        assert words == ["哈哈"] * 75_000
    assert small_tasks.parallel_task_count
