"""Search mode, the bundled presets, and FTS5 retrieval with them."""

import pickle
import random
from html import escape

import apsw
import pytest
from click.testing import CliRunner

from benchmarks.search import measure_retrieval, measure_term_retrieval, read_sentences
from kugiri import OptionError, Segmenter, Tokenizer
from kugiri import filters as f
from kugiri.cli.app import kugiri
from kugiri.integrations import fts5
from kugiri_builder.compiler.presets import read_presets
from kugiri_builder.recipe import list_bundled_recipes, load_recipe
from tests.support.texts import load_translated_lines

# UniDic lists short units, so 北海道 is the only word here that it can split further.
TEXTS = [
    "共産党の議員が国立研究所へ",
    "北海道",
    "",
    "지하철 입구에서 운동화를",
    "中华人民共和国 😀 x",
    None,
]


def search_documents(tokenizer, rows, query):
    db = apsw.Connection(":memory:")
    fts5.register(db, tokenizer)
    db.execute("CREATE VIRTUAL TABLE docs USING fts5(body, tokenize=kugiri)")
    db.executemany("INSERT INTO docs VALUES (?)", [(row,) for row in rows])
    db.execute("INSERT INTO docs(docs) VALUES ('integrity-check')")
    sql = "SELECT highlight(docs, 0, '[', ']'), highlight_html(docs, 0) FROM docs(?) ORDER BY rowid"
    results = db.execute(sql, [fts5.quote(query)]).fetchall()
    for highlighted, html in results:
        assert html == escape(highlighted).replace("[", "<mark>").replace("]", "</mark>")
    return [highlighted for highlighted, _ in results]


@pytest.mark.parametrize(
    ("dictionary", "word", "tokens"),
    [
        ("ipadic", "研究所", "研究所 研究 所"),
        ("ipadic", "東京大学", "東京大学 東京 大学"),
        ("ipadic", "スタイル", "スタイル"),
        ("ipadic", "ペール・ギュント", "ペール・ギュント ペール ・ ギュント"),
        ("unidic", "引越し", "引越し"),
        ("unidic", "北海道", "北海道 北海 道"),
        ("ko-dic", "운동화", "운동화 운동 화"),
        ("ko-dic", "아프리카", "아프리카"),
        ("cc-cedict", "西藏自治区", "西藏自治区 西藏 自治区 自治 区"),
    ],
)
def test_search_mode_emits_subtokens_after_each_token(dictionary, word, tokens):
    assert Segmenter(dictionary, "search").surfaces(word) == tokens.split()


@pytest.mark.parametrize("algorithm", ["viterbi", "mmseg", "forward", "backward", "bidirectional"])
def test_search_mode_returns_strict_superset_of_normal_tokens(dictionary_name, algorithm):
    normal = Segmenter(dictionary_name, algorithm=algorithm)
    segmenter = normal.replace(mode="search")
    batch = segmenter.segment_batch(TEXTS)
    added_count = len(batch.entry) - len(normal.segment_batch(TEXTS).entry)
    if dictionary_name == "unidic":
        assert added_count == 2  # 北海 and 道
    else:
        assert added_count > 0
    for text, tokens in zip(TEXTS[:-1], batch, strict=False):
        assert tokens == pickle.loads(pickle.dumps(segmenter)).segment(text)
        assert set(normal.segment(text)) <= set(tokens)
        assert all(text[token.start : token.end] == token.surface for token in tokens)


def test_search_mode_keeps_protected_tokens_and_rejects_nbest():
    segmenter = Segmenter("ipadic", "search", protect=["研究所"])
    assert segmenter.surfaces("研究所の医学部") == ["研究所", "の", "医学部", "医学", "部"]
    with pytest.raises(OptionError, match="overlap"):
        segmenter.segment_nbest("研究所", 2)


@pytest.mark.parametrize("dictionary", ["ipadic", "unidic"])
@pytest.mark.parametrize("words", [None, ["東京都"]])
def test_kyoto_query_does_not_match_tokyo(dictionary, words):
    tokenizer = Tokenizer.preset(dictionary, "search", user_dictionary=words)
    rows = ["東京都に住む", "京都に住む"]
    assert search_documents(tokenizer, rows, "京都") == ["[京都]に住む"]
    assert search_documents(tokenizer, rows, "東京") == ["[東京]都に住む"]


@pytest.mark.parametrize(
    ("dictionary", "query", "expected", "irrelevant"),
    [
        ("ipadic", "共産党", "[共産党]の議員", "共産主義の党"),
        ("ipadic", "研究", "😀㈱国立[研究]所", "研修"),
        ("ipadic", "所の職員", "研究[所の職員]", "研究所と議員"),
        ("ipadic", "読む", "ｶﾞｲﾄﾞを[読ん]だ", "ガイド"),
        ("ipadic", "さーばー", "[さーばー]", "サーバ"),
        ("ipadic", "サーバー", "[ｻｰﾊﾞ]が落ちた", "バー"),
        ("ipadic", "方程", "[方程]式を解く", "その方がいい"),
        ("ipadic", "したい", "勉強[し]たい", "勉強する"),
        ("ipadic", "せかい", "人々([せ]かい)", "勉強する"),
        ("ipadic", "てつどう", "鉄道(て[つどう])", "どうする"),
        ("ipadic", "しろ", "[しろ]と黒", "勉強する"),
        ("unidic", "ねこ", "[猫]がいる", "犬がいる"),
        ("unidic", "引越し", "[引っ越し]の準備", "年越し"),
        ("unidic", "子供", "[子ども]が遊ぶ", "子猫"),
        ("unidic", "加藤", "[加藤]さん", "河東さん"),
        ("ko-dic", "입구", "지하철 [입구]에서", "옷을 입었다"),
        ("ko-dic", "먹다", "밥을 [먹]었다", "밥을 샀다"),
        ("ko-dic", "사다", "꽃을 [샀]다", "꽃을 봤다"),
        ("ko-dic", "바다", "[바다]에 간다", "바에 간다"),
        ("ko-dic", "고속도로", "[고속] [도로]를 달린다", "고속 열차"),
        ("ko-dic", "주연", "여우[주연]상을 받았다", "우주 여행"),
        ("cc-cedict", "电脑", "我的[電腦]壞了", "电话"),
        ("cc-cedict", "圖書館", "去[图书馆]看书", "图书"),
        ("jieba", "電腦", "我的[电脑]坏了", "电话"),
        ("jieba", "大学读书", "在清华[大学读书]", "在大学工作"),
    ],
)
def test_search_preset_matches_only_relevant_document(dictionary, query, expected, irrelevant):
    rows = [expected.replace("[", "").replace("]", ""), irrelevant]
    assert search_documents(Tokenizer.preset(dictionary, "search"), rows, query) == [expected]


@pytest.mark.parametrize("query", ["科学院计算", "所工作", "在中国", "计算所"])
def test_phrase_can_start_or_end_inside_jieba_word(query):
    row = "在中国科学院计算所工作"
    results = search_documents(Segmenter("jieba", "search"), [row, "计算机"], query)
    assert results == [row.replace(query, f"[{query}]")]


@pytest.mark.parametrize(
    "synonyms",
    [{"東大": "東京大学"}, {"東大": ["東大", "東京大学"], "東京大学": ["東京大学", "東大"]}],
)
@pytest.mark.parametrize("query", ["東大", "東京大学", "東大の教授"])
def test_synonyms_match_despite_different_subtoken_counts(synonyms, query):
    tokenizer = Tokenizer.preset("ipadic", "search", token_filters=[f.Synonyms(synonyms)])
    assert (
        len(search_documents(tokenizer, ["東大の教授", "東京大学の教授", "東京の教授"], query)) == 2
    )


def test_highlighting_preserves_document_text(dictionary_name):
    rng = random.Random(0)
    fragments = [
        "㈱",
        "½",
        "㌔",
        "ｶﾞ",
        "研究所",
        "の",
        " ",
        "샀다",
        "지하철",
        "图书馆",
        "・",
        "\n",
        "猫",
    ]
    rows = ["".join(rng.choices(fragments, k=6)) + " 猫" for _ in range(30)]
    results = search_documents(Tokenizer.preset(dictionary_name, "search"), rows, "猫")
    assert [row.replace("[", "").replace("]", "") for row in results] == rows


@pytest.mark.parametrize(
    ("dictionary", "text", "nouns"),
    [
        ("ipadic", "私が東京で見たのは猫が走る事なんだ。", "東京 猫"),
        ("unidic", "私が東京で見たのは猫が走る事なんだ。", "東京 猫"),
        ("ko-dic", "나는 서울에서 꽃을 살 수 있다.", "서울 꽃"),
        ("cc-cedict", "我在北京买了电脑。", "北京 电脑"),
        ("jieba", "我在北京买了电脑。", "北京 电脑"),
    ],
)
def test_nouns_preset_returns_content_nouns(dictionary, text, nouns):
    assert Tokenizer.preset(dictionary, "nouns")(text) == nouns.split()


@pytest.mark.parametrize("name", list_bundled_recipes())
def test_every_recipe_defines_search_and_nouns_presets(name):
    assert read_presets(load_recipe(name)).keys() >= {"search", "nouns"}


def test_cli_accepts_preset_option():
    arguments = ["segment", "-d", "ipadic", "--preset", "search", "-O", "wakati"]
    result = CliRunner().invoke(kugiri, arguments, input="研究所で読んだ\n")
    assert result.output.split() == ["研究所", "研究", "所", "読む"]


def test_measure_retrieval_counts_misses_and_false_positives():
    sentences = [("猫が走った", ["猫", "走っ"]), ("犬が走る", ["犬"]), ("東京都", ["京都"])]
    result = measure_retrieval(Tokenizer.preset("ipadic", "search"), sentences)
    assert result == (4, {"京都": 1}, 4, {"走っ": 1})


def assert_retrieval_accuracy(dictionary, sentences, max_miss_rate=0.015):
    for measure in (measure_retrieval, measure_term_retrieval):
        result = measure(Tokenizer.preset(dictionary, "search"), sentences)
        assert result.noun_count > 1000
        assert result.miss_rate <= max_miss_rate
        assert result.false_positive_rate <= 0.05


@pytest.mark.parametrize(
    ("dictionary", "locale", "tagger", "max_miss_rate"),
    [
        # UniDic tags ログ and イン as nouns, which causes half of the misses with IPADIC.
        ("ipadic", "ja", "unidic", 0.02),
        ("unidic", "ja", "unidic", 0.015),
        ("ko-dic", "ko", "ko-dic", 0.015),
    ],
)
def test_noun_retrieval_is_accurate_on_packaged_text(
    tmp_path, dictionary, locale, tagger, max_miss_rate
):
    path = tmp_path / "corpus.txt"
    path.write_text("\n".join(load_translated_lines(locale)), "utf-8")
    assert_retrieval_accuracy(dictionary, read_sentences(path, tagger), max_miss_rate)


def test_korean_noun_retrieval_is_accurate_on_corpus(tmp_path, corpus):
    path = tmp_path / "corpus.txt"
    path.write_text("\n".join(corpus("ko-gsd")), "utf-8")
    assert_retrieval_accuracy("ko-dic", read_sentences(path, "ko-dic"))


@pytest.mark.parametrize("dictionary", ["ipadic", "unidic"])
def test_noun_retrieval_is_accurate_on_gold_words(shared, dictionary):
    sentences = read_sentences(shared / "corpora" / "ja-gsd.gold.tsv", "unidic")
    assert_retrieval_accuracy(dictionary, sentences)


@pytest.mark.parametrize(
    ("dictionary", "locale", "words"),
    [("ipadic", "ja", None), ("ipadic", "ja", ["共和国", "ファイル名"]), ("ko-dic", "ko", None)],
)
def test_subtokens_of_one_text_equal_those_of_a_batch(dictionary, locale, words):
    lines = load_translated_lines(locale)[:300]
    first, second = (Segmenter(dictionary, "search", words) for _ in range(2))
    assert list(map(first.segment, lines)) == list(second.segment_batch(lines))
