"""Find the corpus words that are missing from a dictionary, and build entries for them."""

import numpy as np
import polars as pl

from kugiri.dictionary.string_tables import quote_field
from kugiri.kernels.types import BoolArray
from kugiri_builder.sources.csv_fields import ESCAPED_COMMA, unquote_field
from kugiri_builder.train.dictionary import TrainingDictionary
from kugiri_builder.train.gold import GoldCorpus, compute_match_scores


def find_matching_entries(dictionary: TrainingDictionary, gold: GoldCorpus) -> pl.DataFrame:
    """Return a row (word, entry) for each corpus word and each lexicon entry that matches it."""
    groups = gold.words.select("surface", *dictionary.fields).with_row_index("word")
    groups = groups.group_by(pl.exclude("word"), maintain_order=True).agg("word")
    lexicon = dictionary.rows.with_row_index("entry").filter(~pl.col("is_unknown"))
    pairs = groups.join(lexicon.select("surface", "entry"), "surface", maintain_order="left_right")
    is_match = compute_match_scores(dictionary, pairs["entry"].to_numpy(), pairs) > 0
    return pairs.filter(is_match).select("word", "entry").explode("word")


def is_missing_word(dictionary: TrainingDictionary, gold: GoldCorpus) -> BoolArray:
    """Return a mask, (gold words,), of the words that no lexicon entry matches."""
    is_missing = np.ones(len(gold.words), np.bool_)
    is_missing[find_matching_entries(dictionary, gold)["word"].to_numpy()] = False
    return is_missing


def build_entry_rows(
    words: pl.DataFrame, dictionary: TrainingDictionary, cost_quantile: float
) -> pl.DataFrame:
    """Return one dictionary row for each distinct word in `words`, rows of `GoldCorpus.words`.

    A tagged word takes the most frequent id pair among the entries with its tag, and the
    `cost_quantile` quantile of their costs. An untagged word takes the ids and cost of the first
    unk.def entry for the category of its first character. If `words` has the column is_temporary,
    the rows inherit it.
    """
    fields, tag_fields = dictionary.fields, dictionary.fields[: dictionary.tag_width]
    compared_fields = fields[: dictionary.get_eval_size()]
    words = words.unique(["surface", *compared_fields], keep="first", maintain_order=True)
    is_redundant = pl.col("f0").is_null() & pl.col("f0").is_not_null().any().over("surface")
    words = words.filter(~is_redundant)

    groups = (
        dictionary.rows.group_by(*tag_fields, "left_id", "right_id")
        .agg(pl.len(), pl.col("cost").quantile(cost_quantile, "nearest").cast(pl.Int64))
        .sort("len", pl.exclude("len"), descending=True)
    )
    group_tags = groups.select(unquote_field(pl.col(tag_fields)).fill_null("*")).rows()
    prototypes: dict[tuple[str | None, ...], dict[str, object]] = {}
    for tag in words.filter(pl.col("f0").is_not_null()).select(tag_fields).unique().iter_rows():
        prototypes[tag] = groups.row(_find_compatible_tag(tag, group_tags), named=True)

    unknown_entries = dictionary.arrays["unknown.first_entry"][
        dictionary.get_primary_categories(words["surface"])
    ]
    base_form = dictionary.runtime_dictionary.features.role_fields["base_form"]
    rows = []
    for word, entry in zip(words.iter_rows(named=True), unknown_entries.tolist(), strict=True):
        prototype = prototypes.get(tuple(map(word.get, tag_fields))) or dictionary.rows.row(
            entry, named=True
        )
        row = {**prototype, "surface": word["surface"], "is_unknown": False, "is_new": True}
        row["is_temporary"] = word.get("is_temporary", False)
        for index, name in enumerate(fields):
            value = (
                word["surface"] if index == base_form and word[name] in (None, "*") else word[name]
            )
            is_unspecified = value is None or (value == "*" and name in tag_fields)
            row[name] = (
                prototype.get(name) or "*"
                if is_unspecified
                else quote_field(value).replace(",", ESCAPED_COMMA)
            )
        rows.append(row)
    return pl.DataFrame(rows, dictionary.rows.schema)


def _find_compatible_tag(tag: tuple[str | None, ...], tags: list[tuple[str | None, ...]]) -> int:
    """Return the index of `tag` in `tags`, or else of the first tag that is more specific."""
    if tag in tags:
        return tags.index(tag)
    specified = [(index, value) for index, value in enumerate(tag) if value not in (None, "*")]
    return next(
        tag_index
        for tag_index, other in enumerate(tags)
        if all(other[i] == value for i, value in specified)
    )
