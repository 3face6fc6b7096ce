"""The token values that a recipe derives: base forms, readings, tags and joined numbers."""

import json
import pickle
import random

import apsw
import pytest

from kugiri import Segmenter, Tokenizer, filters
from kugiri.integrations import fts5

CHINESE_DICTIONARIES = ["jieba", "cc-cedict"]


def assert_all_paths_agree(segmenter, texts):
    batch = segmenter.segment_batch(texts)
    token_lists = list(map(segmenter.segment, texts))
    assert list(batch) == token_lists
    assert list(map(segmenter.surfaces, texts)) == batch.surfaces()
    restored_batch, restored_lists = pickle.loads(pickle.dumps((batch, token_lists)))
    for name in "pos", "base_form", "reading":
        expected = [[getattr(token, name) for token in tokens] for tokens in token_lists]
        assert batch.column(name) == restored_batch.column(name) == expected
        assert [[getattr(token, name) for token in ts] for ts in restored_lists] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("학교에 갔다", "학교 에 가다 다"),
        ("예쁜 꽃", "예쁘다 꽃"),
        ("밥을 먹었다", "밥 을 먹다 었 다"),
        ("학생입니다", "학생 이다"),
        ("공부했다", "공부 하다 다"),
        ("꽃을 뽀개고", "꽃 을 뽀개다 고"),
    ],
)
def test_korean_base_form_is_the_dictionary_form(text, expected):
    segmenter = Segmenter("ko-dic", user_dictionary=[("뽀개", "VV")])
    assert [token.base_form for token in segmenter.segment(text)] == expected.split()
    assert_all_paths_agree(segmenter, [text])


def test_base_form_filter_gives_korean_dictionary_forms():
    for token_filter in filters.BaseForm(), filters.Field("base_form"):
        assert Tokenizer("ko-dic", token_filters=[token_filter])("예쁜 꽃") == ["예쁘다", "꽃"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("듣다", ["음악을 들었다", "음악을 듣고"]),
        ("들다", ["음악을 들었다", "가방을 들고"]),
        ("짓다", ["집을 지었다"]),
    ],
)
def test_search_finds_irregular_conjugations(query, expected):
    documents = ["음악을 들었다", "음악을 듣고", "가방을 들고", "집을 지었다", "해가 지고"]
    connection = apsw.Connection(":memory:")
    fts5.register(connection, Tokenizer.preset("ko-dic", "search"))
    connection.execute("CREATE VIRTUAL TABLE docs USING fts5(body, tokenize=kugiri)")
    connection.executemany("INSERT INTO docs VALUES (?)", [[text] for text in documents])
    rows = connection.execute("SELECT body FROM docs WHERE docs MATCH ?", [fts5.quote(query)])
    assert [text for (text,) in rows] == expected


@pytest.mark.parametrize("name", CHINESE_DICTIONARIES)
def test_lone_character_has_its_commonest_reading(name):
    readings = {"壳": "ke2", "贾": "jia3", "都": "dou1", "地": "de5", "绿": "lu:4", "𠀀": "he1"}
    segmenter = Segmenter(name)
    assert {char: segmenter.segment(char)[0].reading for char in readings} == readings


@pytest.mark.parametrize("name", CHINESE_DICTIONARIES)
def test_word_without_pinyin_has_that_of_its_components(name):
    readings = {"青地银行": "qing1 di4 yin2 hang2", "X9青𠀀": "X9 qing1 he1", "iPhone": "iPhone"}
    segmenter = Segmenter(name, user_dictionary=list(readings))
    assert {word: segmenter.segment(word)[0].reading for word in readings} == readings
    assert Tokenizer(segmenter, token_filters=[filters.Reading()])("青地银行") == [
        readings["青地银行"]
    ]
    assert_all_paths_agree(segmenter, [*readings, "他来到了网易杭研大厦，一丁点儿"])


@pytest.mark.parametrize("mode", ["normal", "search"])
def test_new_word_has_the_same_tag_in_a_call_and_a_batch(mode, corpus):
    segmenter, generator = Segmenter("jieba", mode), random.Random(0)
    lines = corpus("zh-*")[:60]
    characters = [*"".join(corpus("zh-*")), *"龘鿕𠀀"]
    texts = lines + ["".join(generator.choices(characters, k=12)) for _ in range(200)]
    assert_all_paths_agree(segmenter, texts)
    tags = {t.pos for tokens in segmenter.segment_batch(texts) for t in tokens if t.is_unknown}
    assert {"nr", "ns", "v"} <= tags


def test_new_name_is_an_unknown_word_with_a_tag_that_filters_see():
    text = "记者韩冰岚报道"
    token = Segmenter("jieba").segment(text)[1]
    assert (token.surface, token.pos, token.details, token.is_unknown) == (
        "韩冰岚",
        "nr",
        ("nr",),
        True,
    )
    assert Tokenizer("jieba", token_filters=[filters.KeepTags("nr")])(text) == ["韩冰岚"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, "LGのiPhone") for name in ("ipadic", "unidic", "sudachi")),
        *((name, "LG的iPhone") for name in CHINESE_DICTIONARIES),
        ("ko-dic", "LG의 iPhone"),
    ],
)
def test_nouns_preset_keeps_latin_nouns(name, text):
    assert [noun.lower() for noun in Tokenizer.preset(name, "nouns")(text)] == ["lg", "iphone"]


def test_cc_cedict_tags_the_names_that_jieba_lacks():
    assert Tokenizer.preset("cc-cedict", "nouns")("蔡英文的手机") == ["蔡英文", "手机"]
    assert Segmenter("cc-cedict").segment("蔡英文")[0].pos == "nr"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024年に1,500円", "2024 年 に 1,500 円"),
        ("３．１４と12,34", "３．１４ と 12 , 34"),
        ("10.20.30 40", "10 . 20 . 30 40"),
    ],
)
def test_sudachi_joins_numbers(text, expected):
    segmenter = Segmenter("sudachi")
    assert segmenter.surfaces(text) == expected.split()
    assert segmenter.segment(text)[0].details[:2] == ("名詞", "数詞")


def test_numbers_are_not_joined_across_user_words_or_protected_tokens_or_with_compat():
    assert Segmenter("sudachi", compat="mecab").surfaces("2024") == list("2024")
    assert Segmenter("sudachi", protect="[0-9]{2}").surfaces("2024") == ["20", "24"]
    assert Segmenter("sudachi", user_dictionary=["乃木坂46"]).surfaces("乃木坂46") == ["乃木坂46"]


@pytest.mark.parametrize("options", [{}, {"mode": "search"}, {"protect": ["12", "5,"]}])
def test_numbers_are_the_same_in_a_call_and_a_batch(options):
    generator = random.Random(0)
    texts = ["".join(generator.choices("0011255１,,.. 年D", k=12)) for _ in range(60)]
    assert_all_paths_agree(Segmenter("sudachi", **options), texts)


def test_to_dict_survives_json():
    segmenter = Segmenter("ipadic")
    token = segmenter.segment("猫が鳴いた")[2]
    assert json.loads(json.dumps(token.to_dict())) == {
        "surface": "鳴い",
        "start": 2,
        "end": 4,
        "byte_start": 6,
        "byte_end": 12,
        "pos": "動詞",
        "base_form": "鳴く",
        "reading": "ナイ",
        "is_unknown": False,
        "fields": dict(zip(segmenter.dictionary.fields, token.details, strict=True)),
    }
    assert segmenter.segment("xyz")[0].to_dict()["fields"]["reading"] == "*"
