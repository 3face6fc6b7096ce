"""Tables that are not user dictionaries, the option `columns`, and the limit on homographs."""

import logging

import pytest

from kugiri import OptionError, Segmenter, SourceError, UserDictionary

PRODUCTS = "品番,品名,フリガナ,部署\nA001,青鍋堂,アオナベドウ,営業部\n"
TABLES = [
    "品番,品名\nA001,青鍋堂",
    "商品名,フリガナ,部署\n青鍋堂,アオナベドウ,営業部",
    "日本語,英語\n青鍋堂,Blue Kettle",
    "屋号,担当\n青鍋堂,営業部\n朝鍋会,営業部\n鍋奉行,営業部",
    "屋号,売上\n青鍋堂,1200\n朝鍋会,300",
    "商品名,ブランド\n青鍋堂,ケトル",
    "SKU,NAME\nA001,KETTLE",
    "屋号,住所,電話,担当,売上\n青鍋堂,東京,03-0000,営業部,5",
    "A001,青鍋堂\nA002,朝鍋会",
    "A001,マグカップ\nA002,ケトル",
    "A001,青鍋堂,アオナベドウ",
    "1,青鍋堂,名詞\n2,朝鍋会,名詞",
    "猫,cat\n犬,dog",
    "青鍋堂,1200,営業部\n朝鍋会,300,総務部",
    "鍋奉行,なべぶぎょう,鍋を仕切る人",
    "鍋奉行,名詞,鍋を仕切る人",
    "한국어,영어\n냄비,pot",
    "汉字,翻译\n火锅,hot pot",
]


@pytest.fixture
def write_table(tmp_path):
    def write_file(content):
        (path := tmp_path / "table.csv").write_text(content, "utf-8")
        return path

    return write_file


def describe_first_token(user_dictionary, text="青鍋堂", name="ipadic"):
    token = Segmenter(name, user_dictionary=user_dictionary).segment(text)[0]
    return token.surface, token.pos, token.reading


@pytest.mark.parametrize("name", ["ipadic", "ko-dic", "jieba"])
@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize("table", TABLES)
def test_unrelated_table_is_rejected_with_its_first_rows(write_table, table, separator, name):
    with pytest.raises(SourceError, match=r"(?s)table\.csv:\d.*--user-columns") as error_info:
        Segmenter(name, user_dictionary=write_table(table.replace(",", separator)))
    first_row = table.partition("\n")[0].split(",")
    assert ", ".join(map(repr, first_row)) in str(error_info.value)


@pytest.mark.parametrize("content", ['[\n"青鍋堂"\n]', '{"青鍋堂": 1}', "<?xml ?>\n<a/>"])
def test_markup_is_rejected(write_table, content):
    with pytest.raises(SourceError, match="JSON, XML or HTML"):
        Segmenter("ipadic", user_dictionary=write_table(content))


@pytest.mark.parametrize("title", ["用語集\n", "用語集\n\n", "用語集,,\n", "用語集\n4月版\n"])
@pytest.mark.parametrize("separator", ",\t;")
def test_title_above_a_table_without_a_header_is_reported(write_table, title, separator):
    content = f"{title}青鍋堂,名詞,アオナベドウ\n朝鍋会,名詞,アサナベカイ".replace(",", separator)
    with pytest.raises(SourceError, match=r"table\.csv:1: '用語集' may be a title"):
        Segmenter("ipadic", user_dictionary=write_table(content))


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (PRODUCTS, {"word": "品名"}),
        (PRODUCTS, "word=品名, reading=フリガナ"),
        (PRODUCTS, "word=2"),
        ("商品一覧,4月版\n\n" + PRODUCTS, {"word": "品名", "reading": 3}),
        (PRODUCTS.replace(",", "，"), "word=品名"),
        ("Shop Name;Sound\n青鍋堂;アオナベドウ", {"word": "shop name", "reading": "ＳＯＵＮＤ"}),
        ("A001,青鍋堂,アオナベドウ", {"word": 2, "reading": 3}),
        ("word,cost,音\n青鍋堂,¥500,アオナベドウ", "reading=音,cost="),
    ],
)
def test_columns_maps_headers_and_numbers(write_table, ipadic, caplog, content, columns):
    user_dictionary = UserDictionary(write_table(content), columns=columns)
    assert user_dictionary.parse(ipadic.dictionary).words.surfaces == ["青鍋堂"]
    assert describe_first_token(user_dictionary) == ("青鍋堂", "名詞", "アオナベドウ")
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_columns_applies_to_a_list_of_rows():
    user_dictionary = UserDictionary(
        [("A001", "青鍋堂", "アオナベドウ")], columns="word=2,reading=3"
    )
    assert describe_first_token(user_dictionary) == ("青鍋堂", "名詞", "アオナベドウ")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"word": "名称"}, "(?s)no header has the column '名称'.*'品番', '品名'"),
        ({"word": 5}, "word is column 5, but there are 4"),
        ({"word": 2, "pos": "品名"}, "column 2 more than one role"),
        ({"reading": "フリガナ"}, "no header with a word column"),
    ],
)
def test_columns_that_the_table_lacks_are_reported(write_table, columns, message):
    with pytest.raises(SourceError, match=message):
        describe_first_token(UserDictionary(write_table(PRODUCTS), columns=columns))


@pytest.mark.parametrize("columns", ["品名", {"品名": "word"}, {"word": 0}, {"word": True}, [], {}])
def test_invalid_columns_are_rejected(columns):
    with pytest.raises(OptionError, match="column"):
        UserDictionary([], columns=columns)


def test_columns_requires_the_table_format():
    with pytest.raises(OptionError, match="requires the format 'table'"):
        UserDictionary([], format="ime", columns="word=1")


@pytest.mark.parametrize("name", ["ipadic", "unidic", "sudachi"])
def test_base_form_column_sets_the_base_form(write_table, name):
    rows = "単語,品詞,読み,原形\n青ナベ堂,屋号,アオナベドウ,青鍋堂\nググる,動詞,ググル,ググる\n"
    tokens = Segmenter(name, user_dictionary=write_table(rows)).segment("青ナベ堂をググった")
    assert [token.base_form for token in tokens] == ["青鍋堂", "を", "ググる", "た"]
    assert (tokens[0].pos, tokens[0].reading) == ("屋号", "アオナベドウ")


def test_homographs_are_limited(write_table):
    rows = [("青鍋堂", "名詞", f"reading {index}.") for index in range(3000)]
    path = write_table("朝鍋会,名詞\n" + "\n".join(map(",".join, rows)))
    with pytest.raises(SourceError, match="csv:2: the word '青鍋堂' has 3,000 different rows"):
        Segmenter("ipadic", user_dictionary=path)
    with pytest.raises(SourceError, match="'青鍋堂' has 257 different rows; the limit is 256"):
        Segmenter("ipadic", user_dictionary=rows[:257])
    assert describe_first_token(rows[:256] * 12)[0] == "青鍋堂"


@pytest.mark.parametrize(
    "content", ["word,cost\n青鍋堂,5\nTotal,5", "青鍋堂,5\n朝鍋会,2\n合計,7\n"]
)
def test_total_row_is_reported(write_table, content):
    with pytest.raises(SourceError, match=r"csv:3: .* may be the table's total"):
        Segmenter("ipadic", user_dictionary=write_table(content))
