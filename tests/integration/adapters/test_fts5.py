import html
import random
import re
from types import SimpleNamespace

import apsw
import pytest

from kugiri import OptionError, Segmenter, Tokenizer, filters
from kugiri.integrations import fts5


def build_index(tokenizer, rows):
    """Index `rows`, and return a function from a query to its (highlight, highlight_html) pairs."""
    connection = apsw.Connection(":memory:")
    fts5.register(connection, tokenizer)
    connection.execute("CREATE VIRTUAL TABLE docs USING fts5(body, tokenize=kugiri)")
    connection.executemany("INSERT INTO docs VALUES (?)", [(row,) for row in rows])
    sql = """SELECT highlight(docs, 0, '[', ']'), highlight_html(docs, 0)
             FROM docs WHERE docs MATCH ? ORDER BY rowid"""
    return lambda query: connection.execute(sql, [fts5.quote(query)]).fetchall()


@pytest.fixture(scope="module")
def tokenizer(ipadic):
    token_filters = [filters.StopTags("助詞"), filters.BaseForm(), filters.Lowercase()]
    return Tokenizer(ipadic, [filters.Normalize()], token_filters)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("ガイド", "😀㈱山田の[ｶﾞｲﾄﾞ]を読んだ…ＴＥＡ"),
        ("株", "😀[㈱]山田のｶﾞｲﾄﾞを読んだ…ＴＥＡ"),
        ("tea　読む の", "😀㈱山田のｶﾞｲﾄﾞを[読ん]だ…[ＴＥＡ]"),
        ("山田のガイド", "😀㈱[山田のｶﾞｲﾄﾞ]を読んだ…ＴＥＡ"),
    ],
)
def test_highlights_cover_the_original_characters(tokenizer, query, expected):
    search = build_index(tokenizer, ["😀㈱山田のｶﾞｲﾄﾞを読んだ…ＴＥＡ", "猫", None])
    assert search(query) == [(expected, expected.replace("[", "<mark>").replace("]", "</mark>"))]


def test_highlighting_neither_loses_nor_repeats_text(tokenizer):
    rng = random.Random(0)
    fragments = ["㈱", "½", "…", "㍻", "㌔", "ｶﾞ", "猫", "の", " ", "<", "1", "㊑"]
    rows = ["".join(rng.choices(fragments, k=6)) for _ in range(100)]
    search = build_index(tokenizer, rows)
    for query in ["株", "( )", "1 2", "2", "...", "猫", "(株)", "平成"]:
        matches = search(query)
        assert matches
        for plain, markup in matches:
            assert (
                re.sub(r"[][]", "", plain) == html.unescape(re.sub("</?mark>", "", markup)) in rows
            )


def test_overlapping_search_mode_tokens_are_highlighted_once():
    search = build_index(Segmenter("jieba", mode="search"), ["我来到清华大学了"])
    assert search("大学") == [("我来到清华[大学]了", "我来到清华<mark>大学</mark>了")]
    assert search("清华大学")[0][1] == "我来到<mark>清华大学</mark>了"


@pytest.mark.parametrize(
    "query", ["", " ", '"', "猫 OR 犬", "body:猫", "猫*", "NEAR(", "猫\0犬", "-猫"]
)
def test_quoted_query_is_never_parsed_as_syntax(tokenizer, query):
    assert build_index(tokenizer, ["猫", "犬"])(query) == []


def test_markup_in_a_document_is_escaped(tokenizer):
    ((_, markup),) = build_index(tokenizer, ['<script>"猫"</script>&'])("猫")
    assert markup == "&lt;script&gt;&quot;<mark>猫</mark>&quot;&lt;/script&gt;&amp;"


@pytest.mark.parametrize(
    ("options", "column", "message"), [(", content=''", 0, "contentless"), ("", 1, "from 0 to 0")]
)
def test_highlight_html_rejects_contentless_table_and_invalid_column(
    tokenizer, options, column, message
):
    connection = apsw.Connection(":memory:")
    fts5.register(connection, tokenizer)
    connection.execute(f"CREATE VIRTUAL TABLE docs USING fts5(body, tokenize=kugiri{options})")
    connection.execute("INSERT INTO docs VALUES ('猫だ')")
    with pytest.raises(OptionError, match=message):
        connection.execute(f"SELECT highlight_html(docs, {column}) FROM docs('猫')").fetchall()


def create_table(tokenizer, options=""):
    connection = apsw.Connection(":memory:")
    fts5.register(connection, tokenizer)
    connection.execute(f"CREATE VIRTUAL TABLE docs USING fts5(body, tokenize='kugiri'{options})")
    connection.execute("INSERT INTO docs VALUES (NULL), ('ヨーロッパの猫'), ('。')")
    return connection


def reopen_database(connection, tokenizer):
    copy = apsw.Connection(":memory:")
    copy.deserialize("main", connection.serialize("main"))
    fts5.register(copy, tokenizer)
    return copy


def list_rowids(connection, expression):
    return connection.execute("SELECT rowid FROM docs(?)", [expression]).fetchall()


def test_prefix_query_matches_although_it_resembles_a_particle():
    assert list_rowids(create_table(Tokenizer.preset("ipadic", "search")), '"ヨー"*') == [(2,)]


@pytest.mark.parametrize("options", ["", ", columnsize=0", ", detail=none"])
@pytest.mark.parametrize(
    "changes",
    [
        {"dictionary": "unidic"},
        {"user_dictionary": ["青鍋堂"]},
        {"remove_words": ["猫舌"]},
        {"token_filters": [filters.StopWords(["犬"])]},
    ],
)
def test_index_of_another_tokenizer_must_be_rebuilt(changes, options, caplog):
    connection = create_table(Tokenizer.preset("ipadic", "search"), options)
    same = reopen_database(connection, Tokenizer.preset("ipadic", "search", threads=1))
    assert (list_rowids(same, "猫"), caplog.text) == ([(2,)], "")
    other = reopen_database(
        connection, Tokenizer.preset(**{"dictionary": "ipadic", "name": "search"} | changes)
    )
    assert "VALUES ('rebuild')" in caplog.text
    with pytest.raises(OptionError, match=r"""INSERT INTO "docs"\("docs"\) VALUES \('rebuild'\)"""):
        list_rowids(other, "猫")
    other.execute("INSERT INTO docs(docs) VALUES ('rebuild')")
    assert list_rowids(other, "猫") == [(2,)]


def test_index_without_a_marker_must_be_rebuilt_even_after_an_insert(tokenizer):
    connection = apsw.Connection(":memory:")
    connection.register_fts5_tokenizer("kugiri", lambda *_: lambda *_: [(0, 3, "猫")])
    connection.execute("CREATE VIRTUAL TABLE docs USING fts5(body, tokenize=kugiri)")
    connection.execute("INSERT INTO docs VALUES ('猫')")
    connection = reopen_database(connection, tokenizer)
    connection.execute("INSERT INTO docs VALUES ('猫')")
    with pytest.raises(OptionError, match="Rebuild"):
        list_rowids(connection, "猫")


def test_adapter_needs_only_positions_and_a_fingerprint(tokenizer):
    source = SimpleNamespace(positions=tokenizer.positions, fingerprint="0")
    assert list_rowids(create_table(source), "猫") == [(2,)]
