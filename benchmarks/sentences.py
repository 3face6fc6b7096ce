"""Measure the accuracy and speed of `split_sentences` and `split_chunks`.

python -m benchmarks.sentences FILE...    (UTF-8, one sentence per line)
"""

import argparse
from functools import partial
from itertools import accumulate
from pathlib import Path

from benchmarks.texts import detect_language, read_lines
from benchmarks.timing import make_loop_job, print_header, print_row, time_interleaved
from kugiri import Segmenter, split_chunks, split_sentences

DICTIONARIES = {"ja": "ipadic", "ko": "ko-dic", "zh": "jieba"}
LARGE_TEXT_LENGTH = 2_000_000
PATHOLOGICAL_UNITS = ["「", "「あ。", "(]", '"a. ', ".", "a.", "!?", " ", "다 ", "://", "あ\n"]


def score_boundaries(sentences, separator):
    """Return precision, recall and F1 of the inner boundaries of the joined `sentences`."""
    ends = accumulate(len(sentence) + len(separator) for sentence in sentences[:-1])
    expected = {end - len(separator) for end in ends}
    actual = {sentence.end for sentence in split_sentences(separator.join(sentences))[:-1]}
    correct = len(expected & actual)
    return (
        correct / len(actual),
        correct / len(expected),
        2 * correct / (len(actual) + len(expected)),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    corpora = {}
    for path in parser.parse_args().files:
        lines = [line.strip() for line in read_lines(path) if line.strip()]
        language = detect_language(lines)
        corpora[path.stem] = lines, language, " " if language == "ko" else ""

    print_header("Text", "Sentences", "Count", "Precision", "Recall", "F1")
    for name, (lines, _, separator) in corpora.items():
        punctuated = [line for line in lines if line.rstrip("”\"'」")[-1:] in "。.!?！？"]
        for title, sentences in {"all": lines, "with final punctuation": punctuated}.items():
            scores = score_boundaries(sentences, separator)
            print_row(name, title, len(sentences), *(f"{score:.3f}" for score in scores))

    print_header("Text", "Function", "Three sentences: µs", "Large text: million characters/s")
    for name, (lines, language, separator) in corpora.items():
        short_texts = [separator.join(lines[i : i + 3]) for i in range(0, len(lines), 3)]
        text = separator.join([*lines, ""])
        text *= LARGE_TEXT_LENGTH // len(text) + 1
        segmenter = Segmenter(DICTIONARIES[language])
        chunker = partial(split_chunks, tokenizer=segmenter, max_length=400, overlap=80)
        for title, function in {
            "split_sentences": split_sentences,
            "split_chunks": chunker,
        }.items():
            jobs = {"short": make_loop_job(function, short_texts), "large": partial(function, text)}
            seconds = time_interleaved(jobs, 3)
            microseconds = seconds["short"] / len(short_texts) * 1e6
            print_row(
                name, title, f"{microseconds:.0f}", f"{len(text) / seconds['large'] / 1e6:.1f}"
            )

    print_header("Repeated unit", "200,000 characters: ms", "Multiple of 20,000 characters")
    for unit in PATHOLOGICAL_UNITS:
        jobs = {n: partial(split_sentences, unit * (n // len(unit))) for n in (20_000, 200_000)}
        small, large = time_interleaved(jobs, 1).values()
        print_row(f"`{unit!r}`", f"{large * 1e3:.1f}", f"{large / small:.1f}")


if __name__ == "__main__":
    main()
