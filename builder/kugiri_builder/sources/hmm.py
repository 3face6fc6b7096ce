"""hmm.def, Kugiri's only addition to MeCab's files: jieba's character HMM as natural logs.

Lines are `start STATE LOG`, `transition STATE STATE LOG` and `emission STATE 0x4E00 LOG`.
"""

import math
import re
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from kugiri_builder.errors import ErrorCollector, format_value
from kugiri_builder.sources.text import read_numbered_lines
from kugiri_formats.layout import HMM_MIN_LOG_PROBABILITY, Arrays

STATES = "BEMS"
_LINE = re.compile(
    r"(start [BEMS]|transition [BEMS] [BEMS]|emission [BEMS] 0x[0-9A-Fa-f]{1,6})"
    r" (-?[0-9]+\.?[0-9]*(?:e[+-]?[0-9]+)?)"
)


def build_hmm_arrays(
    start: Mapping[str, float],
    transition: Mapping[str, Mapping[str, float]],
    emission: Mapping[str, Mapping[str, float]],
) -> Arrays:
    """Convert log probabilities keyed by state and character to the `hmm.*` arrays."""
    chars = sorted(
        {char for row in emission.values() for char in row if row[char] != HMM_MIN_LOG_PROBABILITY}
    )

    def build_table(
        rows: Mapping[str, Mapping[str, float]], columns: list[str]
    ) -> list[list[float]]:
        return [
            [rows.get(state, {}).get(key, HMM_MIN_LOG_PROBABILITY) for key in columns]
            for state in STATES
        ]

    return {
        "hmm.start": np.array(
            [start.get(state, HMM_MIN_LOG_PROBABILITY) for state in STATES], "<f8"
        ),
        "hmm.transition": np.array(build_table(transition, list(STATES)), "<f8"),
        "hmm.chars": np.array(list(map(ord, chars)), "<u4"),
        "hmm.emission": np.array(build_table(emission, chars), "<f8"),
    }


def read_hmm(path: Path, encoding: str, errors: ErrorCollector) -> Arrays:
    start: dict[str, float] = {}
    transition: dict[str, dict[str, float]] = {state: {} for state in STATES}
    emission: dict[str, dict[str, float]] = {state: {} for state in STATES}
    for line_number, line in read_numbered_lines(path, encoding, errors):
        columns = line.split()
        is_valid = _LINE.fullmatch(" ".join(columns)) and -math.inf < float(columns[-1]) <= 0
        match columns if is_valid else None:
            case ["start", state, value]:
                start[state] = float(value)
            case ["transition", state, next_state, value]:
                transition[state][next_state] = float(value)
            case ["emission", state, code, value] if int(code, 16) <= sys.maxunicode:
                emission[state][chr(int(code, 16))] = float(value)
            case _:
                hint = "write `start B -0.3`, `transition B E -0.5` or `emission B 0x4E00 -3.7`"
                errors.add(
                    path, line_number, f"{format_value(line)} is not a log probability", hint
                )
    if not any(emission.values()) and path not in errors:
        errors.add(path, None, "there are no emissions", "complete the file, or remove it")
    return build_hmm_arrays(start, transition, emission)


def format_hmm(arrays: Arrays) -> str:
    """Return the text of hmm.def; the inverse of `read_hmm`, since float repr round-trips."""
    chars = [f"0x{code:04X}" for code in arrays["hmm.chars"].tolist()]
    events = [f"start {state}" for state in STATES]
    events += [f"transition {state} {next_state}" for state in STATES for next_state in STATES]
    events += [f"emission {state} {char}" for state in STATES for char in chars]
    tables = [arrays[f"hmm.{name}"].ravel() for name in ("start", "transition", "emission")]
    values = zip(events, np.concatenate(tables).tolist(), strict=True)
    return "".join(
        f"{event} {value!r}\n" for event, value in values if value != HMM_MIN_LOG_PROBABILITY
    )
