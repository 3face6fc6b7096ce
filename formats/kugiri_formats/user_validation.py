"""The checks of a compiled user dictionary's arrays, alone and against its system dictionary."""

import math
import sys

import numpy as np
from numpy.typing import NDArray

from kugiri_formats.layout import (
    CONTINUATION,
    MAX_WORD_COST,
    STRING_END,
    SUPPRESSIBLE,
    UNSUPPRESSIBLE,
    Arrays,
)
from kugiri_formats.metadata import Frequencies, Metadata
from kugiri_formats.predicates import (
    Checks,
    are_context_ids_in_range,
    are_costs_in_range,
    is_in_range,
)

REQUIRED_USER_ARRAYS = (
    "user.recosted",
    "user.hidden",
    "user.removed",
    "user.keeps_runs",
    "user.pieces",
    "user.words",
)


def check_user_arrays(arrays: Arrays, surface_lengths: NDArray[np.int64]) -> Checks:
    """`surface_lengths` covers the entries of words; the entries of segments follow those."""
    for name in REQUIRED_USER_ARRAYS:
        yield name, name in arrays
    entry_count, word_entry_count = len(arrays["entries"]), len(surface_lengths)

    yield "user.pieces", arrays["user.pieces"].shape == (3, entry_count - word_entry_count)
    entries, start, end = arrays["user.pieces"]
    yield "user.pieces", is_in_range(entries, 0, word_entry_count)
    yield "user.pieces", (np.diff(entries) >= 0).all()
    yield "user.pieces", ((start >= 0) & (start < end) & (end <= surface_lengths[entries])).all()

    yield "user.recosted", len(arrays["user.recosted"]) == 2
    boundary_flags = arrays["user.keeps_runs"]
    yield "user.keeps_runs", len(boundary_flags) == entry_count
    yield "user.keeps_runs", is_in_range(boundary_flags, 0, 2)
    for name in sorted(arrays.keys() & {"user.removed", "user.remove_words"}):
        yield name, is_in_range(arrays[name], 0, sys.maxunicode + 1)
        yield name, arrays[name][-1:].tolist() in ([], [ord(STRING_END)])
    words_json = arrays["user.words"]
    yield "user.words", words_json[:2].tobytes() + words_json[-2:].tobytes() == b"[[]]"


def check_compatibility(
    metadata: Metadata, arrays: Arrays, system_metadata: Metadata, system_arrays: Arrays
) -> Checks:
    yield "schema", metadata["schema"]["fields"] == system_metadata["schema"]["fields"]
    yield (
        "frequencies",
        _are_frequencies_compatible(metadata["frequencies"], system_metadata["frequencies"]),
    )
    overridden_entries, override_records = arrays["user.recosted"]
    system_entry_count = system_metadata["counts"]["entries"]
    yield "user.recosted", is_in_range(overridden_entries, 0, system_entry_count)
    yield "user.hidden", is_in_range(arrays["user.hidden"], 0, system_entry_count)
    if "user.favoured" in arrays:
        yield "user.favoured", _are_boosted_entries_valid(arrays, system_arrays)
    yield "entries", are_context_ids_in_range(arrays["entries"], system_arrays["matrix"])
    yield "user.recosted", are_context_ids_in_range(override_records, system_arrays["matrix"])


def _are_frequencies_compatible(user: Frequencies | None, system: Frequencies | None) -> bool:
    if not user or not system or user == system:
        return bool(user) == bool(system)
    return (
        user["scale"] == system["scale"]
        and user["total"] >= system["total"]
        and system["scale"] * math.log(user["total"]) <= MAX_WORD_COST
    )


def _are_boosted_entries_valid(arrays: Arrays, system_arrays: Arrays) -> bool:
    """Return whether `user.favoured` lists complete words in order, system words first."""
    if len(arrays["user.favoured"]) != 3:
        return False
    all_entries, costs, all_roles = arrays["user.favoured"]
    split = np.count_nonzero(all_entries >= 0)  # the indexes of user entries are negative
    user_entries = all_entries[split:] + len(arrays["entries"])
    for first_entry, entries, roles, max_role in (
        (system_arrays["trie.first_entry"], all_entries[:split], all_roles[:split], UNSUPPRESSIBLE),
        (arrays["trie.first_entry"], user_entries, all_roles[split:], SUPPRESSIBLE),
    ):
        if not (is_in_range(entries, 0, first_entry[-1]) and is_in_range(roles, 0, max_role + 1)):
            return False
        word_starts = entries[roles != CONTINUATION]
        slots = first_entry.searchsorted(word_starts.astype(np.int32), "right") - 1
        if (np.diff(slots) <= 0).any() or not np.array_equal(word_starts, first_entry[slots]):
            return False
        counts = first_entry[slots + 1] - first_entry[slots]
        expected = (word_starts + counts - counts.cumsum()).repeat(counts) + np.arange(counts.sum())
        if not np.array_equal(entries, expected):
            return False
    return are_costs_in_range(costs)
