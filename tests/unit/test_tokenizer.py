import copy
import multiprocessing
import pickle
import random
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from kugiri import Segmenter, Tokenizer, filters
from tests.support.texts import SENTENCES, generate_arbitrary_texts

TEXT, EXPECTED_SURFACES = "ＮＡＢＥ－Ｘで㈱のｶﾞｲﾄﾞを読んだ", ["nabe-x", "株", "ガイド", "読む"]


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer(
        Segmenter("ipadic", user_dictionary=["ＮＡＢＥ－Ｘ"]),
        [filters.Normalize(), filters.Replace({"(": " ", ")": " "})],
        [filters.KeepTags(["名詞", "動詞"]), filters.BaseForm(), filters.Lowercase()],
    )


@pytest.fixture(scope="module")
def texts():
    rng = random.Random(0)
    fragments = [*TEXT, "ＮＡＢＥ－Ｘ", "読んだ", "東京", "\0", "\ud800", "😀", "\n", " ", "\u3099"]
    return ["".join(rng.choices(fragments, k=rng.randrange(12))) for _ in range(150)]


def test_character_filters_apply_to_user_words(tokenizer):
    assert tokenizer(TEXT) == tokenizer.surfaces(TEXT) == EXPECTED_SURFACES
    assert tokenizer("NABE-X") == ["nabe-x"]
    assert tokenizer.filter_text("ＮＡＢＥ－Ｘ") == "NABE-X"


def test_tokenizer_without_filters_matches_segmenter(dictionary_name, texts):
    expected = list(Segmenter(dictionary_name).segment_batch(texts))
    assert list(Tokenizer(dictionary_name).segment_batch(texts)) == expected


def test_single_batch_and_stream_calls_agree(tokenizer, texts):
    expected = [None, *map(tokenizer.segment, texts), None]
    lines = [None, *texts, float("nan")]
    assert list(tokenizer.segment_batch(lines)) == expected
    assert list(tokenizer.segment_iter(iter(lines))) == expected
    for text, tokens in zip(texts, expected[1:], strict=False):
        assert all(0 <= t.start < t.end <= len(text) for t in tokens)


def test_nbest_results_are_filtered_with_original_offsets(tokenizer):
    results = tokenizer.segment_nbest(TEXT, 3)
    assert results[0][0] == tokenizer.segment(TEXT)
    unfiltered_results = tokenizer.segmenter.segment_nbest(tokenizer.filter_text(TEXT), 3)
    assert [cost for _, cost in results] == [cost for _, cost in unfiltered_results]


@pytest.mark.parametrize("method_name", ["segment", "surfaces", "filter_text", "__call__"])
def test_single_text_methods_reject_none(tokenizer, method_name):
    with pytest.raises(TypeError, match="must be a str"):
        getattr(tokenizer, method_name)(None)


def test_copies_and_spawned_processes_produce_same_tokens(tokenizer):
    assert len(pickle.dumps(tokenizer)) < 5_000
    assert (
        pickle.loads(pickle.dumps(tokenizer))(TEXT)
        == copy.deepcopy(tokenizer)(TEXT)
        == EXPECTED_SURFACES
    )
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(tokenizer.segment, TEXT).result() == tokenizer.segment(TEXT)


def test_unpickling_does_not_filter_user_words_twice():
    segmenter = Segmenter("ipadic", user_dictionary=["猫鍋将軍"])
    doubling_tokenizer = Tokenizer(segmenter, [filters.Replace({"鍋": "鍋鍋"})])
    assert pickle.loads(pickle.dumps(doubling_tokenizer))("猫鍋将軍") == ["猫鍋鍋将軍"]


def test_concurrent_calls_match_batch_result(tokenizer, texts):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tokenizer, texts)) == tokenizer.segment_batch(texts).surfaces()


def test_mutating_constructor_arguments_does_not_affect_tokenizer(ipadic):
    worker, words, mapping = ipadic.new_worker(), ["が"], {"犬": "猫"}
    tokenizer = Tokenizer(worker, [filters.Replace(mapping)], [filters.StopWords(words)])
    worker.set_keep_whitespace(True)
    words.append("猫")
    mapping.clear()
    assert tokenizer("犬が 好き") == ["猫", "好き"]


def test_optional_libraries_are_imported_only_when_used():
    script = """
import sys, kugiri
assert "kugiri.filters" not in sys.modules
kugiri.Tokenizer("ipadic", ["unicode_normalize"], ["lowercase"]).segment_batch(["A"]).surfaces()
assert not {"polars", "pandas", "yaml", "apsw"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("seed", range(12))
def test_single_text_calls_match_batch(seed):
    rng = random.Random(seed)
    character_filters = [
        filters.Normalize(rng.choice(["nfkc", "nfd", "nfc"])),
        filters.IterationMarks(),
        filters.Replace({"ａ": "ab", "日本": "和"}),
        filters.Regex("[0-9]{2}", ""),
    ]
    token_filters = [
        *(filters.StopTags(["助詞"]), filters.KeepTags(["名詞", "動詞", "記号"])),
        *(filters.BaseForm(), filters.Reading(), filters.Field("pronunciation", tags=["動詞"])),
        *(filters.Lowercase(), filters.Kana("hiragana"), filters.RemoveDiacritics(True)),
        *(filters.Length(0, 4), filters.StopWords(["する", "A"]), filters.DropPunctuation()),
        *(filters.Replace({"ー": "", "る": "ru"}), filters.KatakanaStem()),
    ]
    filter_lists = rng.sample(character_filters, rng.randint(0, 2)), rng.sample(token_filters, 5)
    tokenizer, texts = (
        Tokenizer("ipadic", *filter_lists),
        generate_arbitrary_texts(seed, 60) + SENTENCES["ja"],
    )
    expected = list(tokenizer.segment_batch(texts))
    assert list(map(tokenizer.segment, texts)) == expected
    assert list(map(tokenizer, texts)) == [list(map(str, tokens)) for tokens in expected]
