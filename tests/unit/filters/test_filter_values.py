"""The values that filters give for tags, readings and masked words, and their errors."""

import pickle

import pytest

from kugiri import InputTooLargeError, KugiriError, OptionError, Tokenizer
from kugiri import filters as f
from kugiri.filters import edits
from kugiri.filters.tokens.pinyin import add_tone_marks


def test_tags_accept_kuromoji_hyphens(ipadic):
    tags = ["助詞-格助詞-一般", "助詞-間投助詞", "記号-句点"]
    assert Tokenizer(ipadic, [], [f.StopTags(tags)])("猫が犬は。") == ["猫", "犬", "は"]
    with pytest.raises(OptionError, match="no tag '助詞-格助'"):
        Tokenizer(ipadic, [], [f.StopTags("助詞-格助")])


def test_tag_that_contains_a_hyphen_matches_as_written(ipadic):
    filters = [f.Compound("名詞", "製品-名"), f.KeepTags("製品-名")]
    assert Tokenizer(ipadic, [], filters)("自然言語の本") == ["自然言語"]


@pytest.mark.parametrize(
    ("name", "tags", "text", "expected"),
    [
        ("ipadic", "名詞", "自然言語処理", "シゼンゲンゴショリ"),
        ("ipadic", "名詞", "XYZ言語", "XYZゲンゴ"),
        ("ko-dic", "NNG", "自然언어", "자연언어"),
        ("cc-cedict", "n*", "语言问题", "yu3 yan2 wen4 ti2"),
    ],
)
def test_compound_reading_joins_the_readings_of_its_parts(name, tags, text, expected):
    tokenizer = Tokenizer(name, [], [f.Compound(tags)])
    assert [token.reading for token in tokenizer.segment(text)] == [expected]
    assert tokenizer.segment_batch([text]).column("reading") == [[expected]]


@pytest.mark.parametrize(
    ("numbered", "expected"),
    [
        ("ni3 hao3 ma5", "nǐ hǎo ma"),
        ("lu:4 lu:e4 nu:3", "lǜ lüè nǚ"),
        ("liu2 gui4 zhou1 guo2 jiong3 yuan2", "liú guì zhōu guó jiǒng yuán"),
        ("Ou1 zhou1 Xi1 an1", "Ōu zhōu Xī ān"),
        ("wan2 r5 m2 ng4", "wán r ḿ ǹg"),
        ("ka3 la1 O K 3 C", "kǎ lā O K 3 C"),
    ],
)
def test_tone_mark_goes_on_the_standard_letter(numbered, expected):
    assert add_tone_marks(numbered) == expected


def test_reading_gives_tone_marks_only_to_pinyin():
    spec = {"kind": "reading", "args": {"tone_marks": True}}
    assert Tokenizer("cc-cedict", [], [spec])("绿色 abc") == ["lǜ sè", "abc"]
    with pytest.raises(OptionError, match="needs pinyin"):
        Tokenizer("ipadic", [], [spec])


@pytest.mark.parametrize("result", [None, 1, "", "猫", ["猫"], [None]])
def test_invalid_result_of_a_function_filter_is_a_kugiri_error(ipadic, result):
    tokenizer = Tokenizer(ipadic, [], [lambda tokens: result])
    with pytest.raises(KugiriError, match="must return a list of Tokens"):
        tokenizer("猫")
    with pytest.raises(TypeError):
        tokenizer.segment_batch(["猫"])


@pytest.mark.parametrize("pattern", ["(" * 2000 + ")" * 2000, "(?:" * 2000 + "a" + ")*" * 2000])
def test_deeply_nested_pattern_is_an_option_error(pattern):
    with pytest.raises(OptionError, match="nested too deeply"):
        f.Regex(pattern, "")


@pytest.mark.parametrize("keep_features", [True, False])
def test_pickled_masked_token_holds_only_what_it_shows(ipadic, keep_features):
    def mask_names(tokens):
        return [f.with_surface(t, "○", keep_features) if "姓" in t.details else t for t in tokens]

    tokenizer, text = Tokenizer(ipadic, [f.Normalize()], [mask_names]), "山田さんの秘密"
    for token, *_ in (tokenizer.segment(text), tokenizer.segment_batch([text])[0]):
        data = pickle.dumps(token)
        assert pickle.loads(data) == token
        assert (token.surface, token.pos) == ("○", "名詞")
        assert "秘密".encode() not in data
        for value in ("山田", "ヤマダ"):
            assert (value.encode() in data) == (value in token.details) == keep_features


def test_pickled_tokenizer_holds_nothing_of_the_texts_that_it_filtered(ipadic):
    tokenizer = Tokenizer(ipadic, [f.Normalize(), f.Squeeze()], [f.Lowercase()])
    unused = pickle.dumps(tokenizer)
    tokenizer("ﾔﾏﾀﾞさーーん")
    assert pickle.dumps(tokenizer) == unused


@pytest.mark.parametrize("method_name", ["surfaces", "filter_text", "positions"])
def test_expansion_past_the_limit_is_rejected(ipadic, method_name):
    tokenizer = Tokenizer(ipadic, [f.Replace({"a": "b" * 10**6})])
    with pytest.raises(InputTooLargeError, match="expand a text"):
        getattr(tokenizer, method_name)("a" * 135)


def test_long_text_is_rejected_before_its_edits_are_listed(ipadic, monkeypatch):
    tokenizer = Tokenizer(ipadic, [f.Normalize()])
    monkeypatch.setattr(edits, "_MAX_UNMEASURED_LENGTH", 100)
    monkeypatch.setattr(edits, "MAX_TEXT_LENGTH", 18_000)
    assert len(tokenizer.filter_text("ﷺ" * 1000)) == 18_000
    for call in (tokenizer.filter_text, lambda text: tokenizer.segment_batch([text])):
        with pytest.raises(InputTooLargeError, match="a text of 1,001 characters"):
            call("ﷺ" * 1001)
