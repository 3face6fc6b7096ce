"""Adapt a dictionary whose algorithm is jieba, keeping that algorithm and its HMM.

jieba has no connection costs, so a correction changes the cost of the rarest word in each error.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from kugiri.kernels.jieba.blocks import OTHER, classify_characters
from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.types import BoolArray, Int64Array
from kugiri_builder.train.dictionary import TrainingDictionary
from kugiri_builder.train.gold import GoldCorpus
from kugiri_builder.train.homographs import find_homograph_errors, select_gold_rows
from kugiri_builder.train.new_words import build_entry_rows, is_missing_word
from kugiri_builder.train.privacy import is_private_word
from kugiri_builder.train.scoring import find_best_path, is_misanalyzed
from kugiri_formats.layout import MAX_SURFACE_LENGTH, MAX_WORD_COST

#: Rounds of adding words, and in each the iterations of fitting costs.
_MAX_ROUNDS, _MAX_ITERATIONS = 5, 30
#: The lead of a corrected route over the previous one, as a fraction of the cost factor.
_MARGIN = 0.1


def adapt_jieba_costs(
    dictionary: TrainingDictionary, gold: GoldCorpus, is_excluded: BoolArray
) -> TrainingDictionary:
    """Return `dictionary` adapted to the words of `gold` that are outside `is_excluded`."""
    untagged = gold.without_tags(dictionary, np.ones(len(gold.words), np.bool_))
    # The tags of known surfaces are corrected last. Those of new surfaces go into their entries.
    relaxed = gold.without_tags(dictionary, ~is_missing_word(dictionary, untagged))
    # No cost makes a word out of characters that are outside jieba's blocks.
    outside_counts = np.append(0, (classify_characters(gold.text.codes) == OTHER).cumsum())
    start, end = gold.get_column("start"), gold.get_column("end")
    is_fixable = ~is_excluded & (
        (end - start == 1) | (outside_counts[start] == outside_counts[end])
    )
    is_target, is_in_run = np.zeros((2, len(gold.words)), np.bool_)
    for _ in range(_MAX_ROUNDS):
        is_error = is_misanalyzed(dictionary, relaxed, find_best_path(dictionary, gold))
        is_error = (is_error | is_in_run) & is_fixable
        if not is_error.any():
            break
        is_target |= is_error
        is_added = is_error & is_missing_word(dictionary, untagged)
        rows = build_entry_rows(gold.words.filter(is_added), dictionary, cost_quantile=1.0)
        dictionary = _fit_route(dictionary.with_words(rows), untagged, is_target)
        rows, is_in_run = _build_run_entries(dictionary, untagged, is_fixable)
        dictionary = _limit_costs(dictionary.with_words(rows))
    return _correct_tags(dictionary, gold, is_excluded)


def _fit_route(
    dictionary: TrainingDictionary, gold: GoldCorpus, is_target: BoolArray
) -> TrainingDictionary:
    """Change word costs until the route, before the HMM, has the words in `is_target`."""
    entries = dictionary.rows.with_row_index("entry").filter(is_unknown=False)
    entries = entries.filter(pl.col("surface").is_in(gold.words["surface"].implode()))
    entry_by_surface = dict(
        entries.sort("cost", "entry", descending=True).select("surface", "entry").iter_rows()
    )
    # A word without an entry has the cost of an unknown word.
    unknown_entry = len(dictionary.rows) - 1
    gold_entries = np.array([entry_by_surface.get(w, unknown_entry) for w in gold.words["surface"]])
    # Single characters occur in many words, so their costs are fixed.
    is_adjustable = dictionary.rows["surface"].str.len_chars().to_numpy() > 1
    is_adjustable &= ~dictionary.get_column("is_unknown")
    scale = dictionary.cost_factor
    for _ in range(_MAX_ITERATIONS):
        route = find_best_path(dictionary, gold, hmm=False)
        is_error = is_target & is_misanalyzed(dictionary, gold, route)
        costs = dictionary.get_column("cost").copy()
        for words, tokens in _iterate_error_ranges(gold, route, is_error):
            expected, predicted = gold_entries[words], route.entry[tokens]
            loss = costs[expected].sum() - costs[predicted].sum() + _MARGIN * scale
            candidates = np.setxor1d(expected, predicted)
            candidates = candidates[is_adjustable[candidates]]
            if loss > 0 and len(candidates):
                # Each word's share is inversely proportional to its frequency.
                shares = np.exp((costs[candidates] - costs[candidates].max()) / scale)
                deltas = (
                    np.where(np.isin(candidates, expected), -loss, loss) * shares / shares.sum()
                )
                costs[candidates] = np.rint(costs[candidates] + deltas).clip(0, MAX_WORD_COST - 1)
        if np.array_equal(costs, dictionary.get_column("cost")):
            break
        dictionary = dictionary.with_word_costs(costs)
    return dictionary


def _iterate_error_ranges(
    gold: GoldCorpus, path: TokenSpans, is_error: BoolArray
) -> Iterator[tuple[slice, slice]]:
    """Yield the words and the tokens between each pair of shared boundaries around an error."""
    _, word_bounds, token_bounds = np.intersect1d(
        gold.get_column("start"), path.start, return_indices=True
    )
    for words, tokens in zip(
        pairwise([*word_bounds.tolist(), None]),
        pairwise([*token_bounds.tolist(), None]),
        strict=True,
    ):
        if is_error[slice(*words)].any():
            yield slice(*words), slice(*tokens)


def _build_run_entries(
    dictionary: TrainingDictionary, gold: GoldCorpus, is_fixable: BoolArray
) -> tuple[pl.DataFrame, BoolArray]:
    """Return entries that stop the HMM from joining the corpus's one-character words.

    The HMM skips a run of single characters that equals an entry. Each such entry is more costly
    than its characters, so the route never contains it. A run that contains a longer word gets no
    entry. The second result, (gold words,), marks those words, which must join the route first.
    """
    is_error = is_fixable & is_misanalyzed(dictionary, gold, find_best_path(dictionary, gold))
    route = find_best_path(dictionary, gold, hmm=False)
    is_in_block = classify_characters(gold.text.codes[route.start]) != OTHER
    is_unknown = dictionary.get_column("is_unknown")[route.entry]
    is_single = is_in_block & ((route.end - route.start == 1) | is_unknown)
    is_linked = is_single[:-1] & is_single[1:] & (route.end[:-1] == route.start[1:])
    edges = np.flatnonzero(np.diff(is_linked, prepend=False, append=False))
    is_private, is_in_run = is_private_word(gold), np.zeros(len(gold.words), np.bool_)
    lengths = gold.get_column("end") - gold.get_column("start")
    costs, cost_by_run = dictionary.get_column("cost"), dict[str, int]()
    for first, last in edges.reshape(-1, 2).tolist():
        start, end = route.start[first], route.end[last]
        words: Int64Array = np.unique(gold.word_index_at[start:end])
        if not is_error[words].any() or is_private[words].any():
            continue
        is_in_run[words] = lengths[words] > 1
        if not is_in_run[words].any() and end - start <= MAX_SURFACE_LENGTH:
            run_cost = costs[route.entry[first : last + 1]].sum() + dictionary.cost_factor
            cost_by_run[gold.text.string[start:end]] = int(run_cost)
    runs = gold.words.clear(len(cost_by_run)).with_columns(
        surface=pl.Series(list(cost_by_run), dtype=pl.String)
    )
    rows = build_entry_rows(runs, dictionary, cost_quantile=1.0)
    rows = rows.with_columns(cost=pl.Series(list(cost_by_run.values()), dtype=pl.Int64))
    rows = rows.join(dictionary.rows.select("surface"), "surface", "anti", maintain_order="left")
    return rows, is_in_run


def _limit_costs(dictionary: TrainingDictionary) -> TrainingDictionary:
    """Scale all costs down if a long run's exceeds the format's limit, which keeps their order."""
    costs = dictionary.get_column("cost")
    divisor = int(costs.max()) // (MAX_WORD_COST - 1) + 1
    if divisor == 1:
        return dictionary
    dicrc = dictionary.metadata["dicrc"] | {"cost-factor": str(dictionary.cost_factor // divisor)}
    if frequencies := dictionary.metadata["frequencies"]:
        frequencies = {"total": frequencies["total"], "scale": frequencies["scale"] // divisor}
    dictionary = dictionary.with_costs(dictionary.matrix, cost=np.rint(costs / divisor).astype(int))
    return dictionary.with_metadata(frequencies=frequencies, dicrc=dicrc)


def _correct_tags(
    dictionary: TrainingDictionary, gold: GoldCorpus, is_excluded: BoolArray
) -> TrainingDictionary:
    """jieba uses only the least costly entry of a surface, so add one with the gold features."""
    path = find_best_path(dictionary, gold)
    token_index, word_index = find_homograph_errors(dictionary, gold, path)
    is_included = ~is_excluded[word_index]
    predicted = path.entry[token_index[is_included]]
    rows = select_gold_rows(dictionary, gold, word_index[is_included], predicted)
    rows = rows.with_columns(cost=dictionary.get_column("cost")[predicted] - 1)
    return dictionary.with_words(rows.unique("surface", keep="first", maintain_order=True))
