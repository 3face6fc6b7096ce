"""Compile user words to a CompiledUserLexicon, inferring the values that their rows omit."""

from collections import Counter
from itertools import compress

import numpy as np

from kugiri.arrays import concatenate_ranges
from kugiri.backend.engines import Engine
from kugiri.kernels.scripts import ALNUM_CLASS, LATIN
from kugiri.kernels.trie import Matches
from kugiri.kernels.types import BoolArray, Int64Array
from kugiri.kernels.word_params import get_word_cost, pack_cost_delta
from kugiri.text.batch import TextBatch
from kugiri.text.code_points import to_code_points
from kugiri.user_dictionary.conjugation import add_conjugated_forms
from kugiri.user_dictionary.costs import (
    CostRequests,
    compute_boosted_costs,
    estimate_costs,
    frequency_to_cost,
)
from kugiri.user_dictionary.entries import NO_MAX_COST, build_entries, set_base_forms
from kugiri.user_dictionary.lexicon import CompiledUserLexicon, UserLexicon
from kugiri.user_dictionary.words import NO_ATTRIBUTES, EntryAttributes, UserWords
from kugiri_formats.layout import (
    CONTINUATION,
    ENTRY,
    MAX_WORD_COST,
    SUPPRESSIBLE,
    UNSUPPRESSIBLE,
    Arrays,
)

_UNSPECIFIED = -(2**62)
#: Context variants multiply a word's entries, so a word with more rows than this gets none.
_MAX_ROWS_WITH_VARIANTS = 32


def compile_user_lexicon(
    words: UserWords, base: UserLexicon, engine: Engine
) -> CompiledUserLexicon:
    """Return the compiled lexicon that adds `words` to `base`.

    If `base` has a row's surface, and the row specifies at most a frequency, the existing entries
    are boosted or their cost is overridden, so they keep their features. Any other row becomes a
    new entry.
    """
    system_frequencies = base.dictionary.metadata["frequencies"]
    added_frequency = 0
    if system_frequencies:
        added_frequency = sum(attributes.frequency or 0 for attributes in words.attributes)
    words = _deduplicate_rows(words, last_wins=system_frequencies is not None)
    words = words if system_frequencies else _add_system_context_variants(words, base)
    source_row_count = len(words.surfaces)
    words, base_forms = add_conjugated_forms(words, base.dictionary, base.removed_words)
    unique_attributes, attribute_index = _factorize_attributes(words.attributes)
    frequency = _to_int_array([item.frequency for item in unique_attributes])[attribute_index]
    has_cost = np.array([item.cost is not None for item in unique_attributes], np.bool_)
    has_cost = has_cost[attribute_index]
    # A conjugated form copies the cost of the corresponding form of a system word.
    is_conjugated = np.arange(len(attribute_index)) >= source_row_count
    is_bare = np.array(
        [attributes._replace(frequency=None) == NO_ATTRIBUTES for attributes in unique_attributes],
        np.bool_,
    )[attribute_index]
    is_bare &= ~np.fromiter(map(bool, words.readings), np.bool_, len(attribute_index))

    surfaces = TextBatch.from_texts(words.surfaces)
    matches = base.find_exact_matches(surfaces)
    is_override = is_bare[matches.start] & (frequency[matches.start] != 0)
    cost_overrides = matches.select(is_override.nonzero()[0])
    replaced_entries = matches.first_entry[~is_override]
    is_new = frequency != 0
    is_new[cost_overrides.start] = False
    if system_frequencies:
        words = _inherit_readings(words, matches, base)

    arrays, rows, typical_cost = build_entries(
        words, surfaces, is_new, unique_attributes, attribute_index, base
    )
    if (base_form_field := base.features.role_fields["base_form"]) is not None:
        set_base_forms(arrays, base_form_field, words, rows, base_forms)
    lengths = np.diff(surfaces.offsets)[rows] - 1
    edge_codes = surfaces.codes[[surfaces.offsets[rows], surfaces.offsets[rows] + lengths - 1]]
    has_alnum_edge = (ALNUM_CLASS.take(edge_codes, mode="clip") >= LATIN).any(axis=0)
    arrays["user.keeps_runs"] = np.zeros(len(arrays["entries"]), np.uint8)
    arrays["user.keeps_runs"][: len(rows)] = has_alnum_edge & (is_conjugated | ~has_cost)[rows]
    removed = "".join(word + "\n" for word in compress(words.surfaces, (frequency == 0).tolist()))
    arrays["user.removed"] = to_code_points(removed)
    # Hide replaced entries only after cost estimation, since they count towards the baseline costs
    # of their replacements.
    arrays["user.hidden"] = np.zeros(0, np.int64)
    arrays["user.recosted"] = np.zeros((2, 0), np.int64)
    compiled = CompiledUserLexicon(arrays, int(lengths.max(initial=0)), added_frequency)

    # Costs are estimated in a draft lexicon, and then copied back to `arrays`.
    draft = base.add_compiled_lexicon(compiled)
    requests = CostRequests(
        row=np.append(rows, cost_overrides.start),
        first_entry=np.append(np.arange(len(rows)) + len(base.entries), cost_overrides.first_entry),
        entry_count=np.append(np.ones_like(rows), cost_overrides.entry_count),
        max_cost=np.append(typical_cost, np.full(len(cost_overrides.start), MAX_WORD_COST)),
    )
    if system_frequencies:
        row, first_entry, entry_count, _ = np.array(requests)[:, frequency[requests.row] > 0]
        costs = frequency_to_cost(frequency[row], system_frequencies) + draft.cost_offset
        draft.entries.view(ENTRY)["cost"][concatenate_ranges(first_entry, entry_count)] = (
            costs.repeat(entry_count)
        )
    needs_cost = (frequency[requests.row] == _UNSPECIFIED) & ~has_cost[requests.row]
    added_frequency += estimate_costs(
        draft, surfaces, CostRequests._make(np.array(requests)[:, needs_cost]), engine
    )

    user_entries = slice(len(base.entries), None)
    if system_frequencies:
        word_params = draft.entries - pack_cost_delta(draft.cost_offset)
        overridden_entries = concatenate_ranges(
            cost_overrides.first_entry, cost_overrides.entry_count
        )
        arrays["entries"] = word_params[user_entries].copy()
        arrays["user.recosted"] = np.array([overridden_entries, word_params[overridden_entries]])
        arrays["user.hidden"] = replaced_entries
    else:
        # At matches where it is not boosted, a new word has the typical cost of its tag.
        inferred = needs_cost[: len(rows)].nonzero()[0]
        arrays["entries"].view(ENTRY)["cost"][inferred] = typical_cost[inferred]
    # A list with any frequency has jieba's semantics: its other words get jieba's suggested
    # frequency, and no word is boosted.
    if not (system_frequencies and (frequency != _UNSPECIFIED).any()):
        is_inferred = needs_cost | is_conjugated[requests.row]
        # A word that replaces a system word is unsuppressible, as the system word is.
        is_system_word = np.zeros(len(attribute_index), np.bool_)
        is_system_word[matches.start if system_frequencies else cost_overrides.start] = True
        arrays["user.favoured"] = _build_boost_table(
            arrays, requests, is_inferred, is_system_word, surfaces, base, draft
        )
    return compiled._replace(added_frequency=added_frequency)


def _build_boost_table(
    arrays: Arrays,
    requests: CostRequests,
    is_inferred: BoolArray,
    is_system_word: BoolArray,
    surfaces: TextBatch,
    base: UserLexicon,
    draft: UserLexicon,
) -> Int64Array:
    """Return the array `user.favoured`, (3, n), from the estimated costs in `draft`.

    `requests` lists the new entries and then the overridden words of `base`. `is_inferred` is
    indexed by request, and `is_system_word` by row.
    """
    entry = concatenate_ranges(requests.first_entry, requests.entry_count)
    order = entry.argsort(kind="stable")
    request_index = np.arange(len(requests.row)).repeat(requests.entry_count)[order]
    entry, row, is_inferred = entry[order], requests.row[request_index], is_inferred[request_index]
    if not is_inferred.any():
        return np.zeros((3, 0), np.int64)
    is_user_entry = entry >= len(base.entries)
    is_first_homograph = np.zeros(len(draft.entries) + 1, np.bool_)
    is_first_homograph[arrays["trie.first_entry"] + len(base.entries)] = True
    is_first_homograph[requests.first_entry[requests.first_entry < len(base.entries)]] = True
    group_starts = is_first_homograph[entry].nonzero()[0]
    group_sizes = np.diff(group_starts, append=len(entry))

    system_frequencies = base.dictionary.metadata["frequencies"]
    estimated_costs = get_word_cost(draft.entries[entry])
    normal_costs = (
        estimated_costs
        if system_frequencies
        else get_word_cost(np.append(base.entries, arrays["entries"])[entry])
    )
    # Conjugated forms already have a cost, and are boosted only along with a homograph.
    is_estimated = is_inferred & (
        ~is_user_entry | (requests.max_cost[request_index] != NO_MAX_COST)
    )
    discount = (
        normal_costs - compute_boosted_costs(estimated_costs, surfaces, row, system_frequencies)
    ).clip(0) * is_estimated
    # Homographs share one discount, so connection costs still decide among them.
    cost = (
        normal_costs - np.maximum.reduceat(discount, group_starts).repeat(group_sizes) * is_inferred
    )
    role = np.full(len(entry), CONTINUATION)
    is_suppressible = np.logical_and.reduceat(is_inferred & ~is_system_word[row], group_starts)
    role[group_starts] = np.where(is_suppressible, SUPPRESSIBLE, UNSUPPRESSIBLE)
    entry = entry - is_user_entry * len(draft.entries)
    is_boosted = np.logical_or.reduceat(is_inferred, group_starts).repeat(group_sizes)
    return np.array([entry, cost.clip(-MAX_WORD_COST, MAX_WORD_COST), role])[:, is_boosted].copy()


def _deduplicate_rows(words: UserWords, last_wins: bool) -> UserWords:
    """Drop duplicate rows.

    With `last_wins`, as in jieba, each row updates the previous row with the same surface.
    """
    surfaces = dict.fromkeys(words.surfaces)
    if (count := len(surfaces)) == len(words.surfaces):
        return words
    if words.attributes.count(NO_ATTRIBUTES) == len(words.attributes) and not any(words.readings):
        return UserWords(list(surfaces), [""] * count, [NO_ATTRIBUTES] * count)
    if not last_wins:
        return UserWords.from_rows(dict.fromkeys(words.iter_rows()))
    latest: dict[str, tuple[str, str, EntryAttributes]] = {}
    for surface, reading, attributes in words.iter_rows():
        if surface in latest:
            _, previous_reading, previous = latest[surface]
            frequency = attributes.frequency
            if frequency is None and attributes.cost is None:
                frequency = previous.frequency or None
            reading = reading or previous_reading
            attributes = attributes._replace(
                tag=attributes.tag or previous.tag, frequency=frequency
            )
        latest[surface] = surface, reading, attributes
    return UserWords.from_rows(latest.values())


def _add_system_context_variants(words: UserWords, base: UserLexicon) -> UserWords:
    """For each tag-only row, add a variant per context id pair that `base` has for its surface.

    The variants carry the user's tag. Without them, the adjacent text would be segmented
    differently to suit that tag's context ids.
    """
    if not any(attributes.tag for attributes in words.attributes):
        return words
    matches = base.find_exact_matches(TextBatch.from_texts(words.surfaces))
    entries = base.entries.view(ENTRY)[concatenate_ranges(matches.first_entry, matches.entry_count)]
    rows = matches.start.repeat(matches.entry_count).tolist()
    unique_contexts = dict.fromkeys(
        zip(rows, entries[["left_id", "right_id"]].tolist(), strict=True)
    )
    row_counts = Counter(words.surfaces)
    variants = UserWords.from_rows(
        (
            words.surfaces[row],
            words.readings[row],
            attributes._replace(left_id=left_id, right_id=right_id),
        )
        for row, (left_id, right_id) in unique_contexts
        if (attributes := words.attributes[row]).tag
        and row_counts[words.surfaces[row]] <= _MAX_ROWS_WITH_VARIANTS
        and attributes == EntryAttributes(attributes.tag)
    )
    return UserWords.concatenate([words, variants])


def _inherit_readings(words: UserWords, matches: Matches, base: UserLexicon) -> UserWords:
    """Give each row without a reading the reading of the word in `base` that it replaces."""
    if (field := base.features.role_fields["reading"]) is None:
        return words
    values, value_index = base.features.factorize_field(field, matches.first_entry)
    readings = words.readings.copy()
    for row, index in zip(matches.start.tolist(), value_index.tolist(), strict=True):
        readings[row] = readings[row] or values[index]
    return words._replace(readings=readings)


def _factorize_attributes(
    attributes: list[EntryAttributes],
) -> tuple[list[EntryAttributes], Int64Array]:
    """Return the unique attributes, and each row's index into them."""
    if attributes.count(NO_ATTRIBUTES) == len(attributes):
        return [NO_ATTRIBUTES], np.zeros(len(attributes), np.int64)
    indexes = {item: index for index, item in enumerate(dict.fromkeys(attributes))}
    return list(indexes), np.fromiter(
        map(indexes.__getitem__, attributes), np.int64, len(attributes)
    )


def _to_int_array(values: list[int | None]) -> Int64Array:
    return np.array([_UNSPECIFIED if value is None else value for value in values], np.int64)
