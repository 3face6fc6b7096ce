"""Estimate the context ids of a part of speech from the system dictionary's entries."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from kugiri.arrays import factorize
from kugiri.caching import lazy_attribute
from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.features import NO_VALUE
from kugiri.kernels.types import AnyArray, BoolArray, Int64Array
from kugiri.kernels.word_params import pack_word_param
from kugiri_formats.layout import ENTRY

#: Maximum number of evenly spaced entries that one estimate examines.
_SAMPLE_SIZE = 1 << 13
#: Leading fields with at most this many distinct values are grammatical, not lexical.
_MAX_GRAMMAR_VALUES = 256
#: A more general group is preferred to the largest if its size is at least this fraction of the
#: largest group's.
_MIN_TAG_RATIO, _MIN_DETAIL_RATIO = 0.1, 0.002
#: Minimum size of the noun class, as a fraction of the largest class. It excludes numerals.
_MIN_NOUN_RATIO = 0.25
_LEVEL_SEPARATOR = re.compile(r"\s*[-,]\s*")

#: (field, string id) pairs that entries should match, in descending priority.
FeatureConstraints = tuple[tuple[int, int], ...]


class EntryDefaults(NamedTuple):
    """The values that a new word inherits from system words with the same part of speech."""

    left_id: int
    right_id: int
    typical_cost: int
    details: tuple[str, ...]  # the grammar fields


def is_hiragana(codes: AnyArray) -> BoolArray:
    return (codes >= 0x3041) & (codes <= 0x3096)


def classify_endings(codes: AnyArray) -> Int64Array:
    """Map each word's last code point to the class that its context ids may depend on.

    Korean particles depend on a final consonant, and Japanese conjugation on the last hiragana. The
    class is 1 for a Hangul syllable without a final consonant, 2 for one with it, the code point
    for hiragana, and otherwise 0.
    """
    codes = codes.astype(np.int64)
    is_hangul = (codes >= 0xAC00) & (codes <= 0xD7A3)
    has_final_consonant = (codes - 0xAC00) % 28 > 0
    return np.where(is_hangul, 1 + has_final_consonant, codes * is_hiragana(codes))


class ContextIdEstimator:
    """Resolves tags to context ids, costs and features for one system dictionary.

    It references the arrays but not the Dictionary, which is its weak key in `_estimators`.
    """

    def __init__(self, dictionary: Dictionary) -> None:
        self._features, self._trie = dictionary.features, dictionary.trie
        self._word_params = dictionary.arrays["entries"].view(ENTRY)
        self._entry_count = dictionary.metadata["counts"]["entries"]
        schema = dictionary.metadata["schema"]
        names = schema["pos_levels"] or filter(None, [schema["pos"]])
        self.pos_fields = [self._features.get_field_index(name) for name in names]
        self._samples: dict[FeatureConstraints, Int64Array] = {}
        self._defaults: dict[tuple[FeatureConstraints, int], EntryDefaults] = {}

    def has_tag(self, tag: str) -> bool:
        return bool(self.parse_tag(tag))

    def parse_tag(self, tag: str) -> FeatureConstraints:
        """Return the constraints for `名詞`, `名詞-固有名詞` or `固有名詞`; () for a custom tag."""
        parts = _LEVEL_SEPARATOR.split(tag)
        for depth, field in enumerate(self.pos_fields):
            if self._build_constraints([(field, parts[0])]):
                return self._build_constraints(
                    list(zip(self.pos_fields[depth:], parts, strict=False))
                )
        return ()

    def parse_details(self, details: Sequence[str]) -> FeatureConstraints:
        return self._build_constraints(list(zip(self.grammar_fields, details, strict=False)))

    def estimate_defaults(self, constraints: FeatureConstraints, ending: int) -> EntryDefaults:
        """Return the most common ids among the most general entries that match the arguments.

        `ending` is a class from `classify_endings`, and is ignored if no entry has it.
        """
        if (constraints, ending) not in self._defaults:
            entries = self._get_matching_entries(constraints)
            same_ending = entries[classify_endings(self._get_last_code_points(entries)) == ending]
            entries = same_ending if len(same_ending) else entries
            entries = self._select_most_general(
                entries, list(self.grammar_fields), _MIN_DETAIL_RATIO
            )
            ids = (
                self._word_params[name][entries].astype(np.int64)
                for name in ("left_id", "right_id")
            )
            entries = _select_most_common(
                entries, pack_word_param(next(ids), next(ids), np.zeros_like(entries))
            )
            left_id, right_id, _ = self._word_params.item(entries[0])
            cost = int(np.sort(self._word_params["cost"][entries])[len(entries) // 2])
            values = (
                self._features.get_value(int(entries[0]), field) for field in self.grammar_fields
            )
            details = tuple(value or NO_VALUE for value in values)
            self._defaults[constraints, ending] = EntryDefaults(left_id, right_id, cost, details)
        return self._defaults[constraints, ending]

    def _build_constraints(self, field_values: list[tuple[int, str]]) -> FeatureConstraints:
        pairs = (
            (field, self._string_ids[field].get(value.lower())) for field, value in field_values
        )
        return tuple((field, string_id) for field, string_id in pairs if string_id is not None)

    @lazy_attribute
    def grammar_fields(self) -> range:
        """The leading feature fields, which describe grammar rather than the individual word."""
        schema, sample = self._features.schema, _sample_entries(np.arange(self._entry_count))
        lexical_fields = [self._features.role_fields[role] for role in ("base_form", "reading")]
        for field in range(max(self.pos_fields, default=-1) + 1, len(schema["fields"])):
            values = np.unique(self._features.get_string_ids(field, sample))
            if field in lexical_fields or len(values) > min(_MAX_GRAMMAR_VALUES, len(sample) // 2):
                return range(field)
        return range(len(schema["fields"]))

    @lazy_attribute
    def _string_ids(self) -> list[dict[str, int]]:
        """For each grammar field, a map from lower-cased value to string id."""
        ids_by_field = (self._features.list_string_ids(field) for field in self.grammar_fields)
        pairs = (
            zip(self._features.decode_raw_values(ids), ids.tolist(), strict=True)
            for ids in ids_by_field
        )
        return [
            {
                value.lower(): string_id
                for value, string_id in field_values
                if value not in ("", NO_VALUE)
            }
            for field_values in pairs
        ]

    @lazy_attribute
    def _noun_constraints(self) -> FeatureConstraints:
        """The noun class: the large class that unk.def uses most often, or else the largest."""
        if not self.pos_fields:
            return ()
        known = _sample_entries(np.arange(self._entry_count))
        unknown = np.array(self._features.unknown_entries)
        tags, tag_index = self._features.factorize_field(
            self.pos_fields[0], np.append(known, unknown)
        )
        known_count, unknown_count = (
            np.bincount(indexes, minlength=len(tags))
            for indexes in np.split(tag_index, [len(known)])
        )
        known_count[np.array(tags) == NO_VALUE] = 0
        unknown_count[known_count < _MIN_NOUN_RATIO * known_count.max()] = 0
        return self._build_constraints(
            [(self.pos_fields[0], tags[np.lexsort((known_count, unknown_count))[-1]])]
        )

    def _get_matching_entries(self, constraints: FeatureConstraints) -> Int64Array:
        """Return a sample of one full tag's entries, skipping unsatisfiable `constraints`."""
        if constraints not in self._samples:
            # A dictionary with an empty lexicon still has the entries of unk.def.
            entries = np.arange(self._entry_count or len(self._word_params))
            has_tag = any(field in self.pos_fields for field, _ in constraints)
            for field, string_id in (
                constraints if has_tag else self._noun_constraints + constraints
            ):
                matching = (self._features.get_string_ids(field, entries) == string_id).nonzero()[0]
                entries = entries[matching] if len(matching) else entries
            self._samples[constraints] = self._select_most_general(
                _sample_entries(entries), self.pos_fields, _MIN_TAG_RATIO
            )
        return self._samples[constraints]

    def _select_most_general(
        self, entries: Int64Array, fields: list[int], min_ratio: float
    ) -> Int64Array:
        """Group `entries` by `fields`, and return the group with the most `*` values.

        Groups smaller than `min_ratio` times the largest are excluded. Ties go to the larger group.
        """
        group, wildcard_count = np.zeros_like(entries), np.zeros_like(entries)
        for field in fields:
            values, value_index = self._features.factorize_field(field, entries)
            wildcard_count += np.array([text == NO_VALUE for text in values])[value_index]
            group = factorize(group * len(values) + value_index)[1]
        group_size = np.bincount(group)[group]
        score = np.where(
            group_size >= min_ratio * group_size.max(),
            wildcard_count * (len(entries) + 1) + group_size,
            -1,
        )
        selected: Int64Array = entries[group == group[score.argmax()]]
        return selected

    def _get_last_code_points(self, entries: Int64Array) -> AnyArray:
        shift, check, _, first_entry = self._trie
        slot = first_entry.searchsorted(entries.astype(np.int32), "right") - 1
        codes: AnyArray = slot - shift.take(check.take(slot, mode="clip"), mode="clip")
        return codes


_estimators: WeakKeyDictionary[Dictionary, ContextIdEstimator] = WeakKeyDictionary()


def get_context_id_estimator(dictionary: Dictionary) -> ContextIdEstimator:
    if dictionary not in _estimators:
        _estimators[dictionary] = ContextIdEstimator(dictionary)
    return _estimators[dictionary]


def _sample_entries(entries: Int64Array) -> Int64Array:
    return entries[:: len(entries) // _SAMPLE_SIZE + 1].copy()


def _select_most_common(entries: Int64Array, keys: Int64Array) -> Int64Array:
    _, group = factorize(keys)
    selected: Int64Array = entries[group == np.bincount(group).argmax()]
    return selected
