"""Build the trie and the entry array from lexicon rows."""

import numpy as np
import polars as pl

from kugiri.dictionary.trie import build_trie
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.types import Int64Array
from kugiri.text.code_points import to_code_points
from kugiri_builder.compiler.pruning import estimate_right_id_weights
from kugiri_formats.layout import ENTRY, Arrays


def sort_by_surface(lexicon: pl.DataFrame) -> pl.DataFrame:
    """Return the columns surface and row_index in code point order; homographs keep their order."""
    rows = lexicon.select("surface", row_index=pl.int_range(pl.len(), dtype=pl.UInt32))
    return rows.sort("surface", maintain_order=True)


def index_entries(
    lexicon: pl.DataFrame, unknown: pl.DataFrame, sorted_rows: pl.DataFrame | None = None
) -> tuple[Arrays, Int64Array, Int64Array]:
    """Return the trie and entry arrays, each entry's row index, and the right id weights.

    `sorted_rows` is `sort_by_surface(lexicon)`, if the caller has already computed it.
    """
    surfaces, row_indexes = sort_by_surface(lexicon) if sorted_rows is None else sorted_rows
    codes, lengths = to_code_points(surfaces.str.join().item()), surfaces.str.len_chars().to_numpy()
    right_ids = lexicon["right_id"].gather(row_indexes).to_numpy()
    weights = estimate_right_id_weights(codes, lengths, right_ids)
    trie, order = build_trie(codes, lengths)
    order = np.concatenate(
        [row_indexes.to_numpy().take(order), np.arange(len(unknown)) + len(lexicon)]
    )
    entries = np.empty(len(order), ENTRY)
    for name in ENTRY.names or ():
        entries[name] = np.concatenate([lexicon[name].to_numpy(), unknown[name].to_numpy()])
    category_row_counts = np.bincount(unknown["category"].to_numpy())
    arrays = trie.to_arrays() | {
        "entries": entries.view("<i8").take(order),
        "unknown.first_entry": (counts_to_offsets(category_row_counts) + len(lexicon)).astype(
            "<i4"
        ),
    }
    return arrays, order, weights
