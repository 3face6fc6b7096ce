"""Convert an extension to ordinary lexicon rows, which is all that MeCab can read.

A row has no boosted cost, so each added word gets a cost at which it is the best path through its
own surface under MeCab's rules. A cost that the word file states is kept.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from kugiri.algorithms.search_context import build_viterbi_context
from kugiri.algorithms.searcher import Searcher
from kugiri.algorithms.selection import create_algorithm
from kugiri.arrays import concatenate_ranges
from kugiri.backend.engines import choose_engine
from kugiri.dictionary.extension import ExtendedDictionary
from kugiri.dictionary.features import Features
from kugiri.dictionary.string_tables import pack_rows
from kugiri.dictionary.trie import build_trie
from kugiri.kernels.trie import Trie
from kugiri.kernels.types import BoolArray, Int64Array
from kugiri.options import Options
from kugiri.text.batch import TextBatch
from kugiri.text.code_points import to_code_points
from kugiri.user_dictionary.artifact import deserialize_lexicon
from kugiri.user_dictionary.costs import COST_MARGIN, compute_single_word_costs
from kugiri.user_dictionary.extension import merge_words
from kugiri.user_dictionary.lexicon import UserLexicon
from kugiri_builder.added_words import list_expected_tokens, read_surfaces
from kugiri_formats.layout import ENTRY, MAX_WORD_COST
from kugiri_formats.metadata import Frequencies

#: MeCab stores a word cost in 16 bits.
MECAB_COST_RANGE = -(2**15), 2**15 - 1
_MECAB_OPTIONS = Options(compat="mecab", space_penalty=False)


class FlatRows(NamedTuple):
    """Tables with the columns of `read_entry_rows`."""

    lexicon: pl.DataFrame
    unknown: pl.DataFrame
    #: The amount that the extension's frequencies add to every cost. The costs include it.
    cost_offset: int
    frequencies: Frequencies | None
    #: The added words that do not give their expected tokens even as a text of their own.
    split_words: list[str]


def apply_extension(dictionary: ExtendedDictionary, base_rows: pl.DataFrame) -> FlatRows:
    """Return `base_rows`, the result of `read_entry_rows`, with the extension applied."""
    base, words, _ = merge_words(dictionary, (), frozenset())
    expected = list_expected_tokens(words)
    surfaces, entries, features = _read_added_entries(dictionary)
    # The base's entry for a word with segments would keep that word from being split.
    segmented_words = [word for word, tokens in expected.items() if tokens != [word]]
    lexicon = UserLexicon(base).remove_surfaces(segmented_words)

    trie, order = build_trie(
        to_code_points("".join(surfaces)), np.array(list(map(len, surfaces)), np.int64)
    )
    compiled = deserialize_lexicon(dictionary.extension, base)
    arrays = {
        **{
            name: compiled.arrays[name] for name in ("user.recosted", "user.hidden", "user.removed")
        },
        **pack_rows([()] * len(order), base.features.field_count),
        **trie.to_arrays(),
        "entries": entries[order],
        "user.keeps_runs": np.zeros(len(order), np.uint8),
        "user.pieces": np.zeros((3, 0), np.int64),
    }
    lexicon = lexicon.add_compiled_lexicon(compiled._replace(arrays=arrays))

    records, base_costs = lexicon.entries.view(ENTRY), base_rows["cost"].to_numpy()
    fits_mecab = np.array_equal(base_costs, base_costs.clip(*MECAB_COST_RANGE))
    cost_range = MECAB_COST_RANGE if fits_mecab else (-MAX_WORD_COST, MAX_WORD_COST)
    stated_words = {
        surface
        for surface, _, attributes in words.iter_rows()
        if attributes.cost is not None or (lexicon.frequencies and attributes.frequency)
    }
    inferred_words = dict.fromkeys(
        token
        for word, tokens in expected.items()
        for token in tokens
        if word not in stated_words and (token == word or token not in base)
    )
    records["cost"] = records["cost"].clip(*cost_range)
    _lower_costs(lexicon, list(inferred_words), cost_range[0])

    added_rows = pl.DataFrame(
        {name: records[name][len(base_rows) :].copy() for name in ENTRY.names or ()}
    ).with_columns(
        surface=pl.Series(surfaces, dtype=pl.String).gather(order),
        features=pl.Series(features, dtype=pl.String).gather(order),
    )
    rows = base_rows.with_columns(cost=records["cost"][: len(base_rows)].copy())
    entry_count = base.metadata["counts"]["entries"]
    removed_surfaces = rows["surface"].gather(lexicon.arrays.is_removed[:entry_count].nonzero()[0])
    kept_rows = rows[:entry_count].filter(~pl.col("surface").is_in(removed_surfaces.implode()))
    return FlatRows(
        pl.concat([kept_rows, added_rows]),
        rows[entry_count:],
        lexicon.cost_offset,
        lexicon.frequencies,
        _find_split_words(lexicon, expected),
    )


def _read_added_entries(dictionary: ExtendedDictionary) -> tuple[list[str], Int64Array, list[str]]:
    """Return the surface, record and features of each entry. Segments replace their word."""
    _, metadata, arrays = dictionary.extension
    words, entry_counts = read_surfaces(Trie.from_arrays(arrays))
    surfaces = np.array(words, object).repeat(entry_counts).tolist()
    parent_entry, start, end = arrays["user.pieces"]
    spans = zip(parent_entry.tolist(), start.tolist(), end.tolist(), strict=True)
    surfaces += [surfaces[entry][a:b] for entry, a, b in spans]
    entries = np.append(
        arrays["entries"][: metadata["counts"]["entries"]], arrays["entries"][parent_entry]
    )
    kept = np.setdiff1d(np.arange(len(entries)), parent_entry)
    features = Features(metadata["schema"], [arrays], range(0)).format_raw_rows(kept)
    return [surfaces[entry] for entry in kept.tolist()], entries[kept], features.tolist()


def _lower_costs(lexicon: UserLexicon, words: list[str], min_cost: int) -> None:
    """Lower the costs of `words` in `lexicon.entries`, until each beats every other path.

    Only a word's added entries change if it has any, so that they beat the base's homographs too.
    """
    text = TextBatch.from_texts(words)
    matches = lexicon.find_exact_matches(text)
    # The base's matches come first, so the last match of each word has the added entries.
    _, index_from_end = np.unique(matches.start[::-1], return_index=True)
    word_index, _, first_entry, entry_count = matches.select(
        len(matches.start) - 1 - index_from_end
    )
    starts, stops = text.offsets[word_index], text.offsets[word_index + 1] - 1
    searcher = Searcher(build_viterbi_context(lexicon, _MECAB_OPTIONS), choose_engine())
    costs = lexicon.entries.view(ENTRY)["cost"]
    # Another path consists of shorter words, whose costs are therefore set first.
    for length in np.unique(stops - starts):
        group: BoolArray = stops - starts == length
        entries = concatenate_ranges(first_entry[group], entry_count[group])
        word_cost = compute_single_word_costs(lexicon, entries, entry_count[group])
        original_costs, costs[entries] = costs[entries], MAX_WORD_COST
        cost_gap = word_cost - searcher.compute_best_costs(text, starts[group], stops[group])
        # A word of the base that already wins is left as it is.
        is_unchanged = (cost_gap < 0) & (first_entry[group] < lexicon.arrays.first_user_entry)
        discount = np.where(is_unchanged, 0, (cost_gap + COST_MARGIN).clip(0))
        costs[entries] = (original_costs - discount.repeat(entry_count[group])).clip(min_cost)


def _find_split_words(lexicon: UserLexicon, expected: dict[str, list[str]]) -> list[str]:
    text = TextBatch.from_texts(list(expected))
    spans = create_algorithm("viterbi", lexicon, _MECAB_OPTIONS, choose_engine()).segment(text)
    tokens = [
        text.string[a:b] for a, b in zip(spans.start.tolist(), spans.end.tolist(), strict=True)
    ]
    bounds = spans.start.searchsorted(text.offsets).tolist()
    results = zip(expected, bounds, bounds[1:], strict=False)
    return [word for word, first, last in results if tokens[first:last] != expected[word]]
