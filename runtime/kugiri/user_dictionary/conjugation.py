"""Conjugate user verbs and adjectives by analogy with system words that have the same ending."""

import re
from collections import Counter
from collections.abc import Container
from itertools import pairwise
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from kugiri.caching import lazy_attribute
from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.features import NO_VALUE
from kugiri.dictionary.trie import get_parent_slots, read_keys
from kugiri.kernels.types import Int64Array
from kugiri.text.code_points import from_code_points
from kugiri.user_dictionary.context_ids import FeatureConstraints, get_context_id_estimator
from kugiri.user_dictionary.words import EntryAttributes, UserWord, UserWords
from kugiri_formats.layout import ENTRY, MAX_SURFACE_LENGTH

_HIRAGANA = re.compile("[ぁ-ゖ]")
#: At most this many system words with an ending are sampled to choose its paradigm.
_SAMPLE_SIZE = 24


class ConjugatedForm(NamedTuple):
    """One form of a paradigm: the endings that replace the base form's in surface and reading."""

    ending: str
    base_reading_ending: str
    reading_ending: str
    attributes: EntryAttributes


def add_conjugated_forms(
    words: UserWords, dictionary: Dictionary, removed_words: Container[str]
) -> tuple[UserWords, dict[int, str]]:
    """Return `words` followed by their conjugated forms, and each conjugating row's base form.

    A row conjugates only if it specifies a tag and no ids, cost, features or segments. MeCab
    dictionaries list each form in a row of its own. A form is omitted if it is in `removed_words`
    and not in `dictionary`, because the removal can then refer only to that form.
    """
    finder = _ParadigmFinder(dictionary)
    pos_constraints = {
        attributes: finder.get_conjugating_pos(attributes) for attributes in set(words.attributes)
    }
    if not any(pos_constraints.values()):
        return words, {}
    rows, forms, base_forms = list(words.iter_rows()), list[UserWord](), {}
    for row, (surface, reading, attributes) in enumerate(rows):
        constraints = pos_constraints[attributes]
        if not constraints or not (paradigm := finder.find_paradigm(constraints, surface)):
            continue
        base, *other_forms = paradigm
        rows[row] = (surface, reading, base.attributes._replace(cost=None))
        base_forms[row] = surface
        for form in other_forms:
            form_surface = surface.removesuffix(base.ending) + form.ending
            is_removed = form_surface in removed_words and form_surface not in dictionary
            if 0 < len(form_surface) <= MAX_SURFACE_LENGTH and not is_removed:
                has_reading = reading and reading.endswith(form.base_reading_ending)
                form_reading = reading.removesuffix(form.base_reading_ending) + form.reading_ending
                base_forms[len(rows) + len(forms)] = surface
                forms.append((form_surface, form_reading if has_reading else "", form.attributes))
    return UserWords.from_rows(rows + forms), base_forms


class _ParadigmFinder:
    """Finds conjugation paradigms in a system dictionary.

    The feature field after the part of speech is assumed to be the conjugation type.
    """

    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary, self._features = dictionary, dictionary.features
        self._word_params = dictionary.arrays["entries"].view(ENTRY)
        self._base_form_field = self._features.role_fields["base_form"]
        self._lemmas: dict[FeatureConstraints, tuple[list[str], Int64Array, Int64Array]] = {}
        self._paradigms: dict[tuple[FeatureConstraints, str], list[ConjugatedForm]] = {}

    def get_conjugating_pos(self, attributes: EntryAttributes) -> FeatureConstraints:
        """Return the constraints of the row's part of speech, or () if it does not conjugate."""
        if (
            self._base_form_field is None
            or not attributes.tag
            or attributes != EntryAttributes(attributes.tag, attributes.frequency)
        ):
            return ()
        estimator = get_context_id_estimator(self._dictionary)
        if not (constraints := estimator.parse_tag(attributes.tag)):
            return ()
        details = estimator.estimate_defaults(constraints, 0).details
        conjugation_type = details[self._type_field : self._type_field + 1]
        if conjugation_type in ((), (NO_VALUE,)):
            return ()
        return estimator.parse_details(details[: self._type_field])

    def find_paradigm(self, constraints: FeatureConstraints, surface: str) -> list[ConjugatedForm]:
        """Return the base form followed by the other forms, or [] if no paradigm applies.

        The last two characters distinguish 食べる from 走る. If no lemma ends in both, the last
        character decides, first among lemmas whose penultimate character agrees with that of
        `surface` in being hiragana or not, and then among all.
        """
        if len(surface) < 2 or not _HIRAGANA.match(last_char := surface[-1]):
            return []
        preceding_class = "[ぁ-ゖ]" if _HIRAGANA.match(surface[-2]) else "[^ぁ-ゖ\n]"
        for context, ending in ("", surface[-2:]), (preceding_class, last_char), (".", last_char):
            pattern = context + re.escape(ending)
            if (constraints, pattern) not in self._paradigms:
                self._paradigms[constraints, pattern] = self._select_typical_paradigm(
                    constraints, pattern, ending
                )
            if paradigm := self._paradigms[constraints, pattern]:
                return paradigm
        return []

    @lazy_attribute
    def _type_field(self) -> int:
        return max(get_context_id_estimator(self._dictionary).pos_fields) + 1

    def _select_typical_paradigm(
        self, constraints: FeatureConstraints, pattern: str, ending: str
    ) -> list[ConjugatedForm]:
        """Return the median-cost paradigm of the most common type among matching lemmas."""
        lemmas, entries, lemma_indexes = self._get_lemmas(constraints)
        search_pattern = re.compile(f"{pattern}$").search
        candidates = [
            index
            for index, lemma in enumerate(lemmas)
            if lemma.endswith(ending) and search_pattern(lemma)
        ]
        samples = []  # (conjugation type, lemma, base form entry, all entries of the lemma)
        for lemma_index in candidates[:: len(candidates) // _SAMPLE_SIZE + 1]:
            lemma, lemma_entries = lemmas[lemma_index], entries[lemma_indexes == lemma_index]
            homographs = self._dictionary.get_entry_range(lemma)
            is_base_form = (lemma_entries >= homographs.start) & (lemma_entries < homographs.stop)
            if len(base_entries := lemma_entries[is_base_form]):
                entry = int(base_entries[self._word_params["cost"][base_entries].argmin()])
                sample_type = self._features.get_value(entry, self._type_field)
                samples.append((sample_type, lemma, entry, lemma_entries))
        if not samples:
            return []
        [(conjugation_type, _)] = Counter(sample[0] for sample in samples).most_common(1)
        samples = [sample for sample in samples if sample[0] == conjugation_type]
        surfaces = self._read_surfaces(np.concatenate([sample[3] for sample in samples]))
        paradigms = [
            self._build_paradigm(lemma, ending, entry, lemma_entries, surfaces)
            for _, lemma, entry, lemma_entries in samples
        ]
        # Some lemmas have irregular ids or forms, so keep those with the most common set.
        signatures = [
            frozenset((form.ending, form.attributes.left_id) for form in forms)
            for forms in paradigms
        ]
        typical_signature = max(signatures, key=signatures.count)
        paradigms = [
            paradigm
            for paradigm, signature in zip(paradigms, signatures, strict=True)
            if signature == typical_signature
        ]
        paradigms.sort(key=lambda forms: forms[0].attributes.cost or 0)
        return paradigms[len(paradigms) // 2]

    def _get_lemmas(
        self, constraints: FeatureConstraints
    ) -> tuple[list[str], Int64Array, Int64Array]:
        """Return a part of speech's lemmas, its entries, and each entry's lemma index."""
        if constraints not in self._lemmas:
            entries = np.arange(self._dictionary.metadata["counts"]["entries"])
            for field, string_id in constraints:
                entries = entries[self._features.get_string_ids(field, entries) == string_id]
            lemmas, lemma_indexes = self._features.factorize_field(
                self._base_form_field or 0, entries
            )
            self._lemmas[constraints] = lemmas, entries, lemma_indexes
        return self._lemmas[constraints]

    def _build_paradigm(
        self,
        lemma: str,
        ending: str,
        base_entry: int,
        entries: Int64Array,
        surfaces: dict[int, str],
    ) -> list[ConjugatedForm]:
        features, stem = self._features, lemma.removesuffix(ending)
        conjugation_type = features.get_value(base_entry, self._type_field)
        base_reading = features.reading[base_entry]
        grammar_field_count = len(get_context_id_estimator(self._dictionary).grammar_fields)
        padding = (NO_VALUE,) * (features.field_count - grammar_field_count)
        cost_order = self._word_params["cost"][entries].argsort(kind="stable")
        forms: dict[tuple[str, int], ConjugatedForm] = {}
        for entry in [base_entry, *entries[cost_order].tolist()]:
            surface, reading = surfaces[entry], features.reading[entry]
            if (
                surface.startswith(stem)
                and features.get_value(entry, self._type_field) == conjugation_type
            ):
                left_id, right_id, cost = self._word_params.item(entry)
                details = features.get_row(entry)[:grammar_field_count] + padding
                attributes = EntryAttributes(
                    left_id=left_id, right_id=right_id, cost=cost, details=details
                )
                prefix_length = len(commonprefix([base_reading, reading]))  # noqa: RUF071
                form = ConjugatedForm(
                    surface[len(stem) :],
                    base_reading[prefix_length:],
                    reading[prefix_length:],
                    attributes,
                )
                forms.setdefault((form.ending, left_id), form)
        return list(forms.values())

    def _read_surfaces(self, entries: Int64Array) -> dict[int, str]:
        """Return a map from each of `entries` to its surface."""
        trie = self._dictionary.trie
        slots = trie.first_entry.searchsorted(entries.astype(np.int32), "right") - 1
        codes, lengths, _ = read_keys(trie, slots, self._parent_slots)
        text = from_code_points(codes)
        surfaces = (text[start:end] for start, end in pairwise([0, *lengths.cumsum().tolist()]))
        return dict(zip(entries.tolist(), surfaces, strict=True))

    @lazy_attribute
    def _parent_slots(self) -> Int64Array:
        return get_parent_slots(self._dictionary.trie)
