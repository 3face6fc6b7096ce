"""Compare Kugiri's spaCy tokenizer with spaCy's Japanese tokenizer, which runs SudachiPy.

python -m benchmarks.spacy_adapter [--dictionaries ipadic sudachi] [--edition small] FILE...
"""

import argparse
from pathlib import Path

import spacy
import sudachipy

from benchmarks.sudachi import MAX_BYTES
from benchmarks.texts import read_lines
from benchmarks.timing import print_header, print_row, time_interleaved

BASELINE = "spaCy's own"


def create_kugiri_pipeline(dictionary):
    tokenizer = {"@tokenizers": "kugiri.Tokenizer.v1", "dictionary": dictionary, "threads": 1}
    if dictionary == "sudachi":
        tokenizer["split_mode"] = "A"
    return spacy.blank("ja", config={"nlp": {"tokenizer": tokenizer}})


def print_agreement(nlp, baseline, lines):
    """Print the share of lines on which every token has the baseline's value of an attribute."""
    pairs = list(zip(nlp.tokenizer.pipe(lines), baseline.pipe(lines), strict=True))
    print_header("Attribute", f"Equal lines, of {len(lines)}", "Share")
    for name in ("text_with_ws", "tag_", "lemma_", "norm_", "morph", "pos_"):
        equal_count = sum(
            [str(getattr(token, name)) for token in actual]
            == [str(getattr(token, name)) for token in expected]
            for actual, expected in pairs
        )
        print_row(f"`{name}`", str(equal_count), f"{equal_count / len(lines):.2%}")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="UTF-8 texts; each line is a Doc")
    parser.add_argument("--dictionaries", nargs="+", default=["ipadic", "sudachi"])
    parser.add_argument("--edition", default="small", help="the edition that Kugiri's sudachi has")
    parser.add_argument("--rounds", type=int, default=3, help="0 skips the timing")
    arguments = parser.parse_args()

    lines = [
        line
        for path in arguments.files
        for line in read_lines(path)
        if 0 < len(line.encode()) <= MAX_BYTES
    ]
    pipelines = {BASELINE: spacy.blank("ja")}
    pipelines[BASELINE].tokenizer.tokenizer = sudachipy.Dictionary(
        dict=arguments.edition
    ).tokenizer(mode="A")
    pipelines |= {
        f"Kugiri, {name}": create_kugiri_pipeline(name) for name in arguments.dictionaries
    }
    if "sudachi" in arguments.dictionaries:
        print_agreement(pipelines["Kugiri, sudachi"], pipelines[BASELINE], lines)
    if not arguments.rounds:
        return
    calls = {
        "nlp.pipe(nlp.tokenizer.pipe(lines))": lambda nlp: nlp.pipe(nlp.tokenizer.pipe(lines)),
        "nlp.pipe(lines)": lambda nlp: nlp.pipe(lines),
        "nlp(line)": lambda nlp: map(nlp, lines),
    }

    # The warm-up run fills each pipeline's vocabulary, as a long-running job would.
    char_count = sum(map(len, lines))
    print_header("Call", "Tokenizer", "Million characters a second", f"Against {BASELINE}")
    for call, make_docs in calls.items():
        jobs = {
            name: lambda nlp=nlp, make_docs=make_docs: sum(map(len, make_docs(nlp)))
            for name, nlp in pipelines.items()
        }
        seconds = time_interleaved(jobs, arguments.rounds)
        for name, duration in seconds.items():
            print_row(
                f"`{call}`",
                name,
                f"{char_count / duration / 1e6:.2f}",
                f"{seconds[BASELINE] / duration:.2f}×",
            )


if __name__ == "__main__":
    main()
