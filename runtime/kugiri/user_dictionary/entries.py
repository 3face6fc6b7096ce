"""Build the trie, entries and features of the user words that become new entries."""

import numpy as np

from kugiri.arrays import concatenate_ranges, factorize
from kugiri.dictionary.features import NO_VALUE
from kugiri.dictionary.string_tables import pack_rows, pack_strings, quote_field
from kugiri.dictionary.trie import build_trie
from kugiri.kernels.types import BoolArray, Int64Array
from kugiri.kernels.word_params import pack_word_param
from kugiri.text.batch import TextBatch
from kugiri.user_dictionary.context_ids import (
    ContextIdEstimator,
    classify_endings,
    get_context_id_estimator,
)
from kugiri.user_dictionary.lexicon import UserLexicon
from kugiri.user_dictionary.words import EntryAttributes, UserWords
from kugiri_formats.layout import (
    MAX_WORD_COST,
    STRING_END,
    Arrays,
    get_feature_array_name,
)

#: Sentinel for the typical cost of a row that has nothing to infer.
NO_MAX_COST = 2**62


def build_entries(
    words: UserWords,
    surfaces: TextBatch,
    is_new: BoolArray,
    unique_attributes: list[EntryAttributes],
    attribute_index: Int64Array,
    base: UserLexicon,
) -> tuple[Arrays, Int64Array, Int64Array]:
    """Build the trie, entries, features and segments for the rows where `is_new` is true.

    Returns the arrays, and each new word's row and typical cost, in entry order.
    """
    rows = is_new.nonzero()[0]
    starts, lengths = surfaces.offsets[rows], np.diff(surfaces.offsets)[rows] - 1
    trie, order = build_trie(surfaces.codes[concatenate_ranges(starts, lengths)], lengths)
    rows = rows[order]

    # Rows with equal attributes and the same ending class share one entry template.
    endings = classify_endings(surfaces.codes[surfaces.offsets[rows + 1] - 2])
    keys, template_index = factorize(attribute_index[rows] << 16 | endings)
    estimator, field_count = get_context_id_estimator(base.dictionary), base.features.field_count
    templates = [
        _build_template(unique_attributes[key >> 16], key & 0xFFFF, estimator, field_count)
        for key in keys.tolist()
    ]
    parameters = np.array([parameters for parameters, _ in templates], np.int64).reshape(-1, 4)
    left_id, right_id, cost, typical_cost = parameters.T

    readings = list(map(words.readings.__getitem__, rows.tolist()))
    if rule := base.features.schema.get("lemma"):  # A stem's base form is made from its reading.
        is_stem = [features[estimator.pos_fields[0]] in rule["tags"] for _, features in templates]
        for index in np.array(is_stem, np.bool_)[template_index].nonzero()[0].tolist():
            readings[index] = readings[index] or words.surfaces[rows[index]]
    has_segments = np.array(
        [bool(attributes.segments) for attributes in unique_attributes], np.bool_
    )[attribute_index[rows]]
    segments, segment_readings = _build_segments(words, rows, has_segments.nonzero()[0])
    entry_template = np.append(template_index, template_index[segments[0]])
    arrays = pack_rows([features for _, features in templates], field_count)
    for name in arrays.keys() & map(get_feature_array_name, range(field_count + 1)):
        arrays[name] = arrays[name][entry_template]
    _set_feature_values(arrays, base.features.role_fields["reading"], readings + segment_readings)
    arrays["entries"] = pack_word_param(left_id, right_id, cost)[entry_template]
    return arrays | trie.to_arrays() | {"user.pieces": segments}, rows, typical_cost[template_index]


def _build_template(
    attributes: EntryAttributes, ending: int, estimator: ContextIdEstimator, field_count: int
) -> tuple[tuple[int, int, int, int], list[str]]:
    """Return (left id, right id, cost, typical cost) and the quoted feature fields."""
    left_id, right_id, cost = attributes.left_id, attributes.right_id, attributes.cost
    if attributes.details and left_id is not None and right_id is not None and cost is not None:
        return (left_id, right_id, cost, NO_MAX_COST), list(map(quote_field, attributes.details))
    constraints = estimator.parse_details(attributes.details) or estimator.parse_tag(attributes.tag)
    defaults = estimator.estimate_defaults(constraints, ending)
    details = list(
        attributes.details
        or (*defaults.details, *[NO_VALUE] * (field_count - len(defaults.details)))
    )
    if attributes.tag and not constraints:  # a custom tag, with a noun's context ids
        for depth, field in enumerate(estimator.pos_fields):
            details[field] = NO_VALUE if depth else attributes.tag
    parameters = (
        defaults.left_id if left_id is None else left_id,
        defaults.right_id if right_id is None else right_id,
        MAX_WORD_COST if cost is None else cost,
        defaults.typical_cost,
    )
    return parameters, list(map(quote_field, details))


def _build_segments(
    words: UserWords, rows: Int64Array, entries: Int64Array
) -> tuple[Int64Array, list[str]]:
    """Return each segment's (parent entry, start, end) as a (3, n) array, and the readings."""
    spans, readings = [], list[str]()
    for entry, row in zip(entries.tolist(), rows[entries].tolist(), strict=True):
        attributes, end = words.attributes[row], 0
        readings += attributes.segment_readings or [""] * len(attributes.segments)
        for segment in attributes.segments:
            start = words.surfaces[row].index(segment, end)
            spans.append((entry, start, end := start + len(segment)))
    return np.array(spans, np.int64).reshape(-1, 3).T, readings


def set_base_forms(
    arrays: Arrays, field: int, words: UserWords, rows: Int64Array, lemmas: dict[int, str]
) -> None:
    """Give each entry its row's lemma, or else its own surface if the row states no base form."""
    base_forms = [
        lemmas.get(row) or words.surfaces[row] * _lacks_base_form(words.attributes[row], field)
        for row in rows.tolist()
    ]
    segments = arrays["user.pieces"].T.tolist()
    base_forms += [base_forms[entry][start:end] for entry, start, end in segments]
    _set_feature_values(arrays, field, base_forms)


def _lacks_base_form(attributes: EntryAttributes, field: int) -> bool:
    """A complete MeCab row keeps its features as they are written, even a `*`."""
    if not attributes.details:
        return True
    return attributes.cost is None and attributes.details[field : field + 1] == (NO_VALUE,)


def _set_feature_values(arrays: Arrays, field: int | None, values: list[str]) -> None:
    """Set feature `field` of entry i to `values[i]`, unless that value is empty."""
    if field is None or not (nonempty_values := list(filter(None, values))):
        return
    joined = STRING_END.join([*nonempty_values, ""])
    if "," in joined or '"' in joined:
        joined = STRING_END.join([*map(quote_field, nonempty_values), ""])
    packed = pack_strings(joined)
    text = arrays["strings.text"]
    offset = arrays["strings.offset"]
    entries = np.fromiter(map(bool, values), np.bool_, len(values)).nonzero()[0]
    arrays[get_feature_array_name(field)][entries] = (
        np.arange(len(nonempty_values)) + len(offset) - 1
    )
    arrays["strings.text"] = np.append(text, packed["strings.text"])
    arrays["strings.offset"] = np.append(offset, packed["strings.offset"][1:] + offset[-1])
