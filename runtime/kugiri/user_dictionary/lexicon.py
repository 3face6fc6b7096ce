"""A system dictionary's lexicon, extended with user words and with removed words masked out."""

import copy
import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from kugiri.arrays import concatenate_ranges
from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.features import Features
from kugiri.dictionary.lexicon import Lexicon
from kugiri.errors import OptionError
from kugiri.kernels.lexicon import (
    CONTEXT_LENGTH,
    LexiconArrays,
    Segments,
    UserTries,
    search_lexicon,
)
from kugiri.kernels.primitives.arrays import counts_to_offsets, flatnonzero
from kugiri.kernels.trie import SENTINEL, Matches, Trie, concatenate_matches
from kugiri.kernels.types import BoolArray, Int64Array
from kugiri.kernels.word_params import get_word_cost, pack_cost_delta
from kugiri.text.batch import TextBatch
from kugiri.text.code_points import from_code_points
from kugiri_formats.layout import CONTINUATION, MAX_WORD_COST, SUPPRESSIBLE, Arrays
from kugiri_formats.metadata import Frequencies


class CompiledUserLexicon(NamedTuple):
    """A compiled user dictionary in memory. docs/format.md describes the arrays."""

    arrays: Arrays
    max_surface_length: int
    added_frequency: int


class UserLexicon(Lexicon):
    """An immutable lexicon: `add_compiled_lexicon` and `remove_surfaces` return new instances."""

    def __init__(self, dictionary: Dictionary) -> None:
        super().__init__(dictionary)
        #: The amount added to every word cost because user frequencies increased the total.
        self.cost_offset = 0
        self._max_word_length = self.max_surface_length

    def add_compiled_lexicon(self, compiled: CompiledUserLexicon) -> "UserLexicon":
        """Return a copy with the entries, cost overrides and removals of `compiled` applied."""
        arrays, new, features = compiled.arrays, copy.copy(self), self.features
        if self.frequencies and (system_frequencies := self.dictionary.metadata["frequencies"]):
            new.frequencies = _add_to_total(self.frequencies, compiled.added_frequency)
            new.cost_offset = round(
                system_frequencies["scale"]
                * math.log(new.frequencies["total"] / system_frequencies["total"])
            )
        entries = np.concatenate([self.entries, arrays["entries"]])
        entries[: len(self.entries)] -= pack_cost_delta(self.cost_offset)
        entries[arrays["user.recosted"][0]] = arrays["user.recosted"][1]
        entries += pack_cost_delta(new.cost_offset)

        new.features = Features(
            features.schema, [*features.tables, arrays], features.unknown_entries
        )
        lexicon_arrays = (
            _append_trie(self.arrays, compiled) if len(arrays["entries"]) else self.arrays
        )
        new.arrays = lexicon_arrays._replace(word_params=entries)
        if (boost_table := arrays.get("user.favoured")) is not None and boost_table.size:
            new._add_boosted_entries(boost_table)
        elif len(lexicon_arrays.boosted_entry):
            new.arrays = _resize_boost_arrays(new.arrays)
        new._max_word_length = max_length = max(self._max_word_length, compiled.max_surface_length)
        if len(new.arrays.boosted_entry):
            # A match's priority depends on the words and text that overlap its end.
            new.arrays = new.arrays._replace(
                max_surface_length=max_length + max(max_length, CONTEXT_LENGTH)
            )
        new._mark_removed(
            arrays["user.hidden"], from_code_points(arrays["user.removed"]).split("\n")[:-1]
        )
        return new

    def remove_surfaces(self, surfaces: Collection[str]) -> "UserLexicon":
        """Return a copy without the current entries for `surfaces`. Later additions still match."""
        new = copy.copy(self)
        new._mark_removed(
            self.find_exact_matches(TextBatch.from_texts(list(surfaces))).first_entry, surfaces
        )
        return new

    def find_exact_matches(self, surfaces: TextBatch) -> Matches:
        """Return the matches that span a whole text of `surfaces`, with `start` as its index.

        Unlike `Dictionary.find_entries`, this includes user words and excludes removed words.
        """
        codes = surfaces.codes.astype(np.int64)
        codes[surfaces.offsets[1:] - 1] = SENTINEL
        matches = concatenate_matches(search_lexicon(self.arrays, codes, surfaces.offsets[:-1]))
        exact_matches = matches.select(flatnonzero(codes[matches.end] == SENTINEL))
        return exact_matches._replace(start=surfaces.offsets.searchsorted(exact_matches.start))

    def _add_boosted_entries(self, boost_table: Int64Array) -> None:
        """Append a copy, at its boosted cost, of each entry that `user.favoured` lists."""
        entry, cost, role = boost_table
        entry = np.where(entry < 0, entry + len(self.entries), entry)
        old, word_params = self.arrays, self.entries[entry]
        copies = word_params + pack_cost_delta(cost - get_word_cost(word_params))
        segments = _append_segment_copies(old, entry)
        new = _resize_boost_arrays(
            old._replace(word_params=np.append(old.word_params, copies), segments=segments)
        )
        first_homographs = flatnonzero(role != CONTINUATION)
        new.boosted_entry[entry[first_homographs]] = first_homographs + len(old.word_params)
        new.is_suppressible[entry[role == SUPPRESSIBLE]] = True
        self.arrays = new
        self.features = self.features.append_copies(entry)

    def _mark_removed(self, first_entries: Int64Array, surfaces: Collection[str]) -> None:
        self.removed_words = self.removed_words.union(surfaces)
        is_removed = _pad_mask(self.arrays.is_removed, len(self.entries))
        is_removed[first_entries] = True
        self.arrays = self.arrays._replace(is_removed=_compact_mask(is_removed))


def _add_to_total(frequencies: Frequencies, added_frequency: int) -> Frequencies:
    total, scale = frequencies["total"] + added_frequency, frequencies["scale"]
    if added_frequency and scale * math.log(total) > MAX_WORD_COST:
        raise OptionError(f"user word frequencies are too large: the total would be {total:,}")
    return {"total": total, "scale": scale}


def _append_trie(old: LexiconArrays, compiled: CompiledUserLexicon) -> LexiconArrays:
    """Return `old` plus the trie, flags and segments of `compiled`, whose entries come last."""
    arrays = compiled.arrays
    first_entry = len(old.word_params)
    entry_count = len(compiled.arrays["entries"])
    trie = Trie.from_arrays(arrays)
    trie = trie._replace(first_entry=trie.first_entry + first_entry)
    user_tries = UserTries(
        Trie._make(map(np.concatenate, zip(old.user_tries.concatenated, trie, strict=True))),
        np.append(
            old.user_tries.bucket_offsets, old.user_tries.bucket_offsets[-1] + len(trie.shift)
        ),
        np.append(old.user_tries.slot_offsets, old.user_tries.slot_offsets[-1] + len(trie.check)),
    )
    parent_entry, start, end = arrays["user.pieces"]
    segment_counts = np.bincount(parent_entry, minlength=entry_count)
    offsets = counts_to_offsets(segment_counts)[1:] + len(old.segments.entry)
    # Segments are the last entries of a compiled lexicon.
    entry = np.arange(-len(parent_entry), 0) + first_entry + entry_count
    segments = zip(old.segments, Segments(offsets, start, end, entry), strict=True)
    requires_alnum_boundary = np.append(
        _pad_mask(old.requires_alnum_boundary, first_entry), arrays["user.keeps_runs"] != 0
    )
    return old._replace(
        user_tries=user_tries,
        max_surface_length=max(old.max_surface_length, compiled.max_surface_length),
        requires_alnum_boundary=_compact_mask(requires_alnum_boundary),
        segments=Segments._make(map(np.concatenate, segments)),
    )


def _resize_boost_arrays(lexicon_arrays: LexiconArrays) -> LexiconArrays:
    """Reallocate `boosted_entry` and `is_suppressible` with one element per entry."""
    entry_count = len(lexicon_arrays.word_params)
    return lexicon_arrays._replace(
        boosted_entry=np.pad(
            lexicon_arrays.boosted_entry, (0, entry_count - len(lexicon_arrays.boosted_entry))
        ),
        is_suppressible=_pad_mask(lexicon_arrays.is_suppressible, entry_count),
    )


def _append_segment_copies(lexicon_arrays: LexiconArrays, entries: Int64Array) -> Segments:
    """Return the existing segments plus those for copies of `entries` that are appended last."""
    offsets, *columns = lexicon_arrays.segments
    user_entry = entries - lexicon_arrays.first_user_entry
    starts, stops = (offsets.take(user_entry + step, mode="clip") for step in (0, 1))
    segment_index = concatenate_ranges(starts, stops - starts)
    offsets = np.append(offsets, counts_to_offsets(stops - starts)[1:] + offsets[-1])
    return Segments(offsets, *(np.append(column, column[segment_index]) for column in columns))


def _pad_mask(mask: BoolArray, entry_count: int) -> BoolArray:
    return np.append(mask, np.zeros(entry_count - len(mask), np.bool_))


def _compact_mask(mask: BoolArray) -> BoolArray:
    """Return an empty array if `mask` is all false, since the kernels skip an empty mask."""
    return mask if mask.any() else np.zeros(0, np.bool_)
