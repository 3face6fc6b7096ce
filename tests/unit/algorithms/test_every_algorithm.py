"""Test the behavior that jieba, MMSEG and maximum matching have in common."""

import subprocess
import sys

import pytest

from kugiri import Segmenter
from kugiri.errors import OptionError
from tests.support.texts import SENTENCES, generate_arbitrary_texts

ALGORITHM_NAMES = ["jieba", "mmseg", "forward", "backward", "bidirectional"]
OPTION_SETS = [{"algorithm": name} for name in ALGORITHM_NAMES] + [
    {"mode": "search"},
    {"mode": "full"},
]
for_each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHM_NAMES)
for_each_option_set = pytest.mark.parametrize(
    "options", OPTION_SETS, ids=lambda s: next(iter(s.values()))
)


@for_each_algorithm
def test_tokens_cover_any_text_and_use_the_lowest_cost_entry(algorithm, dictionary_name):
    segmenter = Segmenter(dictionary_name, algorithm=algorithm, keep_whitespace=True)
    texts = generate_arbitrary_texts(1, 20)
    for text, tokens in zip(texts, segmenter.segment_batch(texts), strict=True):
        assert "".join(token.surface for token in tokens) == text
        for token in tokens:
            assert text[token.start : token.end] == token.surface != ""
            entries = segmenter.dictionary.lookup(token.surface)
            assert token.is_unknown == (not entries)
            assert not entries or token.details == min(entries, key=lambda e: e.cost).details


@for_each_option_set
def test_result_is_independent_of_batching_and_threads(options, small_tasks):
    texts = [*generate_arbitrary_texts(2, 60), *SENTENCES["zh"], "", "。"]
    expected = list(map(Segmenter("jieba", threads=1, **options).surfaces, texts))
    batch = Segmenter("jieba", threads=3, **options).segment_batch(texts * 60)
    assert batch.surfaces() == expected * 60
    assert small_tasks.parallel_task_count
    assert Segmenter("jieba", **options).segment_batch([]).surfaces() == []


@for_each_option_set
def test_whitespace_is_dropped_unless_kept(options):
    text = " 你好\u3000\t世界\r\n"
    assert Segmenter("jieba", **options).surfaces(text) == ["你好", "世界"]
    kept = Segmenter("jieba", keep_whitespace=True, **options).surfaces(text)
    assert kept == [" ", "你好", "\u3000", "\t", "世界", "\r\n"]


@for_each_algorithm
@pytest.mark.parametrize(
    "option",
    [
        {"mode": "decompose"},
        {"compat": "mecab"},
        {"skip_whitespace": False},
        {"max_grouping_len": 3},
        {"unknown_word_ladder": False},
        {"space_penalty": True},
        {"hmm": True},
    ],
    ids=lambda option: next(iter(option)),
)
def test_unsupported_option_is_rejected(algorithm, option):
    with pytest.raises(OptionError, match=next(iter(option))):
        Segmenter("cc-cedict", algorithm=algorithm, **option)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "mmseg", "mode": "full"}, "mode='full'"),
        ({"mode": "full", "hmm": True}, "hmm=True"),
        ({"algorithm": "mseg"}, "Did you mean 'mmseg'"),
    ],
)
def test_invalid_option_combination_is_rejected(options, message):
    with pytest.raises(OptionError, match=message):
        Segmenter("jieba", **options)


def test_algorithm_is_imported_only_when_selected():
    code = "import sys, kugiri; kugiri.Segmenter('jieba'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "kugiri.kernels.jieba" in modules
    assert "kugiri.kernels.matching" not in modules


@for_each_option_set
def test_protected_spans_are_single_tokens_with_forced_boundaries(options):
    segmenter = Segmenter("jieba", protect=["url", "emoji", "科学院", "<.*?>", "(?:b)"], **options)
    text = "见https://example.com/a?c=1 中国科学院👨‍👩‍👧< >abc"
    expected = ["见", "https://example.com/a?c=1", "中国", "科学院", "👨‍👩‍👧", "< >", "a", "b", "c"]
    assert segmenter.surfaces(text) == expected
    assert not segmenter.segment(text)[3].is_unknown


@for_each_option_set
def test_user_words_may_contain_spaces_and_punctuation(options):
    words = ["Blue Kettle", "鍋1,000", "すし"]
    tokens = Segmenter("jieba", user_dictionary=words, **options).segment(
        "买Blue Kettle、鍋1,000和すし"
    )
    assert [token.surface for token in tokens if token.surface in words] == words
    assert not any(token.is_unknown for token in tokens if token.surface in words)


@for_each_option_set
def test_user_entry_takes_precedence_over_system_entry(options, tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("世界 50 custom\n", "utf-8")
    tokens = Segmenter("jieba", user_dictionary=path, **options).segment("世界")
    assert [(token.surface, token.pos) for token in tokens] == [("世界", "custom")]


@for_each_algorithm
def test_user_entry_takes_precedence_over_lower_cost_system_entry(algorithm, tmp_path):
    path = tmp_path / "words.csv"
    path.write_text("世界,0,0,12000,custom,*,*,*,*,*,*,*\n", "utf-8")
    tokens = Segmenter("cc-cedict", user_dictionary=path, algorithm=algorithm).segment("世界")
    assert [(token.surface, token.pos) for token in tokens] == [("世界", "custom")]


@for_each_option_set
def test_a_user_word_with_segments_is_split(options, tmp_path):
    path = tmp_path / "words.csv"
    path.write_text("杭研大厦,杭 研大厦,hang yandasha,nz\n", "utf-8")
    words = Segmenter("jieba", user_dictionary=path, **options).surfaces("在杭研大厦")
    assert [word for word in words if word != "大厦"] == ["在", "杭", "研大厦"]


@for_each_option_set
def test_protection_and_user_words_do_not_depend_on_threads(options, small_tasks):
    extra_options = {
        "protect": ["number", "emoji", "[あ-ん]{2,}"],
        "user_dictionary": ["の 、", "。a"],
    }
    texts = [text + "の 、中国。a" for text in generate_arbitrary_texts(3, 60)]
    expected = list(map(Segmenter("jieba", threads=1, **extra_options, **options).surfaces, texts))
    batch = Segmenter("jieba", threads=3, **extra_options, **options).segment_batch(texts * 40)
    assert batch.surfaces() == expected * 40
    assert small_tasks.parallel_task_count
