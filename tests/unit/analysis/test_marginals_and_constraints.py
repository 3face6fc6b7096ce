"""Compare marginals and partial parsing with an enumeration of all paths."""

import pickle
from collections import defaultdict

import numpy as np
import pytest

from kugiri import InputTooLargeError, OptionError, Segmenter
from kugiri.analysis import full_lattice

MAX_PATH_COUNT = 20_000
TEXTS = {"ipadic": "東京都 だ", "unidic": "東京都だ", "ko-dic": "나 는", "cc-cedict": "研究生命"}


def enumerate_paths(segmenter, text):
    paths = segmenter.segment_nbest(text, MAX_PATH_COUNT)
    assert 1 < len(paths) < MAX_PATH_COUNT
    return paths


def assert_marginals_match_paths(pairs, paths, theta):
    weights = np.exp([theta * (paths[0][1] - cost) for _, cost in paths])
    expected = defaultdict(float)
    for (tokens, _), weight in zip(paths, weights / weights.sum(), strict=True):
        for token in tokens:
            expected[token] += weight
    assert [token for token, _ in pairs] == paths[0][0]
    assert [p for _, p in pairs] == pytest.approx([expected[token] for token, _ in pairs])


@pytest.mark.parametrize(
    ("name", "options", "theta"),
    [
        ("ipadic", {}, 1 / 800),
        ("ipadic", {"mode": "decompose", "keep_whitespace": True}, 1 / 800),
        ("ipadic", {"compat": "mecab"}, 0.75),
        ("unidic", {}, 1 / 700),
        ("ko-dic", {}, 1 / 800),
        ("cc-cedict", {}, 1 / 1000),
    ],
)
def test_marginals_equal_sums_over_all_paths_with_default_theta(name, options, theta):
    segmenter, text = Segmenter(name, **options), TEXTS[name]
    paths = enumerate_paths(segmenter, text)
    assert_marginals_match_paths(segmenter.marginals(text), paths, theta)
    assert_marginals_match_paths(segmenter.marginals(text, 0.0003), paths, 0.0003)


def test_constraints_keep_only_the_paths_that_satisfy_them(ipadic):
    def satisfies_constraint(tokens):
        return any((t.start, t.end, t.details[1]) == (1, 3, "固有名詞") for t in tokens)

    paths = [path for path in enumerate_paths(ipadic, "東京都だ") if satisfies_constraint(path[0])]
    constraints = [(1, 3, "名詞,固有名詞")]
    assert ipadic.segment_partial("東京都だ", tokens=constraints) == paths[0][0]
    assert_marginals_match_paths(ipadic.marginals("東京都だ", tokens=constraints), paths, 1 / 800)


def test_lines_are_independent_of_lattice_grouping(ipadic, monkeypatch):
    monkeypatch.setattr(full_lattice, "LATTICE_GROUP_SIZE", 20)
    line = "外国人参政権 が\n"
    constraints = [(len(line) * number + 2, len(line) * number + 3) for number in range(9)]
    single_line = ipadic.marginals(line, tokens=constraints[:1])
    multiple_lines = ipadic.marginals(line * 9, tokens=constraints)
    assert [t.details for t, _ in multiple_lines] == [t.details for t, _ in single_line] * 9
    assert [p for _, p in multiple_lines] == pytest.approx([p for _, p in single_line] * 9)


@pytest.mark.parametrize("text", ["", " ", "\n\n", "猫 ", "a\tb\r\nc\0", "😀" * 40 + "\ud800"])
def test_unconstrained_tokens_equal_those_of_segment(dictionary_name, text):
    segmenter = Segmenter(dictionary_name, algorithm="viterbi")
    pairs = segmenter.marginals(text)
    assert (
        [token for token, _ in pairs] == segmenter.segment_partial(text) == segmenter.segment(text)
    )
    assert all(0 < p <= 1 for _, p in pairs)


def test_random_constraints_are_satisfied(dictionary_name):
    segmenter = Segmenter(dictionary_name, algorithm="viterbi", protect=["url", "number"])
    text, rng = "東京 で 학교에서 3.14 研究生命 http://a.jp/b を", np.random.default_rng(0)
    for _ in range(25):
        start, end, boundary = sorted(rng.choice(len(text) + 1, 3, replace=False))
        pattern = str(
            rng.choice(
                ["*", *sorted({tag[0] for tag in segmenter.dictionary.features.distinct_tags})]
            )
        )
        tokens = segmenter.segment_partial(
            text, boundaries=[boundary], tokens=[(start, end, pattern)]
        )
        assert not any(token.start < boundary < token.end for token in tokens)
        (token,) = (token for token in tokens if (token.start, token.end) == (start, end))
        assert pattern in ("*", token.details[0])
        assert "".join(map(str, tokens)).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize(
    ("compat", "pattern", "details"),
    [("mecab", '製品,"a,b"', ("製品", "a,b")), (None, "助詞,終助詞", ("助詞", "終助詞"))],
)
@pytest.mark.parametrize("line_count", [1, 3000])
def test_unmatched_pattern_produces_a_synthetic_unknown_word(compat, pattern, details, line_count):
    segmenter = Segmenter("ipadic", compat=compat)
    synthetic, following, *_ = segmenter.segment_partial(
        "猫だ\n" * line_count, tokens=[(0, 1, pattern)]
    )
    for token in (synthetic, pickle.loads(pickle.dumps(synthetic))):
        assert (token.details, token.pos, token.is_unknown) == (details, details[0], True)
    assert (synthetic.surface, synthetic.byte_end, following.is_unknown) == ("猫", 3, False)


def test_invalid_constraint_is_rejected_without_hashing_the_dictionary(ipadic, monkeypatch):
    monkeypatch.setattr(ipadic.dictionary, "check_hashes", pytest.fail)
    with pytest.raises(OptionError, match="a boundary"):
        ipadic.marginals("猫", boundaries=[9])


def test_user_word_segments_share_a_probability_and_a_constraint_overrides_them(tmp_path):
    (path := tmp_path / "words.csv").write_text("鍋奉行,鍋 奉行,ナベ ブギョウ,名詞\n", "utf-8")
    segmenter = Segmenter("ipadic", user_dictionary=path)
    (first_token, first_probability), (_, second_probability), _ = segmenter.marginals(
        "鍋奉行だ", 0
    )
    assert (first_token.surface, first_probability) == ("鍋", second_probability)
    assert list(map(str, segmenter.segment_partial("鍋奉行だ", tokens=[(0, 3)]))) == [
        "鍋奉行",
        "だ",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"boundaries": [9]}, "a boundary must be an integer from 0 to 5"),
        ({"tokens": [(0, 2), (1, 3)]}, "overlap"),
        ({"tokens": [(0, 2)], "boundaries": [1]}, "inside"),
        ({"tokens": [(2, 2)]}, "must end after its start"),
        ({"tokens": ["東京"]}, "a token must be"),
        ({"tokens": (0, 2)}, "a token must be"),
        ({"tokens": [(2, 5)]}, "line break"),
        ({"tokens": [(0, 2, "名詞\n動詞")]}, "contains a line break"),
        ({"tokens": [(0, 2, '"a\nb",c')]}, "contains a line break"),
        (
            {"tokens": [(0, 2, "名詞,固有")]},
            "has the tag '名詞,固有'. Did you mean '名詞,固有名詞'",
        ),
        ({"theta": -1}, "theta must be"),
        ({"theta": "1"}, "theta must be"),
    ],
)
def test_invalid_arguments_are_rejected(ipadic, arguments, message):
    with pytest.raises(OptionError, match=message):
        ipadic.marginals("東京都\n猫", **arguments)


def test_line_over_the_length_limit_is_rejected(ipadic):
    with pytest.raises(InputTooLargeError, match="200,000"):
        ipadic.marginals("猫だ。" * 70_000)


def test_long_text_has_the_analysis_of_its_lines(ipadic):
    line, count = "外国人参政権を調べる\n", 4000  # several lattices
    pattern = "動詞,自立,*,*,一段,基本形,外国"  # no entry matches, so the token is synthetic
    expected = ipadic.marginals(line, boundaries=[3], tokens=[(0, 2, pattern)])
    starts = range(0, len(line) * count, len(line))
    actual = ipadic.marginals(
        line * count,
        boundaries=[start + 3 for start in starts],
        tokens=[(start, start + 2, pattern) for start in starts],
    )
    assert expected[0][0].details[6] == "外国"
    assert [(t.start, t.details) for t, _ in actual] == [
        (start + t.start, t.details) for start in starts for t, _ in expected
    ]
    assert [p for _, p in actual] == pytest.approx([p for _, p in expected] * count)
