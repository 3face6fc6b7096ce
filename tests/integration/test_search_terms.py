"""Index terms: what queries find and highlight, in FTS5 and without a database."""

import io
import pickle
import random
from functools import cache

import pytest

from kugiri import Segmenter, Tokenizer
from kugiri import filters as f
from kugiri.search import indexer
from kugiri_builder.compiler import compile_dictionary
from kugiri_builder.compiler.presets import read_presets
from kugiri_builder.recipe import load_recipe
from kugiri_formats.errors import SourceError
from tests.integration.test_search import search_documents

FRAGMENTS = [
    *(
        "研究所",
        "の",
        "読んだ",
        "ｶﾞｲﾄﾞ",
        "ワイヤレスイヤホン",
        "・",
        " ",
        "。",
        "\n",
        "㈱",
        "C++",
        "3,980",
    ),
    *("iPhone15", "지하철", "샀다", "图书馆", "お湯", "(せかい)", "😀", "\0", "İ", "𠮷田"),
]


def create_tokenizer(dictionary, token_filters=(), **options):
    """Return the `search` preset as the recipe defines it now."""
    preset = read_presets(load_recipe(dictionary))["search"]
    segmenter = Segmenter(dictionary, **preset["segmenter"], **options)
    filters = [*preset["token_filters"], *token_filters]
    return Tokenizer(segmenter, preset["character_filters"], filters)


get_tokenizer = cache(create_tokenizer)


def highlight_matches(tokenizer, text, query):
    for start, end in reversed(tokenizer.find_matches(text, query)):
        text = f"{text[:start]}[{text[start:end]}]{text[end:]}"
    return text


def assert_highlights(tokenizer, query, expected):
    """Check FTS5, `find_matches` and `extract_terms`. `expected` has no brackets for a miss."""
    text = expected.replace("[", "").replace("]", "")
    assert search_documents(tokenizer, [text], query) == [expected] * (expected != text)
    assert highlight_matches(tokenizer, text, query) == expected
    shared_terms = set(tokenizer.extract_terms(query, True)) & set(tokenizer.extract_terms(text))
    assert bool(shared_terms) == (expected != text)


@pytest.mark.parametrize(
    ("dictionary", "query", "expected"),
    [
        ("ipadic", "スマホケース", "[スマホ] [ケース] 手帳型"),
        ("ipadic", "スティーブジョブズ", "[スティーブ]・[ジョブズ]"),
        ("ipadic", "スティーブ・ジョブズ", "[スティーブジョブズ]の本"),
        ("ipadic", "猫 が 好き", "[猫]が[好き]"),
        ("ko-dic", "고양이 가 좋다", "[고양이]가 [좋]다"),
        ("ko-dic", "이", "[이]가 아프다"),
        ("ko-dic", "은 반지", "[은]으로 만든 [반지]"),
        ("ko-dic", "정돈", "어느 정도까지"),
        ("ko-dic", "정돈", "방을 [정돈]했다"),
        ("ko-dic", "고목", "노래하고 목소리를 높였다"),
        *(("ipadic", "葛飾区", f"[葛{c}飾区]") for c in "\U000e0100\ufe00\xad\u200b\u2060"),
        ("ipadic", "化粧品", "[化粧品]等の輸入"),
        ("ipadic", "3980", "[3,980]円"),
        ("sudachi", "3,980", "[3980]円"),
        ("unidic", "980", "3,980円"),
        ("jieba", "iphone", "[iPhone]15手机壳"),
        ("sudachi", "learning", "machine [learning] model"),
        ("sudachi", "参政権", "外国人[参政権]"),
        ("ipadic", "C++", "ビタミンC"),
        ("ipadic", "C#", "C++入門"),
        ("ipadic", "c++", "[C++]入門"),
        ("jieba", "软件工程师", "他是[软件工程师]"),
        ("jieba", "三桂", "吴[三桂]来了"),
        ("ipadic", "イヤホン", "ワイヤレス[イヤホン]"),
        ("ipadic", "リスト", "アナリスト"),
        ("unidic", "私の子供の部屋", "[私の子どもの部屋]だ"),
    ],
)
def test_query_highlights_its_own_characters(dictionary, query, expected):
    assert_highlights(get_tokenizer(dictionary), query, expected)


@pytest.mark.parametrize("dictionary", ["ipadic", "sudachi", "ko-dic", "jieba"])
@pytest.mark.parametrize(
    ("query", "expected"),
    [("ps5", "[PS5]を"), ("PS5", "[ps5]を"), ("airpods", "[AirPods] Pro"), ("disney", "[Disney+]")],
)
def test_user_word_loses_no_hit(dictionary, query, expected):
    tokenizer = get_tokenizer(dictionary, user_dictionary=("PS5", "AirPods Pro", "Disney+"))
    assert_highlights(tokenizer, query, expected)


def test_terms_come_from_the_text_and_have_no_gloss():
    terms = get_tokenizer("jieba").extract_terms("图书馆门口")
    assert all(len(term) > 1 and (term in "图书馆门口" or term in "圖書館門口") for term in terms)
    assert get_tokenizer("unidic").extract_terms("私のパソコン") == ["私", "パソコン"]


def test_preset_takes_character_filters():
    mapping = f.Regex("髙", "高")
    tokenizer = Tokenizer.preset("ipadic", "search", character_filters=[mapping])
    assert_highlights(tokenizer, "高橋", "[髙橋]さん")


def test_batch_chunks_and_positions_give_the_same_terms(dictionary_name, monkeypatch):
    tokenizer, rng = get_tokenizer(dictionary_name), random.Random(0)
    texts = ["".join(rng.choices(FRAGMENTS, k=rng.randrange(8))) for _ in range(60)]
    document = "。".join(texts)
    expected = [tokenizer.extract_terms(text) for text in [*texts, document]]
    positions = tokenizer.positions(document)
    assert {term for position in positions for term in position.terms} == set(expected[-1])
    assert all(len(set(position.terms)) == len(position.terms) > 0 for position in positions)
    assert " ".join(expected[-1]).split() == expected[-1]
    monkeypatch.setattr(indexer, "_CHUNK_SIZE", 64)
    assert tokenizer.extract_terms_batch([*texts, document, None]) == [*expected, None]
    assert tokenizer.positions(document) == positions
    queries = [tokenizer.extract_terms(text, True) for text in texts]
    assert tokenizer.extract_terms_batch(texts, True) == queries
    assert tokenizer.extract_terms_batch([]) == []


@pytest.mark.parametrize("dictionary", ["ipadic", "unidic", "sudachi"])
def test_synonyms_match_token_sequences_in_both_directions(dictionary):
    pairs = [
        ("自販機", "自動販売機"),
        ("NHK", "日本放送協会"),
        ("携帯電話", "スマホ"),
        ("パソコン", "PC"),
    ]
    lines = [", ".join(pair) for pair in pairs] + ["NY, New York", "東大 => 東京大学"]
    tokenizer = create_tokenizer(dictionary, [f.Synonyms(io.StringIO("\n".join(lines)))])
    for pair in [*pairs, ("東大", "東京大学")]:
        for query, word in (pair, pair[::-1]):
            assert_highlights(tokenizer, query, f"駅の[{word}]の前")
            assert_highlights(tokenizer, f"駅の{query}の前", f"[駅の{word}の前]だ")
    assert_highlights(tokenizer, "販売", "自動[販売]機")
    assert_highlights(tokenizer, "自販機", "自動車の販売")
    assert_highlights(tokenizer, "new york", "[NY]の冬")
    assert search_documents(tokenizer, ["New Yorkの冬"], "ny") == ["[New] [York]の冬"]


def test_synonym_with_a_symbol_matches_only_with_it():
    synonyms = f.Synonyms(io.StringIO('5", 5インチ'))
    assert synonyms.synonyms == dict.fromkeys(['5"', "5インチ"], ('5"', "5インチ"))
    rows = search_documents(create_tokenizer("ipadic", [synonyms]), ['5"の画面', "5個"], "5インチ")
    assert rows == ['[5]"の画面']


def test_word_lists_pass_through_the_earlier_filters():
    tokenizer = create_tokenizer("unidic", [f.StopWords(["これ", "ホテル", "子ども"])])
    assert tokenizer("これは子供のホテルの鍵") == ["鍵"]
    assert create_tokenizer("unidic", [f.KeepWords(["これ"])])("これは鍵") == ["此れ"]


def test_synonym_group_is_stored_once(ipadic):
    words = [f"語{index}号" for index in range(3000)]
    synonyms = f.Synonyms(io.StringIO(", ".join(words)))
    assert len(set(map(id, synonyms.synonyms.values()))) == 1
    tokenizer = Tokenizer(ipadic, [], [synonyms])
    assert tokenizer("語7号")[:3000] == words
    assert pickle.loads(pickle.dumps(tokenizer)).fingerprint == tokenizer.fingerprint


def test_sudachi_synonym_file_is_read_by_group_and_flag():
    content = (
        "000001,1,0,1,0,0,0,(),宛先,,\n000001,1,1,1,0,0,2,(),あて先,,\n000001,1,2,2,0,0,0,(),先,,\n\n"
        "000002,1,,1,0,0,0,(IT),パソコン,,\n000002,1,0,1/2,0,1,0,(IT),PC,,\n"
    )
    expected = {"宛先": ("宛先", "あて先")} | dict.fromkeys(["パソコン", "PC"], ("パソコン", "PC"))
    assert f.Synonyms(io.StringIO(content)).synonyms == expected
    with pytest.raises(SourceError, match=":7: this is not a row of Sudachi"):
        f.Synonyms(io.StringIO(content + "猫, ネコ\n"))
    with pytest.raises(SourceError, match=":1: this is not a row of Sudachi"):
        f.Synonyms(io.StringIO(content.replace(",1,", ",n/a,", 1)))


@pytest.mark.parametrize(
    "content",
    [
        "1\t猫\tネコ\n2\t犬\tイヌ\n",
        "S001,猫,ネコ\nS002,犬,イヌ\n",
        "id\tword\tsynonym\na\t猫\tネコ\n",
        "単語\t同義語\t備考\n猫\tネコ\t確認済み\n",
        "猫\tネコ\t表記ゆれ\n犬\tイヌ\t表記ゆれ\n",
        "猫, ネコ\t田中が追加\n",
        "猫\tネコ\t※要確認\n",
        '{"猫": ["ネコ"]}',
    ],
)
def test_synonym_table_with_other_columns_is_rejected(content):
    with pytest.raises(SourceError, match=r":1: .*(seems to|JSON)"):
        f.Synonyms(io.StringIO(content))


def test_synonym_header_and_numbers_are_read():
    assert list(f.Synonyms(io.StringIO("単語\t同義語\n猫\tネコ")).synonyms) == ["猫", "ネコ"]
    assert list(f.Synonyms(io.StringIO("1, 一\n2, 二 # two")).synonyms) == ["1", "一", "2", "二"]


@pytest.mark.parametrize("is_batch", [False, True])
def test_word_is_split_only_at_the_units_that_it_lists(tmp_path, is_batch):
    """As in SudachiDict's core edition, where 外国|人参|政権 is the cheapest split."""
    units = {"外国人参政権": "2:0/1:0/2:0/1:0,3:0/3:0", "参政権": "2:0/1:0,*"}
    costs = {"外国人参政権": 0, "外国": 1, "人参": 1, "政権": 1, "外国人": 9, "参政権": 9}
    costs |= {"参政": 9, "人": 9, "権": 9}
    files = {
        "words.csv": "".join(f"{w},0,0,{c},n,{units.get(w, '*,*')}\n" for w, c in costs.items()),
        "unk.def": "DEFAULT,0,0,9000,x\nSPACE,0,0,9000,x\n",
        "char.def": "DEFAULT 0 0 1\nSPACE 0 1 0\n0x0020 SPACE\n",
        "matrix.def": "1 1\n0 0 0\n",
        "recipe.toml": 'name = "units"\nfields = ["part_of_speech", "split_a", "split_b"]\n',
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content, "utf-8")
    compile_dictionary(tmp_path, tmp_path / "out")
    segmenter, text = Segmenter(tmp_path / "out", mode="search"), "外国人参政権"
    words = segmenter.segment_batch([text]).surfaces()[0] if is_batch else segmenter.surfaces(text)
    assert words == [text, "外国人", "外国", "人", "参政権", "参政", "権"]


def test_single_kana_of_a_reading_is_no_query_term():
    """IPADIC analyzes the し of this reading as the verb する."""
    tokenizer = get_tokenizer("ipadic")
    terms = set(tokenizer.extract_terms("しゅうどういん", query=True))
    assert terms & set(tokenizer.extract_terms("修道院（しゅうどういん）"))
    assert not terms & set(tokenizer.extract_terms("勉強した"))
