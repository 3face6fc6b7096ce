"""Measure how often base forms, pinyin and tags agree with Kiwi, pypinyin and jieba.posseg.

python -m benchmarks.token_values [--directory ARTIFACTS] FILE...    (Korean or Chinese UTF-8 text)

A word is compared only if both tools give it the same start and end.
"""

import argparse
import re
from pathlib import Path
from typing import NamedTuple

from benchmarks.texts import detect_language, read_lines
from benchmarks.timing import print_header, print_row
from kugiri import Segmenter

HAN_WORD = re.compile("[\u3400-\u9fff]+")
VERB_TAGS = ("VV", "VA")


class Comparison(NamedTuple):
    surface: str
    actual: str
    expected: str


def compute_agreement(comparisons):
    return sum(actual == expected for _, actual, expected in comparisons) / len(comparisons)


def compare_lemmas(segmenter, lines):
    """Return a Comparison per verb or adjective of Kiwi's whose span we also tag as one."""
    from kiwipiepy import Kiwi

    kiwi = Kiwi(num_workers=1, load_multi_dict=False)
    comparisons = []
    for line, tokens in zip(lines, segmenter.segment_batch(lines), strict=True):
        verbs = {(t.start, t.end): t for t in tokens if t.pos.startswith(VERB_TAGS)}
        for word in kiwi.tokenize(line):
            if word.tag.startswith(VERB_TAGS) and (token := verbs.get((word.start, word.end))):
                comparisons.append(Comparison(token.surface, token.base_form, word.lemma))
    return comparisons


def compare_pinyin(segmenter, lines):
    """Return a Comparison per character of each Han token. pypinyin reads the whole line."""
    from pypinyin import Style, lazy_pinyin

    comparisons = []
    for line, tokens in zip(lines, segmenter.segment_batch(lines), strict=True):
        expected = lazy_pinyin(line, Style.TONE3, errors=list, neutral_tone_with_five=True)
        for token in tokens:
            if HAN_WORD.fullmatch(token.surface):
                syllables = token.reading.lower().replace("u:", "v").split()
                syllables += [""] * len(token.surface)
                rows = zip(
                    token.surface, syllables, expected[token.start : token.end], strict=False
                )
                comparisons += map(Comparison._make, rows)
    return comparisons


def compare_new_word_tags(segmenter, lines):
    """Return a Comparison per Han word of two or more characters that both HMMs find."""
    from jieba import posseg

    comparisons = []
    for line, tokens in zip(lines, segmenter.segment_batch(lines), strict=True):
        new_words, end = {(t.start, t.end): t for t in tokens if t.is_unknown}, 0
        for word, tag in posseg.cut(line):
            end += len(word)
            token = new_words.get((end - len(word), end))
            if token and len(word) > 1 and HAN_WORD.fullmatch(word):
                comparisons.append(Comparison(word, token.pos, tag))
    return comparisons


def iter_measurements(lines, open_segmenter):
    """Yield the dictionary, the title and the comparisons of each measurement on `lines`."""
    if detect_language(lines) == "ko":
        yield "ko-dic", "Kiwi's lemma", compare_lemmas(open_segmenter("ko-dic"), lines)
        return
    for name in "jieba", "cc-cedict":
        syllables = compare_pinyin(open_segmenter(name), lines)
        yield name, "pypinyin's syllable and tone", syllables
        toneless = [Comparison(c, actual[:-1], expected[:-1]) for c, actual, expected in syllables]
        yield name, "pypinyin's syllable", toneless
    tags = compare_new_word_tags(open_segmenter("jieba"), lines)
    yield "jieba", "posseg's tag, all new words", tags
    yield "jieba", "posseg's tag, its nr words", [tag for tag in tags if tag.expected == "nr"]
    yield "jieba", "posseg's tag, our nr words", [tag for tag in tags if tag.actual == "nr"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--directory", type=Path, help="of artifacts (default: the installed ones)")
    arguments = parser.parse_args()

    def open_segmenter(name):
        return Segmenter(arguments.directory / name if arguments.directory else name)

    print_header("Text", "Dictionary", "Compared with", "Items", "Agreement")
    for path in arguments.files:
        for name, title, comparisons in iter_measurements(read_lines(path), open_segmenter):
            agreement = f"{compute_agreement(comparisons):.1%}" if comparisons else ""
            print_row(path.stem, name, title, f"{len(comparisons):,}", agreement)


if __name__ == "__main__":
    main()
