"""The kernels that apply rules, and the caches of the rules' results."""

import gc
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from kugiri import Segmenter, Tokenizer
from kugiri import filters as f
from kugiri.filters import memo
from kugiri.filters.rules import RunRule, SurfaceRule, WindowRule, WordRule
from tests.support.texts import SENTENCES, generate_arbitrary_texts

TEXT = "ｶﾞｲﾄﾞの三万五千円とＴＥＡ、1,500個のヷアヷ・ストア(かん)すごーーい東京大学"


@dataclass(frozen=True)
class RuleFilter(f.TokenFilter):
    rule: object

    def bind(self, context):
        return self.rule


def count_allocated_blocks():
    gc.collect()
    # The interpreter's attribute cache keeps names alive. Python 3.13 renamed the function.
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    return sys.getallocatedblocks()


def create_tokenizer(segmenter, rng=None):
    character_filters = [f.Normalize(), f.Squeeze(), f.IgnoreYomigana(), f.Regex("の", "のの")]
    token_filters = [
        *(f.JoinNumbers("名詞,数"), f.JapaneseNumber(), f.JoinKatakana(), f.Compound("名詞")),
        *(f.Field("reading", keep=True), f.StopTags("助詞"), f.Lowercase(), lambda tokens: tokens),
    ]
    if rng:
        character_filters, token_filters = (
            rng.sample(character_filters, 2),
            rng.sample(token_filters, 4),
        )
    return Tokenizer(segmenter, character_filters, token_filters)


@pytest.mark.parametrize("seed", range(8))
def test_joining_filters_agree_on_one_text_and_on_a_batch(seed):
    rng = random.Random(seed)
    tokenizer = create_tokenizer(Segmenter("ipadic", rng.choice(["normal", "search"])), rng)
    texts = ["".join(rng.choices([*TEXT, "東京大学"], k=rng.randrange(9))) for _ in range(40)]
    texts += [TEXT, *SENTENCES["ja"], *generate_arbitrary_texts(seed, 10)]
    assert list(map(tokenizer.segment, texts)) == list(tokenizer.segment_batch(texts))


def test_batch_with_many_distinct_words_agrees_with_its_parts(ipadic):
    tokenizer, words = create_tokenizer(ipadic), ipadic.dictionary.complete("ア")[:1200]
    texts = [
        f"{word}の{n}万 {chr(0x4E00 + n)}x{n}{chr(0x6000 + n)} {n}{n}"
        for n, word in enumerate(words)
    ]
    parts = [*tokenizer.segment_batch(texts[:30]), *tokenizer.segment_batch(texts[-30:])]
    tokens = list(tokenizer.segment_batch(texts))
    assert tokens[:30] + tokens[-30:] == parts


def test_rule_runs_once_per_distinct_word(ipadic):
    calls = []
    rule = SurfaceRule(lambda surface, entry: calls.append(surface) or surface)
    tokenizer = Tokenizer(ipadic, [], [RuleFilter(rule)])
    tokenizer("猫の猫の猫")
    tokenizer.segment_batch(["猫の猫の猫"] * 200)
    assert calls == ["猫", "の"]


def test_runs_and_windows_do_not_cross_gaps_or_texts(ipadic):
    runs, windows = [], []

    def record_run(words):
        runs.append([word[0] for word in words])
        return []

    def record_window(words, starts, text):
        windows.append(([word[0] for word in words], starts, text))
        return []

    def is_animal(word):
        return word[0] in "猫犬"

    rules = RunRule(is_animal, record_run), WindowRule(is_animal, record_window, 1, 1, margin=1)
    tokenizer = Tokenizer(ipadic, [], map(RuleFilter, rules))
    surfaces = tokenizer.segment_batch(["あの猫と犬です", "犬猫 犬", "猫"]).surfaces()
    assert surfaces == [["あの", "猫", "と", "犬", "です"], ["犬", "猫", "犬"], ["猫"]]
    assert runs == [["犬", "猫"]]
    assert windows == [
        (["猫", "と", "犬"], (1, 2, 3), "の猫と犬で"),
        (["犬", "猫", "犬"], (0, 1, 3), "犬猫 犬"),
        (["猫"], (0,), "猫"),
    ]


def test_cache_is_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(memo, "_MAX_CACHE_BYTES", 6400)
    cache = memo.RuleCache(str.upper, lambda key, result: len(key))
    for length in [*range(100), *range(200)]:
        for letter in "abc":
            assert cache[letter * length] == letter.upper() * length
            assert sum(map(len, cache)) <= 6400
    assert max(map(len, cache)) == 100


def test_threads_agree_while_caches_are_emptied_and_finalizers_run(ipadic, monkeypatch):
    tokenizer = create_tokenizer(ipadic)
    texts = [TEXT[start:] for start in range(len(TEXT))]
    expected = list(tokenizer.segment_batch(texts))
    monkeypatch.setattr(memo, "_MAX_CACHE_BYTES", 1 << 15)
    tokenizer, nested_results = create_tokenizer(ipadic), []

    class Cycle:
        def __init__(self):
            self.reference = self

        def __del__(self):
            nested_results.append(tokenizer.segment(TEXT) == expected[0])

    def segment_with_garbage(text):
        Cycle()
        return tokenizer.segment(text)

    thresholds = gc.get_threshold()
    gc.set_threshold(20, 10, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(segment_with_garbage, texts)) == expected
    finally:
        gc.set_threshold(*thresholds)
    assert set(nested_results) == {True}


@pytest.mark.parametrize(
    "rule",
    [
        SurfaceRule(lambda surface, entry: 1 / 0 if surface == "円" else surface),
        RunRule(lambda word: True, lambda words: [(words[0], "0", None)]),
        WordRule(lambda word: [(None, 0, 0)]),
    ],
)
def test_failing_rule_raises_and_leaks_nothing(ipadic, rule):
    tokenizer = Tokenizer(ipadic, [f.Normalize()], [f.Lowercase(), RuleFilter(rule)])

    def count_blocks_after_calls():
        for _ in range(100):
            with pytest.raises((ZeroDivisionError, TypeError, ValueError)):
                tokenizer.segment(TEXT)
        return count_allocated_blocks()

    first_count = count_blocks_after_calls()
    assert count_blocks_after_calls() - first_count < 50


def test_successful_calls_leak_nothing(ipadic):
    tokenizer = create_tokenizer(ipadic)

    def count_blocks_after_calls():
        for _ in range(60):
            tokenizer.segment(TEXT)
            tokenizer.segment_batch([TEXT, None])
        return count_allocated_blocks()

    first_count = count_blocks_after_calls()
    assert count_blocks_after_calls() - first_count < 50
