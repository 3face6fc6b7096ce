"""Corrupt an artifact's arrays and exercise every algorithm on it.

Usage: python -m tests.support.corruption ROUND_COUNT
"""

import json
import logging
import random
import shutil
import sys
import tempfile
from pathlib import Path

from kugiri import KugiriError, Segmenter
from tests.support.models import ToyModel

TEXT = ToyModel(1).generate_text(300)
USER_WORDS = ["山川a", ("川山1", "川 山1", "a b", "N")]
OPTION_SETS = [
    {},
    {"compat": "mecab", "mode": "decompose", "protect": ["a+"], "keep_whitespace": True},
    {"user_dictionary": USER_WORDS, "space_penalty": {"rules": [{"pos": ["J"], "cost": 2}]}},
    {"algorithm": "jieba", "mode": "search"},
    {"algorithm": "jieba", "mode": "full"},
    {"algorithm": "mmseg"},
    {"algorithm": "bidirectional"},
]


def exercise_dictionary(directory, options):
    segmenter = Segmenter(directory, use_mmap=False, **options)
    [token.details for token in segmenter.segment(TEXT[:200])]
    batch = segmenter.segment_batch([TEXT, TEXT[:9], TEXT * 30])
    batch.surfaces(), batch.column("pos")
    if segmenter.algorithm == "viterbi":
        segmenter.segment_nbest(TEXT[:60], 3, unique=True)
        segmenter.marginals(TEXT[:60], boundaries=[9], tokens=[(0, 1)])
    [segmenter.dictionary.lookup(word) for word in segmenter.dictionary.complete("")]
    return segmenter.engine


def corrupt_array(data, layout, rng):
    """Return `data` with random bytes changed, and sometimes a range filled, in one array."""
    size = int(layout["dtype"][2:]) * layout["shape"][0] * (layout["shape"] + [1])[1]
    size, data = min(size, rng.choice([600, size])), bytearray(data)
    if rng.random() < 0.3:
        start, stop = sorted(layout["offset"] + rng.randrange(size + 1) for _ in range(2))
        data[start:stop] = rng.choice([b"\0", b"\xff", b"\x7f"]) * (stop - start)
    for _ in range(rng.choice([1, 2, 1 + size // 20])):
        data[layout["offset"] + rng.randrange(size)] = rng.randrange(256)
    return data


def fuzz_artifact(directory, round_count, option_sets=OPTION_SETS, **options):
    """Return how many corrupt copies raised KugiriError. Any other exception propagates."""
    rng, error_count = random.Random(round_count), 0
    files = json.loads((directory / "metadata.json").read_bytes())["files"]
    layouts = [(name, layout) for name, file in files.items() for layout in file["arrays"].values()]
    for index, (name, layout) in enumerate(layouts * round_count):
        # Each copy needs its own directory, because load_dictionary caches by path.
        corrupt_directory = shutil.copytree(directory, directory.with_name(f"corrupt-{index}"))
        (corrupt_directory / name).write_bytes(
            corrupt_array((directory / name).read_bytes(), layout, rng)
        )
        try:
            exercise_dictionary(corrupt_directory, rng.choice(option_sets) | options)
        except KugiriError:
            error_count += 1
        shutil.rmtree(corrupt_directory)
    return error_count


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as name:
        toy_directory = ToyModel(1).compile(Path(name))
        engine = exercise_dictionary(toy_directory, {"jit": True})
        print(engine, fuzz_artifact(toy_directory, int(sys.argv[1]), jit=True))
