"""Feature extraction, from a seed's feature.def or from the built-in templates."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from kugiri.kernels.types import Int64Array
from kugiri_builder.errors import BuildError
from kugiri_builder.train.dictionary import MAX_CONTEXT_IDS, TrainingDictionary
from kugiri_builder.train.gold import GoldCorpus
from kugiri_builder.train.keys import NO_KEY, combine_keys, hash_values
from kugiri_builder.train.templates import (
    Templates,
    apply_rewrite_rules,
    combine_row_keys,
    compute_template_keys,
)

#: Up to _MAX_FREQUENT_WORDS of the most frequent corpus words get dedicated context ids, provided
#: that each occurs at least _MIN_WORD_FREQUENCY times.
_MAX_FREQUENT_WORDS, _MIN_WORD_FREQUENCY = 200, 5
#: Surface lengths are clipped to these values in unigram features and in context classes.
_MAX_FEATURE_LENGTH, _MAX_CLASS_LENGTH = 6, 3


class ContextIds(NamedTuple):
    """The left or right ids: the seed's, split wherever the features distinguish their entries."""

    entry_ids: Int64Array  # (entries,)
    seed_ids: Int64Array  # (ids,): the seed id from which each id was split
    # (ids,): an entry with each id, or -1 if the id is unused. BOS has the index len(entries).
    example_entries: Int64Array

    def mask_unused_ids(self, keys: Int64Array) -> Int64Array:
        """Return `keys`, (ids,), with NO_KEY for each id that no entry uses."""
        return np.where(self.example_entries < 0, NO_KEY, keys)


class ContextFeatures(NamedTuple):
    left: ContextIds
    right: ContextIds
    # Per bigram template: the key of each left id, and the key of each right id.
    bigram_keys: list[tuple[Int64Array, Int64Array]]


def iterate_unigram_keys(
    dictionary: TrainingDictionary, templates: Templates | None
) -> Iterator[Int64Array]:
    """Yield the feature key of every entry, (entries,), for each unigram template."""
    rows, entry_count = dictionary.rows, len(dictionary.rows)
    fields = [hash_values(rows[name]) for name in dictionary.fields]
    tag, surface = combine_row_keys(fields[: dictionary.tag_width]), hash_values(rows["surface"])
    is_unknown = dictionary.get_column("is_unknown")
    category = dictionary.get_primary_categories(rows["surface"]) + 1
    category[is_unknown] = dictionary.arrays["unknown.first_entry"].searchsorted(
        np.flatnonzero(is_unknown), "right"
    )
    origin = 1 + dictionary.get_column("is_new") + 2 * is_unknown
    char_counts = rows["surface"].str.len_chars().cast(pl.Int64).to_numpy()
    length = np.where(is_unknown, -1, char_counts.clip(0, _MAX_FEATURE_LENGTH))
    # These features generalize to words absent from the corpus, and distinguish new entries from
    # the seed's.
    base_templates = [[origin], [origin, tag], [origin, category, length], [origin, category, tag]]
    base_templates += [[surface, tag]]
    yield from (combine_keys(parts, entry_count) for parts in base_templates)
    if templates:
        fields = apply_rewrite_rules(fields, templates.rules["unigram"])
        for macros in templates.unigrams:
            yield compute_template_keys(macros, fields, {"t": category, "w": surface})
        return

    cost = dictionary.get_column("cost")
    cost_bucket = cost // dictionary.cost_factor * 2 + 1
    built_in_templates = [[surface], [tag, length], [origin, length, cost_bucket]]
    if (base_form := dictionary.runtime_dictionary.features.role_fields["base_form"]) is not None:
        built_in_templates.append([fields[0], fields[base_form]])

    # Corpora differ in which compounds they split, so a word also has features of its substrings.
    word = pl.when(~pl.col("is_unknown") & (pl.col("surface").str.len_chars() > 1)).then("surface")
    middle = word.str.len_chars().cast(pl.Int64) // 2
    first_char, last_char = (
        hash_values(part) for part in rows.select(a=word.str.head(1), b=word.str.tail(1))
    )
    built_in_templates += [[first_char], [last_char], [first_char, length], [last_char, length]]
    min_cost_entries = rows.with_row_index("entry").filter(is_unknown=False, is_temporary=False)
    min_cost_entries = min_cost_entries.sort("cost", "entry").unique("surface", keep="first")
    for split_offset, edge_char in (1, first_char), (-1, last_char), (middle, None):
        head, tail = (
            _look_up_entries(rows, part, min_cost_entries)
            for part in (word.str.head(split_offset), word.str.slice(split_offset))
        )
        are_words = (head >= 0) & (tail >= 0)
        cost_saving = (cost[head] + cost[tail] - cost) // (2 * dictionary.cost_factor) * 2 + 1
        head_tag, tail_tag = tag[head] * are_words, tag[tail] * are_words
        built_in_templates += [
            [origin, length, cost_saving * are_words],
            [length, head_tag, tail_tag],
        ]
        built_in_templates += [[length, tag, 1 + are_words]]
        if edge_char is not None:
            built_in_templates += [
                [edge_char, head_tag, tail_tag],
                [edge_char, length, 1 + are_words],
            ]
            built_in_templates += [[length, tag, head_tag if edge_char is first_char else tail_tag]]
    yield from (combine_keys(parts, entry_count) for parts in built_in_templates)


def _look_up_entries(rows: pl.DataFrame, surface: pl.Expr, entries: pl.DataFrame) -> Int64Array:
    """For each of `rows`, return the entry in `entries` whose surface equals `surface`, or -1."""
    matches = rows.select(surface=surface).join(entries, "surface", "left", maintain_order="left")
    return matches["entry"].cast(pl.Int64).fill_null(-1).to_numpy()


def build_context_features(
    dictionary: TrainingDictionary, templates: Templates | None, gold: GoldCorpus
) -> ContextFeatures:
    """Return the new left and right context ids, and their keys for each bigram template."""
    bos = dictionary.metadata["dicrc"].get("bos-feature", "BOS/EOS").strip().split(",")
    bos += ["*"] * len(dictionary.fields)
    fields = [
        hash_values(pl.concat([dictionary.rows[name], pl.Series([value])]))
        for name, value in zip(dictionary.fields, bos, strict=False)
    ]
    if templates:
        return _build_template_context_features(dictionary, templates, fields)
    attributes = [fields[0], combine_row_keys(fields[: dictionary.tag_width])]
    classes = np.ones(len(fields[0]), np.int64)
    if dictionary.matrix.size == 1:  # The seed has no context classes, so derive them.
        length, frequent_words = _compute_class_keys(dictionary, gold)
        classes = combine_keys([attributes[1], length, frequent_words | 1], len(length))
        attributes = [attributes[1], length]
    left, right = (
        _split_context_ids(dictionary, name, classes) for name in ("left_id", "right_id")
    )
    left_keys, right_keys = (
        [
            *(side.mask_unused_ids(attribute[side.example_entries]) for attribute in attributes),
            np.arange(len(side.example_entries)) + 1,
        ]
        for side in (left, right)
    )
    return ContextFeatures(left, right, list(product(left_keys, right_keys)))


def _compute_class_keys(
    dictionary: TrainingDictionary, gold: GoldCorpus
) -> tuple[Int64Array, Int64Array]:
    """Return the length keys and the frequent-word keys, both (entries + 1,) with BOS last.

    The length key of an unknown word is its category.
    """
    counts = gold.words["surface"].value_counts().filter(pl.col("count") >= _MIN_WORD_FREQUENCY)
    frequent_words = counts.sort("count", "surface", descending=True)["surface"].head(
        _MAX_FREQUENT_WORDS
    )
    surface, is_unknown = pl.col("surface"), pl.col("is_unknown")
    length = surface.str.len_chars().clip(0, _MAX_CLASS_LENGTH).cast(pl.String)
    table = dictionary.rows.select(
        length=pl.when(is_unknown).then(surface).otherwise(length),
        frequent=pl.when(surface.is_in(frequent_words.implode()) & ~is_unknown).then(surface),
    )
    length_keys, word_keys = hash_values(table["length"]), hash_values(table["frequent"])
    return np.append(length_keys, 1), np.append(word_keys, NO_KEY)


def _build_template_context_features(
    dictionary: TrainingDictionary, templates: Templates, fields: list[Int64Array]
) -> ContextFeatures:
    """Build the context features from the BIGRAM templates of feature.def.

    %R refers to the following word, which connects by its left id, and %L to the preceding word.
    """
    sides, keys = [], []
    for name, letter in ("left", "R"), ("right", "L"):
        rewritten = apply_rewrite_rules(fields, templates.rules[name])
        side_macros = [
            [m for m in macros if m.letter.upper() == letter] for macros in templates.bigrams
        ]
        used_indexes = {macro.field for macros in side_macros for macro in macros}
        used_fields = [
            field
            for index, field in enumerate(rewritten)
            if index in used_indexes or None in used_indexes
        ]
        side = _split_context_ids(
            dictionary, f"{name}_id", combine_row_keys(used_fields or [np.ones_like(rewritten[0])])
        )
        examples = [field[side.example_entries] for field in rewritten]
        sides.append(side)
        keys.append(
            [
                side.mask_unused_ids(compute_template_keys(macros, examples, {}))
                for macros in side_macros
            ]
        )
    return ContextFeatures(sides[0], sides[1], list(zip(*keys, strict=True)))


def _split_context_ids(
    dictionary: TrainingDictionary, name: str, classes: Int64Array
) -> ContextIds:
    """Split the ids in the column `name` so that each has one of `classes`, (entries + 1,).

    The class of BOS keeps the seed id. In any other id, the largest class keeps it.
    """
    id_count, bos_index = dictionary.matrix.shape[name == "right_id"], len(dictionary.rows)
    table = pl.DataFrame({"id": np.append(dictionary.get_column(name), 0), "class": classes})
    groups = (
        table.with_row_index("entry")
        .group_by("id", "class")
        .agg(pl.len(), example=pl.col("entry").max().cast(pl.Int64))
        .sort(pl.col("example") == bos_index, "len", "example", descending=True)
    )
    is_split = ~pl.col("id").is_first_distinct()
    new_id = pl.when(is_split).then(is_split.cum_sum() + id_count - 1).otherwise("id")
    groups = groups.with_columns(new_id=new_id.cast(pl.Int64))
    seed_ids = np.append(np.arange(id_count), groups.filter(is_split)["id"].to_numpy())
    if len(seed_ids) > MAX_CONTEXT_IDS:
        raise BuildError(
            f"the features require {len(seed_ids):,} {name.replace('_', ' ')}s, and the limit is "
            f"{MAX_CONTEXT_IDS:,}; lexicalize fewer words in rewrite.def"
        )
    example_entries = np.full(len(seed_ids), -1)
    example_entries[groups["new_id"].to_numpy()] = groups["example"].to_numpy()
    entry_ids = table.join(groups, ["id", "class"], maintain_order="left")["new_id"].to_numpy()
    return ContextIds(entry_ids[:bos_index], seed_ids, example_entries)
