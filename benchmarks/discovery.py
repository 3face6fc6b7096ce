"""Measure the recall, time and memory of `kugiri discover-words`.

python -m benchmarks.discovery [--megabytes 100] FILE...    (UTF-8 text, at most one language each)

Recall is the share of 200 removed nouns that are in the first 400 rows. The timed corpus is
generated from the largest file by a bigram model with rare random tokens, because repeated lines
would add no new n-grams.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

from benchmarks.processes import COMMAND_PROGRAM, measure_program
from benchmarks.texts import detect_language, read_lines
from benchmarks.timing import print_header, print_row
from kugiri import Segmenter
from kugiri.discovery.ranking import discover_words

#: The leading features of a common noun, by language and dictionary.
NOUN_TAGS = {
    "ja": {"ipadic": ("名詞", "一般"), "unidic": ("名詞", "普通名詞")},
    "ko": {"ko-dic": ("NNG",)},
    "zh": {"jieba": ("n",), "cc-cedict": ("n",)},
}
REMOVED_COUNT, ROW_COUNT, MIN_SAMPLED_COUNT = 200, 400, 5


def count_nouns(lines, dictionary, tag):
    return Counter(
        token.surface
        for tokens in Segmenter(dictionary).segment_iter(lines)
        for token in tokens
        if len(token.surface) > 1 and not token.is_unknown and token.details[: len(tag)] == tag
    )


def measure_recall(lines, dictionary, nouns):
    words = discover_words(lines, Segmenter(dictionary, remove_words=nouns), ROW_COUNT, 2)
    return len({word.surface for word in words} & set(nouns)) / len(nouns)


def write_corpus(path, lines, dictionary, byte_count):
    token_lists = Segmenter(dictionary, keep_whitespace=True).segment_batch(lines).surfaces()
    tokens = [token for line in token_lists for token in (*line, "\n")]
    successors = defaultdict(list)
    for token, successor in pairwise([*tokens, tokens[0]]):
        successors[token].append(successor)
    generator, token = random.Random(0), tokens[0]
    with path.open("wb") as file:
        while file.tell() < byte_count:
            generated = []
            for _ in range(10_000):
                token = generator.choice(tokens if generator.random() < 0.05 else successors[token])
                generated.append(token)
            file.write("".join(generated).encode())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--megabytes", type=int, default=100, help="0 skips the timed run")
    arguments = parser.parse_args()

    sample_title = f"Random nouns with {MIN_SAMPLED_COUNT} or more occurrences"
    print_header("Text", "Dictionary", "Most frequent nouns", sample_title)
    for path in arguments.files:
        lines = read_lines(path)
        for dictionary, tag in NOUN_TAGS[detect_language(lines)].items():
            counts = count_nouns(lines, dictionary, tag)
            frequent = [noun for noun, _ in counts.most_common(REMOVED_COUNT)]
            pool = [noun for noun, count in counts.items() if count >= MIN_SAMPLED_COUNT]
            sample = random.Random(0).sample(pool, min(REMOVED_COUNT, len(pool)))
            recalls = (
                f"{measure_recall(lines, dictionary, nouns):.1%} of {len(nouns)}"
                for nouns in (frequent, sample)
                if nouns
            )
            print_row(path.stem, dictionary, *recalls)

    if arguments.megabytes:
        lines = read_lines(max(arguments.files, key=lambda path: path.stat().st_size))
        dictionary = next(iter(NOUN_TAGS[detect_language(lines)]))
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory) / "corpus.txt"
            write_corpus(path, lines, dictionary, arguments.megabytes * 10**6)
            command = [sys.executable, "-m", "kugiri", "discover-words", path, "-d", dictionary]
            seconds, peak = measure_program(COMMAND_PROGRAM, *command)
        print_header("Corpus", "Dictionary", "Seconds", "Peak MB")
        print_row(f"{arguments.megabytes} MB", dictionary, f"{seconds:.1f}", f"{peak:.0f}")


if __name__ == "__main__":
    main()
