"""Time the rebuild of IPADIC plus a word list, from a change of one word to the wheel.

Run `python -m benchmarks.rebuilding`. Each build is one `kugiri-build recipe` process.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.processes import COMMAND_PROGRAM, measure_program
from benchmarks.timing import print_header, print_row
from kugiri import Segmenter, load_dictionary

RECIPE = 'extends = "ipadic"\nname = "terms"\nversion = "1.0"\nwords = ["terms.txt"]\n'
MAX_SECONDS, TARGET_SECONDS = 4, 2


def generate_compounds(count):
    """Return `count` distinct compounds, each of two of IPADIC's two-kanji words."""
    surfaces = load_dictionary("ipadic").complete()
    words = [word for word in surfaces if len(word) == 2 and "一" <= min(word) <= max(word) <= "龠"]
    pairs = np.random.default_rng(0).choice(len(words) ** 2, count, replace=False).tolist()
    return [words[pair // len(words)] + words[pair % len(words)] for pair in pairs]


def time_build(directory, source, words):
    """Build the wheel with `words`, and return the process's seconds and peak MB."""
    (directory / "terms.txt").write_text("\n".join(words) + "\n", "utf-8")
    command = [sys.executable, "-m", "kugiri_builder", "-q", "recipe", directory / "terms.toml"]
    options = ["--source", source, "--encoding", "EUC-JP", "--build-dir", directory / "build"]
    figures = measure_program(COMMAND_PROGRAM, *command, *options, "-o", directory / "dist")
    if Segmenter(directory / "build" / "artifacts" / "terms").surfaces(words[-1]) != words[-1:]:
        sys.exit(f"the build does not contain the changed word {words[-1]}")
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_argument = parser.add_argument
    add_argument(
        "--ipadic", type=Path, default="/usr/share/mecab/dic/ipadic", help="EUC-JP sources"
    )
    add_argument("--words", type=int, nargs="+", default=[500, 50_000], help="sizes of the list")
    add_argument("--runs", type=int, default=5, help="rebuilds of each; the median is shown")
    options = parser.parse_args()

    print_header("Words", "First build: s", "Rebuild: s", "Peak MB", "Limit: s", "Target: s")
    for word_count in options.words:
        words = generate_compounds(word_count + options.runs)
        with tempfile.TemporaryDirectory() as name:
            Path(name, "terms.toml").write_text(RECIPE, "utf-8")
            first_build, *rebuilds = (
                time_build(Path(name), options.ipadic, [*words[: word_count - 1], last_word])
                for last_word in words[word_count - 1 :]
            )
        seconds, peak_mb = map(statistics.median, zip(*rebuilds, strict=True))
        figures = f"{first_build[0]:.2f}", f"{seconds:.2f}", f"{peak_mb:.0f}"
        print_row(f"{word_count:,}", *figures, str(MAX_SECONDS), str(TARGET_SECONDS))


if __name__ == "__main__":
    main()
