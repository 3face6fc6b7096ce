"""Estimate costs for user words that have none.

A word's *baseline cost* is the cost of the best path through its surface alone, without the word.
Its *estimated cost* makes it cheaper than that path. Costs are estimated in order of increasing
length, so a baseline path may contain shorter user words. The *boosted cost* is far enough below
the estimated cost to win in any context. The lattice uses it at matches that split no other word
(see `kernels.lattice.user_word_priority`).
"""

from typing import NamedTuple

import numpy as np

from kugiri.algorithms.search_context import build_viterbi_context
from kugiri.algorithms.searcher import Searcher
from kugiri.arrays import concatenate_ranges
from kugiri.backend.engines import Engine
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.types import AnyArray, Int64Array
from kugiri.options import Options
from kugiri.text.batch import TextBatch
from kugiri.user_dictionary.context_ids import is_hiragana
from kugiri.user_dictionary.lexicon import UserLexicon
from kugiri_formats.layout import ENTRY, MAX_WORD_COST
from kugiri_formats.metadata import Frequencies

#: Margin below the baseline cost, since contexts other than BOS and EOS may favour the baseline
#: path.
COST_MARGIN = 3000
#: A word's boost is this value times (length - 1/2), so it exceeds the total boost of any shorter
#: words that cover the same text.
_BOOST_PER_CHAR = 16000
#: Hiragana words up to this length are not boosted, because they often match a sequence of
#: particles and endings, as にし does in 気にしない.
_MAX_UNBOOSTED_HIRAGANA = 3
#: Costs are rounded, so a frequency that is recovered from a cost may be slightly too low.
_ROUNDING_FACTOR = 1 + 2e-6


class CostRequests(NamedTuple):
    """Words whose costs are to be estimated, and their entry ranges. All arrays are (words,)."""

    row: Int64Array  # index into the surfaces
    first_entry: Int64Array
    entry_count: Int64Array
    max_cost: Int64Array  # upper bound on the estimated cost


def frequency_to_cost(frequency: AnyArray, system_frequencies: Frequencies) -> Int64Array:
    cost: Int64Array = np.rint(
        system_frequencies["scale"] * np.log(system_frequencies["total"] / frequency)
    ).astype(np.int64)
    return cost


def estimate_costs(
    lexicon: UserLexicon, surfaces: TextBatch, requests: CostRequests, engine: Engine
) -> int:
    """Write the costs of `requests` to `lexicon.entries`, where new entries cost MAX_WORD_COST.

    Returns the sum of the frequencies assigned, or 0 if the dictionary has no frequencies.
    """
    # Short unknown words take half of the search time, and are rarely on a baseline path.
    options = Options(space_penalty=False, unknown_word_ladder=False)
    context = build_viterbi_context(lexicon, options)
    unboosted = context.lexicon._replace(boosted_entry=context.lexicon.boosted_entry[:0])
    searcher = Searcher(context._replace(lexicon=unboosted), engine)
    word_params = lexicon.entries.view(ENTRY)
    system_frequencies = lexicon.dictionary.metadata["frequencies"]
    starts, stops = surfaces.offsets[requests.row], surfaces.offsets[requests.row + 1] - 1
    lengths, added_frequency = stops - starts, 0
    for length in np.unique(lengths):
        length_group = (lengths == length).nonzero()[0]
        baseline_cost = searcher.compute_best_costs(
            surfaces, starts[length_group], stops[length_group]
        )
        entry_counts = requests.entry_count[length_group]
        entries = concatenate_ranges(requests.first_entry[length_group], entry_counts)
        if system_frequencies and lexicon.frequencies:  # jieba's suggest_freq
            total = lexicon.frequencies["total"]
            baseline_frequency = total * np.exp(-baseline_cost / system_frequencies["scale"])
            frequency = np.floor(np.minimum(baseline_frequency, total) * _ROUNDING_FACTOR) + 1
            added_frequency += int(frequency.sum())
            costs = (frequency_to_cost(frequency, system_frequencies) + lexicon.cost_offset).repeat(
                entry_counts
            )
        else:
            # Homographs share one discount, which preserves their relative costs.
            costs = word_params["cost"][entries].astype(np.int64)
            cost_gap = compute_single_word_costs(lexicon, entries, entry_counts) - baseline_cost
            # A system word that is already the best path needs no margin.
            is_already_best = (cost_gap == 0) & (requests.max_cost[length_group] == MAX_WORD_COST)
            costs -= (cost_gap + np.where(is_already_best, 0, COST_MARGIN)).repeat(entry_counts)
            costs = np.minimum(costs, requests.max_cost[length_group].repeat(entry_counts))
        word_params["cost"][entries] = costs.clip(-MAX_WORD_COST, MAX_WORD_COST)
    return added_frequency


def compute_single_word_costs(
    lexicon: UserLexicon, entries: Int64Array, entry_counts: Int64Array
) -> Int64Array:
    """Return each word's lowest cost as a whole sentence. `entries` lists the words' entries."""
    homographs, matrix = lexicon.entries.view(ENTRY)[entries], lexicon.dictionary.arrays["matrix"]
    costs = homographs["cost"].astype(np.int64)
    path_cost = costs + matrix[homographs["left_id"], 0] + matrix[0, homographs["right_id"]]
    word_costs: Int64Array = np.minimum.reduceat(path_cost, counts_to_offsets(entry_counts)[:-1])
    return word_costs


def compute_boosted_costs(
    estimated_costs: Int64Array,
    surfaces: TextBatch,
    rows: Int64Array,
    system_frequencies: Frequencies | None,
) -> Int64Array:
    """Return the boosted cost of each entry. `rows` indexes each entry's text in `surfaces`."""
    starts, stops = surfaces.offsets[rows], surfaces.offsets[rows + 1] - 1
    lengths = stops - starts
    # With frequency-based costs, a normal word costs several times `scale` and a boosted word about
    # one `scale`. So a path of fewer boosted words is still cheaper, and so is the more frequent of
    # two boosted words.
    boost = _BOOST_PER_CHAR * lengths - _BOOST_PER_CHAR // 2
    costs = (
        system_frequencies["scale"] + estimated_costs // 32
        if system_frequencies
        else estimated_costs - boost
    )
    hiragana_offsets = counts_to_offsets(is_hiragana(surfaces.codes))
    is_all_hiragana = hiragana_offsets[stops] - hiragana_offsets[starts] == lengths
    is_too_short = lengths <= np.where(is_all_hiragana, _MAX_UNBOOSTED_HIRAGANA, 1)
    boosted_costs: Int64Array = np.where(is_too_short, estimated_costs, costs).clip(
        -MAX_WORD_COST, MAX_WORD_COST
    )
    return boosted_costs
