"""The segmenter settings that Lindera 7.0 added."""

import pickle

import pytest

from kugiri import OptionError, Segmenter, Tokenizer
from tests.support.texts import generate_arbitrary_texts


def test_break_characters_end_unknown_words_only_when_set():
    assert Segmenter("ipadic").surfaces("レノン・ジョン") == ["レノン・ジョン"]
    config = {"segmenter": {"dictionary": "ipadic", "break_characters": "・"}}
    tokenizer = pickle.loads(pickle.dumps(Tokenizer.from_config(config)))
    assert tokenizer("レノン・ジョン") == ["レノン", "・", "ジョン"]


def test_break_characters_split_system_words_only_in_decompose_mode():
    words = [word for word in Segmenter("ipadic").dictionary.complete("ア") if "・" in word[1:-1]]
    normal = Segmenter("ipadic", break_characters="・").segment_batch(words).surfaces()
    assert any(surfaces == [word] for word, surfaces in zip(words, normal, strict=True))
    decomposing = Segmenter("ipadic", "decompose", break_characters="・")
    assert all("・" in surfaces for surfaces in decomposing.segment_batch(words).surfaces())
    with_user_word = decomposing.replace(user_dictionary=["ヷ・ヸ"])
    assert with_user_word.surfaces("ヷ・ヸ") == ["ヷ・ヸ"]


@pytest.mark.parametrize("options", [{}, {"compat": "mecab"}, {"mode": "decompose"}])
def test_no_unknown_word_mixes_break_characters_with_others(options):
    characters = "・aア1"
    segmenter = Segmenter("ipadic", break_characters=characters, **options)
    texts = [*generate_arbitrary_texts(0, 60), "ヷアアヷ・・baab2112" * 400]
    for text, tokens in zip(texts, segmenter.segment_batch(texts), strict=True):
        assert tokens == segmenter.segment(text)
        assert all(len({c in characters for c in t.surface}) == 1 for t in tokens if t.is_unknown)


def test_break_characters_are_validated():
    with pytest.raises(OptionError, match="must be a str"):
        Segmenter("ipadic", break_characters=["・"])
    with pytest.raises(OptionError, match="not supported"):
        Segmenter("jieba", break_characters="・")


def test_embedded_sudachidict_is_the_sudachi_dictionary():
    assert Segmenter("embedded://sudachidict").dictionary.name == "sudachi"
