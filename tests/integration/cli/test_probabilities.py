"""The flags -m, -t, -a and -p, compared with MeCab."""

import csv
import ctypes.util
import json
import random
import re
from pathlib import Path

import numpy as np
import pytest

from kugiri.analysis import full_lattice
from kugiri.cli import partial_input, reading

COMPAT = ("segment", "--compat", "mecab")
WORDS = [
    *("東京都に住む", "すもももももも", "外国人参政権", "食べられなかった", "カタカナー", "田中一"),
    *("Python", "3.14", "𠮷野家", "は尾張氏", "一二三", "。", "、", "猫", "ぬぽ", "魑魅魍魎", "!?"),
    "a" * 30,
]
PATTERNS = ["*", "名詞", "名詞,固有名詞,人名", "*,一般", "動詞", "記号", "感動詞", "自作,品詞"]
MARGINAL_TEMPLATE = r"%m %s %pb %P %pP %pA %pB\n"
MARGINAL_FLAGS = ["-F", MARGINAL_TEMPLATE, "-B", MARGINAL_TEMPLATE, "-E", MARGINAL_TEMPLATE]
COST_TEMPLATE = r"%M|%pS|%H|%s|%h|%pb|%ps|%pL|%c|%pc|%pC|%pn\n"


def generate_sentences(count, words=(*WORDS, " の", "\tが")):
    rng = random.Random(0)
    return "".join("".join(rng.choices(words, k=rng.randrange(5))) + "\n" for _ in range(count))


def generate_partial_input(count):
    rng, rows = random.Random(1), []
    for line in generate_sentences(count, WORDS).splitlines():
        while line:
            size = rng.choice([1, 2, 3, 3, 4, 9, 28])
            rows.append(line[:size] + rng.choice(["", "\t" + rng.choice(PATTERNS)]))
            line = line[size:]
        rows.append(rng.choice(["EOS", "EOS", ""]))
    return "\n".join(rows) + "\n"


def assert_output_close(actual, expected, tolerance):
    """Assert that the texts are equal, except that decimal numbers may differ by `tolerance`."""
    actual, expected = (re.split(r"(-?\d+\.\d{6})", text) for text in (actual, expected))
    assert actual[::2] == expected[::2]
    numbers = (np.array(parts[1::2], float) for parts in (actual, expected))
    np.testing.assert_allclose(*numbers, tolerance, tolerance)


@pytest.mark.parametrize(
    "flags",
    [
        ["-m"],
        ["-m", *MARGINAL_FLAGS],
        ["-l2", *MARGINAL_FLAGS],
        ["-a"],
        ["-a", "-F", COST_TEMPLATE, "-E", COST_TEMPLATE],
    ],
    ids=" ".join,
)
def test_output_matches_mecab(run_kugiri, run_mecab, monkeypatch, flags):
    monkeypatch.setattr(full_lattice, "LATTICE_GROUP_SIZE", 500)
    text = generate_sentences(150)
    expected = run_mecab("ipadic", *flags, input=text)
    assert run_kugiri(*COMPAT, *flags, input=text).split("\n") == expected.split("\n")


@pytest.mark.parametrize(("name", "package"), [("ipadic", "ipadic"), ("unidic", "unidic_lite")])
def test_marginals_of_all_candidates_match_mecab(run_kugiri, run_mecab, name, package):
    flags, text = ["-O", "", "-a", "-m", *MARGINAL_FLAGS], generate_sentences(60)
    actual = run_kugiri(*COMPAT, "-d", name, *flags, input=text)
    assert_output_close(actual, run_mecab(package, *flags, input=text), 1e-6)


def run_libmecab(arguments, theta, lines):
    """Yield libmecab's output with theta set on the lattice, since the mecab command ignores -t."""
    path = ctypes.util.find_library("mecab") or pytest.skip("libmecab is not installed")
    library, dicdir = ctypes.CDLL(path), pytest.importorskip("ipadic").DICDIR

    def call_function(name, *values, restype=ctypes.c_void_p):
        function = getattr(library, f"mecab_{name}")
        function.restype = restype
        return (
            ctypes.c_void_p(function(*values)) if restype is ctypes.c_void_p else function(*values)
        )

    model = call_function("model_new2", f"-r {dicdir}/mecabrc -d {dicdir} {arguments}".encode())
    tagger, lattice = (
        call_function("model_new_tagger", model),
        call_function("model_new_lattice", model),
    )
    for line in map(str.encode, lines):
        call_function("lattice_set_sentence", lattice, line)
        call_function(
            "lattice_set_request_type", lattice, 8 | 32
        )  # MECAB_MARGINAL_PROB | MECAB_ALL_MORPHS
        call_function("lattice_set_theta", lattice, ctypes.c_double(theta))
        assert call_function("parse_lattice", tagger, lattice, restype=ctypes.c_int)
        yield call_function("lattice_tostr", lattice, restype=ctypes.c_char_p).decode()


def test_theta_matches_libmecab(run_kugiri):
    template, text = r"%m,%P,%pA,%pB\n", generate_sentences(60)
    expected = "".join(run_libmecab(f"-F {template}", 0.00125, text.splitlines()))
    actual = run_kugiri(*COMPAT, "-a", "-m", "-t", "0.00125", "-F", template, input=text)
    assert ",0.4" in expected
    assert_output_close(actual, expected, 1e-4)


@pytest.mark.parametrize(
    "flags",
    [[], ["-F", r"%m %H %s %c %pc %phl %ps\n", "-E", r"%S\n"], ["-a"], ["-m", *MARGINAL_FLAGS]],
    ids=" ".join,
)
def test_partial_parsing_matches_mecab(run_kugiri, run_mecab, monkeypatch, flags):
    monkeypatch.setattr(reading, "BATCH_LINES", 101)
    rows = (
        generate_partial_input(300)
        + "猫\n 東京\t名詞\nNew York\t*\n に\n東京都\t\nEOS\t\nが\t助詞\tx\n"
    )
    expected = run_mecab("ipadic", "-p", *flags, input=rows)
    assert run_kugiri(*COMPAT, "-p", *flags, input=rows).split("\n") == expected.split("\n")


def test_nbest_with_constraints_and_marginals_matches_mecab(run_kugiri, run_mecab):
    flags = ["-p", "-m", "-N3", "-F", r"%m %H %pb %P %pA\n", "-S", r"--\n"]
    rows = "外国人\n参政権\nEOS\n東\t名詞\n京都に\nEOS\n"
    assert run_kugiri(*COMPAT, *flags, input=rows) == run_mecab("ipadic", *flags, input=rows)


@pytest.mark.parametrize("name", ["mecab", "chasen", "json", "tsv", "csv"])
def test_printed_probabilities_match_the_api(run_kugiri, ipadic, name):
    text = "外国人参政権\txyz"
    lines = run_kugiri("segment", "-m", "-O", name, input=text).splitlines()
    if name == "json":
        actual = [token["probability"] for token in json.loads(lines[0])["tokens"]]
    elif name in ("tsv", "csv"):
        rows = csv.DictReader(lines, delimiter="," if name == "csv" else "\t")
        actual = [float(row["probability"]) for row in rows]
    else:
        actual = [float(line.split("\t")[-1]) for line in lines[:-1]]
    assert actual == pytest.approx([p for _, p in ipadic.marginals(text)], abs=1e-6)


def test_cumulative_values_continue_across_the_sentences_of_a_line(run_kugiri):
    template = r"%pb,%P,%pA,%pB,%pc,%pn\n"
    output = run_kugiri(
        "segment", "-am", "-F", template, "-E", template, input="猫\n東京都\t外国人"
    )
    rows = [line.split(",") for line in output.splitlines()]
    rows = rows[1 + next(i for i, row in enumerate(rows) if row[3] == "0.000000") :]
    marginal, alpha, beta, path_cost, node_cost = np.array([row[1:] for row in rows], float).T
    np.testing.assert_allclose(marginal, np.exp(alpha + beta - alpha[-1]), atol=1e-5)
    best_cost = json.loads(run_kugiri("segment", "-N1", "-Ojson", input="東京都\t外国人"))["cost"]
    on_best_path = np.array([row[0] == "*" for row in rows])
    assert path_cost[-1] == best_cost
    assert (
        path_cost[on_best_path][-3:-1] + node_cost[on_best_path][-2:]
        == path_cost[on_best_path][-2:]
    ).all()


def test_end_of_file_terminates_a_partial_sentence(run_kugiri):
    Path("a").write_bytes("\ufeff東\r\n京都\t名詞\r\n".encode())
    Path("b").write_text("猫\t\t\nEOS\t\t\n", "utf-8")
    assert run_kugiri("segment", "-p", "-Owakati", "a", "b") == "東 京都 \n猫 \n"


def test_padding_in_partial_input_is_ignored(run_kugiri):
    expected = run_kugiri("segment", "-p", input="東京都\nくぎり\t名詞\nEOS\n猫\nEOS\n")
    padded = "\n東京都\t\nくぎり\t名詞 \nEOS \n\n \n猫\t\t\nEOS\t\n\t\n"
    assert run_kugiri("segment", "-p", input=padded) == expected


def test_invalid_row_is_reported_after_earlier_sentences_are_printed(invoke_kugiri):
    result = invoke_kugiri("segment", "-p", "-Owakati", input="猫\nEOS\n犬\n\t名詞\n")
    assert (result.exit_code, result.stdout) == (1, "猫 \n")
    assert "<stdin>:4: the surface before the tab is empty" in result.stderr


def test_lone_carriage_return_is_reported(run_expecting_error):
    assert "<stdin>:1: a lone CR" in run_expecting_error("segment", "-p", input="猫\t名詞\rEOS\n")


def test_overlong_input_is_rejected_with_its_line_number(run_expecting_error, monkeypatch):
    monkeypatch.setattr(full_lattice, "MAX_LINE_LENGTH", 5)
    monkeypatch.setattr(partial_input, "MAX_LINE_LENGTH", 5)
    assert "<stdin>:2: for probabilities" in run_expecting_error(
        "segment", "-m", input="猫\n外国人参政権\n"
    )
    assert "<stdin>:3: the sentence has" in run_expecting_error(
        "segment", "-p", input="外国\n人参\n政権\n"
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-a", "-N2"], "cannot be combined with -N"),
        (["-m", "-t", "nan"], "theta must be a number"),
        (["-p", "-d", "jieba"], "needs algorithm='viterbi'"),
        (["-m", "--config", "base.json"], "filters"),
    ],
)
def test_unsupported_flag_combination_is_rejected(run_expecting_error, flags, message):
    Path("base.json").write_text('{"token_filters": [{"kind": "japanese_base_form"}]}')
    assert message in run_expecting_error("segment", *flags, input="")
