"""Tests of `kugiri-build train`, with the real dictionaries as seeds."""

import random

import pytest

from kugiri import Segmenter
from kugiri.corpus import parse_corpus
from kugiri.evaluation import evaluate
from kugiri_builder.train.training import train_dictionary
from kugiri_formats.verification import verify_artifact
from tests.support.builder import run_builder
from tests.support.texts import load_translated_lines

CORRECTIONS = """外国 人 参政 権 に 反対 する
ここ で は きもの を 脱ぐ
東京 都 に 新しい ぷにぷに もち 店 が できた
関西 国際 空港 に 着い た
"""


def train_segmenter(tmp_path, seed, corpus):
    (tmp_path / "corpus").write_text(corpus, "utf-8")
    run_builder("train", seed, "--corpus", tmp_path / "corpus", "-o", tmp_path / "out")
    return Segmenter(tmp_path / "out")


def test_adaptation_applies_corrections_and_reports_contradictions(tmp_path, ipadic, caplog):
    corrected = [line.split() for line in CORRECTIONS.splitlines()]
    assert sum(ipadic.surfaces("".join(words)) != words for words in corrected) >= 3
    segmenter = train_segmenter(
        tmp_path, "ipadic", CORRECTIONS + "くる まで 待つ\nくるま で 待つ\n"
    )
    assert [segmenter.surfaces("".join(words)) for words in corrected] == corrected
    assert caplog.text.count("the analysis still differs") == 1
    assert segmenter.dictionary.name == "ipadic-trained"
    assert segmenter.surfaces("人参を買った") == ["人参", "を", "買っ", "た"]


def test_adaptation_corrects_tags_and_readings(tmp_path):
    rows = [
        ("日本橋", "名詞,固有名詞,地域,一般,*,*,日本橋,ニッポンバシ,ニッポンバシ"),
        ("の", "助詞,連体化,*,*,*,*,の,ノ,ノ"),
        ("クギリン", "名詞,固有名詞,人名,名,*,*,クギリン,クギリン,クギリン"),
    ]
    segmenter = train_segmenter(
        tmp_path, "ipadic", "".join(f"{w}\t{f}\n" for w, f in rows) + "EOS\n"
    )
    tokens = segmenter.segment("日本橋のクギリン")
    assert [(token.surface, ",".join(token.details)) for token in tokens] == rows


def format_analysis(segmenter, text):
    rows = (f"{token.surface}\t{','.join(token.details)}\n" for token in segmenter.segment(text))
    return "".join(rows) + "EOS\n"


def get_analyses(segmenter, lines):
    return [[(token.surface, token.details) for token in segmenter.segment(line)] for line in lines]


def test_reading_correction_applies_only_between_its_neighbors(tmp_path, ipadic, caplog):
    corpus = format_analysis(ipadic, "その方が来た").replace("ホウ,ホー", "カタ,カタ")
    corpus += format_analysis(ipadic, "その方がいい")
    segmenter = train_segmenter(tmp_path, "ipadic", corpus)
    assert "still differs" not in caplog.text
    texts = ["その方が来た", "昨日その方が話した", "その方がいい"]
    assert [
        token.reading
        for text in texts
        for token in segmenter.segment(text)
        if token.surface == "方"
    ] == ["カタ", "カタ", "ホウ"]
    other_lines = ["寝た方がいい", "その方へ行く", "右の方が広い", "方が", "その方"]
    assert get_analyses(segmenter, other_lines) == get_analyses(ipadic, other_lines)


@pytest.mark.parametrize("tags", [[""] * 4, ["/名詞", "/助詞", "/{}", "/助動詞"]])
def test_new_inflected_word_gets_its_class_and_base_form(tmp_path, tags):
    expected = {"ググっ": ("動詞", "ググる"), "エモかっ": ("形容詞", "エモい")}
    lines = (
        " ".join(map(str.__add__, ["彼", "は", word, "た"], tags)).format(pos)
        for word, (pos, _) in expected.items()
    )
    segmenter = train_segmenter(tmp_path, "ipadic", "\n".join(lines))
    tokens = [segmenter.segment(f"彼は{word}た")[2] for word in expected]
    assert {token.surface: (token.pos, token.base_form) for token in tokens} == expected


def test_adapted_jieba_keeps_its_hmm_and_other_text(tmp_path, caplog):
    corpus = "他 位 于 内 蒙古 自治 区 的 东部\n1982 年 成 为 区切器\n李 小 福 和 王 大 锤 来 了\n"
    segmenter, seed = train_segmenter(tmp_path, "jieba", corpus), Segmenter("jieba")
    verify_artifact(tmp_path / "out")
    for line in corpus.splitlines():
        assert segmenter.surfaces(line.replace(" ", "")) == line.split()
    assert "杭研" in segmenter.surfaces("他来到了网易杭研大厦")
    lines = sorted(set(load_translated_lines("zh_Hans")))
    before, after = (model.segment_batch(lines).surfaces() for model in (seed, segmenter))
    assert evaluate(after, before).recall >= 0.99
    assert "WARNING" not in caplog.text


def test_adapted_jieba_has_corrected_tags_and_keeps_readings(tmp_path):
    segmenter = train_segmenter(tmp_path, "jieba", "他/r 研究/v 区切器/nz\n")
    tokens = segmenter.segment("他研究区切器")
    assert [token.pos for token in tokens] == ["r", "v", "nz"]
    assert tokens[1].reading == "yan2 jiu1"


def test_adaptation_is_independent_of_thread_count(tmp_path, ipadic):
    corpus = format_analysis(ipadic, "その方が来た").replace("ホウ,ホー", "カタ,カタ")
    sentences = [*parse_corpus(corpus.encode(), "a"), *parse_corpus(CORRECTIONS.encode(), "b")]
    first, second = (
        train_dictionary("ipadic", sentences, tmp_path / str(threads), threads=threads).metadata
        for threads in (1, 4)
    )
    assert first == second  # The metadata has the hash of each file.


def test_twenty_unidic_corrections_preserve_other_text(tmp_path, ipadic):
    """UniDic's segmentation serves as the corrections, so that no gold corpus is needed."""
    lines = sorted(set(filter(str.isalpha, load_translated_lines("ja"))))
    unidic_words = Segmenter("unidic").segment_batch(lines).surfaces()
    corrections = [words for words in unidic_words if ipadic.surfaces("".join(words)) != words]
    corrections = random.Random(0).sample(corrections, 20)
    segmenter = train_segmenter(tmp_path, "ipadic", "\n".join(map(" ".join, corrections)))
    assert [segmenter.surfaces("".join(words)) for words in corrections] == corrections
    other_lines = sorted(set(load_translated_lines("ja")) - set(lines))
    before, after = (model.segment_batch(other_lines).surfaces() for model in (ipadic, segmenter))
    assert evaluate(after, before).recall >= 0.99


def test_twenty_gold_corrections_preserve_other_text(tmp_path, ipadic, shared, corpus):
    gold = (shared / "corpora/ja-gsd.gold.tsv").read_text("utf-8").splitlines()
    corrections = [
        line for line in gold if ipadic.surfaces(line.replace("\t", "")) != line.split()
    ][:20]
    segmenter = train_segmenter(tmp_path, "ipadic", "\n".join(corrections))
    assert all(segmenter.surfaces(line.replace("\t", "")) == line.split() for line in corrections)
    before, after = (
        model.segment_batch(corpus("ja-botchan")).surfaces() for model in (ipadic, segmenter)
    )
    assert evaluate(after, before).recall >= 0.99


def test_retrained_word_list_reaches_minimum_f1(tmp_path, shared):
    gold = (shared / "corpora/zh-gsd.gold.tsv").read_text("utf-8").splitlines()
    segmenter = train_segmenter(tmp_path, "cc-cedict", "\n".join(gold[100:]))
    predicted = segmenter.segment_batch([line.replace("\t", "") for line in gold[:100]]).surfaces()
    assert evaluate(predicted, [line.split() for line in gold[:100]]).f1 >= 0.90
    with_user_word = segmenter.replace(user_dictionary=["区切器"])
    assert "区切器" in with_user_word.surfaces("我们使用区切器分词")


def test_korean_treebank_adds_no_eojeol(tmp_path):
    rows = [("친구가", "친구+가", "ncn+jcs"), ("왔다", "오+았+다", "pvg+ep+ef")]
    corpus = "".join(
        f"{index}\t{form}\t{lemma}\tX\t{xpos}\t_\t0\tdep\t_\t_\n"
        for index, (form, lemma, xpos) in enumerate(rows, 1)
    )
    segmenter = train_segmenter(tmp_path, "ko-dic", corpus)
    assert segmenter.surfaces("친구가 왔다") == ["친구", "가", "왔", "다"]
    assert "친구가" not in segmenter.dictionary
