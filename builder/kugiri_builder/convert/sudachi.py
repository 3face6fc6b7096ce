"""Convert SudachiDict's system.dic to MeCab sources. docs/format.md describes the result."""

import dataclasses
import re
from pathlib import Path

import numpy as np
import polars as pl

from kugiri.arrays import concatenate_ranges, take_clipped
from kugiri.kernels.primitives.arrays import counts_to_offsets
from kugiri.kernels.types import AnyArray, Int64Array
from kugiri.text.code_points import to_code_points
from kugiri_builder.convert import writing
from kugiri_builder.convert.sudachi_file import POS_LEVELS, SystemFile, UnitLists, read_system_file
from kugiri_builder.errors import BuildError, ErrorCollector
from kugiri_builder.fetch import locate
from kugiri_builder.recipe import Recipe
from kugiri_builder.sources import text
from kugiri_builder.sources.chars import CharTable, read_char_def
from kugiri_builder.sources.csv_fields import quote_field, unescape_commas
from kugiri_builder.sources.lexicon import NUMERIC_COLUMNS, read_unknown

#: Sudachi allows no boundary between two letters of the same one of these categories.
_ALPHABETS = ("ALPHA", "GREEK", "CYRILLIC")
_FORBIDDEN_COST = np.iinfo(np.int16).max
_FEATURES = (
    *(f"pos_{level}" for level in range(POS_LEVELS)),
    *("normalized_form", "dictionary_form", "reading"),
)
_FULL_WIDTH = {chr(code): chr(code + 0xFEE0) for code in range(0x21, 0x7F)} | {" ": "\u3000"}
_ESCAPES = {"%": "%25", "/": "%2F", ":": "%3A"}


def find_system_file(root: Path) -> Path | None:
    """Return the dictionary file in `root`, or None.

    It is named system.dic in the PyPI packages, and system_core.dic or similar in the upstream
    archives.
    """
    paths = [root] if root.is_file() else locate.find_shallowest_files(root, ["system*.dic"])
    if len(paths) > 1:
        names = ", ".join(str(path.relative_to(root)) for path in paths)
        raise BuildError(f"the source contains several dictionaries ({names}); specify one of them")
    return paths[0] if paths else None


def convert_system_file(recipe: Recipe, path: Path, output: Path) -> Recipe:
    """Write lex.csv, matrix.def, unk.def and dicrc for the system.dic `path` into `output`.

    Returns `recipe` with the dictionary's version, and with only the definitions that remain to be
    copied.
    """
    system = read_system_file(path)
    char_def, unk_def = (
        _find_definition(recipe, name) for name in (text.CHAR_FILE, text.UNKNOWN_FILE)
    )
    errors = ErrorCollector()
    chars = read_char_def(recipe.resolve_path(char_def), "utf-8", errors)
    unknown = read_unknown(recipe.resolve_path(unk_def), "utf-8", None, None, errors)
    errors.raise_if_any()

    known = _build_lexicon_rows(system)
    unknown = unknown.select("surface", *NUMERIC_COLUMNS, unescape_commas(pl.col("features")))
    rows = pl.concat([known, unknown], how="vertical_relaxed")
    # The surface column of an unknown word holds its category, which applies to both of its ends.
    unknown_alphabets = (
        unknown["surface"].replace_strict(_ALPHABETS, range(1, 4), default=0).to_numpy()
    )
    first_alphabet, last_alphabet = (
        np.append(
            _classify_letters(chars, known["surface"].str.slice(offset, 1)), unknown_alphabets
        )
        for offset in (0, -1)
    )
    matrix, left_id, right_id = _forbid_letter_boundaries(
        system.matrix, rows, first_alphabet, last_alphabet
    )
    rows = rows.with_columns(left_id=left_id, right_id=right_id)

    writing.write_rows(output / writing.LEXICON_FILE, rows.head(len(known)))
    writing.write_rows(output / text.UNKNOWN_FILE, rows.tail(len(unknown)))
    writing.write_matrix(output, matrix)
    writing.write_settings(output, recipe.dicrc, [])
    is_version = re.fullmatch(r"[0-9]+(\.[0-9]+)*", system.release)
    return dataclasses.replace(
        recipe,
        version=system.release if is_version else recipe.version,
        definitions=[name for name in recipe.definitions if name != unk_def],
    )


def _find_definition(recipe: Recipe, file_name: str) -> str:
    for name in recipe.definitions:
        if Path(name).name == file_name:
            return name
    raise BuildError(f"system.dic has no {file_name}; list one in the recipe's definitions")


def _build_lexicon_rows(system: SystemFile) -> pl.DataFrame:
    """Return the lexicon rows: surface, left_id, right_id, cost and features."""
    words = system.words.with_row_index("word").with_columns(
        homograph=pl.int_range(pl.len()).over("key")
    )
    rows = _expand_spellings(words.drop_nulls("key"))
    word = rows["word"].to_numpy()
    splits = [_format_split_fields(rows, words, system.units[unit]).alias(unit) for unit in "AB"]
    fields = words.select(*NUMERIC_COLUMNS, *_FEATURES)[word].with_columns(rows["surface"], *splits)
    features = pl.concat_str(
        (quote_field(pl.col(name).replace("", "*")) for name in (*_FEATURES, *"AB")), separator=","
    )
    return fields.select("surface", *NUMERIC_COLUMNS, features=features)


def _expand_spellings(words: pl.DataFrame) -> pl.DataFrame:
    """Return a row (word, key, surface) for each spelling of `words`.

    Keys are lowercased and in NFKC, like Sudachi's normalized input. So that unnormalized text
    matches too, a word also gets a row for its headword (Tシャツ), and an ASCII symbol or digit
    gets a row for its full-width form.
    """
    key, headword = pl.col("key"), pl.col("headword")
    folds_to_key = headword.str.to_lowercase().str.normalize("NFKC") == key
    is_aligned = headword.str.len_chars() == key.str.len_chars()
    headword_variants = words.filter(headword != key).filter(folds_to_key & is_aligned)
    half_width = words.filter(key.is_in(list(_FULL_WIDTH)))
    variants = [
        headword_variants.select("word", "key", surface=headword),
        half_width.select("word", "key", surface=key.replace(_FULL_WIDTH)),
    ]
    key_rows = words.select("word", "key", surface=key)
    return pl.concat([key_rows, pl.concat(variants).unique(maintain_order=True)])


def _format_split_fields(rows: pl.DataFrame, words: pl.DataFrame, units: UnitLists) -> pl.Series:
    """Return each row's split field in the format that `SplitUnits` reads, or "" for one unit."""
    word = rows["word"].to_numpy()
    split = np.flatnonzero(units.counts[word] > 1)
    count = units.counts[word[split]]
    group_index = np.arange(len(split)).repeat(count)  # (parts,): an index into `split`
    parts = words[
        units.words[concatenate_ranges(counts_to_offsets(units.counts)[word[split]], count)]
    ]

    # Each unit stores its key length in bytes. The last unit takes the remainder of the key.
    keys = rows["key"].gather(split)
    key_bounds = counts_to_offsets(keys.str.len_bytes().to_numpy())
    first_part = counts_to_offsets(count)
    part_bounds = counts_to_offsets(parts["key_bytes"].to_numpy())
    byte_start = key_bounds[group_index] + part_bounds[:-1] - part_bounds[first_part[group_index]]
    byte_start = byte_start.clip(key_bounds[group_index], key_bounds[group_index + 1])
    utf8 = np.frombuffer(keys.str.join().item().encode(), np.uint8)
    chars_before = counts_to_offsets(utf8 & 0xC0 != 0x80)
    length = np.diff(chars_before[byte_start], append=chars_before[-1])
    start = chars_before[byte_start] - chars_before[key_bounds[group_index]]

    parts = parts.with_columns(
        row=split[group_index],
        start=start,
        length=length,
        compound=rows["surface"].gather(split[group_index]),
    )
    is_indexed = pl.col("compound").str.slice("start", "length") == pl.col("key")
    inline_features = pl.concat_str(pl.col(_FEATURES).str.replace_many(_ESCAPES), separator=":")
    entry = pl.when(is_indexed).then(pl.col("homograph").cast(pl.String))
    fields = (
        parts.select(
            "row", "length", field=pl.format("{}:{}", "length", entry.otherwise(inline_features))
        )
        .group_by("row")
        .agg(pl.col("field").str.join("/"), is_valid=pl.col("length").min() > 0)
        .filter("is_valid")
        .sort("row")
    )
    return pl.repeat("", len(rows), eager=True).scatter(fields["row"], fields["field"])


def _classify_letters(chars: CharTable, letters: pl.Series) -> Int64Array:
    """Return 1 + the index in _ALPHABETS of each letter's category, or 0 for any other category."""
    names = [category["name"] for category in chars.categories]
    alphabet_by_category = np.array(
        [_ALPHABETS.index(name) + 1 if name in _ALPHABETS else 0 for name in names]
    )
    classes = take_clipped(chars.arrays["chars.class"], to_code_points(letters.str.join().item()))
    alphabets: Int64Array = alphabet_by_category[chars.arrays["chars.primary"]][classes]
    return alphabets


def _forbid_letter_boundaries(
    matrix: AnyArray, rows: pl.DataFrame, first_alphabet: Int64Array, last_alphabet: Int64Array
) -> tuple[AnyArray, Int64Array, Int64Array]:
    """Encode Sudachi's rule against boundaries between letters as connection costs.

    first_alphabet, last_alphabet: (rows,), the alphabet of each row's first and last character.
    Returns the extended matrix, and each row's left id and right id.
    """
    left_id, old_left, left_alphabet = _copy_ids(
        rows["left_id"].to_numpy(), first_alphabet, matrix.shape[0]
    )
    right_id, old_right, right_alphabet = _copy_ids(
        rows["right_id"].to_numpy(), last_alphabet, matrix.shape[1]
    )
    if old_left.max() >= matrix.shape[0] or old_right.max() >= matrix.shape[1]:
        raise BuildError(
            "the recipe's unk.def has context ids outside the matrix of this system.dic"
        )
    matrix = matrix.take(old_left, axis=0).take(old_right, axis=1)
    for alphabet in range(1, len(_ALPHABETS) + 1):
        matrix[np.ix_(left_alphabet == alphabet, right_alphabet == alphabet)] = _FORBIDDEN_COST
    return matrix, left_id, right_id


def _copy_ids(
    ids: AnyArray, alphabet: Int64Array, id_count: int
) -> tuple[Int64Array, Int64Array, Int64Array]:
    """Give the rows of each alphabet copies of their context ids, numbered from `id_count`.

    Returns each row's id and, for every id, its original id and its alphabet.
    """
    ids, is_letter = ids.astype(np.int64), alphabet > 0
    pairs, copy_index = np.unique(alphabet[is_letter] << 16 | ids[is_letter], return_inverse=True)
    ids[is_letter] = id_count + copy_index
    return ids, np.append(np.arange(id_count), pairs & 0xFFFF), np.pad(pairs >> 16, (id_count, 0))
