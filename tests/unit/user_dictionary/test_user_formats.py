"""Format detection, and the words that each format's reader returns."""

import pickle
import unicodedata

import pytest

from kugiri import KugiriError, Segmenter, SourceError, Tokenizer, UserDictionary, load_dictionary
from kugiri.filters import Normalize
from kugiri.user_dictionary.raw_rows import RawRows

NABE = "鍋奉行/名詞/ナベブギョウ"
SUDACHI = "鍋奉行,5146,5146,8000,鍋奉行,名詞,普通名詞,一般,*,*,*,ナベブギョウ,鍋奉行,*,*,*,*,*"
SUDACHI_LOCATION = SUDACHI.replace("普通名詞,一般", "固有名詞,地名")
GBOARD = "# Gboard Dictionary version:1\nなべぶぎょう\t鍋奉行\tja-JP\n\t朝鍋会\tja-JP"
MIXED = """Blue Kettle
鍋奉行,名詞,ナベブギョウ
朝鍋,,,,名詞,一般
朝鍋会,朝 鍋会,アサ ナベカイ,催し
云计算 5 n
#鍋"""
MIXED_WORDS = f"Blue Kettle; {NABE}; 朝鍋; 朝鍋会/催し/アサナベカイ//朝 鍋会; 云计算/n//5; #鍋"

# Each expected word is surface/tag/reading/frequency/segments, without trailing empty fields.
FILES = {
    "ipadic": [
        ("plain", "朝鍋会\n\nWord\nExcel", "朝鍋会; Word; Excel"),
        ("plain", "Word\nExcel\n#鍋\n# note", "Word; Excel; #鍋"),
        ("plain", "単語\n鍋奉行", "単語; 鍋奉行"),
        ("plain", "STEINS;GATE\n鍋奉行\n朝鍋会", "STEINS;GATE; 鍋奉行; 朝鍋会"),
        ("plain", "東京 タワー\n宇多田 ヒカル\niPhone 15", "東京 タワー; 宇多田 ヒカル; iPhone 15"),
        ("plain", '"鍋,1"\n"Blue" Kettle'.replace(",", "，"), '鍋，1; "Blue" Kettle'),
        ("plain", "鍋奉行\u200b\n\u200b", "鍋奉行"),
        ("table", "word\n鍋奉行", "鍋奉行"),
        ("table", "No,単語\n1,鍋奉行\n2,", "鍋奉行"),
        ("table", ",word\n0,鍋奉行", "鍋奉行"),
        ("table", "word,note,pos,reading\n鍋奉行,a,名詞,ナベブギョウ", NABE),
        ("table", "単語,読み,品詞\n鍋奉行,ナベブギョウ,名詞\n単語,読み,品詞", NABE),
        ("table", "word,cuts,yomi,pos\n朝鍋,朝 鍋,アサ ナベ,名詞", "朝鍋/名詞/アサナベ//朝 鍋"),
        ("table", "segments,word\n朝 鍋,朝鍋", "朝鍋////朝 鍋"),
        ("mecab", "見出し語,1285,1285,-3000,名詞,一般\n鍋,名詞,ナベ", "見出し語; 鍋/名詞/ナベ"),
        ("mecab", "STEINS;GATE,名詞", "STEINS;GATE/名詞"),
        ("mecab", "単語,名詞,タンゴ", "単語/名詞/タンゴ"),
        ("mecab", "すもも\t名詞\tスモモ", "すもも/名詞/スモモ"),
        ("mixed", "鍋奉行，ナベブギョウ", "鍋奉行//ナベブギョウ"),
        ("mixed", "鍋奉行,ナベブギョウ,名詞", NABE),
        ("mixed", "すもも,スモモ,名詞", "すもも/名詞/スモモ"),
        ("mixed", "鍋,ナベ,料理\n丼,ドン,料理", "鍋/料理/ナベ; 丼/料理/ドン"),
        ("mixed", "鍋奉行,料理,ナベブギョウ", "鍋奉行/料理/ナベブギョウ"),
        ("mixed", "青鍋堂,BRAND\n鍋,カスタム品詞", "青鍋堂/BRAND; 鍋/カスタム品詞"),
        ("mixed", "意味,イミ\n商品名,ショウヒンメイ", "意味//イミ; 商品名//ショウヒンメイ"),
        ("mixed", "Blue Kettle\n鍋奉行,名詞,ナベブギョウ", f"Blue Kettle; {NABE}"),
        ("mecab", "単語,,,,名詞,一般,*,*,*,*,単語,タンゴ", "単語"),
        ("ime", "たんご\t単語\t短縮よみ", "単語/名詞"),
        ("ime", "なべぶぎょう\t鍋奉行\t名詞\nあさ\t朝鍋\t抑制単語", NABE),
        ("mixed", '猫\n犬\n"鍋;1";名詞', "猫; 犬; 鍋;1/名詞"),
        ("mixed", "すもも,果物\nもも,果物", "すもも/果物; もも/果物"),
        ("mixed", "鍋奉行 名詞 ナベブギョウ\n朝鍋会", f"{NABE}; 朝鍋会"),
        ("kuromoji", "#comment, 2\n朝鍋,朝 鍋,アサ ナベ,名詞 # a, b", "朝鍋/名詞/アサナベ//朝 鍋"),
        ("kuromoji", "#朝鍋,朝 鍋,アサ ナベ,名詞\n鍋奉行,鍋奉行,ナベブギョウ,名詞", NABE),
        ("sudachi", SUDACHI, NABE),
        ("sudachi", SUDACHI_LOCATION, NABE.replace("名詞", "名詞-固有名詞-地域-一般")),
        ("ime", "なべぶぎょう\t鍋奉行\t名詞\ta, b", NABE),
        ("ime", "# 辞書\n#x\nなべぶぎょう\t鍋奉行\t名詞", NABE),
        ("ime", "!Microsoft IME Dictionary Tool\n!Version:\n\nなべぶぎょう\t鍋奉行\t名詞", NABE),
        ("ime", "!!ATOK_TANGO_TEXT_HEADER_1\nぐぐ\tググ\tラ行五段*", "ググる/動詞/ググル"),
        ("ime", 'かお\t"^_^\t顔文字', '"^_^/記号-一般/カオ'),
        ("ime", "なべ\t鍋\t姓", "鍋/名詞-固有名詞-人名-姓/ナベ"),
        ("ime", GBOARD, "鍋奉行//ナベブギョウ; 朝鍋会"),
        ("ime", "なべぶぎょう\t鍋奉行", "鍋奉行//ナベブギョウ"),
        ("counts", "鍋奉行,120\n朝鍋会,0", "鍋奉行; 朝鍋会"),
    ],
    "unidic": [("sudachi", SUDACHI, NABE.replace("名詞", "名詞-普通名詞-一般"))],
    "ko-dic": [
        ("nori", "#명사\nC#\n세종시 세종 시 # 도시", "C#; 세종시////세종 시"),
        ("kiwi", "#x\n구름빵집\tNNP\t3.0\n기위\t키위/NNG", "구름빵집/NNP; 기위/NNG"),
        ("kiwi", "사겼다\t사귀/VV + 었/EP + 다/EF\t-1", "사겼다/VV+EP+EF"),
        ("mixed", "#냄비\n냄비대장\tNNP", "#냄비; 냄비대장/NNP"),
        ("plain", "아이폰 SE\n냄비대장", "아이폰 SE; 냄비대장"),
        ("mixed", "냄비대장 NNP\n끓 VV", "냄비대장/NNP; 끓/VV"),
    ],
    "jieba": [
        ("counts", "大熊猫\t0\n小熊猫 \t 1,200", "大熊猫; 小熊猫"),
        ("counts", "大熊猫 13.2075\n1000 9.125\nAI 2.000", "大熊猫; 1000; AI"),
        ("counts", "大熊猫\t-1.9", "大熊猫"),
        ("mecab", "火锅,,,,n,huo3 guo1,,,pot;meal", "火锅"),
        ("counts", "蓝壶牌\tnz\t1000", "蓝壶牌/nz"),
        ("jieba", "1,2-二氯乙烷 3 n\n杭研院 5 ORG", "1,2-二氯乙烷/n//3; 杭研院/ORG//5"),
        ("jieba", "蓝壶牌 nz 1000\nmachine learning", "蓝壶牌/nz; machine learning"),
        ("plain", "一不做，二不休\n1,2,3-三氯丙烷", "一不做，二不休; 1,2,3-三氯丙烷"),
        ("table", "word,freq,pos\n云原生,,nz\n大熊猫,0,n", "云原生/nz; 大熊猫/n"),
        ("table", "word,note\n云原生,version 3", "云原生"),
        ("mixed", "云原生,yún yuán shēng", "云原生//yún yuán shēng"),
        ("mixed", MIXED, MIXED_WORDS),
    ],
}  # fmt: skip
CASES = [(name, *case) for name, cases in FILES.items() for case in cases]


@pytest.fixture
def write_user_file(tmp_path):
    def write_and_load(content, format=None):
        (path := tmp_path / "words.txt").write_bytes(content.encode())
        return UserDictionary(path, format=format)

    return write_and_load


def parse_and_format(user_dictionary, name):
    format, words, _ = user_dictionary.parse(load_dictionary(name))
    rows = (
        (
            word,
            attributes.tag,
            reading,
            "" if attributes.frequency is None else str(attributes.frequency),
            " ".join(attributes.segments),
        )
        for word, reading, attributes in words.iter_rows()
    )
    return format, "; ".join("/".join(row).rstrip("/") for row in rows)


@pytest.mark.parametrize(("name", "format", "content", "expected"), CASES)
def test_format_is_detected_and_parsed(write_user_file, name, format, content, expected):
    assert parse_and_format(write_user_file(content), name) == (format, expected)
    assert parse_and_format(
        write_user_file(f"\ufeff{content}\n\n".replace("\n", "\r\n")), name
    ) == (format, expected)
    unpickled = pickle.loads(pickle.dumps(write_user_file(content)))
    assert parse_and_format(unpickled, name)[1] == expected
    if "," not in content or format != "plain":
        assert parse_and_format(write_user_file(content, format), name) == (format, expected)


@pytest.mark.parametrize(
    ("name", "content", "line", "format", "expected"),
    [
        ("ipadic", "STEINS;GATE", 1, "plain", "STEINS;GATE"),
        ("ipadic", "\nSTEINS;GATE", 2, "mecab", "STEINS/GATE"),
        ("ipadic", "朝鍋\n鍋奉行 なべぶぎょう", 2, "plain", "朝鍋; 鍋奉行 なべぶぎょう"),
        ("ipadic", "鍋奉行 120\n朝鍋 3", 1, "jieba", "鍋奉行; 朝鍋"),
        ("ipadic", "120 鍋奉行\n3 朝鍋", 1, "counts", "鍋奉行; 朝鍋"),
        ("ipadic", "朝鍋\nHello, World", 2, "plain", "朝鍋; Hello, World"),
        ("ipadic", "Word,app\nExcel,sheet", 1, "mixed", "Word/app; Excel/sheet"),
        ("ipadic", "朝鍋,名詞\nなべ,鍋,名詞", 2, "mecab", "朝鍋/名詞; なべ/鍋/名詞"),
        ("ipadic", "すもも,果物", 1, "mecab", "すもも/果物"),
        ("ipadic", "鍋奉行,ナベブギョウ,料理", 1, "mixed", "鍋奉行/料理/ナベブギョウ"),
        ("ipadic", "用語集\n鍋奉行\t名詞\tナベブギョウ", 1, "mixed", f"用語集; {NABE}"),
        ("ko-dic", "Kettle XR", 1, "plain", "Kettle XR"),
        ("jieba", "台中\niPhone 15", 2, "plain", "台中; iPhone 15"),
    ],
)
def test_ambiguous_file_requires_an_explicit_format(
    write_user_file, name, content, line, format, expected
):
    with pytest.raises(
        SourceError, match=rf"(?s)txt:{line}: .* may be .*, or .*--user-format"
    ) as error_info:
        Segmenter(name, user_dictionary=write_user_file(content))
    assert f"(format {format})" in str(error_info.value)
    assert parse_and_format(write_user_file(content, format), name)[1] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("세종시 세종 시\n구름빵집 구름 빵", "do not concatenate to"),
        ("기위\tNNG\t1\n요$\t용/EF\t-5", "is a rule"),
        ("가\tNNG\t1.5\n나\t\t2.5\n다\tNNG", "a Kiwi row is"),
        ("가\t5\n나\tNaN", "'NaN' is not a count"),
        ("가;NNG\n나;1;1;-3.000;NNG", "may be -3 or -3000"),
        ("word,pos\n가,나,NNG", "3 fields"),
        ("pos,word\nNNG,", "word is empty"),
    ],
)
def test_row_that_violates_the_format_is_rejected(write_user_file, content, message):
    with pytest.raises(SourceError, match=f"txt:2: .*{message}"):
        Segmenter("ko-dic", user_dictionary=write_user_file(content))


def test_unknown_format_is_rejected():
    with pytest.raises(KugiriError, match="Did you mean 'kuromoji'"):
        UserDictionary([], format="kuromojo")


def test_zero_count_is_ignored_but_zero_jieba_frequency_removes_the_word(write_user_file):
    def get_surfaces(user_dictionary):
        return Segmenter("jieba", user_dictionary=user_dictionary, hmm=False).surfaces(
            "大熊猫和云计算"
        )

    assert get_surfaces(write_user_file("大熊猫\t0\n云计算\t1")) == ["大熊猫", "和", "云计算"]
    for user_dictionary in (
        write_user_file("大熊猫 0"),
        write_user_file("大熊猫\t0", "jieba"),
        [("大熊猫", 0)],
    ):
        assert "大熊猫" not in get_surfaces(user_dictionary)


def test_a_row_with_no_frequency_keeps_its_tag():
    [token] = Segmenter("jieba", user_dictionary=[("区块链", None, "nz")]).segment("区块链")
    assert token.pos == "nz"


def test_table_may_specify_ids_and_cost(write_user_file, ipadic):
    user_dictionary = write_user_file("cost,word,right_id,left_id\n-500,鍋奉行,2,1")
    [attributes] = user_dictionary.parse(ipadic.dictionary).words.attributes
    assert (attributes.left_id, attributes.right_id, attributes.cost) == (1, 2, -500)


@pytest.mark.parametrize(("name", "word"), [("ipadic", "ガス鍋\ufa19"), ("ko-dic", "냄비대장")])
def test_decomposed_word_matches_composed_and_decomposed_text(write_user_file, name, word):
    decomposed = unicodedata.normalize("NFD", word[:2]) + word[2:]
    for user_dictionary in write_user_file(decomposed), [decomposed]:
        segmenter = Segmenter(name, user_dictionary=user_dictionary)
        assert (segmenter.surfaces(word), segmenter.surfaces(decomposed)) == ([word], [decomposed])
    for zero_width_word in word + "\u200b", word[0] + "\u200b" + word[1:]:
        assert Segmenter(name, user_dictionary=[zero_width_word]).surfaces(word) == [word]


def test_mecab_row_may_define_the_ideographic_space(write_user_file):
    segmenter = Segmenter(
        "ipadic", user_dictionary=write_user_file("\u3000,9,9,-9000,記号,間,*,*,*,*,\u3000")
    )
    for analyzer in segmenter, Tokenizer(segmenter, [Normalize("nfc")]):
        assert analyzer.segment("猫\u3000犬")[1].details[1] == "間"


def test_rows_pickled_without_a_format_use_the_stored_reader():
    user_dictionary = UserDictionary.__new__(UserDictionary)
    rows = [("大熊猫", "0"), (), ("杭研院 5 ORG",), ("云计算 5 n",), ("云原生", "", "nz")]
    user_dictionary.__setstate__({"_origin": "a.txt", "_content": RawRows("a.txt", rows, True)})
    words = parse_and_format(pickle.loads(pickle.dumps(user_dictionary)), "jieba")[1]
    assert words == "大熊猫///0; 杭研院 5 ORG; 云计算/n//5; 云原生//nz"
