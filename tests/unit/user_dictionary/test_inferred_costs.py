"""Words with inferred costs are selected in context, and do not split longer words."""

import pickle
import random

import pytest

from benchmarks import user_words
from kugiri import Segmenter, UserDictionary
from tests.support.texts import SENTENCES, load_translated_lines

JAPANESE = pytest.mark.parametrize("name", ["ipadic", "unidic"])
PROPER_NOUN = "名詞-固有名詞"


def segment_to_string(name, words, text, **options):
    return " ".join(Segmenter(name, user_dictionary=words, **options).surfaces(text))


def get_language(name):
    return next(language for language, names in user_words.DICTIONARIES.items() if name in names)


@pytest.mark.parametrize("is_tagged", [False, True])
def test_recall_and_oversplitting_on_real_text(dictionary_name, is_tagged, corpus):
    language, baseline = get_language(dictionary_name), Segmenter(dictionary_name)
    lines, tag = corpus(f"{language}-gsd"), is_tagged and user_words.TAGS[language]
    # The fallback corpus, Django's translations, has fewer compounds than the GSD treebanks.
    is_fallback = set(lines) <= set(
        load_translated_lines({"zh": "zh_Hans"}.get(language, language))
    )
    min_compound_count, min_longer_word_count = (100, 150) if is_fallback else (1000, 200)
    # One sample expects about three misses with cc-cedict, which is too few to estimate a rate.
    samples = (user_words.measure_recall(baseline, lines, tag, 800, seed) for seed in range(5))
    counts = [count for sample in samples for count in sample.values()]
    total = sum(count.total for count in counts)
    assert total > 5 * min_compound_count
    assert sum(len(count.failures) for count in counts) <= 0.001 * total
    oversplit = user_words.measure_oversplitting(baseline, lines, tag, 400)
    assert oversplit.total > min_longer_word_count and oversplit.failures == []


def test_metrics_detect_missed_words_and_oversplitting(ipadic, monkeypatch):
    def patch_cost(cost):
        def add_user_words(baseline, words, tag):
            return baseline.replace(user_dictionary=[(w, 1285, 1285, cost, "名詞") for w in words])

        monkeypatch.setattr(user_words, "add_user_words", add_user_words)

    lines = [*SENTENCES["ja"], "国際会議の会場で電子辞書を買った。"]
    assert not user_words.measure_recall(ipadic, lines, None, 50)["own sentence"].failures
    assert not user_words.measure_oversplitting(ipadic, lines, None, 5).failures
    patch_cost(30000)
    assert user_words.measure_recall(ipadic, lines, None, 50)["own sentence"].rate == 1
    patch_cost(-30000)
    assert user_words.measure_oversplitting(ipadic, lines, None, 5).failures


@JAPANESE
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["スマホ", "ケース"], "スマホ ケース"),
        (["スマホ"], "スマホ ケース を 買う"),
        (["ズモ", "ペギ", "ヌポ"], "ズモ ペギ ヌポ だ"),
        (["スマホ", "ケース", "スマホケース"], "スマホケース を 買う"),
        ([("全員起立", PROPER_NOUN)], "全員起立 し た"),
        ([("日大", PROPER_NOUN)], "今日 大学 へ"),
        ([("日大", PROPER_NOUN)], "日大 へ 行く"),
        ([("京都", PROPER_NOUN)], "東京 都 に 住む"),
        (["ガイド", "ライン"], "ガイドライン"),
        (["にし"], "気 に し ない"),
        (["イタリア北部"], "フランス ・ イタリア北部 を"),
        (["リス"], "ヌポリスヂュ が"),
    ],
)
def test_japanese_words_in_context(name, words, expected):
    assert segment_to_string(name, words, expected.replace(" ", "")) == expected


def test_korean_word_is_suppressed_only_by_a_longer_word():
    segmenter = Segmenter("ko-dic", user_dictionary=[("라인", "NNP"), ("다가", "NNP")])
    assert [(t.surface, t.pos) for t in segmenter.segment("가이드라인 라인은 내려다보다가")] == [
        *(("가이드라인", "NNG"), ("라인", "NNP"), ("은", "JX"), ("내려다보", "VV"), ("다가", "EC"))
    ]


def test_explicit_cost_is_used_unchanged():
    assert (
        segment_to_string("ipadic", [("ライン", 1285, 1285, -20000, "名詞")], "ガイドライン")
        == "ガイド ライン"
    )
    words = [("東京タワー前", 1285, 1285, 0, "名詞"), ("タワー", PROPER_NOUN)]
    assert segment_to_string("ipadic", words, "東京タワー前で") == "東京タワー前 で"


@JAPANESE
def test_decompose_keeps_inferred_words_and_segments(name):
    words = [
        ("山川電機", PROPER_NOUN),
        ("日本経済新聞", "日本 経済新聞", "ニホン ケイザイシンブン", "紙"),
    ]
    tokens = Segmenter(name, "decompose", user_dictionary=words).segment("山川電機と日本経済新聞")
    assert [token.surface for token in tokens] == ["山川電機", "と", "日本", "経済新聞"]
    assert (tokens[3].pos, tokens[3].reading) == ("紙", "ケイザイシンブン")


def test_windowing_batching_and_compiling_do_not_change_tokens(
    dictionary_name, small_tasks, tmp_path
):
    rng, source = random.Random(0), "".join(SENTENCES[get_language(dictionary_name)])

    def sample_substring(min_length, max_length):
        return source[
            (start := rng.randrange(len(source) - 2)) : start + rng.randint(min_length, max_length)
        ]

    words = UserDictionary(sorted(filter(str.isalpha, {sample_substring(2, 4) for _ in range(60)})))
    texts = [
        "".join(sample_substring(3, 15) for _ in range(count)) for count in (1, 2, 5, 9, 200, 400)
    ]
    small_tasks.resize(window_size=10**5)
    reference = Segmenter(dictionary_name, user_dictionary=words)
    expected = list(map(reference.segment, texts))
    assert expected != list(map(Segmenter(dictionary_name).segment, texts))
    small_tasks.resize(max_short_text_length=4, window_size=8, chunk_size=300)
    compiled_directory = words.compile(dictionary_name, tmp_path / "words")
    assert (
        list(Segmenter(dictionary_name, user_dictionary=compiled_directory).segment_batch(texts))
        == expected
    )


def test_words_from_several_dictionaries_keep_their_priority(tmp_path):
    first = UserDictionary(["スマホ", "東京", ("朝鍋会", "朝 鍋会", "", "催し")])
    second = UserDictionary([("鍋奉行", 1285, 1285, 0, "名詞")])
    compiled_directories = [
        words.compile("ipadic", tmp_path / str(n)) for n, words in enumerate([first, second])
    ]
    words = [
        *compiled_directories,
        "スマホ",
        "ケース",
        "東京タワー前",
        ("夜鍋会", "夜鍋 会", "", "催し"),
    ]
    expected = "スマホ ケース と 朝 鍋会 の 鍋奉行 と 東京タワー前 の 夜鍋 会"
    assert segment_to_string("ipadic", words, expected.replace(" ", "")) == expected


@JAPANESE
@pytest.mark.parametrize(
    ("row", "text", "form", "reading"),
    [
        (("ググる", "動詞", "ググル"), "ググった", "ググっ", "ググッ"),
        (("ググる", "動詞", "ググル"), "ググらない", "ググら", "ググラ"),
        (("ググる", "動詞", "ググル"), "ググる人", "ググる", "ググル"),
        (("チルめる", "動詞", "チルメル"), "チルめた", "チルめ", "チルメ"),
        (("ぴえんする", "動詞", "ピエンスル"), "ぴえんしない", "ぴえんし", "ピエンシ"),
        (("エモい", "形容詞", "エモイ"), "エモかった", "エモかっ", "エモカッ"),
    ],
)
def test_verbs_and_adjectives_conjugate(name, row, text, form, reading):
    token = Segmenter(name, user_dictionary=[row]).segment(text)[0]
    assert (token.surface, token.base_form, token.pos, token.reading) == (form, *row[:2], reading)


def test_nouns_and_mecab_rows_do_not_conjugate():
    for row in ("ググる", "名詞"), ("ググる", 772, 772, 5000, "動詞"):
        assert "ググっ" not in segment_to_string("ipadic", [row], "ググった").split()


def test_extra_features_are_kept(tmp_path):
    details = ("名詞", "一般", *"****", "鍋奉行", "ナベ", "ナベ", "x", "a,b", "", "z")
    words = UserDictionary([("鍋奉行", 1285, 1285, "", *details), "朝鍋会"])
    for user_dictionary in words, words.compile("ipadic", tmp_path / "words"):
        batch = Segmenter("ipadic", user_dictionary=user_dictionary).segment_batch(
            ["鍋奉行と朝鍋会"]
        )
        token, *others = batch[0]
        assert token.details == pickle.loads(pickle.dumps(token)).details == details
        assert [len(other.details) for other in others] == [9, 9]
        assert batch.features.format_raw_rows(batch.entry)[0].endswith('ナベ,x,"a,b",,z')


def test_a_new_chinese_word_is_a_noun():
    segmenter = Segmenter("jieba", user_dictionary=["区块链", ("云原生", None, "nz")])
    assert [token.pos for token in segmenter.segment("区块链云原生")] == ["n", "nz"]


@JAPANESE
def test_unique_results_differ_in_their_tokens(name):
    segmenter = Segmenter(name, user_dictionary=[("東京大学", "東京 大学", "", "学校")])
    results = [
        tuple(t.surface for t in r) for r, _ in segmenter.segment_nbest("東京大学", 5, unique=True)
    ]
    assert results[0] == ("東京", "大学") and len(set(results)) == len(results) == 5


def test_decompose_keeps_a_word_with_an_explicit_cost():
    words = [("日本経済新聞", 1285, 1285, 5000, "名詞")]
    assert segment_to_string("ipadic", words, "日本経済新聞", mode="decompose") == "日本経済新聞"


@pytest.mark.parametrize("algorithm", ["viterbi", "jieba", "mmseg"])
def test_segments_respect_protect_and_keep_whitespace(algorithm):
    words = [("朝鍋会", "朝 鍋会", "", "x"), ("Blue Kettle", "Blue Kettle", "", "x")]
    segmenter = Segmenter("jieba", algorithm=algorithm, user_dictionary=words)
    assert segmenter.surfaces("朝鍋会 Blue Kettle") == ["朝", "鍋会", "Blue", "Kettle"]
    assert segmenter.replace(protect=["朝鍋会"]).surfaces("朝鍋会") == ["朝鍋会"]
    assert segmenter.replace(keep_whitespace=True).surfaces("Blue Kettle") == [
        "Blue",
        " ",
        "Kettle",
    ]
