"""The vectorized search matches the reference implementation under every option."""

import random

import numpy as np
import pytest

from kugiri import Segmenter
from kugiri.algorithms import checkpointed_viterbi, windows
from kugiri.kernels.primitives import viterbi_forward
from tests.support.models import TOY_ALPHABET, RealModel, ToyModel
from tests.support.oracle import Oracle, to_triples
from tests.support.texts import SENTENCES, generate_arbitrary_texts

SPACE_PENALTY = {"rules": [{"pos": ["J"], "cost": 2}, {"pos": ["V", "J"], "cost": 1500}]}


def generate_options(rng):
    return {
        "mode": rng.choice(["normal", "decompose"]),
        "keep_whitespace": rng.random() < 0.25,
        "skip_whitespace": rng.random() < 0.75,
        "max_grouping_len": rng.choice([None, None, 0, 1, 3]),
        "unknown_word_ladder": rng.random() < 0.7,
        "space_penalty": rng.choice([False, SPACE_PENALTY]),
        "compat": rng.choice([None, None, "mecab"]),
        "protect": rng.choice([[], [], ["a ?b"], ["[山一]川*| 1"]]),
    }


def generate_user_word_options(model):
    """Return user words and removed words, or with probability 0.5 no options.

    Some of the user words have the same surface as a system word.
    """
    surfaces = {model.generate_text(model.rng.randint(1, 5)).strip() for _ in range(12)} - {""}
    rows = [
        (surface, *row[:3], *row.details)
        for surface in sorted(surfaces)
        for row in model.generate_rows(2)
    ]
    options = {"user_dictionary": rows, "remove_words": model.rng.sample(sorted(model.words), 3)}
    return options if model.rng.random() < 0.5 else {}


def generate_repeated_text(model, repeat_counts):
    return model.generate_text(model.rng.randint(1, 3)) * model.rng.choice(repeat_counts)


def assert_batch_matches(segmenter, oracle, texts):
    for text, tokens in zip(texts, segmenter.segment_batch(texts), strict=True):
        assert to_triples(tokens) == oracle.tokenize(text), text
        assert len(text) > 30 or segmenter.segment(text) == tokens, text


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.quick
def test_best_paths_match_oracle_on_random_dictionaries(seed, tmp_path):
    model = ToyModel(seed)
    path = model.compile(tmp_path)
    for _ in range(4):
        options = generate_options(model.rng) | generate_user_word_options(model)
        alphabet = [*TOY_ALPHABET, "\n", "\t", "\r\n"]
        texts = [model.generate_text(model.rng.randint(0, 14), alphabet) for _ in range(60)]
        assert_batch_matches(Segmenter(path, **options), Oracle(model, **options), texts)


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.quick
def test_window_chunk_and_step_sizes_do_not_change_results(
    seed, tmp_path, monkeypatch, small_tasks
):
    # With sizes this small, windows often fail to converge, and every retry size is exercised.
    monkeypatch.setattr(windows, "MIN_OVERLAP", 1 + seed % 4)
    small_tasks.resize(
        max_short_text_length=4, window_size=8, chunk_size=60, min_task_size=20, task_size=150
    )
    monkeypatch.setattr(viterbi_forward, "WIDE_STEP_NODES", [0, 20, 60][seed % 3])
    monkeypatch.setattr(viterbi_forward, "STEP_GROUP_NODES", 100)
    model = ToyModel(100 + seed)
    options = generate_options(model.rng) | generate_user_word_options(model)

    def generate_long_text():
        run_count, repeat_counts = model.rng.randint(1, 40), [1, 1, 1, 1, 2, 5, 40]
        return "".join(generate_repeated_text(model, repeat_counts) for _ in range(run_count))

    texts = [generate_long_text() for _ in range(8)]
    segmenter = Segmenter(model.compile(tmp_path), threads=2, **options)
    assert_batch_matches(segmenter, Oracle(model, **options), texts)
    assert small_tasks.parallel_task_count


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.quick
def test_unconverged_sentences_use_checkpointed_viterbi(seed, tmp_path, monkeypatch, small_tasks):
    def report_all_windows_unconverged(sentence_index, result):
        return np.flatnonzero(sentence_index[1:] == sentence_index[:-1])

    calls, find_checkpointed_path = [], checkpointed_viterbi.find_checkpointed_path

    def record_call(*arguments):
        calls.append(arguments)
        return find_checkpointed_path(*arguments)

    monkeypatch.setattr(checkpointed_viterbi, "find_checkpointed_path", record_call)
    monkeypatch.setattr(windows, "_find_unconverged_windows", report_all_windows_unconverged)
    monkeypatch.setattr(windows, "MAX_WINDOW_SIZE", 8)
    small_tasks.resize(max_short_text_length=4, window_size=8, task_size=[6, 18, 60][seed % 3])
    model = ToyModel(300 + seed)
    options = generate_options(model.rng) | generate_user_word_options(model)
    runs = [generate_repeated_text(model, [1, 1, 2, 3, 25]) for _ in range(24)]
    texts = ["".join(runs[:14]), "山", "".join(runs[14:]) + " " * 90]
    segmenter = Segmenter(model.compile(tmp_path), threads=1, **options)
    assert_batch_matches(segmenter, Oracle(model, **options), texts)
    assert len(calls) >= 2


@pytest.mark.parametrize("name", ["ipadic", "ko-dic"])
def test_best_paths_match_oracle_on_real_dictionaries(name):
    model, rng = RealModel(name), random.Random(name)
    texts = generate_arbitrary_texts(3, 40) + SENTENCES["ja"] + SENTENCES["ko"]
    texts += ["".join(SENTENCES["ja"]) * 3, "𠮷田さんと𩸽𠮷𠮷𠮷", "사과ㆍ배ㆍ포도ㆍㆍ"]
    penalty = {"space_penalty": model.dictionary.metadata["space_penalty"]}
    assert_batch_matches(Segmenter(name), Oracle(model, **penalty), texts)
    for _ in range(2):
        options = generate_options(rng) | penalty
        assert_batch_matches(Segmenter(name, **options), Oracle(model, **options), texts)


@pytest.mark.parametrize("kanji", ["\u3400", "\u4e00", "\u9fff", "\uf900", "\U00020bb7"])
@pytest.mark.quick
def test_decompose_mode_applies_kanji_penalty_to_every_kanji_block(kanji, tmp_path):
    model, text = ToyModel(0, max_homographs=1), kanji * 3
    model.words[text] = model.generate_rows(1)
    results = Segmenter(model.compile(tmp_path), mode="decompose").segment_nbest(text, 300)
    paths = Oracle(model, mode="decompose").enumerate_paths(text)
    assert [cost for _, cost in results] == [cost for cost, _ in paths]


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.quick
def test_nbest_matches_exhaustive_enumeration(seed, tmp_path):
    model = ToyModel(200 + seed, max_homographs=2)
    options = generate_options(model.rng) | generate_user_word_options(model)
    options["skip_whitespace"] = True
    segmenter, oracle = Segmenter(model.compile(tmp_path), **options), Oracle(model, **options)
    for _ in range(6):
        text = model.generate_text(model.rng.randint(0, 5), TOY_ALPHABET + "\n")
        paths = oracle.enumerate_paths(text)
        results = segmenter.segment_nbest(text, 300)
        assert results[0][0] == segmenter.segment(text)
        assert [cost for _, cost in results] == [cost for cost, _ in paths[:300]]
        # Every row has distinct features, so equal triples would be a duplicate path.
        distinct_results = {(cost, tuple(to_triples(tokens))) for tokens, cost in results}
        assert len(distinct_results) == len(results)
        assert distinct_results <= {(cost, tuple(tokens)) for cost, tokens in paths}

        min_cost_by_spans = {}
        for cost, tokens in paths:
            min_cost_by_spans.setdefault(tuple(token[:2] for token in tokens), cost)
        unique_results = segmenter.segment_nbest(text, 300, unique=True)
        assert [cost for _, cost in unique_results] == list(min_cost_by_spans.values())
        assert {
            tuple((token.start, token.end) for token in tokens): cost
            for tokens, cost in unique_results
        } == min_cost_by_spans

        expected_costs = [cost for cost, _ in paths if cost <= paths[0][0] + model.cost_unit][:300]
        limited_results = segmenter.segment_nbest(text, 300, cost_threshold=model.cost_unit)
        assert [cost for _, cost in limited_results] == expected_costs
