"""Fit the costs to a few corrected sentences while minimizing the change to other text.

The entries at and next to each error get dedicated context ids, initialized with the connection
costs of their previous ids. The error is then corrected by adjusting the word costs of its rare
entries and the connection costs between those entries and their neighbors.
"""

import numpy as np
import polars as pl
from scipy import sparse

from kugiri.backend.engines import Engine
from kugiri.kernels.types import BoolArray, Float64Array, Int64Array
from kugiri_builder.train.adapt_jieba import adapt_jieba_costs
from kugiri_builder.train.crf import Crf
from kugiri_builder.train.dictionary import TrainingDictionary, to_int16_costs
from kugiri_builder.train.gold import GoldCorpus
from kugiri_builder.train.homographs import correct_homographs, find_homograph_errors
from kugiri_builder.train.inflection import infer_inflections
from kugiri_builder.train.lattices import CorpusShard, build_shards
from kugiri_builder.train.new_words import build_entry_rows, is_missing_word
from kugiri_builder.train.scoring import find_best_path, is_misanalyzed

#: Correcting one error can introduce another, so fitting is repeated.
_MAX_ROUNDS = 4
#: Cost per unit of score. At this scale, a gold path that leads by about 1000 is left unchanged.
_COST_SCALE = 200.0
#: Prior standard deviations of a connection score, and of a word score indexed by surface length.
#: Short words are frequent, so their scores are fixed.
_CONNECTION_STDDEV, _WORD_STDDEVS = 60.0, np.array([0.0, 0.0, 40.0, 120.0])
#: A connection to an unknown word applies to many surfaces, so its prior is the tightest.
_UNKNOWN_CONNECTION_STDDEV = 6.0
#: Entries whose left id has fewer entries than this form a closed class, such as particles. They
#: are frequent, so their word costs are fixed.
_MIN_OPEN_CLASS_SIZE = 200
#: A word or connection is adjusted only if its expected count on the gold paths reaches this.
_MIN_EXPECTED_COUNT = 0.02
_MAX_ITERATIONS = 300


def adapt_costs(
    dictionary: TrainingDictionary, gold: GoldCorpus, engine: Engine, is_excluded: BoolArray
) -> TrainingDictionary:
    """Return `dictionary` adapted to `gold`, and log each sentence that is still misanalyzed.

    is_excluded: (gold words,), the missing words that must not become entries.
    """
    hint = "does another contradict it?"
    if dictionary.metadata["algorithm"] == "jieba":
        hint += " jieba ignores context, and splits at spaces and at most punctuation"
        dictionary = adapt_jieba_costs(dictionary, gold, is_excluded)
    else:
        dictionary = _correct_boundaries(dictionary, gold, engine, is_excluded)
        dictionary = correct_homographs(dictionary, gold, is_excluded)
    is_error = is_misanalyzed(dictionary, gold, find_best_path(dictionary, gold))
    sentence = gold.get_column("sentence")
    gold.log_warnings(
        np.unique(sentence[is_error & is_excluded]),
        "this sentence needs a word that is not added; for an address, a URL or a number, "
        "use the option protect or a user word",
    )
    gold.log_warnings(
        np.setdiff1d(sentence[is_error], sentence[is_error & is_excluded]),
        f"the analysis still differs from this sentence; {hint}",
    )
    return dictionary


def _correct_boundaries(
    dictionary: TrainingDictionary, gold: GoldCorpus, engine: Engine, is_excluded: BoolArray
) -> TrainingDictionary:
    """Return `dictionary` with all errors corrected except for its choices among homographs."""
    is_homograph_error = np.zeros(len(gold.words), np.bool_)
    _, word_index = find_homograph_errors(dictionary, gold, find_best_path(dictionary, gold))
    is_homograph_error[word_index] = True
    gold = gold.without_tags(dictionary, is_homograph_error)
    # An excluded word has no node, so the gold paths may cross it through any nodes.
    gold = gold.without_words(is_excluded)
    if gold.words.is_empty():
        return dictionary
    for _ in range(_MAX_ROUNDS):
        path = find_best_path(dictionary, gold)
        is_error = is_misanalyzed(dictionary, gold, path)
        if not is_error.any():
            break
        # A new entry starts at the maximum cost, so fitting lowers it only as far as necessary.
        missing_words = infer_inflections(
            dictionary, gold, is_error & is_missing_word(dictionary, gold)
        )
        dictionary = dictionary.with_words(
            build_entry_rows(missing_words, dictionary, cost_quantile=1.0)
        )
        path = find_best_path(dictionary, gold)
        is_error |= is_misanalyzed(dictionary, gold, path)
        word_index = gold.word_index_at[path.start]
        dictionary = _fit_corrections(
            dictionary, gold, is_error, path.entry[is_error[word_index] & (word_index >= 0)], engine
        )
    return dictionary


def _fit_corrections(
    dictionary: TrainingDictionary,
    gold: GoldCorpus,
    is_error: BoolArray,
    predicted_entries: Int64Array,
    engine: Engine,
) -> TrainingDictionary:
    """Return `dictionary` after one round of fitting the costs around the errors.

    is_error: (gold words,), whether the word is misanalyzed.
    predicted_entries: the entries that the best path has instead of those words.
    """
    shards = build_shards(dictionary, gold, hold_out=False)
    crf = Crf(dictionary, shards, _COST_SCALE, engine)
    word_count = len(crf.entries)
    gold_entries = crf.entries[
        crf.compute_expectations(crf.seed_scores)[1].counts[:word_count] >= _MIN_EXPECTED_COUNT
    ]
    is_near_error = np.convolve(is_error, np.ones(3))[1:-1] > 0
    expected_entries = np.intersect1d(gold_entries, _get_gold_entries(shards, is_error))
    nearby_entries = np.intersect1d(gold_entries, _get_gold_entries(shards, is_near_error))
    word_stddevs = _compute_word_stddevs(dictionary, crf.entries) * np.isin(
        crf.entries, [*expected_entries, *predicted_entries]
    )
    dictionary = dictionary.with_dedicated_ids(nearby_entries)

    crf = Crf(dictionary, shards, _COST_SCALE, engine)
    is_gold_connection = (
        crf.compute_expectations(crf.seed_scores)[1].counts[word_count:] >= _MIN_EXPECTED_COUNT
    )
    prior_stddev = np.append(
        word_stddevs,
        _compute_connection_stddevs(dictionary, crf, expected_entries, nearby_entries)
        * is_gold_connection,
    )
    adjustable = np.flatnonzero(prior_stddev)
    design = sparse.eye_array(len(prior_stddev), format="csr")[:, adjustable]
    cost_deltas = (
        design @ crf.fit_weights(design, prior_stddev[adjustable], _MAX_ITERATIONS) * -_COST_SCALE
    )

    costs, matrix = dictionary.get_column("cost").copy(), dictionary.matrix.copy()
    adjustable_words = adjustable[adjustable < word_count]
    costs[crf.entries[adjustable_words]] = to_int16_costs(
        costs[crf.entries[adjustable_words]] + cost_deltas[adjustable_words]
    )
    matrix_index = crf.left_ids, crf.right_ids
    matrix[matrix_index] = to_int16_costs(matrix[matrix_index] + cost_deltas[word_count:])
    return dictionary.with_costs(matrix, cost=costs)


def _get_gold_entries(shards: list[CorpusShard], is_selected: BoolArray) -> Int64Array:
    """Return the entries of the gold nodes for the words in `is_selected`, (gold words,)."""
    is_selected = np.append(is_selected, False)
    return np.concatenate([shard.gold.entry[is_selected[shard.gold_word]] for shard in shards])


def _compute_word_stddevs(dictionary: TrainingDictionary, entries: Int64Array) -> Float64Array:
    """Return each entry's prior standard deviation: 0 for unknown words and closed classes."""
    is_rare = pl.col("is_new") | (
        ~pl.col("is_unknown") & (pl.len().over("left_id") >= _MIN_OPEN_CLASS_SIZE)
    )
    lengths = (
        dictionary.rows.select(pl.col("surface").str.len_chars() * is_rare).to_series().to_numpy()
    )
    stddevs: Float64Array = _WORD_STDDEVS.take(lengths[entries], mode="clip")
    return stddevs


def _compute_connection_stddevs(
    dictionary: TrainingDictionary,
    crf: Crf,
    expected_entries: Int64Array,
    nearby_entries: Int64Array,
) -> Float64Array:
    """Return the prior standard deviation of each of `crf`'s connections, or 0 if it is fixed.

    A connection is adjustable if it joins one of `expected_entries` to one of `nearby_entries`, or
    to BOS or EOS.
    """
    entry_stddevs = np.where(
        dictionary.get_column("is_unknown")[nearby_entries],
        _UNKNOWN_CONNECTION_STDDEV,
        _CONNECTION_STDDEV,
    )
    stddevs = np.full(len(crf.left_ids), np.inf)
    has_expected_entry = np.zeros(len(crf.left_ids), np.bool_)
    for name, connection_ids in ("left_id", crf.left_ids), ("right_id", crf.right_ids):
        ids, stddev_by_id = dictionary.get_column(name), np.zeros(max(dictionary.matrix.shape))
        stddev_by_id[ids[nearby_entries]] = entry_stddevs
        # Entries may share id 0 with BOS and EOS, in which case its connections are fixed.
        stddev_by_id[0] = _CONNECTION_STDDEV / 2 if ids.all() else 0
        stddevs = np.minimum(stddevs, stddev_by_id[connection_ids])
        has_expected_entry |= np.isin(connection_ids, ids[expected_entries])
    return np.where(has_expected_entry, stddevs, 0.0)
