"""Export an artifact to MeCab sources. Without an extension, they compile to the same arrays."""

import logging
from pathlib import Path

import numpy as np
import polars as pl

from kugiri.dictionary.extension import ExtendedDictionary
from kugiri.dictionary.trie import read_keys
from kugiri.kernels.trie import Trie
from kugiri.text.code_points import from_code_points
from kugiri_builder.convert import writing
from kugiri_builder.convert.extension_rows import MECAB_COST_RANGE, FlatRows, apply_extension
from kugiri_builder.errors import BuildError
from kugiri_builder.recipe import Recipe
from kugiri_builder.sources import text
from kugiri_builder.sources.character_tables import format_character_tables
from kugiri_builder.sources.chars import CharTable
from kugiri_builder.sources.csv_fields import split_lines
from kugiri_builder.sources.data_files import write_data_files
from kugiri_builder.sources.hmm import format_hmm
from kugiri_formats.layout import ABSENT, ENTRY, STRING_ENCODING, Arrays, get_feature_array_name
from kugiri_formats.metadata import Frequencies, Metadata
from kugiri_formats.verification import verify_artifact

log = logging.getLogger(__name__)


def export_sources(artifact: Path, output: Path) -> None:
    """Write UTF-8 sources, a recipe and the notices for `artifact` into the directory `output`.

    Logs a warning that names each built-in word that MeCab will not return as it was added.
    """
    rows = write_sources(artifact, output)
    if not rows.lexicon["cost"].is_between(*MECAB_COST_RANGE).all():
        log.warning("the costs exceed MeCab's 16 bits, so only Kugiri can compile these sources")
    elif rows.split_words:
        log.warning(
            "MeCab will segment these words differently, even on their own: %s",
            ", ".join(map(repr, rows.split_words)),
        )


def write_sources(artifact: Path, output: Path) -> FlatRows:
    """Write the files that `export_sources` describes, and return the rows in them."""
    verified = _, metadata, arrays = verify_artifact(artifact)
    if metadata["kind"] != "system":
        raise BuildError(f"{artifact} is a user dictionary; only system dictionaries export")
    base_rows, lexicon_size = read_entry_rows(metadata, arrays), metadata["counts"]["entries"]
    if "extension" in metadata:
        rows = apply_extension(ExtendedDictionary(verified), base_rows)
    else:
        lexicon, unknown = base_rows[:lexicon_size], base_rows[lexicon_size:]
        rows = FlatRows(lexicon, unknown, 0, metadata["frequencies"], [])
    # One file, because MeCab reads several in directory order, which would decide ties.
    writing.write_rows(
        output / writing.LEXICON_FILE, rows.lexicon.sort("surface", maintain_order=True)
    )
    writing.write_rows(output / text.UNKNOWN_FILE, rows.unknown)
    writing.write_matrix(output, arrays["matrix"])
    writing.write_char_def(output, CharTable(metadata["categories"], arrays))
    scale = {"cost-factor": str(rows.frequencies["scale"])} if rows.frequencies else {}
    writing.write_settings(output, scale | metadata["dicrc"], metadata["pos_ids"])
    if "hmm.chars" in arrays:
        writing.write_text(output / text.HMM_FILE, format_hmm(arrays))
    for name, table in format_character_tables(arrays).items():
        writing.write_text(output / name, table)
    write_data_files(output, arrays)
    last_field = arrays[get_feature_array_name(len(metadata["schema"]["fields"]) - 1)]
    # Added rows may have any number of features.
    ragged = "extension" in metadata or bool(np.any(last_field[:lexicon_size] == ABSENT))
    recipe = _build_recipe(metadata, ragged, rows.frequencies)
    writing.write_recipe(output, recipe, metadata["notices"], metadata.get("presets"))
    return rows


def read_entry_rows(metadata: Metadata, arrays: Arrays) -> pl.DataFrame:
    """Return the base's entries in their order. An unknown word's surface is its category."""
    trie = Trie.from_arrays(arrays)
    codes, lengths, slots = read_keys(trie)
    surfaces = split_lines(from_code_points(np.insert(codes, lengths.cumsum(), ord("\n"))).encode())
    surfaces = surfaces.append(pl.Series([category["name"] for category in metadata["categories"]]))
    entry_counts = np.append(
        np.diff(trie.first_entry)[slots], np.diff(arrays["unknown.first_entry"])
    )

    strings = split_lines(str(arrays["strings.text"].data, STRING_ENCODING).encode())
    strings = strings.scatter(ABSENT, None)
    fields = range(len(metadata["schema"]["fields"]))
    field_values = [
        pl.lit(strings.gather(arrays[get_feature_array_name(field)])) for field in fields
    ]
    entries = arrays["entries"].view(ENTRY)
    return pl.DataFrame({name: entries[name].copy() for name in ENTRY.names or ()}).with_columns(
        surface=surfaces.gather(np.arange(len(entry_counts)).repeat(entry_counts)),
        features=pl.concat_str(field_values, separator=",", ignore_nulls=True),
    )


def _build_recipe(metadata: Metadata, ragged: bool, frequencies: Frequencies | None) -> Recipe:
    schema = metadata["schema"]
    return Recipe(
        name=metadata["name"],
        version=metadata["version"],
        summary=metadata["summary"],
        license=metadata["license"],
        fields=schema["fields"],
        ragged=ragged,
        pos_levels=schema["pos_levels"],
        base_form=list(filter(None, [schema["base_form"]])),
        reading=list(filter(None, [schema["reading"]])),
        lemma=schema.get("lemma"),
        skip_whitespace=metadata["skip_whitespace"],
        join_numbers=metadata.get("join_numbers", False),
        space_penalty=metadata["space_penalty"],
        algorithm="jieba" if metadata["algorithm"] == "jieba" else "viterbi",
        frequencies=frequencies,
        universal_pos=metadata.get("universal_pos", {}),
    )
