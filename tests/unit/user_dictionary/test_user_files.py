"""Encodings and formatting variants of user dictionary files, and errors for invalid files."""

import zipfile
from pathlib import Path

import pytest

from kugiri import KugiriError, Segmenter, SourceError, UserDictionary

ROWS = "鍋奉行,名詞,ナベブギョウ\nBlue Kettle,名詞,ブルーケトル\n"
TEXT = "鍋奉行とBlue Kettle"
EXPECTED_READINGS = [("鍋奉行", "ナベブギョウ"), ("と", "ト"), ("Blue Kettle", "ブルーケトル")]


@pytest.fixture
def load_file(tmp_path):
    def create_segmenter(content, name="ipadic", file_encoding="utf-8", **options):
        path = tmp_path / "単語 words.csv"
        path.write_bytes(content.encode(file_encoding))
        return Segmenter(name, user_dictionary=path, **options)

    return create_segmenter


def get_readings(segmenter):
    return [(token.surface, token.reading) for token in segmenter.segment(TEXT)]


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        ROWS * 2,
        ROWS.rstrip(),
        "\ufeff" + ROWS.replace("\n", "\r\n"),
        ROWS.replace("\n", "\r"),
        ROWS.replace("\n", ",,\n,,\n\n"),
        ROWS.replace(",", " , "),
        ROWS.replace(",", "\t"),
        ROWS.replace(",", ";"),
        "sep=;\n" + ROWS.replace(",", ";"),
        f"```csv\n{ROWS}```\n",
        "# my words\n" + ROWS,
        "Word,POS,Reading\n" + ROWS,
        "用語集,,\n,,\n単語,品詞,読み\n" + ROWS,
        "reading,word\nナベブギョウ,鍋奉行\nブルーケトル,Blue Kettle\n",
        "鍋奉行,ナベブギョウ\nBlue Kettle,ブルーケトル\n",
    ],
)
def test_formatting_variants_give_the_same_words(load_file, content):
    assert get_readings(load_file(content)) == EXPECTED_READINGS


@pytest.mark.parametrize("encoding", ["cp932", "euc-jp", "utf-16", "utf-16-le"])
def test_non_utf8_encoding_must_be_specified(load_file, encoding):
    assert (
        get_readings(load_file(ROWS, file_encoding=encoding, encoding=encoding))
        == EXPECTED_READINGS
    )
    with pytest.raises(KugiriError, match=r"words\.csv.*\s*.*encoding="):
        load_file(ROWS, file_encoding=encoding)


@pytest.mark.parametrize("content", ["鍋1,000\nBlue Kettle\n", '"鍋1,000",名詞\nBlue Kettle\n'])
def test_words_may_contain_commas_and_spaces(load_file, content):
    assert load_file(content).surfaces("鍋1,000とBlue Kettle") == ["鍋1,000", "と", "Blue Kettle"]


@pytest.mark.parametrize("content", ["", "\ufeff", "\r\n,,\r\n", "word,pos\n"])
def test_empty_file_has_no_effect(load_file, dictionary_name, content):
    baseline = Segmenter(dictionary_name)
    assert load_file(content, dictionary_name).surfaces(TEXT) == baseline.surfaces(TEXT)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("鍋,1316,1,0,名詞", "left id 1316 is out of range"),
        ("鍋,1,-2,0,名詞", "right id -2 is out of range"),
        ("鍋,1,1,low,名詞", "cost 'low' is not an integer"),
        ("鍋,1,1,99999999999,名詞", "cost 99999999999 is out of range"),
        ('"鍋,名詞\n猫,名詞', "quote"),
        ('"鍋,名詞', "quote"),
        (",名詞,ナベ", "empty"),
        ("鍋,5", "frequency"),
        ("朝鍋,朝 鍋,アサ,名詞", "2 segments have 1 readings"),
        pytest.param("鍋" * 513, "512 characters", id="long"),
    ],
)
def test_invalid_row_is_reported_with_file_and_line(load_file, row, message):
    with pytest.raises(KugiriError, match=rf"(?s)words\.csv\D+3\b.*{message}"):
        load_file(f"{ROWS}{row}\n")


def test_extra_features_are_parsed_without_warning(ipadic, caplog):
    row = ("鍋奉行", "", "", "", "名詞", "一般", *"****abc", "extra")
    assert UserDictionary([row]).parse(ipadic.dictionary).words.attributes[0].details == row[4:]
    assert not caplog.text


def test_euc_kr_file_is_decoded(load_file):
    segmenter = load_file("냄비대장,NNP\n", "ko-dic", file_encoding="euc-kr", encoding="euc-kr")
    assert segmenter.surfaces("냄비대장이") == ["냄비대장", "이"]


def test_unknown_column_warning_escapes_control_characters(load_file, caplog):
    assert (
        get_readings(load_file("word,pos,reading,\x1b[2Jx\n" + ROWS.replace("\n", ",5\n")))
        == EXPECTED_READINGS
    )
    assert r"ignored: '\x1b[2Jx'" in caplog.text


def test_workbook_is_rejected_with_hint(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "words.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(SourceError, match=r"(?s)workbook.*save it as CSV"):
        UserDictionary(path)


@pytest.mark.parametrize("make_collection", [iter, set, lambda paths: dict.fromkeys(paths).keys()])
def test_any_collection_of_paths_is_read(tmp_path, make_collection):
    for name, word in ("a.csv", "鍋奉行"), ("b.csv", "朝鍋会"):
        (tmp_path / name).write_text(word, "utf-8")
    segmenter = Segmenter("ipadic", user_dictionary=make_collection(tmp_path.glob("*.csv")))
    assert segmenter.surfaces("鍋奉行と朝鍋会") == ["鍋奉行", "と", "朝鍋会"]
    with pytest.raises(KugiriError, match="must be a str or a row"):
        UserDictionary(make_collection(tmp_path.glob("*.csv")))


def test_header_requires_a_word_column(load_file):
    with pytest.raises(KugiriError, match="no word column"):
        load_file("pos,reading\n名詞,ナベ\n")


def test_invalid_arguments_raise_descriptive_errors(load_file, tmp_path):
    (path := tmp_path / "list.txt").write_text("猫", "utf-8")
    for options, message in [
        ({"user_dictionary": "鍋奉行"}, "pass words as a list"),
        ({"user_dictionary": [str(path)]}, "a str in a list is a word"),
        ({"user_dictionary": {"鍋": 1}}, "dict"),
        ({"user_dictionary": 3}, "a path or a list"),
        ({"user_dictionary": ["鍋\n猫"]}, "line break"),
        ({"user_dictionary": Path(path), "encoding": "nope"}, "unknown encoding"),
        ({"remove_words": "鍋"}, "list of words"),
    ]:
        with pytest.raises(KugiriError, match=message):
            Segmenter("ipadic", **options)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("名詞,ナベブギョウ,鍋奉行\n名詞,アサナベ,朝鍋\n", "the first column contains tags"),
        ("ナベブギョウ,名詞,鍋奉行\nアサナベ,名詞,朝鍋\n", "'鍋奉行' is not a reading"),
    ],
)
def test_nonstandard_column_order_requires_a_header(rows, message, tmp_path):
    path = tmp_path / "words.csv"
    path.write_text(rows, "utf-8")
    with pytest.raises(SourceError, match=f"words.csv:1: {message}"):
        Segmenter("ipadic", user_dictionary=path)
