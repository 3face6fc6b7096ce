"""The subcommands other than segment."""

import csv
import json
from pathlib import Path

import pytest

from kugiri import load_dictionary


def test_lookup_prints_entries_as_valid_csv(run_kugiri):
    rows = list(csv.reader(run_kugiri("lookup", "-d", "ko-dic", ",", "한국").splitlines()))
    entries = [entry for word in (",", "한국") for entry in load_dictionary("ko-dic").lookup(word)]
    assert rows == [[*map(str, entry[:4]), *entry.details] for entry in entries]


def test_lookup_completes_and_finds_variants(run_kugiri):
    completions = run_kugiri("lookup", "--prefix", "--surfaces", "--limit", 3, "東京")
    assert completions.splitlines() == load_dictionary("ipadic").complete("東京", 3)
    assert "霞が関" in run_kugiri("lookup", "--similar", "--surfaces", "霞ヶ関").splitlines()


def test_lookup_reports_missing_words_and_prints_the_others(invoke_kugiri):
    result = invoke_kugiri("lookup", "ないない語", "東京")
    assert (result.exit_code, result.stdout[:3]) == (1, "東京,")
    assert "'ないない語'" in result.stderr


def test_info_and_list_describe_each_dictionary(run_kugiri, dictionary_name):
    dictionary = load_dictionary(dictionary_name)
    description = run_kugiri("info", dictionary_name)
    assert all(word in description for word in (*dictionary.fields, dictionary.metadata["license"]))
    assert json.loads(run_kugiri("info", "-d", dictionary_name, "--json")) == dictionary.metadata
    assert all(
        name in run_kugiri("info", dictionary_name, "--notices")
        for name in dictionary.metadata["notices"]
    )
    rows = [line.split()[:2] for line in run_kugiri("list").splitlines()]
    assert [dictionary_name, dictionary.metadata["version"]] in rows


def test_compiled_user_dictionary_matches_its_source_and_rejects_other_dictionaries(
    run_kugiri, run_expecting_error
):
    Path("words.csv").write_bytes("鍋奉行\n".encode("cp932"))
    Path("more.csv").write_bytes("猫侍\n".encode())
    run_kugiri("compile-user", "words.csv", "--encoding", "cp932", "-o", "compiled")
    text, wakati = "鍋奉行と猫侍", ("segment", "-Owakati")
    assert (
        run_kugiri(*wakati, "-u", "compiled", "-u", "more.csv", input=text) == "鍋奉行 と 猫侍 \n"
    )
    expected = run_kugiri("segment", "-u", "words.csv", "--user-encoding", "cp932", input=text)
    assert run_kugiri("segment", "-u", "compiled", input=text) == expected
    assert "ipadic" in run_expecting_error(*wakati, "-d", "unidic", "-u", "compiled")
    assert "contains the word list" in run_expecting_error("compile-user", "words.csv", "-o", ".")


@pytest.mark.parametrize(
    "gold",
    ['"東京都"\t"に"\t"住む"\n"猫"', "東京都\tに\t住む\n猫\n", "\ufeff東京都 に  住む\r\n\r\n猫"],
)
def test_evaluate_scores_words(run_kugiri, gold):
    Path("predicted").write_text("\n東京 都 に 住む \n猫 \n", "utf-8")
    Path("text").write_text("東京都に 住む\n猫\n", "utf-8")
    expected = ["precision", "0.6000", "recall", "0.7500", "f1", "0.6667"]
    for arguments in ([], ["--predicted", "predicted"], ["--text", "text"]):
        assert run_kugiri("evaluate", "-", *arguments, input=gold.encode()).split() == expected


def test_evaluate_reports_invalid_input_with_its_line_number(run_expecting_error):
    Path("gold").write_text("猫 だ\n\n犬 だ\n", "utf-8")
    assert "gold:3: the texts differ" in run_expecting_error(
        "evaluate", "gold", "--predicted", "-", input="猫だ\n鳥だ"
    )
    assert "<stdin>:2: this and most" in run_expecting_error(
        "evaluate", "-", input="\n猫,だ\n犬,だ\n"
    )
    assert "no gold words" in run_expecting_error("evaluate", "-", input="\n")
    assert "overlapping" in run_expecting_error(
        "evaluate", "gold", "-d", "jieba", "--mode", "search"
    )


def test_lattice_infers_format_from_output_suffix(run_kugiri):
    run_kugiri("lattice", "東京都", "-o", "a.DOT")
    assert Path("a.DOT").read_text("utf-8") == run_kugiri("lattice", "東京都", "-O", "dot")


def test_lattice_requires_viterbi_for_the_jieba_dictionary(run_kugiri, run_expecting_error):
    assert "viterbi" in run_expecting_error("lattice", "-d", "jieba", "我们学习")
    assert "Best path" in run_kugiri("lattice", "-d", "jieba", "--algorithm", "viterbi", "我们学习")


def test_lattice_applies_character_filters_from_config(run_kugiri):
    filters = [{"kind": "unicode_normalize", "args": {"kind": "nfkc"}}]
    Path("c.json").write_text(json.dumps({"character_filters": filters}))
    assert run_kugiri("lattice", "--config", "c.json", "ｶﾞｲﾄﾞを") == run_kugiri("lattice", "ガイドを")
