"""Fuzz user dictionaries: every file raises KugiriError or gives a lossless segmentation.

Run it with atheris installed:
python tests/fuzz/fuzz_user_words.py -len_control=0 -max_total_time=60
"""

import logging
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["kugiri.user_dictionary"]):
    from kugiri import KugiriError, Segmenter, Tokenizer, UserDictionary
    from kugiri.filters import Normalize
    from kugiri.user_dictionary.readers.detection import FORMATS

WORDS = ["鍋", "東京", "中国", "鍋 東京", "鍋東京", "AI", "ｶﾞ", "㈱", "한", "😀", "word", "1,000"]
FIELDS = [
    *("", "*", "0", "-1", "5", "1285", "33554432", "9999999999999", "٣", "1.0", '"', '"a,b"'),
    *("名詞", "名詞-固有名詞", "動詞", "n", "NNG", "ナベ", "ナ ベ", "pos", "freq", "reading"),
    *("#", "-", "\ufeff", "\x85", *WORDS),
    *("#x", "!x", "なべ", "ラ行五段*", "ja-JP", "XR", "ORG", "-3.5", "한/NNG + 한/NNG", "a$", ">>"),
    *("\u3000", "\u200b", "カ\u3099", "\x1b[2J", "2-a", "cost", "segments", "No", r"\u000a"),
]
FIRST_LINES = [
    *("", "", "", "word,pos", "No\t単語", "!Microsoft IME", "word,segments,cost,reading"),
    *("word,lemma,pos", "IndexForm,POS1,Split_A,LeftId,ReadingForm,DictionaryForm,Split_C"),
]
SUDACHI = ["1", "1", "1", "鍋", "名詞", "普通名詞", *"****", "ナベ", *"******"]
TEXTS = ["".join(WORDS), " ".join(FIELDS)]
SEGMENTERS = [
    *(Segmenter(name, threads=1) for name in ("ipadic", "sudachi", "ko-dic", "jieba")),
    Segmenter("cc-cedict", algorithm="mmseg", protect=["number", "emoji"], threads=1),
]
TEMPORARY_DIRECTORY = tempfile.TemporaryDirectory()


def generate_row(provider, separator):
    fields = [
        provider.PickValueInList(FIELDS)
        if provider.ConsumeIntInRange(0, 15) < 15
        else provider.ConsumeUnicodeNoSurrogates(2)
        for _ in range(provider.ConsumeIntInRange(0, 6))
    ]
    if provider.ConsumeIntInRange(0, 15) == 15:
        index = provider.ConsumeIntInRange(0, len(SUDACHI))
        fields = SUDACHI[:index] + fields + SUDACHI[index + len(fields) :]
    return separator.join([provider.PickValueInList(WORDS + FIELDS), *fields])


def check_input(data):
    provider = atheris.FuzzedDataProvider(data)
    baseline, separator = (
        provider.PickValueInList(SEGMENTERS),
        provider.PickValueInList([*",\t; ，"]),
    )
    rows = [generate_row(provider, separator) for _ in range(provider.ConsumeIntInRange(1, 4))]
    path = Path(TEMPORARY_DIRECTORY.name, "words.csv")
    path.write_text("\n".join([provider.PickValueInList(FIRST_LINES), *rows]), "utf-8")
    format = provider.PickValueInList([None] * len(FORMATS) + list(FORMATS))
    try:
        segmenter = baseline.replace(user_dictionary=UserDictionary(path, format=format))
        tokenizer = Tokenizer(segmenter, [Normalize("nfkc")])
    except KugiriError as error:
        assert "\x1b" not in str(error)
        return
    for text in TEXTS:
        tokens = segmenter.segment(text)
        assert all(text[token.start : token.end] == token.surface != "" for token in tokens)
        assert "".join("".join(t.surface for t in tokens).split()) == "".join(text.split())
        assert all(token.details for token in tokens + tokenizer.segment(text))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    atheris.Setup(sys.argv, check_input)
    atheris.Fuzz()
