import io
import pickle
from pathlib import Path

import pytest

from kugiri import OptionError, SourceError, Tokenizer
from kugiri import filters as f


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("stop.txt").write_text("が\nを\n", "utf-8")


@pytest.mark.parametrize(
    "words", ["stop.txt", Path("stop.txt"), [Path("stop.txt")], [io.StringIO("が\n"), "を"]]
)
def test_word_file_is_read_only_at_construction(ipadic, words):
    tokenizer = Tokenizer(ipadic, token_filters=[f.StopWords(words)])
    Path("stop.txt").unlink()
    assert pickle.loads(pickle.dumps(tokenizer))("猫が犬を") == ["猫", "犬"]


@pytest.mark.parametrize("mode", ["r", "rb"])
def test_words_accepts_text_and_binary_streams(mode):
    with Path("stop.txt").open(mode, encoding=None if "b" in mode else "utf-8") as file:
        assert f.KeepWords(file).words == ("が", "を")


@pytest.mark.parametrize(
    "content", ["\ufeffが\r\n\r\n を　\r\n", "が\rを", "が,を", "が,,\n,,\nを,,", '"が"\n"を"']
)
def test_word_file_accepts_editor_and_spreadsheet_variants(content):
    assert f.StopWords(io.BytesIO(content.encode())).words == ("が", "を")


def test_punctuation_lines_are_loaded_as_words():
    words = (",", '"', "#", "、", "1,000", "的")
    assert f.StopWords(io.StringIO("\n".join(words))).words == words


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("が\t5\nを\t3".encode(), "1: this line has 2 fields"),
        ("a\nが".encode("cp932"), "2: this is not utf-8"),
        (b"PK\x03\x04\x14\0\0\0", "workbook"),
    ],
)
def test_malformed_word_file_is_rejected(content, message):
    Path("stop.txt").write_bytes(content)
    with pytest.raises(SourceError, match=rf"stop\.txt:.*{message}"):
        f.StopWords("stop.txt")


def test_file_name_is_never_treated_as_word():
    with pytest.raises(SourceError, match=r"absent\.txt"):
        f.StopWords("absent.txt")
    with pytest.raises(OptionError, match=r"pass Path\('stop.txt'\)"):
        f.StopWords(["stop.txt"])


def test_earlier_filters_apply_to_listed_words(ipadic):
    filters = [f.Lowercase(), f.StopWords(["ｶﾞｲﾄﾞ", "Ｔｈｅ", ""])]
    assert Tokenizer(ipadic, [f.Normalize()], filters)("THE 猫のｶﾞｲﾄﾞ") == ["猫", "の"]
    assert Tokenizer(ipadic, [], [f.StopWords("The"), f.Lowercase()])("The THE") == ["the"]


def test_meaning_of_a_str_does_not_depend_on_which_files_exist():
    Path("the").write_text("猫\n", "utf-8")
    assert f.StopWords("the").words == ("the",)
    assert f.StopWords("./the").words == f.StopWords(Path("the")).words == ("猫",)
    with pytest.raises(OptionError, match="names a file"):
        f.StopWords(["absent.txt", "猫"])
    with pytest.raises(SourceError, match="lists/absent"):
        f.StopWords("lists/absent")


@pytest.mark.parametrize(
    "content",
    [
        "が # particle\nを\t#object",
        "# Particles, in order\nが　＃ 主語\n// old\nを",
        '["が", "を"]',
        '\ufeff[\r\n  "\\u304c",\r\n\r\n  "を"\r\n]\r\n',
        " | A stop list, in Snowball's format\n |\nが   | subject, mostly\nを|  object",
        "が を | two particles",
        "が　を",
        "が|を",
    ],
)
def test_comments_and_other_list_formats_give_only_the_words(content):
    assert f.StopWords(io.BytesIO(content.encode())).words == ("が", "を")


def test_words_that_resemble_comments_or_json_are_loaded():
    words = ("[", '"', "]", "C#", "#tag", "|", "||", "//", "New York", "할 수 있다")
    assert f.StopWords(io.StringIO("\n".join(words))).words == words


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[\n\n"が",\n"を",\n]', "[45]: not JSON"),
        ("['が', 'を']", "1: not JSON"),
        ('{"ja": ["が"]}', "1: this JSON is not an array of strings"),
        ("が 120\nを 80", "1: this line has 2 fields"),
        ("が\nを\nに\t助詞", "3: this line has fields"),
    ],
)
def test_list_with_no_plain_meaning_is_rejected_with_its_line(content, message):
    with pytest.raises(SourceError, match=message):
        f.StopWords(io.StringIO(content))


@pytest.mark.parametrize("suffix", ["", "\t0.013"])
def test_kiwi_list_drops_each_word_only_with_its_tag(suffix):
    rows = ["는/JX", "\u11ab/ETM", "듣/VV-I", "~/SO"]
    stop_words = f.StopWords(io.StringIO("".join(f"{row}{suffix}\n" for row in rows)))
    tokenizer = Tokenizer("ko-dic", [], [f.ExpandKorean(), stop_words])
    assert tokenizer("나는 예쁜 노래를 듣는 사람~") == ["나", "예쁘", "노래", "를", "는", "사람"]


def test_word_with_unknown_tag_is_rejected_unless_it_is_an_ordinary_word(ipadic):
    with pytest.raises(OptionError, match="no tag 'JXX'"):
        Tokenizer("ko-dic", [], [f.StopWords(["는/JXX"])])
    segmenter = ipadic.replace(user_dictionary=["TCP/IP"])
    assert Tokenizer(segmenter, [], [f.StopWords("TCP/IP")])("TCP/IPとTCP") == ["と", "TCP"]
