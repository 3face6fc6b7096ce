"""Compare compat="mecab" with MeCab on real and generated lines. This is too slow for CI.

python -m tests.fuzz.differential NAME LINES [FILE...] [--artifact DIR --dicdir DIR]
"""

import argparse
import random
import sys
from pathlib import Path

from kugiri import Segmenter
from tests.support.mecab import create_mecab_parser, find_differing_lines
from tests.support.texts import generate_mixed_lines

LINES_PER_ROUND = 20_000


def generate_lines(real_lines, seed):
    """Return random mixed-script lines, and real lines spliced at random offsets."""
    rng = random.Random(seed)

    def splice_lines():
        fragments = (line[rng.randrange(len(line)) :][:20] for line in rng.choices(real_lines, k=3))
        return rng.choice(["", " "]).join(fragments)

    splices = [splice_lines() for _ in range(LINES_PER_ROUND // 2)] if real_lines else []
    return splices + generate_mixed_lines(seed, LINES_PER_ROUND - len(splices))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("lines", type=int)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--artifact", help="Kugiri's dictionary, if it is not installed")
    parser.add_argument("--dicdir", help="the same dictionary, compiled for MeCab")
    options = parser.parse_args()
    segmenter = Segmenter(options.artifact or options.name, compat="mecab")
    parse_with_mecab = create_mecab_parser(options.name, options.dicdir)
    real_lines = [
        line for path in options.files for line in path.read_text("utf-8").splitlines() if line
    ]
    real_lines = [line for line in real_lines if "\0" not in line]  # MeCab stops at a NUL.

    line_count, differing_lines = 0, []
    while line_count < max(options.lines, len(real_lines)):
        lines = real_lines[line_count : line_count + LINES_PER_ROUND] or generate_lines(
            real_lines, line_count
        )
        differing_lines += find_differing_lines(segmenter, parse_with_mecab, lines)
        line_count += len(lines)
    print(*map(repr, differing_lines[:10]), sep="\n")
    print(
        f"{options.name}: {len(differing_lines)} of {line_count:,} lines differ "
        f"({len(real_lines):,} are real)"
    )
    return bool(differing_lines)


if __name__ == "__main__":
    sys.exit(main())
