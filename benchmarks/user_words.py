"""Measure the recall of user words with inferred costs, and the oversplitting they cause.

    python -m benchmarks.user_words TEXT...

Each file has one sentence per line, and is measured with the dictionaries of its language. Two word
lists are sampled from it. Each list is loaded as a whole, first untagged and then tagged.

Compounds are runs of two or three nouns. Each is tested in its source sentence, as the replacement
of a noun in another sentence, and there again followed by another compound. It must be a token,
unless a longer word of either dictionary overlaps it.

Fragments are the substrings, of at least two characters, of the text's dictionary words. A longer
word is a token that a fragment overlaps. It is oversplit if it now contains a boundary.
"""

import argparse
import random
import time
import timeit
from collections import defaultdict
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from benchmarks.texts import detect_language, read_lines
from kugiri import Segmenter

DICTIONARIES = {"ja": ["ipadic", "unidic"], "ko": ["ko-dic"], "zh": ["jieba", "cc-cedict"]}
TAGS = {"ja": "名詞-固有名詞", "ko": "NNP", "zh": "nz"}
NOUN_TAGS = ("名詞", "NNG", "NNP", "n")
EXCLUDED_SUBTAGS = {"非自立", "接尾", "数", "数詞", "代名詞"}


class FailureCount(NamedTuple):
    failures: list[str]
    total: int

    @property
    def rate(self):
        return len(self.failures) / self.total


def is_noun(token):
    if not token.surface.isalpha() or token.surface.isascii():
        return False
    if token.pos in ("", "x"):  # CC-CEDICT has no tags.
        return len(token.surface) > 1
    return token.pos.startswith(NOUN_TAGS) and not EXCLUDED_SUBTAGS & set(token.details[:3])


def iterate_noun_runs(lines, sentences):
    """Yield (line, tokens) for each run of adjacent nouns."""
    for line, tokens in zip(lines, sentences, strict=True):
        for are_nouns, group in groupby(tokens, is_noun):
            run = list(group)
            if are_nouns and line[run[0].start : run[-1].end].isalpha():
                yield line, run


def overlaps_span(token, start, end):
    return token.start < end and start < token.end


def add_user_words(base_segmenter, words, tag):
    return base_segmenter.replace(
        user_dictionary=[(word, tag) for word in words] if tag else list(words)
    )


def measure_recall(base_segmenter, lines, tag, size, seed=0):
    """Return a FailureCount per context. A compound overlapped by a longer word is not a miss."""
    rng = random.Random(seed)
    runs = list(iterate_noun_runs(lines, base_segmenter.segment_batch(lines)))
    contexts = {
        line[run[0].start : run[-1].end]: (line[: run[0].start], line[run[-1].end :])
        for line, run in runs
        if 2 <= len(run) <= 3
    }
    words = rng.sample(sorted(contexts), min(size, len(contexts)))
    slots = [(s[: run[0].start], s[run[0].end :]) for s, run in runs if len(run) == 1]
    cases_by_context = {
        "own sentence": [(contexts[word][0], [word], contexts[word][1]) for word in words],
        "another sentence": [],
        "adjacent compounds": [],
    }
    for word in words:
        before, after = rng.choice(slots)
        cases_by_context["another sentence"].append((before, [word], after))
        cases_by_context["adjacent compounds"].append((before, [word, rng.choice(words)], after))

    segmenter, counts = add_user_words(base_segmenter, words, tag), {}
    for name, cases in cases_by_context.items():
        texts = [before + "".join(middle) + after for before, middle, after in cases]
        failures, total = [], 0
        for (before, middle, _), tokens in zip(cases, segmenter.segment_batch(texts), strict=True):
            end = len(before)
            for word in middle:
                start, end, total = end, end + len(word), total + 1
                if not any(
                    (t.start, t.end) == (start, end)
                    or (
                        len(t.surface) > len(word)
                        and not t.is_unknown
                        and overlaps_span(t, start, end)
                    )
                    for t in tokens
                ):
                    nearby = (t.surface for t in tokens if t.end >= start and t.start <= end)
                    failures.append(f"{word}: {' '.join(nearby)}")
        counts[name] = FailureCount(failures, total)
    return counts


def measure_oversplitting(base_segmenter, lines, tag, size, seed=0):
    """Return the FailureCount of the longer words that up to `size` fragments split."""
    sentences = list(base_segmenter.segment_batch(lines))
    known = {t.surface for tokens in sentences for t in tokens if not t.is_unknown}
    fragments = {
        word[start:end]
        for word in filter(str.isalpha, known)
        for start in range(len(word))
        for end in range(start + 2, len(word) + (start > 0))
    }
    words = set(random.Random(seed).sample(sorted(fragments), min(size, len(fragments))))
    failures, total = [], 0
    after = add_user_words(base_segmenter, sorted(words), tag).segment_batch(lines)
    for line, old, new in zip(lines, sentences, after, strict=True):
        boundaries = {offset for token in new for offset in (token.start, token.end)}
        # A user word may split a token that is no longer than itself.
        user_word_length_at = defaultdict(int)
        for token in new:
            for offset in (token.start, token.end) if token.surface in words else ():
                user_word_length_at[offset] = max(user_word_length_at[offset], len(token.surface))
        for token in old:
            length = token.end - token.start
            is_at_risk = not token.is_unknown and any(
                line[start : start + n] in words
                for n in range(2, length)
                for start in range(max(token.start - n + 1, 0), token.end)
            )
            inner = boundaries.intersection(range(token.start + 1, token.end))
            total += is_at_risk
            if (
                is_at_risk
                and inner
                and all(user_word_length_at[boundary] < length for boundary in inner)
            ):
                nearby = (t.surface for t in new if t.end >= token.start and t.start <= token.end)
                failures.append(f"{token.surface}: {' '.join(nearby)}")
    return FailureCount(failures, total)


def time_loading(base_segmenter, lines, count):
    rng, letters = random.Random(0), list(filter(str.isalpha, "".join(lines)))
    words = ["".join(rng.choices(letters, k=rng.randint(2, 8))) for _ in range(count)]
    start_time = time.perf_counter()
    add_user_words(base_segmenter, words, None)
    return time.perf_counter() - start_time


def measure_slowdown(base_segmenter, lines, count):
    """Return the ratio of segmentation times with and without `count` compounds as user words."""
    runs = (
        run
        for _, run in iterate_noun_runs(lines, base_segmenter.segment_batch(lines))
        if len(run) > 1
    )
    words, seconds = sorted({"".join(t.surface for t in run) for run in runs})[:count], []
    for segmenter in base_segmenter, add_user_words(base_segmenter, words, None):
        seconds.append(min(timeit.repeat(partial(segmenter.segment_batch, lines), number=1)))
    return seconds[1] / seconds[0]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("texts", nargs="+", type=Path, metavar="TEXT")
    parser.add_argument("--words", type=int, default=3000, help="maximum words per list")
    parser.add_argument("--show", type=int, default=0, help="failures to print of each kind")
    parser.add_argument("--time", action="store_true", help="also time loading and segmenting")
    options, texts = parser.parse_args(), defaultdict(list)
    for path in options.texts:
        lines = list(filter(str.strip, read_lines(path)))
        texts[detect_language(lines)] += lines
    print("| Dictionary | Words | Recall: own sentence | another | adjacent | Oversplit |")
    print("|---|---|---|---|---|---|")
    for language, lines in texts.items():
        for name in DICTIONARIES[language]:
            base_segmenter = Segmenter(name)
            for tag in None, TAGS[language]:
                recall = measure_recall(base_segmenter, lines, tag, options.words).values()
                oversplit = measure_oversplitting(base_segmenter, lines, tag, options.words)
                fields = [f"{1 - count.rate:.2%} of {count.total:,}" for count in recall]
                fields.append(f"{oversplit.rate:.2%} of {oversplit.total:,}")
                print(f"| {name} | {'tagged' if tag else 'untagged'} | {' | '.join(fields)} |")
                for count in (*recall, oversplit):
                    if examples := count.failures[: options.show]:
                        print(*examples, sep="; ")
            if options.time:
                print(f"100,000 words load in {time_loading(base_segmenter, lines, 100_000):.2f} s")
                slowdown = measure_slowdown(base_segmenter, lines, options.words)
                print(f"compounds take {slowdown:.2f} times as long")


if __name__ == "__main__":
    main()
