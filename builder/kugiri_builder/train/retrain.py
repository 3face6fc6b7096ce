"""Learn all costs from a corpus, as corrections to the seed's costs."""

import logging
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from kugiri.backend.engines import Engine
from kugiri.kernels.types import AnyArray, BoolArray, Float64Array, Int64Array
from kugiri_builder.train.crf import Crf
from kugiri_builder.train.dictionary import TrainingDictionary, to_int16_costs
from kugiri_builder.train.features import build_context_features, iterate_unigram_keys
from kugiri_builder.train.gold import GoldCorpus
from kugiri_builder.train.inflection import infer_inflections
from kugiri_builder.train.keys import NO_KEY
from kugiri_builder.train.lattices import build_shards
from kugiri_builder.train.new_words import build_entry_rows, is_missing_word
from kugiri_builder.train.templates import Templates

log = logging.getLogger(__name__)

#: A feature gets a weight if its expected count, over the gold paths or over all paths, reaches
#: this.
_MIN_EXPECTED_COUNT = 0.1
#: Feature selection multiplies the seed's scores by this, to include paths that may become probable
#: during training.
_INVERSE_TEMPERATURE = 0.5
#: A category gets INVOKE=1 if at least this fraction of the corpus words would need its unknown
#: words.
_MIN_INVOKE_RATIO = 0.01
#: The cost of an unknown word is independent of its length, so longer ones would absorb adjacent
#: words.
_MAX_UNKNOWN_LENGTH = 2


class _SelectedFeatures(NamedTuple):
    """The features of one template that have weights."""

    keys: Int64Array  # sorted
    weight_offset: int  # the index of the weight of keys[0]

    def get_weight_indexes(self, keys: Int64Array) -> Int64Array:
        """Return the weight index of each of `keys`, or -1 if it is not selected."""
        index = self.keys.searchsorted(keys)
        is_selected = (np.append(self.keys, NO_KEY)[index] == keys) & (keys != NO_KEY)
        return np.where(is_selected, self.weight_offset + index, -1)


def retrain_costs(
    dictionary: TrainingDictionary,
    templates: Templates | None,
    gold: GoldCorpus,
    engine: Engine,
    *,
    is_excluded: BoolArray,
    prior_stddev: float,
    iterations: int,
) -> TrainingDictionary:
    """Return `dictionary` with the missing words of `gold` added and all costs refitted.

    templates: the seed's feature templates, or None for the built-in ones.
    is_excluded: (gold words,), the words that are learned from but must not become entries.
    prior_stddev: the standard deviation of every weight's Gaussian prior.
    iterations: the iteration limit of the optimizer.
    """
    is_missing = is_missing_word(dictionary, gold)
    missing_words = infer_inflections(dictionary, gold, is_missing)
    missing_words = missing_words.with_columns(is_temporary=is_excluded[is_missing])
    if dictionary.matrix.size == 1 and not templates:
        dictionary = _enable_unknown_words(dictionary, missing_words, len(gold.words))
    dictionary = dictionary.with_words(
        build_entry_rows(missing_words, dictionary, cost_quantile=0.5)
    )
    log.info("building the lattices")
    shards = build_shards(dictionary, gold, hold_out=True)
    left, right, bigram_keys = build_context_features(dictionary, templates, gold)
    matrix = dictionary.matrix[np.ix_(left.seed_ids, right.seed_ids)]
    dictionary = dictionary.with_costs(matrix, left_id=left.entry_ids, right_id=right.entry_ids)
    scale = dictionary.cost_factor
    crf = Crf(dictionary, shards, scale, engine)
    del shards
    gold.log_warnings(
        crf.skipped_sentences, "skipped a sentence that has no gold path in the lattice"
    )

    unigram_keys = list(iterate_unigram_keys(dictionary, templates))
    codes = [
        (_encode_keys(left_keys), _encode_keys(right_keys)) for left_keys, right_keys in bigram_keys
    ]
    keys = [template[crf.entries] for template in unigram_keys]
    keys += [
        _pack_key_pairs(left_codes[crf.left_ids], right_codes[crf.right_ids])
        for left_codes, right_codes in codes
    ]
    design, selected = _build_design_matrix(crf, keys, len(unigram_keys))
    del keys
    weights = crf.fit_weights(design, np.full(design.shape[1], prior_stddev), iterations)

    # Index -1, used by the unselected features, has a delta of 0.
    cost_deltas = np.append(weights * -scale, 0.0)
    costs = dictionary.get_column("cost") * (1 + weights[0])
    for template, features in zip(unigram_keys, selected, strict=False):
        costs += cost_deltas[features.get_weight_indexes(template)]
    connections = matrix * np.float32(1 + weights[1])
    for (left_codes, right_codes), features in zip(
        codes, selected[len(unigram_keys) :], strict=True
    ):
        table = np.zeros((left_codes.max() + 1, right_codes.max() + 1), np.float32)
        table[np.divmod(features.keys, 1 << 32)] = cost_deltas[features.weight_offset :][
            : len(features.keys)
        ]
        connections += table[:, right_codes][left_codes]
    dictionary = dictionary.with_costs(to_int16_costs(connections), cost=to_int16_costs(costs))
    dicrc = dictionary.metadata["dicrc"] | {"cost-factor": str(scale)}
    return dictionary.without_temporary_words().with_metadata(frequencies=None, dicrc=dicrc)


def _build_design_matrix(
    crf: Crf, keys: list[Int64Array], unigram_count: int
) -> tuple[sparse.csr_array, list[_SelectedFeatures]]:
    """Return the design matrix, (words + connections, features), and the selected features.

    `keys` has one array per template, starting with `unigram_count` unigram templates. Features 0
    and 1 are the seed's word scores and connection scores.
    """
    counts: Float64Array = np.maximum(
        *(
            expectation.counts
            for expectation in crf.compute_expectations(crf.seed_scores * _INVERSE_TEMPERATURE)
        )
    )
    words, connections = slice(len(crf.entries)), slice(len(crf.entries), None)
    selected, weight_offset = [], 2
    columns: list[list[AnyArray]] = [[], []]
    for template_index, template in enumerate(keys):
        is_bigram = template_index >= unigram_count
        unique_keys, inverse = np.unique(template, return_inverse=True)
        is_frequent = (
            np.bincount(inverse, counts[connections if is_bigram else words], len(unique_keys))
            >= _MIN_EXPECTED_COUNT
        )
        selected.append(
            _SelectedFeatures(unique_keys[is_frequent & (unique_keys != NO_KEY)], weight_offset)
        )
        columns[is_bigram].append(
            selected[-1].get_weight_indexes(unique_keys).astype(np.int32)[inverse]
        )
        weight_offset += len(selected[-1].keys)
    blocks = []
    for seed_feature, scores in enumerate([crf.seed_scores[words], crf.seed_scores[connections]]):
        feature = np.column_stack(
            [np.full(len(scores), seed_feature, np.int32), *columns[seed_feature]]
        )
        has_feature = feature >= 0
        offsets = np.append(0, has_feature.sum(axis=1).cumsum()).astype(np.int32)
        values = np.ones(offsets[-1])
        values[offsets[:-1]] = scores
        blocks.append(
            sparse.csr_array((values, feature[has_feature], offsets), (len(scores), weight_offset))
        )
    return sparse.vstack(blocks, "csr"), selected


def _encode_keys(keys: Int64Array) -> Int64Array:
    """Map `keys` to small consecutive integers, with 0 for NO_KEY."""
    return np.where(keys == NO_KEY, 0, np.unique(keys, return_inverse=True)[1] + 1)


def _pack_key_pairs(left: Int64Array, right: Int64Array) -> Int64Array:
    return np.where((left == 0) | (right == 0), NO_KEY, left << 32 | right)


def _enable_unknown_words(
    dictionary: TrainingDictionary, missing_words: pl.DataFrame, corpus_size: int
) -> TrainingDictionary:
    """Set INVOKE and LENGTH for the categories in which many short corpus words are missing.

    A word list contains nearly every Han character, so with INVOKE=0 no unknown word would be
    generated for them.
    """
    short_words = missing_words.filter(
        pl.col("surface").str.len_chars().is_between(2, _MAX_UNKNOWN_LENGTH)
    )
    categories = [category.copy() for category in dictionary.metadata["categories"]]
    counts = np.bincount(
        dictionary.get_primary_categories(short_words["surface"]), minlength=len(categories)
    )
    for category, count in zip(categories, counts, strict=True):
        if count >= _MIN_INVOKE_RATIO * corpus_size and not category["group"]:
            category["invoke"], category["length"] = (
                True,
                max(category["length"], _MAX_UNKNOWN_LENGTH),
            )
    return dictionary.with_metadata(categories=categories)
