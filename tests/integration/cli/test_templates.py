"""MeCab's formats and templates, compared with the mecab command."""

import random
from pathlib import Path

import pytest

from kugiri import Segmenter
from kugiri.cli import reading
from kugiri.cli.formatting import render

FRAGMENTS = [
    *(
        "東京都に住む",
        "すもももももも",
        "食べられなかった",
        "カタカナー",
        "Python",
        "3.14",
        "𠮷野家",
    ),
    *("。", "、", " ", "  ", "\t", "　", '"', ",", "*", "%", "\\", "😀", "\n", "\n\n", "a" * 30),
]
TEXT = "".join(random.Random(0).choices(FRAGMENTS, k=1500)) + "\n"
ALL_SPECIFIERS = r"%s|%m|%M|%pS|%h|%t|%c|%pw|%pc|%ps|%pe|%pl|%pL|%phl|%phr|%pb|%L|%%|%H|%f[0]\n"
COMPAT = ("segment", "--compat", "mecab")


def split_lines(text):
    return text.split("\n")  # pytest compares long lists much faster than long strings.


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["-Owakati"],
        ["-Oyomi"],
        ["-Ochasen"],
        ["-Ochasen2"],
        ["-Osimple"],
        ["-Onone"],
        [
            "-F",
            "%pC %pn " + ALL_SPECIFIERS,
            "-B",
            "%S" + ALL_SPECIFIERS,
            "-E",
            "%pC %pn " + ALL_SPECIFIERS,
        ],
        ["-F", r"%f[0,4,1,6]\s%F\t[3,2,1]\\%F,[0,1]%F[[0,1]\a\n"],
        ["-F", "%m/", "-U", "", "-E", ""],
        ["-F", "", "-U", r"%M %ps %H\n"],
        ["-U", r"?%m\n"],
        ["-E", r"\n"],
        ["-M", "3", "-Owakati"],
    ],
    ids=" ".join,
)
def test_ipadic_output_matches_mecab(run_kugiri, run_mecab, arguments):
    expected = run_mecab("ipadic", *arguments, input=TEXT)
    assert split_lines(run_kugiri(*COMPAT, *arguments, input=TEXT)) == split_lines(expected)


@pytest.mark.parametrize(
    "arguments", [[], ["-Ochamame"], ["-O", ""], ["-O", "", "-F", ALL_SPECIFIERS]], ids=" ".join
)
def test_unidic_output_matches_mecab(run_kugiri, run_mecab, arguments):
    expected = run_mecab("unidic_lite", *arguments, input=TEXT)
    assert split_lines(run_kugiri(*COMPAT, "-d", "unidic", *arguments, input=TEXT)) == split_lines(
        expected
    )


def test_corpus_output_matches_mecab(run_kugiri, run_mecab, corpus):
    text = "\n".join(corpus("ja-*"))
    assert split_lines(run_kugiri(*COMPAT, input=text)) == split_lines(
        run_mecab("ipadic", input=text)
    )


def test_nbest_output_matches_mecab(run_kugiri, run_mecab):
    arguments = ["-N3", "-F", r"%m %H %pb\n", "-S", r"-- %s\n"]
    text = "東京都に住む\n\n外国人参政権\n"
    assert run_kugiri(*COMPAT, *arguments, input=text) == run_mecab(
        "ipadic", *arguments, input=text
    )


@pytest.mark.parametrize("case", ["autolink", "chartype", "katakana", "ngram"])
def test_mecab_test_cases_produce_their_expected_output(run_kugiri, shared, case):
    from kugiri_builder.compiler import compile_dictionary

    case_directory = shared / "mecab-cases" / case
    compile_dictionary(case_directory, "built", encoding="euc-jp")
    run_kugiri(
        "segment", "-d", "built", "--encoding", "euc-jp", case_directory / "test", "-o", "out"
    )
    assert Path("out").read_bytes() == (case_directory / "test.gld").read_bytes()


@pytest.mark.parametrize("name", ["mecab", "yomi", "json", "tsv"])
def test_output_is_independent_of_batch_and_cache_sizes(run_kugiri, monkeypatch, name):
    expected = run_kugiri("segment", "-O", name, input=TEXT)
    monkeypatch.setattr(reading, "_READ_BYTES", 701)
    monkeypatch.setattr(reading, "BATCH_BYTES", 701)
    monkeypatch.setattr(reading, "BATCH_LINES", 5)
    monkeypatch.setattr(render, "MAX_CACHE_BYTES", 2000)
    assert split_lines(run_kugiri("segment", "-O", name, input=TEXT)) == split_lines(expected)


def test_format_without_unknown_template_prints_unknown_words(run_kugiri):
    assert run_kugiri("segment", "-Osimple", input="東京xyz") == (
        "東京\t名詞-固有名詞-地域-一般\nxyz\t名詞-固有名詞-組織\nEOS\n"
    )


def test_field_missing_from_a_short_row_prints_nothing(run_kugiri):
    assert (
        run_kugiri("segment", "-F", "%m(%f[7])", "-E", "", input="東京xyz")
        == "東京(トウキョウ)xyz()"
    )


def test_template_flags_override_a_named_format(run_kugiri):
    assert run_kugiri("segment", "-Oyomi", "-E", "。", input="東京xyz") == "トウキョウxyz。"
    assert run_kugiri("segment", "-d", "unidic", "-F", "%m/", input="東京xyz") == "東京/xyz/EOS\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-F", "%P"], "marginal"),
        (["-F", "%pi"], "internal nodes"),
        (["-F", "100%"], "write %% for a percent sign"),
        (["-E", "%q"], "%q is not a valid specifier"),
        (["-F", "%f[9]"], "field 9 is out of range"),
        (["-F", "%f[1"], "requires field numbers"),
        (["-F", "%F[0]"], "requires a separator"),
        (["-F", r"\q"], "is not a valid escape"),
        (["-F", "a\\"], "is not a valid escape"),
        (["-F", "\udcff"], "not valid UTF-8"),
        (["-F", "%pc", "--algorithm", "forward"], "requires --algorithm viterbi"),
        (["-O", "chsen"], "Did you mean 'chasen'"),
        (["-O", "json", "-F", "%m"], "takes no templates"),
        (["--fields", "pos"], "requires -O json"),
        (["-O", "tsv", "--fields", "surfac"], "Did you mean 'surface'"),
    ],
)
def test_invalid_format_is_rejected_before_reading_input(run_expecting_error, arguments, message):
    assert message in run_expecting_error("segment", *arguments, input="")


def test_cost_specifier_is_rejected_for_user_words_with_segments(run_kugiri, run_expecting_error):
    Path("whole.csv").write_text("鍋奉行,1285,1285,-7,名詞\n", "utf-8")
    assert run_kugiri("segment", "-u", "whole.csv", "-F", "%c ", input="鍋奉行") == "-7 EOS\n"
    Path("split.csv").write_text("鍋奉行,鍋 奉行,ナベ ブギョウ,名詞\n", "utf-8")
    assert "split into segments" in run_expecting_error("segment", "-u", "split.csv", "-F", "%c")


@pytest.mark.parametrize("output_flags", [[], ["-N", "3"], ["-m"], ["--keep-whitespace"]])
@pytest.mark.parametrize(
    ("name", "mode", "text"),
    [
        ("ko-dic", "normal", " 학교 에 갔 다"),
        ("ipadic", "decompose", "関西国際空港とインターナショナルに行く"),
        ("ipadic", "normal", "\t猫が\t\t鳴く\t"),
    ],
)
def test_path_costs_are_those_of_the_search(run_kugiri, name, mode, text, output_flags):
    flags = ["segment", "-d", name, "--mode", mode, "-F", r"%pb|%m|%pn|%pc\n"]

    def run_template(*arguments):
        output = run_kugiri(*flags, *arguments, input=f"猫\n\n{text}\n")
        return [line.split("|") for line in output.splitlines()]

    total, eos_costs = 0, []
    rows = run_template("-E", r"|EOS|%pn|%pc\n", *output_flags)
    for _, surface, step, cumulative_cost in rows:
        total += int(step)
        assert int(cumulative_cost) == total
        if surface == "EOS":
            eos_costs.append(total)
            total = 0
    segmenter = Segmenter(name, mode=mode, keep_whitespace="--keep-whitespace" in output_flags)
    n = 3 if "-N" in output_flags else 1
    paths = [path for line in ("猫", "", text) for path in segmenter.segment_nbest(line, n)]
    assert eos_costs == [cost for _, cost in paths]
    # -a prints the cost of the best path to each node, straight from the lattice.
    nodes = run_template("-a", "-E", "", *{"--keep-whitespace"}.intersection(output_flags))
    best_nodes = {(row[1], row[3]) for row in nodes if row[0] == "*"}
    assert best_nodes <= {(row[1], row[3]) for row in rows}


def test_path_costs_are_rejected_for_overlapping_tokens(run_expecting_error):
    assert "overlap" in run_expecting_error("segment", "--mode", "search", "-F", "%pc")
