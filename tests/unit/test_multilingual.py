"""MultilingualTokenizer, compared with the Tokenizer of each language."""

import copy
import pickle
import random
from collections import Counter

import pandas as pd
import polars as pl
import pytest

import kugiri
from benchmarks.multilingual import compare_retrieval
from benchmarks.search import measure_retrieval, measure_term_retrieval, read_sentences
from kugiri import FieldError, MultilingualTokenizer, OptionError, Segmenter, Tokenizer
from kugiri.filters import Synonyms
from kugiri.integrations import pandas as kugiri_pandas
from kugiri.integrations import polars as kugiri_polars
from kugiri.multilingual.languages import detect_language
from kugiri.multilingual.routing import Router

NAMES = ["ipadic", "ko-dic", "cc-cedict"]
FRAGMENTS = [
    *("が好き", "은 "),
    *(
        "本を読んだ",
        "ｶﾞｲﾄﾞ",
        "東京駅",
        "世界文化",
        "大学",
        "학교에 갔다",
        "韓國의",
        "我们学习",
        "電腦",
    ),
    *(
        "iPhone15",
        "C++",
        "3,980",
        "😀",
        "葛\U000e0100",
        " ",
        "\n",
        "。",
        "，",
        "「",
        "」",
        "(",
        "\0",
    ),
]


def generate_texts(count):
    generator = random.Random(0)
    return ["".join(generator.choices(FRAGMENTS, k=generator.randrange(7))) for _ in range(count)]


def describe_tokens(tokens):
    names = ("surface", "start", "end", "byte_start", "byte_end", "details", "pos", "language")
    return [[getattr(token, name) for name in names] for token in tokens]


@pytest.fixture(scope="module")
def plain():
    return MultilingualTokenizer(NAMES)


@pytest.fixture(scope="module")
def search():
    return MultilingualTokenizer(NAMES, preset="search")


def test_dictionary_language_is_detected(dictionary_name):
    expected = {"ipadic": "ja", "unidic": "ja", "ko-dic": "ko"}.get(dictionary_name, "zh")
    assert detect_language(kugiri.load_dictionary(dictionary_name)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello こんにちは 안녕 我们", "Hello/en こんにちは/ja 안녕/ko 我们/zh"),
        ("韓國의 한국(韓國)", "韓國/ko 의/ko 한국/ko (/ko 韓國/ko )/ko"),
        ("東京駅에서", "東京/ja 駅/ja 에서/ko"),
        ("我喜欢ポケモン", "我/zh 喜欢/zh ポケモン/ja"),
        ("猫だ。我是学生。", "猫/ja だ/ja 。/ja 我/zh 是/zh 学生/zh 。/zh"),
        ("猫と 3개", "猫/ja と/ja 3/ko 개/ko"),
        ("「大学」と", "「/ja 大学/ja 」/ja と/ja"),
        ("大学 图书", "大学/zh 图书/zh"),
        ("電腦", "電腦/zh"),
        ("2024", "2024/und"),
        ("", ""),
    ],
)
def test_tokens_have_the_language_of_their_run(plain, text, expected):
    assert [f"{t}/{t.language}" for t in plain.segment(text)] == expected.split()


@pytest.mark.parametrize("language", ["ja", "ko", "zh"])
def test_text_in_one_language_has_the_tokens_of_its_dictionary(plain, corpus, shared, language):
    """This needs whole sentences. A short message of only Han characters is often ambiguous."""
    lines = [line for line in corpus(f"{language}-gsd") if len(line) > 15][:300]
    expected = plain.tokenizers[language].segment_batch(lines).surfaces()
    actual = plain.segment_batch(lines).surfaces()
    assert sum(a != b for a, b in zip(actual, expected, strict=True)) <= len(lines) // 100


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ポケモン은 귀엽다", ["ポケモン", "귀엽"]),
        ("「东京」에 갔다", ["东京", "가"]),
        ("김치が好き", ["김치", "好き"]),
        ("김치にんにく", ["김치", "にんにく"]),
    ],
)
def test_particle_after_another_language_is_a_particle(plain, search, text, expected):
    assert search(text) == search.segment_batch([text]).surfaces()[0] == expected
    assert plain.segment_nbest(text, 2)[0][0] == plain.segment(text)
    assert ")" not in plain.extract_terms(text)
    last_token = search.segment(text)[-1]
    assert search.positions(text)[-1].end == last_token.end


def test_tokens_cover_the_original_text(plain):
    texts = generate_texts(300)
    for text, tokens in zip(texts, plain.segment_iter(iter(texts)), strict=True):
        assert "".join("".join(map(str, tokens)).split()) == "".join(text.split())
        for token in tokens:
            assert text[token.start : token.end] == token.surface
            assert text.encode()[token.byte_start : token.byte_end].decode() == token.surface


def test_batch_equals_single_calls(search):
    texts = generate_texts(50)
    expected = list(map(search.segment, texts))
    batch = search.segment_batch([*texts, None])
    for actual in (batch, pickle.loads(pickle.dumps(batch))):
        assert list(map(describe_tokens, list(actual)[:-1])) == list(map(describe_tokens, expected))
        assert (actual[7], actual[-1]) == (expected[7], None)
    assert batch.surfaces() == [*map(search, texts), None]
    names = ["start", "end", "byte_end", "language", "pos", "base_form", "reading", "is_unknown"]
    rows = [tuple(getattr(t, name) for name in names) for tokens in expected for t in tokens]
    assert batch.to_polars(names).rows() == rows
    terms = search.extract_terms_batch([*texts, None])
    assert terms == [*map(search.extract_terms, texts), None]
    assert len(search.segment_batch([])) == 0


def test_field_of_another_dictionary_has_no_value(plain):
    batch = plain.segment_batch(["猫と 我们"])
    assert batch.column("simplified") == batch.field("simplified") == [["*", "*", "我们"]]
    with pytest.raises(FieldError, match="language"):
        batch.column("langauge")


def test_tokenizer_and_tokens_pickle_by_public_name(search):
    text = "本を読んだ 학교에 cat"
    assert pickle.dumps(search, 0).startswith(b"ckugiri\nMultilingualTokenizer\n")
    restored = pickle.loads(pickle.dumps(search))
    assert (restored(text), restored.fingerprint) == (search(text), search.fingerprint)
    tokens = search.segment(text)
    assert describe_tokens(pickle.loads(pickle.dumps(tokens))) == describe_tokens(tokens)
    assert b"kugiri.multilingual" not in pickle.dumps([tokens, search.segment_batch([text])])
    assert copy.deepcopy(search) is search


def test_fingerprint_depends_on_order_and_user_words(search):
    others = [(NAMES[::-1], {}), (NAMES, {"user_dictionary": ["鬼滅の刃"]})]
    fingerprints = [MultilingualTokenizer(n, "search", **o).fingerprint for n, o in others]
    assert len({search.fingerprint, *fingerprints}) == 3


def test_options_apply_to_every_dictionary():
    words = iter(["猫と犬", "학교에서", "我们学习"])
    tokenizer = MultilingualTokenizer(NAMES, user_dictionary=words, token_filters=["lowercase"])
    assert tokenizer("猫と犬 학교에서 我们学习 CAT") == ["猫と犬", "학교에서", "我们学习", "cat"]


def test_language_without_a_dictionary_goes_to_the_first():
    tokenizer = MultilingualTokenizer({"zh": Segmenter("jieba")})
    assert [t.language for t in tokenizer.segment("東京駅 한국")][-1] == "ko"
    assert "".join(tokenizer("東京駅の 한국")) == "東京駅の한국"
    assert {t.language for t in MultilingualTokenizer(["ko-dic"]).segment("大韓民國")} == {"ko"}


@pytest.mark.parametrize(
    ("dictionaries", "error", "message"),
    [
        ("ipadic", TypeError, "must be a list"),
        ([], OptionError, "at least one"),
        (["ipadic", "unidic"], OptionError, "ipadic and unidic are both"),
        ({"jp": "ipadic"}, OptionError, "language 'jp'"),
    ],
)
def test_invalid_dictionaries_are_rejected(dictionaries, error, message):
    with pytest.raises(error, match=message):
        MultilingualTokenizer(dictionaries)


def test_unused_preset_and_invalid_text_are_rejected(plain):
    with pytest.raises(OptionError, match="preset applies only to dictionaries"):
        MultilingualTokenizer([Tokenizer("ipadic")], "search")
    for method in (plain.segment, plain.surfaces, plain.positions, plain.extract_terms):
        with pytest.raises(TypeError, match="must be a str"):
            method(b"text")


def test_nbest_has_the_lowest_sums_of_costs(plain):
    first = plain.tokenizers["ja"].segment_nbest("本を読んだ ", 6)
    second = plain.tokenizers["ko"].segment_nbest("학교에 갔다", 6)
    costs = sorted(a + b for _, a in first for _, b in second)[:6]
    results = plain.segment_nbest("本を読んだ 학교에 갔다", 6)
    assert [cost for _, cost in results] == costs
    assert results[0][0] == plain.segment("本を読んだ 학교에 갔다")
    limited = plain.segment_nbest("本を読んだ 학교에 갔다", 6, cost_threshold=costs[2] - costs[0])
    assert [cost for _, cost in limited] == [cost for cost in costs if cost <= costs[2]]


@pytest.mark.parametrize("names", [NAMES, ["jieba", "ko-dic", "unidic"]], ids=",".join)
def test_query_finds_its_text_in_any_language(names):
    tokenizer = MultilingualTokenizer(names, "search")
    queries_by_text = {
        "東京都の大学で自然言語処理を学ぶ": ["東京都", "大学", "自然言語処理", "学ぶ"],
        "東京都知事選挙": ["東京", "知事", "選挙", "都知事選挙"],
        "他在北京大学研究人工智能技术": ["大学", "研究", "人工智能技术"],
        "中国人民生活水平": ["人民", "生活", "水平"],
        "대한민국(大韓民國)의 憲法은 iPhone15로 읽는다": ["大韓民國", "憲法", "iphone", "15"],
        "新款iPhone15手机壳，支持Wi-Fi和C++": ["iPhone15", "手机", "wi-fi", "C++"],
        "東京タワー와 서울타워 图书馆": ["タワー 서울 图书馆", "東京タワー와"],
        "第3章 世界文化": ["第3章", "文化"],
    }
    for measure in (measure_retrieval, measure_term_retrieval):
        assert not measure(tokenizer, list(queries_by_text.items())).missed
    for text, queries in queries_by_text.items():
        for query in queries:
            matches = [text[start:end] for start, end in tokenizer.find_matches(text, query)]
            assert query.lower().startswith(matches[0].lower()), query


def test_han_title_has_the_terms_of_both_languages(search):
    for title in ("中国人民生活水平", "東京都知事選挙", "研究生命起源"):
        terms = Counter(search.extract_terms(title))
        japanese, chinese = (
            Counter(search.tokenizers[k].extract_terms(title)) for k in ("ja", "zh")
        )
        assert terms == japanese | chinese
        assert set(terms) == {term for p in search.positions(title) for term in p.terms}


def test_query_finds_simplified_text_only_if_it_is_chinese(search):
    text = "我没有时间用电脑"
    assert (search.find_matches(text, "時間"), search.find_matches(text, "電腦")) == ([], [(6, 8)])
    assert MultilingualTokenizer(NAMES[::-1], "search").find_matches(text, "時間") == [(3, 5)]


def test_one_index_retrieves_as_well_as_separate_ones(search, shared):
    corpora = {
        language: read_sentences(shared / "corpora" / f"{language}-gsd.txt", name)[:60]
        for language, name in zip(search.tokenizers, NAMES, strict=True)
    }
    for _, alone, mixed in compare_retrieval(search, corpora, measure_retrieval):
        assert mixed.miss_rate <= alone.miss_rate + 0.005
        assert mixed.false_positive_rate <= alone.false_positive_rate + 0.005


def test_synonyms_match_across_languages():
    words = ["スマートフォン", "스마트폰", "智能手机", "携帯電話", "smartphone"]
    synonyms = Synonyms(dict.fromkeys(words, words))
    tokenizer = MultilingualTokenizer(NAMES, "search", token_filters=[synonyms])
    texts = [
        "スマートフォンを買う",
        "스마트폰을 산다",
        "我们买智能手机",
        "携帯電話",
        "a smartphone",
    ]
    for measure in (measure_retrieval, measure_term_retrieval):
        assert not measure(tokenizer, [(text, words) for text in texts]).missed


def test_han_query_has_both_analyses_without_search_mode(plain):
    for text in ("動脈硬化を防ぐ", "他有動脈硬化嗎"):
        assert set(plain.extract_terms("動脈硬化", True)) & set(plain.extract_terms(text))


def test_chunks_end_between_words_that_filters_remove(plain):
    text = "ゆっくりとしっかり読まなければならない我们学习中文학교에서공부합니다"
    chunks = kugiri.split_chunks(text, MultilingualTokenizer(NAMES, "nouns"), 7)
    assert "".join(chunk.text for chunk in chunks) == text
    assert {chunk.end for chunk in chunks} <= {token.end for token in plain.segment(text)}


def test_dataframes_and_vectorizers_accept_it(search):
    from sklearn.base import clone
    from sklearn.feature_extraction.text import CountVectorizer

    texts, expected = ["猫が 고양이", None], [["ja", "ko"], None]
    assert kugiri_pandas.tokenize(pd.Series(texts), search, "language").tolist() == expected
    column = kugiri_polars.tokenize("text", search, "language")
    assert pl.DataFrame({"text": texts}).select(column).to_series().to_list() == expected
    vectorizer = clone(CountVectorizer(analyzer=search)).fit(texts[:1])
    assert set(pickle.loads(pickle.dumps(vectorizer)).vocabulary_) == {"猫", "고양이"}


@pytest.mark.quick
def test_runs_partition_the_text_and_contain_their_alternatives():
    router = Router(["ja", "ko", "zh"], lambda _, samples: list(map(len, samples)))
    texts = generate_texts(2000)
    routes = router.route_texts(texts)
    assert routes == list(map(router.route_text, texts))
    for text, (runs, alternatives) in zip(texts, routes, strict=True):
        assert [0, *(run.end for run in runs)] == [*(run.start for run in runs), len(text)]
        assert not any(text[run.start :].startswith("\U000e0100") for run in runs[1:])
        for start, end, language, _ in alternatives:
            assert any(r.start <= start < end <= r.end and r.language != language for r in runs)


@pytest.mark.quick
def test_fast_path_agrees_with_the_general_one(monkeypatch):
    router = Router(["ja", "ko", "zh"], lambda _, samples: list(map(len, samples)))
    texts = [text + suffix for text in generate_texts(700) for suffix in ("の", "한", "们")]
    expected = [(runs, list(alternatives)) for runs, alternatives in router.route_texts(texts)]
    monkeypatch.setattr(router, "_detect_single_language", lambda text: "")
    assert router.route_texts(texts) == expected
