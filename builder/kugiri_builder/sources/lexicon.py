"""Lexicon files, which are read in blocks, and unk.def, which has the same kind of rows."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from kugiri_builder.errors import ErrorCollector, format_value
from kugiri_builder.recipe import Recipe
from kugiri_builder.sources.csv_fields import (
    escape_quoted_commas,
    read_csv_lines,
    split_csv_lines,
    split_fields,
    split_lines,
)
from kugiri_builder.sources.interning import FieldInterner, HashedFields, InternedFields
from kugiri_builder.sources.matrix import MatrixHeader
from kugiri_builder.sources.prefetch import map_with_prefetch
from kugiri_builder.sources.rows import (
    COMMA_HINT,
    MAX_FIELDS,
    Limits,
    get_limits,
    parse_regular_rows,
    parse_rows,
    report_invalid_rows,
    select_reportable_rows,
)
from kugiri_builder.sources.rows import NUMERIC_COLUMNS as NUMERIC_COLUMNS
from kugiri_builder.sources.text import CHAR_FILE, iterate_utf8_blocks, read_utf8

log = logging.getLogger(__name__)

_MECAB_COST_RANGE = (-(2**15), 2**15 - 1)
#: The columns that outlive a block: the entry, and what the checks of the whole lexicon need.
_RETAINED_COLUMNS = {
    "surface": pl.String,
    "left_id": pl.UInt16,
    "right_id": pl.UInt16,
    "cost": pl.Int32,
    "file_index": pl.UInt32,
    "line": pl.UInt32,
    "feature_count": pl.UInt8,
    "has_features": pl.Boolean,
    "has_padded_surface": pl.Boolean,
    "has_padded_feature": pl.Boolean,
}


class Lexicon(NamedTuple):
    rows: pl.DataFrame  # surface and NUMERIC_COLUMNS
    fields: InternedFields  # the features of `rows`, followed by those of unk.def's rows


class _Block(NamedTuple):
    path: Path
    file_index: int
    first_line: int
    data: bytes  # whole lines, with quoted commas escaped


def read_lexicon(
    paths: Sequence[Path],
    encoding: str,
    recipe: Recipe,
    matrix: MatrixHeader | None,
    unknown: pl.DataFrame,
    errors: ErrorCollector,
) -> Lexicon:
    """Return the valid rows of `paths`, then those of the recipe's extra rows that are new."""
    extra_paths = [recipe.resolve_path(name) for name in recipe.extra_rows]
    blocks = _iterate_blocks(paths, encoding, extra_paths, errors)
    paths, limits = [*paths, *extra_paths], get_limits(matrix)

    interner = FieldInterner()
    parts = [pl.DataFrame(schema=_RETAINED_COLUMNS)]
    for block, rows, hashed in map_with_prefetch(partial(_parse_block, limits, interner), blocks):
        if hashed is None:
            # Errors are added here, in the order of the lines, since only the first few are kept.
            rows = report_invalid_rows(rows, block.path, limits, errors)
            features = rows["features"].filter(rows["surface"] != "")
            hashed = interner.hash_columns(split_fields(features))
        interner.append_fields(hashed)
        parts.append(
            pl.DataFrame([rows[name].cast(dtype) for name, dtype in _RETAINED_COLUMNS.items()])
        )
    interner.append_columns(split_fields(unknown["features"]))
    fields = interner.finish()
    rows = pl.concat(parts, rechunk=True)
    del parts

    has_empty_surface = pl.col("surface") == ""
    is_first_row = pl.col("file_index").is_first_distinct()
    if rows.select(has_empty_surface.any()).item():
        has_no_surfaces = has_empty_surface.all().over("file_index") & is_first_row
        for row in select_reportable_rows(rows, has_no_surfaces):
            problem, hint = "no row of the file has a surface", "the first column is the surface"
            errors.add(paths[row["file_index"]], row["line"], problem, hint)
    _warn_of_rows(rows, paths, has_empty_surface, "skipped a row with an empty surface")
    if rows.is_empty() and not errors:
        log.warning("%s: the lexicon has no rows, so every word will be unknown", paths[0].parent)
    rows = rows.filter(~has_empty_surface)
    _warn_of_padding(rows, paths)
    if not (rows.is_empty() or recipe.ragged):
        _check_featureless_rows(rows, paths, errors)
        _check_feature_counts(rows, fields, paths, len(recipe.fields), errors)
    if not recipe.frequencies:
        overflows_int16 = ~pl.col("cost").is_between(*_MECAB_COST_RANGE)
        message = "kept a cost outside -32768..32767, which MeCab would wrap around"
        _warn_of_rows(rows, paths, overflows_int16, message)
    return Lexicon(rows.select("surface", *NUMERIC_COLUMNS), fields)


def _iterate_blocks(
    paths: Sequence[Path], encoding: str, extra_paths: Sequence[Path], errors: ErrorCollector
) -> Iterator[_Block]:
    """Yield the text of `paths`, then that of `extra_paths` without the lines that `paths` have."""

    def iterate_file_blocks(path: Path, encoding: str, file_index: int) -> Iterator[_Block]:
        for first_line, data in iterate_utf8_blocks(path, encoding, errors):
            data = escape_quoted_commas(data, path, errors, first_line)
            yield _Block(path, file_index, first_line, data)

    extra_blocks = [
        block
        for file_index, path in enumerate(extra_paths, len(paths))
        for block in iterate_file_blocks(path, "utf-8", file_index)
    ]
    extra_lines = split_lines(b"\n".join(block.data for block in extra_blocks)).implode()
    existing_lines: set[bytes] = set()
    for file_index, path in enumerate(paths):
        for block in iterate_file_blocks(path, encoding, file_index):
            if extra_blocks:
                lines = split_lines(block.data)
                existing_lines.update(map(str.encode, lines.filter(lines.is_in(extra_lines))))
            yield block
    for block in extra_blocks:
        new_lines = (b"" if line in existing_lines else line for line in block.data.split(b"\n"))
        yield block._replace(data=b"\n".join(new_lines))


def _parse_block(
    limits: Limits, interner: FieldInterner, block: _Block
) -> tuple[_Block, pl.DataFrame, HashedFields | None]:
    """Return `block`, its rows and its feature fields; None if the rows are not yet validated."""
    if not (regular := parse_regular_rows(block.data, limits)):
        rows = parse_rows(split_csv_lines(block.data, block.first_line), limits)
        return block, rows.with_columns(file_index=block.file_index), None
    rows, columns = regular
    constants = {
        "file_index": block.file_index,
        "feature_count": len(columns),
        "has_features": True,
        "has_padded_surface": False,
        "has_padded_feature": False,
    }
    rows = rows.with_row_index("line", block.first_line).with_columns(**constants)
    return block, rows, interner.hash_columns(columns)


def read_unknown(
    path: Path,
    encoding: str,
    categories: list[str] | None,
    matrix: MatrixHeader | None,
    errors: ErrorCollector,
) -> pl.DataFrame:
    """Return unk.def's rows by `category` id. `categories` is None if char.def is invalid."""
    limits = get_limits(matrix)
    lines = read_csv_lines(
        read_utf8(path, encoding, errors, skip_truncated_rows=True), path, errors
    )
    rows = report_invalid_rows(parse_rows(lines, limits), path, limits, errors)
    _warn_of_padding(rows.with_columns(file_index=0), [path])
    if categories is None:
        return rows
    if path not in errors:
        for name in sorted(set(categories) - set(rows["surface"])):
            hint = f"add one, such as `{name},0,0,10000,*`, or remove the category from {CHAR_FILE}"
            errors.add(path, None, f"the category {name} has no row", hint)
    for row in select_reportable_rows(rows, ~pl.col("surface").is_in(categories)):
        hint = f"use one of {', '.join(categories)}"
        errors.add(
            path,
            row["line"],
            f"{format_value(row['surface'])} is not a category of {CHAR_FILE}",
            hint,
        )
    category_id = pl.col("surface").cast(pl.Enum(categories), strict=False).to_physical()
    return rows.with_columns(category=category_id).sort("category", maintain_order=True)


def replace_features(
    rows: pl.DataFrame, features: str, path: Path, errors: ErrorCollector
) -> pl.DataFrame:
    """Return `rows` with their features replaced by `features`, the dicrc's unk-feature."""
    lines = read_csv_lines(f",0,0,0,{features}".encode(), path, ErrorCollector())
    fields = "".join(lines["text"]).split(",")[4:]
    if not 0 < len(fields) <= MAX_FIELDS:
        hint = f"write up to {MAX_FIELDS} features, quoted as in a lexicon row"
        errors.add(path, None, f"unk-feature cannot be {format_value(features)}", hint)
    return rows.with_columns(
        features=pl.lit(",".join(fields)),
        feature_count=pl.lit(len(fields), pl.UInt32),
    )


def _check_featureless_rows(
    rows: pl.DataFrame, paths: Sequence[Path], errors: ErrorCollector
) -> None:
    """Reject a row with only empty features among rows that have some: a spreadsheet's total."""
    if not rows["has_features"].any():
        return
    hint = "remove the row if it is a total or a note; if it is a word, write its tag or *"
    for row in select_reportable_rows(rows, ~pl.col("has_features")):
        problem = f"every feature in the row of {format_value(row['surface'])} is empty"
        errors.add(paths[row["file_index"]], row["line"], problem, hint)


def _check_feature_counts(
    rows: pl.DataFrame,
    fields: InternedFields,
    paths: Sequence[Path],
    schema_field_count: int,
    errors: ErrorCollector,
) -> None:
    """Detect shifted columns: rows whose feature count differs from that of the other rows.

    MeCab allows such rows, so without a schema one is rejected only if its first feature is an
    integer, which suggests that the cost has shifted into the features.
    """
    histogram = np.bincount(rows["feature_count"].to_numpy(), minlength=schema_field_count + 1)
    expected_count = (
        schema_field_count
        if histogram[schema_field_count]
        else min(int(histogram.argmax()), schema_field_count or MAX_FIELDS)
    )
    if histogram[expected_count] == len(rows):
        return
    is_shifted = is_irregular = pl.col("feature_count") != expected_count
    if not schema_field_count:
        first_feature = fields.strings.gather(fields.get_column(0)[: len(rows)])
        rows = rows.with_columns(starts_with_integer=first_feature.str.contains(r"^-?[0-9]+$"))
        is_shifted = (pl.col("feature_count") > expected_count) & pl.col("starts_with_integer")
        message = f"kept a row that does not have the usual {expected_count} features"
        _warn_of_rows(rows, paths, is_irregular & ~is_shifted, message)
    hint = f"{COMMA_HINT}; if rows do differ in length, set `ragged = true` in the recipe"
    for row in select_reportable_rows(rows, is_shifted & pl.col("has_features")):
        surface, feature_count = format_value(row["surface"]), row["feature_count"]
        problem = f"the row of {surface} has {feature_count} features, not {expected_count}"
        errors.add(
            paths[row["file_index"]], row["line"], f"{problem}: its columns look shifted", hint
        )


def _warn_of_padding(rows: pl.DataFrame, paths: Sequence[Path]) -> None:
    message = "kept the whitespace after a surface, as MeCab does; remove it, or quote the surface"
    _warn_of_rows(rows, paths, pl.col("has_padded_surface"), message)
    message = "kept a space beside a feature, as MeCab does; remove it if unintended"
    _warn_of_rows(rows, paths, pl.col("has_padded_feature"), message)


def _warn_of_rows(
    rows: pl.DataFrame, paths: Sequence[Path], condition: pl.Expr, message: str
) -> None:
    if len(matches := rows.filter(condition)):
        row, other_count = matches.row(0, named=True), len(matches) - 1
        suffix = f" ({other_count:,} more)" if other_count else ""
        log.warning("%s:%d: %s%s", paths[row["file_index"]], row["line"], message, suffix)
