"""Base forms, pinyin and tags, against Kiwi, pypinyin and jieba.posseg."""

import pytest

from benchmarks import token_values
from benchmarks.token_values import compute_agreement
from kugiri import Segmenter


def read_corpus(shared, name):
    return (shared / "corpora" / f"{name}.txt").read_text("utf-8").splitlines()


def test_korean_base_forms_agree_with_kiwi(shared):
    lemmas = token_values.compare_lemmas(Segmenter("ko-dic"), read_corpus(shared, "ko-gsd")[:300])
    assert len(lemmas) > 300
    assert compute_agreement(lemmas) >= 0.95


@pytest.mark.parametrize("name", ["jieba", "cc-cedict"])
def test_every_han_character_has_pinyin_that_agrees_with_pypinyin(shared, name):
    syllables = token_values.compare_pinyin(Segmenter(name), read_corpus(shared, "zh-gsd"))
    assert all(syllable.actual.isascii() and syllable.actual for syllable in syllables)
    assert compute_agreement(syllables) >= 0.98


@pytest.mark.parametrize("word", ["單元", "別名", "關於", "列中"])
def test_new_word_has_the_tag_that_posseg_gives_it(word):
    """posseg ends these words in a middle state, or excludes a state of their characters."""
    from jieba import posseg

    assert [(token.surface, token.pos) for token in Segmenter("jieba").segment(word)] == list(
        map(tuple, posseg.cut(word))
    )


def test_new_personal_names_agree_with_posseg(shared):
    tags = token_values.compare_new_word_tags(Segmenter("jieba"), read_corpus(shared, "zh-gsd"))
    assert compute_agreement([tag for tag in tags if tag.expected == "nr"]) >= 0.95
    assert compute_agreement([tag for tag in tags if tag.actual == "nr"]) >= 0.9
    assert compute_agreement(tags) >= 0.9
