import random

import pytest

from kugiri import Tokenizer
from kugiri import filters as f

TAGS = {"ipadic": "名詞,数", "unidic": "名詞,数詞"}


@pytest.fixture(
    scope="module",
    params=[(name, uses_compound) for name in TAGS for uses_compound in (False, True)],
    ids=str,
)
def japanese_tokenizer(request):
    name, uses_compound = request.param
    token_filters = [f.Compound(TAGS[name], TAGS[name]), f.JapaneseNumber(TAGS[name])]
    return Tokenizer(name, token_filters=token_filters if uses_compound else [f.JapaneseNumber()])


@pytest.fixture(scope="module", params=[[], [f.Compound(["SN", "NR"], "NR")]], ids=len)
def korean_tokenizer(request):
    return Tokenizer("ko-dic", token_filters=[*request.param, f.KoreanNumber()])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,000万円", "10000000 円"),
        ("１，０００万円", "10000000 円"),
        ("8.5万円", "85000 円"),
        ("1万2,000円", "12000 円"),
        ("1億2,000万", "120000000"),
        ("1.23456万", "12345.6"),
        ("3.10", "3.10"),
        ("五十", "50"),
        ("5千", "5000"),
        ("千五百", "1500"),
        ("1京円", "10000000000000000 円"),
        ("万一の三人", "万一 の 3 人"),
        ("1万,2万", "10000 , 20000"),
        ("500〜1万", "500 〜 10000"),
        ("1,2,3", "1 , 2 , 3"),
    ],
)
def test_japanese_number_converts_all_tokens_of_a_number(japanese_tokenizer, text, expected):
    assert " ".join(japanese_tokenizer(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "三四十人",
        "万一",
        "京",
        "二三日",
        "数十万",
        "十数人",
        "何千",
        "二、三十人",
        "十二、三人",
        "2〜3万円",
        "三・五万",
        "1.2.3万",
        "兆",
    ],
)
def test_approximate_or_malformed_japanese_number_is_unchanged(japanese_tokenizer, text):
    assert "".join(japanese_tokenizer(text)) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,000만원", "10000000 원"),
        ("3.5억", "350000000"),
        ("1억 2천만 원", "120000000 원"),
        ("1만 2만", "10000 20000"),
        ("10만큼", "10 만큼"),
        ("수십만 명", "수십만 명"),
        ("몇백", "몇 백"),
        ("만 5세", "만 5 세"),
        ("만 5천 원", "15000 원"),
        ("0.5억", "50000000"),
    ],
)
def test_korean_number_converts_all_tokens_of_a_number(korean_tokenizer, text, expected):
    assert " ".join(korean_tokenizer(text)) == expected


@pytest.mark.parametrize("text", ["삼사십 명", "대 영천시"])
def test_approximate_or_non_numeric_korean_text_is_unchanged(korean_tokenizer, text):
    assert "".join(korean_tokenizer(text)) == text.replace(" ", "")


def test_random_prices_have_expected_values_and_spans(japanese_tokenizer):
    rng = random.Random(0)
    prices = [(rng.randrange(1, 10_000), rng.randrange(1, 10_000)) for _ in range(200)]
    texts = [f"値段は{myriads:,}万{remainder:,}円" for myriads, remainder in prices]
    for (myriads, remainder), text, tokens in zip(
        prices, texts, japanese_tokenizer.segment_batch(texts), strict=True
    ):
        number = tokens[2]
        assert (number.surface, number.pos) == (str(myriads * 10_000 + remainder), "名詞")
        assert (number.start, number.end) == (3, len(text) - 1)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ([f.KeepTags("名詞"), f.JapaneseNumber()], "12000 円 3 人"),
        ([f.JapaneseNumber(), f.BaseForm()], "12000 円 と 3 人"),
        ([f.Compound("名詞"), f.JapaneseNumber()], "1万2 , 000円 と 三人"),
        ([f.Compound("名詞,数"), f.JapaneseNumber(), f.KeepTags("名詞,数")], "12000 3"),
    ],
)
def test_other_filters_cause_no_partial_conversion(ipadic, filters, expected):
    assert " ".join(Tokenizer(ipadic, token_filters=filters)("1万2,000円と三人")) == expected


def test_number_does_not_span_texts(japanese_tokenizer):
    assert japanese_tokenizer.segment_batch(["三", " 万円", None, "五十"]).surfaces()[::3] == [
        ["3"],
        ["50"],
    ]
