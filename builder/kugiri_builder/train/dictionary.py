"""A dictionary under training: its entries as a table, and its connection matrix."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, cast

import numpy as np
import polars as pl

from kugiri.dictionary.dictionary import Dictionary
from kugiri.kernels.types import AnyArray, Int64Array
from kugiri.text.code_points import to_code_points
from kugiri_builder.compiler.description import identify_unpinned_source
from kugiri_builder.compiler.entries import index_entries
from kugiri_builder.compiler.features import build_feature_arrays, intern_fields
from kugiri_builder.compiler.pruning import build_pruning_arrays, estimate_right_id_weights
from kugiri_builder.compiler.words import build_word_list
from kugiri_builder.convert.export import read_entry_rows
from kugiri_builder.errors import BuildError
from kugiri_builder.sources.csv_fields import ESCAPED_COMMA, split_lines
from kugiri_formats.layout import ABSENT, ENTRY, STRING_ENCODING, Arrays, get_feature_array_name
from kugiri_formats.metadata import Counts, Metadata
from kugiri_formats.reader import Artifact
from kugiri_formats.writer import write_artifact

#: A leading field belongs to the tag if it has at most _MAX_TAG_VALUES distinct values, and at
#: least _MIN_ENTRIES_PER_VALUE entries per value on average.
_MAX_TAG_VALUES, _MIN_ENTRIES_PER_VALUE = 1000, 10
_DEFAULT_COST_FACTOR, _MAX_FREQUENCY_SCALE = 700, 1000
#: The matrix has 512 MB at MAX_CONTEXT_IDS. MeCab's costs have 16 bits.
MAX_CONTEXT_IDS, MAX_COST = 1 << 14, 2**15 - 1


@dataclass(frozen=True)
class TrainingDictionary:
    """An immutable dictionary whose `with_*` methods return modified copies.

    Attributes:
        metadata: The artifact's metadata.
        arrays: The artifact's arrays. The entries' ids and costs are taken from `rows` instead.
        rows: The entries in the artifact's order. The columns are surface (the category name for an
            unknown word), left_id, right_id, cost, is_unknown, is_new, is_temporary, and f0, f1,
            ... These last hold the feature fields as written in the source, with commas escaped,
            and are null past the end of a short row. A temporary entry completes the gold path of
            a word that must not be published, and is removed after retraining.
        tag_width: The number of leading feature fields that form the tag.
        compares_all_fields: Whether matching a corpus word compares all fields, regardless of
            eval-size.
    """

    metadata: Metadata
    arrays: Arrays
    rows: pl.DataFrame
    tag_width: int
    compares_all_fields: bool = False

    @classmethod
    def from_artifact(cls, artifact: Artifact) -> Self:
        _, metadata, arrays = artifact
        text = str(arrays["strings.text"].data, STRING_ENCODING).replace(",", ESCAPED_COMMA)
        strings = split_lines(text.encode()).scatter(ABSENT, None)
        columns = [
            arrays[get_feature_array_name(i)] for i in range(len(metadata["schema"]["fields"]))
        ]
        rows = read_entry_rows(metadata, arrays).select(
            "surface",
            pl.col("left_id", "right_id", "cost").cast(pl.Int64),
            is_unknown=pl.int_range(pl.len()) >= metadata["counts"]["entries"],
            is_new=False,
            is_temporary=False,
            **{f"f{i}": strings.gather(column) for i, column in enumerate(columns)},
        )
        max_value_count = min(_MAX_TAG_VALUES, len(rows) // _MIN_ENTRIES_PER_VALUE)
        is_tag = [np.count_nonzero(np.bincount(column)) <= max_value_count for column in columns]
        tag_width = max([*is_tag, False].index(False), len(metadata["schema"]["pos_levels"]), 1)
        return cls(metadata, arrays, rows, tag_width)

    @property
    def fields(self) -> list[str]:
        """The names of the feature columns of `rows`."""
        return [f"f{i}" for i in range(len(self.metadata["schema"]["fields"]))]

    @property
    def matrix(self) -> AnyArray:
        return self.arrays["matrix"]

    @property
    def cost_factor(self) -> int:
        """The cost difference that makes a path e times less probable."""
        frequencies = self.metadata["frequencies"]
        return self.get_dicrc_int("cost-factor") or (
            frequencies["scale"] if frequencies else _DEFAULT_COST_FACTOR
        )

    def get_eval_size(self, dicrc_key: str = "eval-size") -> int:
        """Return the number of leading fields in which an entry must equal a corpus word."""
        return (
            len(self.fields)
            if self.compares_all_fields
            else self.get_dicrc_int(dicrc_key) or self.tag_width
        )

    def get_dicrc_int(self, key: str) -> int:
        """Return the dicrc's value for `key`, or 0 if it is missing or not a decimal number."""
        value = self.metadata["dicrc"].get(key, "").strip()
        return int(value) if value.isdecimal() else 0

    def get_column(self, name: str) -> AnyArray:
        return self.rows[name].to_numpy()

    def get_primary_categories(self, words: pl.Series) -> Int64Array:
        """Return the primary char.def category of the first character of each of `words`."""
        codes = to_code_points(words.str.head(1).str.join().item())
        classes = self.arrays["chars.class"].take(codes, mode="clip")
        return self.arrays["chars.primary"].take(classes).astype(np.int64)

    @cached_property
    def runtime_dictionary(self) -> Dictionary:
        """An in-memory Dictionary for the runtime to search. Its word list is still the seed's."""
        entries = np.empty(len(self.rows), ENTRY)
        for name in ENTRY.names or ():
            entries[name] = self.get_column(name)
        arrays = self.arrays | {"entries": entries.view("<i8")}
        if "pruning.rank" not in arrays:
            lexicon = self.rows.filter(~pl.col("is_unknown"))
            codes = to_code_points(lexicon["surface"].str.join().item())
            lengths = lexicon["surface"].str.len_chars().to_numpy()
            weights = estimate_right_id_weights(codes, lengths, lexicon["right_id"].to_numpy())
            arrays |= build_pruning_arrays(arrays, weights)
        return Dictionary(Artifact(Path(), self.metadata, arrays))

    def with_metadata(self, **changes: object) -> Self:
        return replace(self, metadata=cast(Metadata, {**self.metadata, **changes}))

    def with_costs(self, matrix: AnyArray, **columns: AnyArray) -> Self:
        """Return a copy with `matrix`, and with the left_id, right_id or cost in `columns`."""
        arrays = {key: array for key, array in self.arrays.items() if "pruning" not in key}
        rows = self.rows.with_columns(pl.Series(name, columns[name], pl.Int64) for name in columns)
        return replace(self, arrays=arrays | {"matrix": matrix}, rows=rows)

    def with_word_costs(self, costs: Int64Array) -> Self:
        """Return a copy with `costs`, (entries,). The pruning bounds do not depend on them."""
        rows = self.rows.with_columns(cost=costs)
        return replace(self, arrays=dict(self.runtime_dictionary.arrays), rows=rows)

    def copy_context_ids(self, left_ids: Int64Array, right_ids: Int64Array) -> AnyArray:
        """Return the matrix with a copy of each of `left_ids` and `right_ids` appended."""
        seed_ids = [
            np.append(np.arange(id_count), ids)
            for id_count, ids in zip(self.matrix.shape, (left_ids, right_ids), strict=True)
        ]
        if (id_count := max(map(len, seed_ids))) > max(MAX_CONTEXT_IDS, *self.matrix.shape):
            raise BuildError(
                f"the corrections require {id_count:,} context ids, and the limit is "
                f"{MAX_CONTEXT_IDS:,}; use fewer sentences, or --retrain"
            )
        return self.matrix[np.ix_(*seed_ids)]

    def with_dedicated_ids(self, entries: Int64Array) -> Self:
        """Return a copy in which `entries` share no id, with unchanged connection costs."""
        columns, copied_ids = {}, []
        for name, id_count in zip(("left_id", "right_id"), self.matrix.shape, strict=True):
            ids = columns[name] = self.get_column(name).copy()
            shared_id_entries = entries[(np.bincount(ids)[ids[entries]] > 1) | (ids[entries] == 0)]
            copied_ids.append(ids[shared_id_entries])
            ids[shared_id_entries] = id_count + np.arange(len(shared_id_entries))
        return self.with_costs(self.copy_context_ids(*copied_ids), **columns)

    def with_mecab_cost_scale(self) -> Self:
        """Return a copy with frequency-derived costs rescaled, if necessary, to MeCab's 16 bits."""
        frequencies = self.metadata["frequencies"]
        if not frequencies or frequencies["scale"] <= _MAX_FREQUENCY_SCALE:
            return self
        ratio = _MAX_FREQUENCY_SCALE / frequencies["scale"]
        scaled = self.with_costs(
            to_int16_costs(self.matrix * ratio),
            cost=to_int16_costs(self.get_column("cost") * ratio),
        )
        return scaled.with_metadata(frequencies={**frequencies, "scale": _MAX_FREQUENCY_SCALE})

    def with_words(self, words: pl.DataFrame) -> Self:
        """Return a copy with the rows of `words` added, each after its existing homographs."""
        if words.is_empty():
            return self
        lexicon_size = self.metadata["counts"]["entries"]
        return self._with_lexicon(pl.concat([self.rows[:lexicon_size], words]))

    def without_temporary_words(self) -> Self:
        if not self.rows["is_temporary"].any():
            return self
        return self._with_lexicon(self.rows.filter(is_unknown=False, is_temporary=False))

    def _with_lexicon(self, lexicon: pl.DataFrame) -> Self:
        """Return a copy whose trie and string table are rebuilt from the rows of `lexicon`."""
        unknown = self.rows.filter("is_unknown")
        entry_counts = np.diff(self.arrays["unknown.first_entry"])
        category = np.arange(len(entry_counts)).repeat(entry_counts)
        arrays, order, _ = index_entries(lexicon, unknown.with_columns(category=category))
        rows = pl.concat([lexicon, unknown])
        features = rows.select(pl.concat_str(self.fields, separator=",", ignore_nulls=True))
        arrays |= build_feature_arrays(intern_fields(features.to_series(), len(self.fields)), order)
        counts: Counts = {
            "entries": len(lexicon),
            "surfaces": int(np.count_nonzero(np.diff(arrays["trie.first_entry"]))),
            "longest_surface": int(lexicon["surface"].str.len_chars().to_numpy().max()),
        }
        return replace(
            self.with_metadata(counts=counts), arrays=self.arrays | arrays, rows=rows[order]
        )

    def write_artifact(self, output: Path, name: str) -> Metadata:
        """Write the dictionary to the directory `output` as `name`, and return its metadata."""
        arrays = dict(self.runtime_dictionary.arrays)
        if self.rows["is_new"].any():
            arrays |= build_word_list(self.rows.filter(~pl.col("is_unknown"))["surface"])
        # A new source identity causes user dictionaries compiled for the seed's costs to be
        # rejected.
        source = {**identify_unpinned_source(arrays), "name": f"{self.metadata['name']}, trained"}
        required_settings = {
            "cost-factor": str(self.cost_factor),
            "bos-feature": ",".join(["BOS/EOS"] + ["*"] * (len(self.fields) - 1)),
        }
        dicrc = required_settings | self.metadata["dicrc"]
        return write_artifact(
            output, self.with_metadata(name=name, source=source, dicrc=dicrc).metadata, arrays
        )


def to_int16_costs(costs: AnyArray) -> AnyArray:
    """Round `costs` and clip them to int16, the range of a cost in MeCab."""
    rounded: AnyArray = np.rint(costs).clip(-MAX_COST - 1, MAX_COST).astype("<i2")
    return rounded
