"""Test inputs: real sentences, and seeded generators of mixed-script and arbitrary Unicode text."""

import gettext
import random
from importlib.util import find_spec
from pathlib import Path

SENTENCES = {
    "ja": [
        "朝の電車は混んでいたので、駅から会社まで歩くことにした。",
        "ジョン・レノンが歌う曲をラジオで聴いた。",
        "Google が新しいサービスを2024年4月に発表する予定だ。",
        "彼は、ああ言ったけれど、本当のところは誰にも分からない。",
        "小、中学生は一、二塁の間で待っていてください。",
    ],
    "ko": [
        "아침 전철이 붐벼서 역에서 회사까지 걸어가기로 했다.",
        "2년 전 대회에서 예쁜 꽃을 샀다.",
        "서울 시 에서 검색 이 잘 된다.",
        "에듀 는 一般的인 PC 프로그램이 아니다!",
    ],
    "zh": ["早上的地铁太挤了，我决定从车站走到公司。", "我們在臺灣學習電腦軟體，用了3.5小时。"],
}
CHARACTER_POOLS = [
    "あいうえおかがきくけこしすたっつてでとなにのはまもやらりるれをんー",
    "アイウカキクシスタッテトナハバパマラルンヴヶー・ｱｶﾞｰ",
    "日本語東京都大学生人年山川一二三十百千万〇々〆",
    "가나다이은는을를에서도한국어사람했ㄱㅋᄀ",
    "的是不了在我们中国学习电脑",
    "abcxyzABCéÐａＡ",
    "0123456789１２",
    "!?.,-_/:()\"'、。「」！？…―〜％",
    "αβЖд",
    "😀𠮷\u200d\ufe0f\u0301\ufffe",
    "   \u3000\t\v",
]


def generate_mixed_lines(seed, count, max_fragments=10):
    """Return lines of sentence fragments and runs from CHARACTER_POOLS, some of them long."""
    rng = random.Random(seed)
    sentences = [sentence for group in SENTENCES.values() for sentence in group]

    def generate_fragment():
        if rng.random() < 0.3:
            sentence = rng.choice(sentences)
            start = rng.randrange(len(sentence))
            return sentence[start : start + rng.randint(1, 15)]
        return "".join(
            rng.choices(rng.choice(CHARACTER_POOLS), k=rng.choice([1, 1, 1, 2, 2, 3, 5, 27]))
        )

    return [
        "".join(generate_fragment() for _ in range(rng.randint(0, max_fragments)))
        for _ in range(count)
    ]


def generate_arbitrary_texts(seed, count):
    """Return mixed lines with NULs, surrogates, line breaks and random code points inserted."""
    rng = random.Random(seed)
    edge_cases = ["\0", "\ud800", "\udc00", "\ud83d\ude00", "\n", "\r\n", "\r", "\ufeff", "\uffff"]
    texts = []
    for line in generate_mixed_lines(seed, count):
        chars = list(line)
        for _ in range(rng.randint(0, 4)):
            inserted = rng.choice(
                [*edge_cases, chr(rng.randrange(0x110000)), chr(rng.randrange(0x3000))]
            )
            chars.insert(rng.randint(0, len(chars)), inserted)
        texts.append("".join(chars))
    return texts


def load_translated_lines(locale):
    """Return the lines of Django's translations for `locale`, which need no external corpus."""
    lines = set()
    for path in Path(find_spec("django").origin).parent.rglob(f"{locale}/LC_MESSAGES/*.mo"):
        with path.open("rb") as file:
            lines.update("\n".join(gettext.GNUTranslations(file)._catalog.values()).split("\n"))
    assert len(lines) > 500
    return sorted(lines)
