"""Compare Kugiri's "sudachipy" preset with SudachiPy, in agreement and in speed.

python -m benchmarks.sudachi [--edition small] [--differences 20] [--rounds 0] FILE...
"""

import argparse
from pathlib import Path

import sudachipy

from benchmarks.texts import read_lines
from benchmarks.timing import print_header, print_row, time_interleaved
from kugiri import Tokenizer, filters

#: SudachiPy rejects longer input.
MAX_BYTES = 49149


def add_unit_splitting(preset, unit):
    token_filters = [*preset.token_filters, *([] if unit == "C" else [filters.SplitUnits(unit)])]
    return Tokenizer(preset.segmenter, preset.character_filters, token_filters)


def normalize_tokens(tokens):
    """Return each token's span and features, in the form that SudachiPy reports."""
    return [
        (
            (token.start, token.end),
            token.details[:6],
            token.surface if token["normalized_form"] == "*" else token["normalized_form"],
            token.base_form,
            token.reading,
        )
        for token in tokens
    ]


def normalize_morphemes(morphemes):
    return [
        (
            (word.begin(), word.end()),
            word.part_of_speech(),
            word.normalized_form(),
            word.dictionary_form(),
            word.reading_form(),
        )
        for word in morphemes
    ]


def get_boundaries(words):
    """Return a set, because SudachiPy makes two of the three tokens for … empty."""
    return {offset for word in words for offset in word[0]}


def compare_tokenizers(tokenizer, sudachi_tokenizer, lines):
    """Return the lines whose boundaries differ, and the count that differ only in features.

    Each line is returned as (line, Kugiri's boundaries, SudachiPy's boundaries).
    """
    differing, feature_mismatch_count = [], 0
    for line, tokens in zip(lines, tokenizer.segment_iter(lines), strict=True):
        actual = normalize_tokens(tokens)
        expected = normalize_morphemes(sudachi_tokenizer.tokenize(line))
        if get_boundaries(actual) != get_boundaries(expected):
            differing.append((line, get_boundaries(actual), get_boundaries(expected)))
        else:
            feature_mismatch_count += [word[1:] for word in actual] != [
                word[1:] for word in expected
            ]
    return differing, feature_mismatch_count


def format_context(line, boundaries, center):
    offsets = range(max(center - 12, 0), min(center + 12, len(line)))
    return "".join("|" * (offset in boundaries) + line[offset] for offset in offsets)


def print_agreement(preset, dictionary, corpora, units, example_count):
    print_header(
        "Text", "Unit", "Lines", "Different boundaries", "Same boundaries", "Same features too"
    )
    examples = []
    for name, lines in corpora.items():
        for unit in units:
            differing, feature_mismatch_count = compare_tokenizers(
                add_unit_splitting(preset, unit), dictionary.tokenizer(unit), lines
            )
            match_count = len(lines) - len(differing)
            rates = (
                f"{count / len(lines):.3%}"
                for count in (match_count, match_count - feature_mismatch_count)
            )
            print_row(name, unit, f"{len(lines):,}", len(differing), *rates)
            examples += differing[:example_count]
    for line, actual, expected in examples:
        print(f"\nKugiri:    {format_context(line, actual, min(actual ^ expected))}")
        print(f"SudachiPy: {format_context(line, expected, min(actual ^ expected))}")


def print_speed(dictionary_source, dictionary, lines, rounds):
    """Time both tokenizers on one thread, each producing a list of strings per line."""
    tokenizer = Tokenizer.preset(dictionary_source, "sudachipy", threads=1)
    sudachi_tokenizer = dictionary.tokenizer()
    reused = sudachi_tokenizer.tokenize("")
    jobs = {
        "SudachiPy": lambda: [
            [w.surface() for w in sudachi_tokenizer.tokenize(s, out=reused)] for s in lines
        ],
        "Kugiri, segment_batch": lambda: tokenizer.segment_batch(lines).surfaces(),
    }
    seconds, char_count = time_interleaved(jobs, rounds), sum(map(len, lines))
    print_header("Surfaces of every line", "Million characters a second", "Against SudachiPy")
    for name, duration in seconds.items():
        print_row(
            name, f"{char_count / duration / 1e6:.2f}", f"{seconds['SudachiPy'] / duration:.2f}×"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="UTF-8 texts")
    parser.add_argument(
        "--dictionary", default="sudachi", help="Kugiri's dictionary: a name or path"
    )
    parser.add_argument("--edition", default="core", help="the matching SudachiDict edition")
    parser.add_argument("--units", default="CBA", help="the units to compare; '' for none")
    parser.add_argument("--differences", type=int, default=0, help="examples per file and unit")
    parser.add_argument("--rounds", type=int, default=3, help="timed runs; 0 skips the timing")
    arguments = parser.parse_args()

    corpora = {
        path.name: [line for line in read_lines(path) if 0 < len(line.encode()) <= MAX_BYTES]
        for path in arguments.files
    }
    dictionary = sudachipy.Dictionary(dict=arguments.edition)
    if arguments.units:
        preset = Tokenizer.preset(arguments.dictionary, "sudachipy")
        print_agreement(preset, dictionary, corpora, arguments.units, arguments.differences)
    if arguments.rounds:
        lines = [line for lines in corpora.values() for line in lines]
        print_speed(arguments.dictionary, dictionary, lines, arguments.rounds)


if __name__ == "__main__":
    main()
