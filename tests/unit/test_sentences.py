"""Sentence boundaries and chunks."""

import pickle
import random
from itertools import accumulate, pairwise

import pytest

from kugiri import OptionError, Segmenter, Tokenizer, split_chunks, split_sentences
from kugiri.sentences.brackets import MAX_PAIR_LENGTH

#: A vertical bar marks each expected boundary.
CASES = """
雨が降った。|傘がない！|どうする？|帰ろう
本当に!?|信じられない……。|でも……行く。
彼は「行こう。今すぐ。」と言った。|私は頷いた。
「行こう。」|彼は立った。|「『君の名は。』を見た？」|「見た。」
これは例（詳細は後述。）です。|（注意。）|次へ。
半角(です。全角）で閉じる。|次。
「閉じない。|次の文。|「対。」と言う。
閉じるだけ。」|次の文。
円周率は3.14です。|値は３．１４だ．|次の文．
https://example.com/a.b?q=1!xを見て。|https://例え.jp/?検索=猫 もある。|資料.pdfを開く。
Yahoo!ニュースを読む。|本当か？と思った。|本当か？　と彼は聞いた。|ところで何？|ところが違う。
最高！😊|また行く。(笑)|出典がある。[1]|終わり。
他说：“走吧。我们迟到了。”|然后走了。|《你好！》是一本书。|真的吗？！|是的……也许。
他喊着“快跑！”冲了出去。|价格是3.5元。
비가 온다.| "가자. 늦었다." 하고 말했다.| "왜?"라고 물었다.|그리고 갔다.
2024. 3. 1. 개정되었다.| 값은 1.5배다.
정말 맛있어요| 또 올게요~| 감사합니다| 날씨 알려줘| 끝
필요 없는 주요 기능보다 바다 구경을 갔다 왔다.| 살다 보니 섰다 앉았다 한다.| 늦을까 봐 뛰었다.
그런데... 나는 몰랐다...| 정말이다.
Dr. Smith met J. K. Rowling in the U.S. on Jan. 5.| She paid $3.50, e.g. for tea.| See Fig. 2.
He lives in the U.S.| The rest don't.| It's 5 p.m. now.| I said no.| Fine.
"Stop. Now!" he said.| "Why?"| Nobody knew.| Wait... what?| iPhone sales rose.
It is 27" wide.| That one is 32" wide.| The users' files are 'safe. Really' now.
Write to a.b@example.com.| Use x != y or a?b:c.| Sad :( today.| Happy :) now.
hello there.| how are you?| fine.
1. 準備する。|2. Run it.| Done.
""".strip().splitlines()
CASES += [
    "見出し\n|本文です。\r\n|次の行\r|最後",
    "雨が降ったので、\n家にいた。",
    "「一行目。\n二行目。」と言った。",
    "「閉じない。\n\n|別の段落。|終わり」",
    "This line is long enough to have been wrapped\nby an editor.\n|apple\n|banana",
    "This line is long enough to have been wrapped\r\n\r\n|but a paragraph follows.",
]
FRAGMENTS = [
    *"「」（）()\"'“”。.!?…、 \n\r\u3000あ猫aA1다요\0\ud800\u0301\u200d😊",
    *["://", "Mr.", "東京都", "했다", "を", "ｶﾞｲﾄﾞ", "㍿"],
]


def generate_texts(count):
    generator = random.Random(0)
    return ["".join(generator.choices(FRAGMENTS, k=generator.randrange(40))) for _ in range(count)]


def get_texts(spans):
    return [span.text for span in spans]


@pytest.mark.quick
@pytest.mark.parametrize("case", CASES)
def test_sentence_boundaries(case):
    expected = [sentence.strip() for sentence in case.split("|")]
    assert get_texts(split_sentences(case.replace("|", ""))) == expected


@pytest.mark.quick
def test_sentences_partition_the_text():
    for text in generate_texts(20_000):
        sentences = split_sentences(text)
        assert all(text[s.start : s.end] == s.text == s.text.strip() != "" for s in sentences)
        assert "".join("".join(get_texts(sentences)).split()) == "".join(text.split())


@pytest.mark.quick
def test_distant_brackets_are_not_a_pair():
    assert len(split_sentences("「" + "猫だ。" * MAX_PAIR_LENGTH + "」")) == MAX_PAIR_LENGTH


@pytest.mark.quick
def test_sentences_pickle_by_their_public_name():
    sentences = split_sentences("猫だ。犬だ。")
    assert pickle.loads(pickle.dumps(sentences)) == [("猫だ。", 0, 3), ("犬だ。", 3, 6)]
    assert b"splitting" not in pickle.dumps(sentences)


@pytest.mark.parametrize(
    ("language", "separator", "min_f1"), [("ja", "", 0.98), ("zh", "", 0.98), ("ko", " ", 0.94)]
)
def test_f1_on_joined_treebank_sentences(shared, language, separator, min_f1):
    lines = (shared / "corpora" / f"{language}-gsd.txt").read_text("utf-8").splitlines()
    expected = {end - len(separator) for end in accumulate(len(s + separator) for s in lines)}
    actual = {sentence.end for sentence in split_sentences(separator.join(lines))}
    assert 2 * len(expected & actual) / (len(expected) + len(actual)) >= min_f1


@pytest.fixture(scope="module", params=["segmenter", "search", "nouns", "full"])
def tokenizer(request):
    if request.param in ("search", "nouns"):
        return Tokenizer.preset("ipadic", request.param)
    return Segmenter("jieba", mode="full") if request.param == "full" else Segmenter("ipadic")


def test_chunks_are_bounded_and_lose_no_text(tokenizer):
    generator = random.Random(1)
    for text in generate_texts(150):
        max_length = generator.randrange(1, 25)
        overlap = generator.randrange(max_length)
        chunks = split_chunks(text, tokenizer, max_length, overlap)
        assert all(text[c.start : c.end] == c.text == c.text.strip() for c in chunks)
        assert all(0 < len(chunk.text) <= max_length for chunk in chunks)
        for left, right in pairwise(chunks):
            assert left.start < right.start
            assert left.end < right.end
            assert left.end - right.start <= overlap
        covered = {offset for chunk in chunks for offset in range(chunk.start, chunk.end)}
        assert all(char.isspace() or offset in covered for offset, char in enumerate(text))


def test_chunks_pack_and_repeat_whole_sentences(ipadic):
    text = "猫だ。犬だ。鳥だ。とても大きな魚だ。"
    assert get_texts(split_chunks(text, ipadic, 9)) == ["猫だ。犬だ。鳥だ。", "とても大きな魚だ。"]
    assert get_texts(split_chunks(text, "ipadic", 12, 5)) == [text[:9], "鳥だ。とても大きな魚だ。"]


@pytest.mark.parametrize("preset", ["search", "nouns"])
def test_long_sentence_is_split_between_words_even_if_filters_remove_them(ipadic, preset):
    text = "関西国際空港についてはあまり知られていなかったけれどもようやく分かりました" * 3
    chunks = split_chunks(text, Tokenizer.preset("ipadic", preset), 7)
    assert "".join(get_texts(chunks)) == text
    assert {chunk.end for chunk in chunks} <= {token.end for token in ipadic.segment(text)}


def test_long_sentence_overlaps_by_words(ipadic):
    chunks = split_chunks("東京から大阪まで電車で行く", ipadic, 8, 2)
    assert get_texts(chunks) == ["東京から大阪まで", "まで電車で行く"]


def test_long_sentence_is_split_at_spaces_before_morphemes():
    chunks = split_chunks("학교에서 친구들과 공부를 했습니다", Segmenter("ko-dic"), 7)
    assert get_texts(chunks) == ["학교에서", "친구들과", "공부를", "했습니다"]


def test_word_over_max_length_is_split_between_grapheme_clusters(ipadic):
    assert get_texts(split_chunks("a" * 10, ipadic, 4)) == ["aaaa", "aaaa", "aa"]
    assert get_texts(split_chunks("e\u0301" * 3, ipadic, 3)) == ["e\u0301"] * 3


def test_tokenizer_needs_only_a_segment_method(ipadic):
    class Wrapper:
        segment = staticmethod(ipadic.segment)

    assert get_texts(split_chunks("東京から大阪まで", Wrapper(), 5)) == ["東京から", "大阪まで"]


@pytest.mark.parametrize(("max_length", "overlap"), [(0, 0), (5, 5), (5, -1), (5.0, 0), (9, 0.2)])
def test_invalid_lengths_are_rejected(ipadic, max_length, overlap):
    with pytest.raises(OptionError, match="must be an integer"):
        split_chunks("猫", ipadic, max_length, overlap)


def test_invalid_types_are_rejected():
    with pytest.raises(TypeError, match="decode it first"):
        split_sentences(b"text")
    with pytest.raises(TypeError, match="tokenizer must be"):
        split_chunks("猫", 100, 10)
