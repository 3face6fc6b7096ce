"""Correct the tag or reading of a correctly segmented word, only between the same neighbors.

A connection cost depends on two words, so a lower cost for 方 (カタ) before が would change
every 方が. Instead, the word gets a second entry that is more costly than the predicted one, with
the corrected features and dedicated context ids. Discounts on both of its connections outweigh
that penalty, but either discount alone does not.
"""

from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.types import BoolArray, Int64Array
from kugiri_builder.train.dictionary import MAX_COST, TrainingDictionary, to_int16_costs
from kugiri_builder.train.gold import GoldCorpus
from kugiri_builder.train.new_words import build_entry_rows, find_matching_entries, is_missing_word
from kugiri_builder.train.scoring import find_best_path, is_misanalyzed

#: The extra cost of each copied entry, and the lead of a complete phrase over the predicted path.
_PENALTY, _MARGIN = 8000, 500
#: If two sentences disagree between the same neighbors, each round adds one word on each side.
_MAX_ROUNDS = 3
_SENTENCE_EDGE = -1


class _Phrase(NamedTuple):
    """Consecutive entries of the best path, and the entries on both sides or _SENTENCE_EDGE."""

    previous_entry: int
    entries: tuple[int, ...]
    next_entry: int


def find_homograph_errors(
    dictionary: TrainingDictionary, gold: GoldCorpus, path: TokenSpans
) -> tuple[Int64Array, Int64Array]:
    """Return the token and word indexes where `path` has the right span but a wrong known entry."""
    token_index, word_index = gold.find_equal_spans(path)
    is_error = is_misanalyzed(dictionary, gold, path)[word_index]
    is_error &= ~dictionary.get_column("is_unknown")[path.entry[token_index]]
    return token_index[is_error], word_index[is_error]


def correct_homographs(
    dictionary: TrainingDictionary, gold: GoldCorpus, is_excluded: BoolArray
) -> TrainingDictionary:
    """Return `dictionary` with entries that fix its homograph errors outside `is_excluded`."""
    for radius in range(_MAX_ROUNDS):
        path = find_best_path(dictionary, gold, keep_blank_nodes=True)
        token_index, word_index = find_homograph_errors(dictionary, gold, path)
        is_included = ~is_excluded[word_index]
        token_index, word_index = token_index[is_included], word_index[is_included]
        if not len(token_index):
            break
        tokens = dictionary.rows[path.entry].with_columns(is_new=False).with_row_index("token")
        corrected = select_gold_rows(dictionary, gold, word_index, path.entry[token_index]).select(
            "is_new", *dictionary.fields, token=pl.Series(token_index, dtype=pl.UInt32)
        )
        tokens = tokens.update(corrected, "token", include_nulls=True).sort("token").drop("token")
        is_copied = np.zeros(len(tokens), np.bool_)
        is_copied[
            (token_index[:, None] + np.arange(-radius, radius + 1)).clip(0, len(tokens) - 1)
        ] = True
        phrases = _find_phrases(gold, path, is_copied & ~tokens["is_unknown"].to_numpy())
        dictionary = _add_phrases(dictionary, phrases, tokens)
    return dictionary


def select_gold_rows(
    dictionary: TrainingDictionary, gold: GoldCorpus, word_index: Int64Array, predicted: Int64Array
) -> pl.DataFrame:
    """Return a row for each word in `word_index`: its least costly entry, or else a new one.

    A new row takes the unspecified fields after the tag, such as the reading, from the word's
    `predicted` entry.
    """
    gold = replace(gold, words=gold.words[word_index])
    new_rows = build_entry_rows(
        gold.words.filter(is_missing_word(dictionary, gold)), dictionary, cost_quantile=1.0
    )
    rows = pl.concat([dictionary.rows, new_rows])
    pairs = find_matching_entries(replace(dictionary, rows=rows), gold)
    pairs = pairs.with_columns(rows.select("is_new", "cost")[pairs["entry"]])
    best = pairs.sort("word", "is_new", "cost", "entry").filter(pl.col("word").is_first_distinct())
    is_built = best["entry"] >= len(dictionary.rows)
    return rows[best["entry"]].with_columns(
        pl.when(is_built & gold.words[name].is_null())
        .then(dictionary.rows[name].gather(predicted))
        .otherwise(name)
        for name in dictionary.fields[dictionary.tag_width :]
    )


def _find_phrases(gold: GoldCorpus, path: TokenSpans, is_copied: BoolArray) -> dict[_Phrase, int]:
    """Map each distinct run of `is_copied` tokens within a sentence to its first token's index."""
    sentence = [*gold.text.offsets.searchsorted(path.start, "right").tolist(), None]
    entries = path.entry.tolist()
    phrases: dict[_Phrase, int] = {}
    runs = groupby(
        enumerate(np.flatnonzero(is_copied).tolist()),
        lambda pair: (pair[1] - pair[0], sentence[pair[1]]),
    )
    for (_, sentence_number), run in runs:
        indexes = [index for _, index in run]
        previous_entry, next_entry = (
            entries[index] if sentence[index] == sentence_number else _SENTENCE_EDGE
            for index in (indexes[0] - 1, indexes[-1] + 1)
        )
        phrase_entries = tuple(entries[index] for index in indexes)
        phrases.setdefault(_Phrase(previous_entry, phrase_entries, next_entry), indexes[0])
    return phrases


def _add_phrases(
    dictionary: TrainingDictionary, phrases: dict[_Phrase, int], tokens: pl.DataFrame
) -> TrainingDictionary:
    """Add a copy of each phrase's rows of `tokens`, which wins only between its neighbors."""
    neighbors = {
        entry for phrase in phrases for entry in (phrase.previous_entry, phrase.next_entry)
    }
    dictionary = dictionary.with_dedicated_ids(
        np.array(sorted(neighbors - {_SENTENCE_EDGE}), np.int64)
    )
    # The appended id 0 is that of _SENTENCE_EDGE.
    left_ids, right_ids = (np.append(dictionary.get_column(n), 0) for n in ("left_id", "right_id"))
    entries = [entry for phrase in phrases for entry in phrase.entries]
    new_left_ids, new_right_ids = (
        count + np.arange(len(entries)) for count in dictionary.matrix.shape
    )
    matrix = dictionary.copy_context_ids(left_ids[entries], right_ids[entries])
    costs, token_indexes = dictionary.get_column("cost")[entries], list[int]()
    for phrase, first_token in phrases.items():
        length = len(phrase.entries)
        copies = slice(len(token_indexes), len(token_indexes) + length)
        token_indexes += range(first_token, first_token + length)
        penalty = min(_PENALTY, MAX_COST - costs[copies].max())
        costs[copies] += penalty
        # A complete phrase has length + 1 discounts. Any part has at most one per penalty.
        discount = min(penalty, (length * penalty + _MARGIN) // (length + 1))
        connections = (
            np.append(new_left_ids[copies], left_ids[phrase.next_entry]),
            np.append(right_ids[phrase.previous_entry], new_right_ids[copies]),
        )
        matrix[connections] = to_int16_costs(matrix[connections].astype(np.int64) - discount)
    rows = tokens[token_indexes].with_columns(
        left_id=new_left_ids, right_id=new_right_ids, cost=costs
    )
    return dictionary.with_costs(matrix).with_words(rows)
