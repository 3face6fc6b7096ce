"""Two optional source files that MeCab lacks. docs/format.md describes them.

readings.def has lines of `0x4E00 yi1`. tags.def has lines of an event and one cost per unk.def row
of NEW_WORD_CATEGORY. The events are `length 2`, `length 3`, and `B`, `M` or `E` with a code point.
"""

import re
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from kugiri_builder.errors import ErrorCollector, format_value
from kugiri_builder.sources.text import read_numbered_lines
from kugiri_formats.layout import Arrays

READINGS_FILE, TAGS_FILE = "readings.def", "tags.def"
#: A character's position in a word: beginning, middle or end.
POSITIONS = "BME"
#: The cost of an event that tags.def does not list.
MAX_TAG_COST = 9999
_LENGTH_EVENTS = ("length 2", "length 3")
_READING_LINE = re.compile(r"(0x[0-9A-Fa-f]{1,6})\s+(\S{1,16})")
_TAG_LINE = re.compile(r"(?:(length [23])|([BME]) (0x[0-9A-Fa-f]{1,5}))((?: [0-9]{1,4})+)")


def read_character_tables(directory: Path, encoding: str, errors: ErrorCollector) -> Arrays:
    """Return the arrays of those of the two files that `directory` has."""
    arrays: Arrays = {}
    for name, read_file in (READINGS_FILE, _read_readings), (TAGS_FILE, _read_tags):
        if (directory / name).exists():
            arrays |= read_file(directory / name, encoding, errors)
    return arrays


def format_character_tables(arrays: Arrays) -> dict[str, str]:
    """Return the text of each file by name. It is the inverse of `read_character_tables`."""
    files = {}
    if "readings.chars" in arrays:
        readings = (row.tobytes().rstrip(b"\0").decode() for row in arrays["readings.text"])
        files[READINGS_FILE] = "".join(
            f"0x{code:04X} {reading}\n"
            for code, reading in zip(arrays["readings.chars"].tolist(), readings, strict=True)
        )
    if "tags.chars" in arrays:
        events = _list_events(arrays["tags.chars"].tolist())
        files[TAGS_FILE] = "".join(
            f"{event} {' '.join(map(str, costs))}\n"
            for event, costs in zip(events, arrays["tags.costs"].tolist(), strict=True)
        )
    return files


def build_reading_arrays(readings: Mapping[int, str]) -> Arrays:
    """Convert readings keyed by code point to the `readings.*` arrays."""
    codes = sorted(readings)
    text = np.array([readings[code].encode() for code in codes], np.bytes_)
    return {
        "readings.chars": np.array(codes, "<u4"),
        "readings.text": text.view("|u1").reshape(len(codes), text.itemsize),
    }


def _list_events(codes: list[int]) -> list[str]:
    """Return the event of each row of `tags.costs`."""
    return [*_LENGTH_EVENTS, *(f"{p} 0x{code:04X}" for code in codes for p in POSITIONS)]


def _read_readings(path: Path, encoding: str, errors: ErrorCollector) -> Arrays:
    readings = {}
    for line_number, line in read_numbered_lines(path, encoding, errors):
        match = _READING_LINE.fullmatch(line.strip())
        if match and int(match[1], 16) <= sys.maxunicode:
            readings[int(match[1], 16)] = match[2]
        else:
            problem = f"{format_value(line)} is not a code point and a reading"
            errors.add(path, line_number, problem, "write `0x4E00 yi1`")
    return build_reading_arrays(readings) if readings else {}


def _read_tags(path: Path, encoding: str, errors: ErrorCollector) -> Arrays:
    rows: dict[str, list[str]] = {}
    codes, tag_count = set(), 0
    for line_number, line in read_numbered_lines(path, encoding, errors):
        match = _TAG_LINE.fullmatch(" ".join(line.split()))
        costs = match[4].split() if match else []
        tag_count = tag_count or len(costs)
        if not match or len(costs) != tag_count:
            problem = f"{format_value(line)} is not an event and one cost per tag"
            hint = f"write `length 2` or `B 0x4E00`, and then costs in 0..{MAX_TAG_COST}"
            errors.add(path, line_number, problem, hint)
        elif match[1]:
            rows[match[1]] = costs
        else:
            codes.add(code := int(match[3], 16))
            rows[f"{match[2]} 0x{code:04X}"] = costs
    unlisted = [str(MAX_TAG_COST)] * tag_count
    table = [list(map(int, rows.get(event, unlisted))) for event in _list_events(sorted(codes))]
    arrays: Arrays = {
        "tags.chars": np.array(sorted(codes), "<u4"),
        "tags.costs": np.array(table, "<u2"),
    }
    return arrays if rows else {}
