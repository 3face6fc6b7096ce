"""Fuzz metadata.json and the arrays of an artifact. Requires atheris, and does not run in CI.

python -m tests.fuzz.fuzz_artifact -max_total_time=60
"""

import json
import logging
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["kugiri", "kugiri_formats"]):
    from kugiri import KugiriError, Segmenter

from tests.support.models import ToyModel

REPLACEMENT_VALUES = [
    None,
    True,
    0,
    -1,
    1,
    7,
    2**31,
    2**70,
    1.5,
    "",
    "x",
    "\ud800",
    "<i8",
    [],
    [0],
    [-1],
    {},
]
TEMPORARY_DIRECTORY = tempfile.TemporaryDirectory()
ARTIFACT_DIRECTORY = ToyModel(1).compile(Path(TEMPORARY_DIRECTORY.name))
ORIGINAL_FILES = {path: path.read_bytes() for path in sorted(ARTIFACT_DIRECTORY.iterdir())}
METADATA_PATH = ARTIFACT_DIRECTORY / "metadata.json"
TEXT = ToyModel(1).generate_text(40)


def mutate_metadata(provider):
    """Return metadata.json with one value, at any depth, replaced or removed."""
    parent = metadata = json.loads(ORIGINAL_FILES[METADATA_PATH])
    # The checksum would reject nearly every mutation, and older artifacts do not have one.
    del metadata["checksum"]
    while True:
        key = provider.PickValueInList(
            list(parent if isinstance(parent, dict) else range(len(parent)))
        )
        if not (
            isinstance(parent[key], dict | list)
            and parent[key]
            and provider.ConsumeIntInRange(0, 5)
        ):
            break
        parent = parent[key]
    parent[key] = provider.PickValueInList(REPLACEMENT_VALUES)
    if not provider.ConsumeIntInRange(0, 9):
        del parent[key]
    return json.dumps(metadata).encode()


def mutate_array(provider):
    name, file = provider.PickValueInList(
        list(json.loads(ORIGINAL_FILES[METADATA_PATH])["files"].items())
    )
    layout = provider.PickValueInList(list(file["arrays"].values()))
    size, content = (
        layout["shape"][0] * int(layout["dtype"][2:]),
        bytearray(ORIGINAL_FILES[ARTIFACT_DIRECTORY / name]),
    )
    for _ in range(provider.ConsumeIntInRange(1, 6)):
        # Favor low offsets, where the large tables store the characters of TEXT.
        offset = provider.ConsumeIntInRange(0, min(size, provider.PickValueInList([600, size])) - 1)
        content[layout["offset"] + offset] = provider.ConsumeIntInRange(0, 255)
    return ARTIFACT_DIRECTORY / name, content


def exercise_dictionary(algorithm):
    segmenter = Segmenter(ARTIFACT_DIRECTORY, use_mmap=False, algorithm=algorithm)
    [(token.details, token.pos, token.reading) for token in segmenter.segment(TEXT)]
    batch = segmenter.segment_batch([TEXT] * 80 + [TEXT * 9])
    batch.surfaces(), batch.column("pos")
    [segmenter.dictionary.lookup(word) for word in segmenter.dictionary.complete("")]
    segmenter.segment_nbest(TEXT, 3, unique=True)


def fuzz_one_input(input_bytes):
    provider = atheris.FuzzedDataProvider(input_bytes)
    algorithm = provider.PickValueInList([None, "viterbi", "jieba", "mmseg"])
    path, content = (
        (METADATA_PATH, mutate_metadata(provider))
        if provider.ConsumeBool()
        else mutate_array(provider)
    )
    path.write_bytes(content)
    with suppress(KugiriError):
        exercise_dictionary(algorithm)
    path.write_bytes(ORIGINAL_FILES[path])


if __name__ == "__main__":
    logging.disable()
    atheris.Setup([*sys.argv, "-len_control=0", "-max_len=64", "-timeout=20"], fuzz_one_input)
    atheris.Fuzz()
