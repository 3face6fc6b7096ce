"""The runtime's lattices for a corpus, each paired with its sublattice of gold paths."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from kugiri.algorithms.search_context import build_viterbi_context
from kugiri.algorithms.searcher import check_status
from kugiri.dictionary.lexicon import Lexicon
from kugiri.kernels.lattice.best_paths import search_sentences
from kugiri.kernels.lattice.construction import Lattice
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.primitives.graph import NodeTable
from kugiri.kernels.spans import TokenSpans
from kugiri.kernels.types import BoolArray, Float64Array, Int64Array
from kugiri.kernels.word_params import get_word_cost
from kugiri.options import Options
from kugiri_builder.train.dictionary import TrainingDictionary
from kugiri_builder.train.gold import GoldCorpus
from kugiri_builder.train.new_words import find_matching_entries

EOS = -1
#: The corpus is split into at least _MIN_SHARD_COUNT shards of up to about _MAX_SHARD_SIZE
#: characters.
_MIN_SHARD_COUNT, _MAX_SHARD_SIZE = 10, 1 << 15
#: A node with this cost is on the best path under any weights, so it contributes no gradient.
_FORCED_NODE_COST = -40_000.0


class TrainingLattice(NamedTuple):
    node_table: NodeTable
    entry: Int64Array  # (nodes,): the dictionary entry, or EOS
    cost_delta: Float64Array  # (nodes,): the node's cost minus its entry's cost

    def select_nodes(self, keep: BoolArray) -> "TrainingLattice":
        """Return the sublattice of the nodes in the mask `keep`."""
        sentence_offset, begin_node_offsets, end_boundary, word_param = self.node_table
        node_table = NodeTable(
            sentence_offset,
            counts_to_offsets(keep)[begin_node_offsets],
            end_boundary[keep],
            word_param[keep],
        )
        return TrainingLattice(node_table, self.entry[keep], self.cost_delta[keep])


class CorpusShard(NamedTuple):
    """The full lattice and the gold lattice of a range of consecutive sentences."""

    full: TrainingLattice
    gold: TrainingLattice
    gold_word: Int64Array  # (nodes of `gold`,): the index of the corpus word, or -1
    first_sentence: int


def build_shards(
    dictionary: TrainingDictionary, gold: GoldCorpus, hold_out: bool
) -> list[CorpusShard]:
    """Split `gold` into shards and build their lattices.

    With `hold_out`, a new entry that occurs in only one shard is removed from that shard's lattice.
    The lattices then have about the out-of-vocabulary rate of unseen text. Otherwise the model
    would learn that unknown words never occur. A temporary entry is removed from every shard.
    """
    context = build_viterbi_context(Lexicon(dictionary.runtime_dictionary), Options())
    offsets = gold.text.offsets
    shard_size = min(_MAX_SHARD_SIZE, offsets[-1] // _MIN_SHARD_COUNT + 1)
    bounds = offsets.searchsorted(gold.text.compute_chunk_offsets(shard_size))
    held_out = pl.DataFrame(schema=dict.fromkeys(["word", "entry", "shard"], pl.Int64))
    if hold_out:
        occurrences = find_matching_entries(dictionary, gold)
        occurrences = occurrences.filter(
            dictionary.get_column("is_new")[occurrences["entry"].to_numpy()]
        )
        sentence = gold.get_column("sentence")[occurrences["word"].to_numpy()]
        occurrences = occurrences.with_columns(shard=bounds.searchsorted(sentence, "right") - 1)
        is_temporary = dictionary.rows["is_temporary"].gather(occurrences["entry"])
        held_out = occurrences.filter(
            (pl.col("shard").n_unique().over("entry") == 1) | is_temporary
        )
    return [
        _build_shard(
            dictionary,
            gold,
            context,
            start_sentence,
            stop_sentence,
            held_out.filter(shard=shard_index),
        )
        for shard_index, (start_sentence, stop_sentence) in enumerate(pairwise(bounds.tolist()))
    ]


def _build_shard(
    dictionary: TrainingDictionary,
    gold: GoldCorpus,
    context: SearchContext,
    start_sentence: int,
    stop_sentence: int,
    held_out: pl.DataFrame,
) -> CorpusShard:
    """Build the lattices of the sentences in range(start_sentence, stop_sentence).

    held_out: the (word, entry) pairs to remove. If no other node matches such a word, its entry is
    restored at that position only.
    """
    text, word, entry = gold.text, held_out["word"].to_numpy(), held_out["entry"].to_numpy()
    starts = text.offsets[start_sentence:stop_sentence]
    stops = text.offsets[start_sentence + 1 : stop_sentence + 1] - 1
    is_held_out = dictionary.get_column("is_temporary").copy()
    is_forced = np.zeros(len(gold.words), np.bool_)
    is_held_out[entry] = True
    # Iterate, because a restored entry suppresses unknown words that other gold words may need.
    while True:
        # New entries come after the seed's homographs, so this removes only new surfaces.
        is_removed = is_held_out.copy()
        is_removed[_get_first_homographs(dictionary, entry[is_forced[word]])] = False
        shared_entries = np.flatnonzero(dictionary.get_column("is_new") & ~is_held_out)
        is_removed[_get_first_homographs(dictionary, shared_entries)] = False
        masked_context = context._replace(lexicon=context.lexicon._replace(is_removed=is_removed))
        result = search_sentences(masked_context, text.codes, text.constraint_flags, starts, stops)
        check_status(context, result.status, int(stops[-1] - starts[0]))
        lattice = result.lattice
        nodes, spans = _get_word_nodes(lattice)
        span_index, word_index, scores = gold.match_spans(dictionary, spans)
        is_usable = ~is_held_out[spans.entry[span_index]] | is_forced[word_index]
        span_index = span_index[is_usable]
        word_index = word_index[is_usable]
        scores = scores[is_usable]
        unmatched = word[~np.isin(word, word_index) & ~is_forced[word]]
        if not len(unmatched):
            break
        is_forced[unmatched] = True

    best_scores = np.zeros(len(gold.words), np.int64)
    np.maximum.at(best_scores, word_index, scores)
    is_best = scores == best_scores[word_index]
    gold_word, node_entry = np.full((2, len(lattice.entry)), EOS)
    gold_word[nodes[span_index[is_best]]], node_entry[nodes] = word_index[is_best], spans.entry
    is_gold = (gold_word >= 0) | (node_entry == EOS)
    is_gold[nodes[gold.is_blank(spans)]] = True

    is_held_out_node = is_held_out[node_entry] & (node_entry != EOS)
    cost_delta = get_word_cost(lattice.node_table.word_param) - get_word_cost(
        context.lexicon.word_params[node_entry]
    )
    cost_delta = np.where(node_entry == EOS, 0.0, cost_delta + _FORCED_NODE_COST * is_held_out_node)
    all_nodes = TrainingLattice(lattice.node_table, node_entry, cost_delta.astype(np.float64))
    is_kept = is_gold | (result.is_reachable(np.arange(len(is_gold))) & ~is_held_out_node)
    return CorpusShard(
        all_nodes.select_nodes(is_kept),
        all_nodes.select_nodes(is_gold),
        gold_word[is_gold],
        start_sentence,
    )


def _get_first_homographs(dictionary: TrainingDictionary, entries: Int64Array) -> Int64Array:
    """For each of `entries`, return the first entry with the same surface."""
    first_entry = dictionary.arrays["trie.first_entry"]
    return first_entry[first_entry.searchsorted(entries.astype(first_entry.dtype), "right") - 1]


def _get_word_nodes(lattice: Lattice) -> tuple[Int64Array, TokenSpans]:
    """Return the indexes and the spans of all nodes except EOS."""
    nodes = np.delete(np.arange(len(lattice.entry)), lattice.eos_nodes)
    return nodes, lattice.get_spans(nodes)
