"""The table that `kugiri discover-words` writes."""

import csv
import io
from pathlib import Path

import pytest

from kugiri import Segmenter

TEXT = "今日は鍋奉行が来た。\nあの鍋奉行は厳しい。\n"


def parse_rows(table):
    return list(csv.reader(io.StringIO(table.removeprefix("\ufeff"))))[1:]


@pytest.mark.parametrize("pattern", ["ja-gsd", "ko-gsd", "zh-gsd"])
def test_table_is_a_user_dictionary_of_exactly_its_words(run_kugiri, corpus, pattern, caplog):
    dictionary = {"ja": "ipadic", "ko": "ko-dic", "zh": "jieba"}[pattern[:2]]
    Path("corpus.txt").write_text("\n".join(corpus(pattern)), "utf-8")
    run_kugiri("discover-words", "corpus.txt", "-d", dictionary, "--limit", 30, "-o", "words.csv")
    words = [row[0] for row in parse_rows(Path("words.csv").read_text("utf-8"))]
    assert len(words) == 30
    segmenter = Segmenter(dictionary, user_dictionary="words.csv")
    assert segmenter.segment_batch(words).surfaces() == [[word] for word in words]
    assert not caplog.records
    table = run_kugiri("discover-words", "corpus.txt", "-d", dictionary, "-u", "words.csv")
    assert set(words).isdisjoint(row[0] for row in parse_rows(table))


@pytest.mark.parametrize("prefix", ["=1+1", "+1", "-1", "@A1", "＝1", "\x1b=1", '=1,"2";\t=3'])
def test_example_stays_text(run_kugiri, prefix):
    table = run_kugiri("discover-words", "-", input=f"{prefix} 鍋奉行が来た。\n{TEXT}")
    word, count, example = parse_rows(table)[0]
    assert (word, count, example[0]) == ("鍋奉行", "3", "'")
    assert example.isprintable()
    Path("words.csv").write_text(table, "utf-8", newline="")
    assert Segmenter("ipadic", user_dictionary="words.csv").surfaces("鍋奉行") == ["鍋奉行"]


def test_several_files_in_another_encoding(run_kugiri):
    for name, line in zip("ab", TEXT.split(), strict=True):
        Path(name).write_text(line, "cp932")
    table = run_kugiri("discover-words", "a", "b", "--encoding", "cp932")
    assert parse_rows(table) == [["鍋奉行", "2", "今日は鍋奉行が来た。"]]


def test_empty_corpus_gives_only_the_header(run_kugiri):
    assert parse_rows(run_kugiri("discover-words", "-")) == []


def test_errors_leave_existing_files_unchanged(run_expecting_error):
    Path("corpus.txt").write_bytes(TEXT.encode() + b"\xff\n")
    Path("words.csv").write_text("猫\n", "utf-8")
    command = "discover-words", "corpus.txt", "-o", "words.csv"
    assert "corpus.txt:3" in run_expecting_error(*command)
    assert "both an input and the output" in run_expecting_error(*command, "-u", "words.csv")
    assert "--mode normal" in run_expecting_error(*command, "--mode", "search")
    assert "unfiltered" in run_expecting_error(*command, "--preset", "nouns")
    assert Path("words.csv").read_text("utf-8") == "猫\n"
