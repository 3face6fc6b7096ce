"""Infer the tag and base form of a new inflected word, from the entries with the same ending."""

from collections import Counter
from collections.abc import Iterable
from os.path import commonprefix

import numpy as np
import polars as pl

from kugiri.kernels.types import AnyArray, BoolArray
from kugiri_builder.train.dictionary import TrainingDictionary
from kugiri_builder.train.gold import GoldCorpus

#: Inflectional endings are written in hiragana.
_ENDING = pl.col("surface").str.extract("([ぁ-ゖ])$")
#: The character before the ending separates 高かっ from 走っ. All but hiragana count as equal.
_PENULTIMATE = pl.col("surface").str.extract("([ぁ-ゖ]).$").fill_null("")
#: The weight of an entry whose penultimate character differs from the word's.
_SMOOTHING = 0.002
#: A class accepts new words if this many of its entries have the same ending.
_MIN_EXAMPLE_COUNT = 20
#: The cost of the class of unknown words. A lower value favors nouns over verbs and adjectives.
_DEFAULT_CLASS_COST = 3000.0


def infer_inflections(
    dictionary: TrainingDictionary, gold: GoldCorpus, is_missing: BoolArray
) -> pl.DataFrame:
    """Return the words in `is_missing`, (gold words,), with the tags of inflected words completed.

    The candidates are the classes of entries that have a word's last character and agree with its
    specified fields. The class with the lowest cost over all of the word's contexts is chosen.
    """
    words = gold.words.with_row_index("word").filter(is_missing)
    base_index = dictionary.runtime_dictionary.features.role_fields["base_form"]
    tag_fields = dictionary.fields[: dictionary.tag_width]
    incomplete = words.filter(_ENDING.is_not_null(), pl.col(tag_fields[-1]).is_null())
    if base_index is None or base_index < len(tag_fields) or incomplete.is_empty():
        return words.drop("word")
    base_field = dictionary.fields[base_index]
    classes = (
        dictionary.rows.filter(_ENDING.is_in(incomplete.select(_ENDING).to_series().implode()))
        .group_by(_ENDING.alias("ending"), *tag_fields, maintain_order=True)
        .agg(
            pl.col("left_id", "right_id").mode().min(),
            pl.col("cost").median(),
            penultimates=_PENULTIMATE,
            surfaces="surface",
            base_forms=pl.col(base_field).fill_null("*"),
        )
        .filter(pl.col("surfaces").list.len() >= _MIN_EXAMPLE_COUNT)
    )
    scorer, updates = _ContextScorer(dictionary, gold), []
    groups = incomplete.group_by("surface", *tag_fields, maintain_order=True).agg("word")
    for surface, *tag, word_indexes, penultimate in groups.with_columns(p=_PENULTIMATE).iter_rows():
        specified = {n: v for n, v in zip(tag_fields, tag, strict=True) if v not in (None, "*")}
        candidates = classes.filter(ending=surface[-1], **specified)
        if candidates.is_empty():
            continue
        penultimates = pl.col("penultimates").list
        size = penultimates.count_matches(penultimate) + _SMOOTHING * penultimates.len()
        candidates = candidates.with_columns(pl.col("cost") - dictionary.cost_factor * size.log())
        if not specified:  # An unknown noun competes, and keeps its tag if it wins.
            candidates = pl.concat([candidates, scorer.get_default_class(surface)], how="diagonal")
        best = candidates.row(scorer.select_class(candidates, word_indexes), named=True)
        if best["surfaces"]:
            examples = zip(best["surfaces"], best["base_forms"], strict=True)
            values = *(best[name] for name in tag_fields), _derive_base_form(surface, examples)
            updates += [(index, *values) for index in word_indexes]
    schema = {name: words.schema[name] for name in ("word", *tag_fields, base_field)}
    return (
        words.update(pl.DataFrame(updates, schema, orient="row"), "word").sort("word").drop("word")
    )


class _ContextScorer:
    """Computes the cost of a class between the neighbors of a corpus word."""

    def __init__(self, dictionary: TrainingDictionary, gold: GoldCorpus) -> None:
        self._dictionary = dictionary
        self._surfaces, self._sentences = gold.words["surface"], gold.words["sentence"]
        self._params = dictionary.rows.select("left_id", "right_id", "cost").to_numpy()
        rows = dictionary.rows.with_row_index("entry").filter(
            pl.col("surface").is_in(self._surfaces.implode()), is_unknown=False
        )
        self._entries: dict[str, list[int]] = dict(rows.group_by("surface").agg("entry").rows())

    def get_default_class(self, surface: str) -> pl.DataFrame:
        left_id, right_id, _ = self._params[self._get_unknown_entry(surface)].tolist()
        return pl.DataFrame({"left_id": left_id, "right_id": right_id, "cost": _DEFAULT_CLASS_COST})

    def select_class(self, classes: pl.DataFrame, word_indexes: list[int]) -> int:
        """Return the index of the row of `classes` with the lowest mean cost at `word_indexes`."""
        left_ids, right_ids = classes["left_id"].to_numpy(), classes["right_id"].to_numpy()
        matrix, total = self._dictionary.matrix, classes["cost"].to_numpy() * len(word_indexes)
        for index in word_indexes:
            _, previous_ids, previous_costs = self._get_neighbor_params(index, index - 1)
            next_ids, _, next_costs = self._get_neighbor_params(index, index + 1)
            total += (matrix[np.ix_(left_ids, previous_ids)] + previous_costs).min(axis=1)
            total += (matrix[np.ix_(next_ids, right_ids)].T + next_costs).min(axis=1)
        return int(total.argmin())

    def _get_unknown_entry(self, surface: str) -> int:
        category = self._dictionary.get_primary_categories(pl.Series([surface]))[0]
        return int(self._dictionary.arrays["unknown.first_entry"][category])

    def _get_neighbor_params(self, index: int, neighbor: int) -> AnyArray:
        """Return the left ids, right ids and costs of the neighbor's entries, (3, entries)."""
        sentences = self._sentences
        if not 0 <= neighbor < len(sentences) or sentences[neighbor] != sentences[index]:
            return np.zeros((3, 1), np.int64)  # BOS or EOS
        surface = self._surfaces[neighbor]
        return self._params[self._entries.get(surface) or [self._get_unknown_entry(surface)]].T


def _derive_base_form(surface: str, examples: Iterable[tuple[str, str]]) -> str:
    """Apply the most frequent suffix replacement among the (surface, base form) `examples`."""
    replacements: Counter[tuple[str, str]] = Counter()
    for example, base_form in examples:
        stem_length = len(commonprefix([example, base_form]))  # noqa: RUF071
        if stem_length and surface.endswith(example[stem_length:]):
            replacements[example[stem_length:], base_form[stem_length:]] += 1
    suffix, base_suffix = max(replacements, key=replacements.__getitem__, default=("", ""))
    return surface.removesuffix(suffix) + base_suffix
