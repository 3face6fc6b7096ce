"""Parse and validate lines of the form surface,left id,right id,cost,feature,..."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kugiri_builder.errors import MAX_ERRORS, ErrorCollector, format_value
from kugiri_builder.sources.csv_fields import ESCAPED_COMMA, has_padding, unquote_field
from kugiri_builder.sources.matrix import MAX_CONTEXT_IDS, MatrixHeader, is_within_range
from kugiri_builder.sources.text import MATRIX_FILE
from kugiri_formats.layout import MAX_SURFACE_LENGTH, MAX_WORD_COST

MAX_FIELDS = 128
NUMERIC_COLUMNS = ("left_id", "right_id", "cost")
COMMA_HINT = "a field that contains a comma needs double quotes around it"
_ROW_FORMAT = "surface,left id,right id,cost,feature,..."
_PADDED_FEATURE = r"^[^ ,]+ +(?:,|$)|,[ \t]+[^ \t,]"

#: The minimum and maximum of each of NUMERIC_COLUMNS.
Limits = dict[str, tuple[int, int]]


def get_limits(matrix: MatrixHeader | None) -> Limits:
    return {
        "left_id": (0, (matrix.left_id_count if matrix else MAX_CONTEXT_IDS) - 1),
        "right_id": (0, (matrix.right_id_count if matrix else MAX_CONTEXT_IDS) - 1),
        "cost": (-MAX_WORD_COST + 1, MAX_WORD_COST - 1),
    }


def parse_regular_rows(data: bytes, limits: Limits) -> tuple[pl.DataFrame, list[pl.Series]] | None:
    """Parse escaped text in one pass, if every line is a valid row that needs no cleaning.

    Returns the columns surface and NUMERIC_COLUMNS with the feature fields, or None for any other
    text, which `parse_rows` then handles more slowly.
    """
    field_count = data.count(b",", 0, data.find(b"\n")) - len(NUMERIC_COLUMNS)
    if not 0 < field_count <= MAX_FIELDS or has_padding(data):
        return None
    schema = {"surface": pl.String, **dict.fromkeys(NUMERIC_COLUMNS, pl.Int32)}
    schema |= {f"field_{index}": pl.String for index in range(field_count)}
    try:
        # The header stops polars from interpreting the first bytes as a BOM or a magic number.
        header = ",".join(schema).encode() + b"\n"
        table = pl.read_csv(
            header + data, schema=schema, quote_char=None, empty_string_is_null=False
        )
    except pl.exceptions.PolarsError:
        return None
    # polars rejects a longer row, but pads a shorter one.
    comma_count = np.count_nonzero(np.frombuffer(data, np.uint8) == ord(","))
    if table.is_empty() or comma_count != table.height * (table.width - 1):
        return None
    surface, *numbers = table.get_columns()[:4]
    fields = table.get_columns()[4:]
    if b'"' in data and surface.str.starts_with('"').any():
        surface = table.select(unquote_field(pl.col("surface"))).to_series().alias("surface")
    is_regular = (
        is_within_range(surface.str.len_chars(), 1, MAX_SURFACE_LENGTH)
        and all(is_within_range(column, *limits[column.name]) for column in numbers)
        and fields[0].str.len_bytes().min() != 0
        and not table["surface"].str.contains(r"\s$").any()
    )
    return (pl.DataFrame([surface, *numbers]), fields) if is_regular else None


def parse_rows(lines: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """Return `lines` with the parts of its column `text` added.

    The new columns are surface, NUMERIC_COLUMNS, features (the rest of the row, with quoted commas
    escaped), feature_count, and the flags is_valid, has_features, has_padded_surface and
    has_padded_feature.
    """
    parts = (
        pl.col("text")
        .str.splitn(",", 5)
        .struct.rename_fields(["surface", *NUMERIC_COLUMNS, "features"])
    )
    surface, features = pl.col("surface"), pl.col("features")
    # Published dictionaries have such surfaces, and MeCab matches them, so they are only reported.
    # Whitespace is deliberate if it is the whole surface, is quoted, or is repeated in a feature.
    is_padded = surface.str.contains(r"\S\s+$") & ~features.str.contains(surface, literal=True)
    return (
        lines.lazy()
        .with_columns(parts.struct.unnest())
        .with_columns(
            pl.col(NUMERIC_COLUMNS).str.strip_chars(' \t"').cast(pl.Int64, strict=False),
            # MeCab skips leading spaces in each of these five columns.
            pl.col("surface", "features").str.strip_chars_start(" \t"),
            feature_count=features.str.count_matches(",", literal=True) + 1,
        )
        .with_columns(
            has_features=features.str.len_bytes() >= pl.col("feature_count"),
            has_padded_surface=is_padded,
            has_padded_feature=features.str.contains(_PADDED_FEATURE),
        )
        .with_columns(surface=unquote_field(surface))
        .with_columns(
            is_valid=pl.all_horizontal(
                *(pl.col(name).is_between(*limit) for name, limit in limits.items()),
                pl.col("feature_count") <= MAX_FIELDS,
                surface.str.len_chars() <= MAX_SURFACE_LENGTH,
            ).fill_null(False)
        )
        .collect()
    )


def report_invalid_rows(
    rows: pl.DataFrame, path: Path, limits: Limits, errors: ErrorCollector
) -> pl.DataFrame:
    """Add the invalid rows of `parse_rows` to `errors`, and return the valid ones."""
    for row in select_reportable_rows(rows, ~pl.col("is_valid")):
        for problem, hint in _describe_row_errors(row, limits):
            errors.add(path, row["line"], problem, hint)
    return rows.filter("is_valid")


def select_reportable_rows(rows: pl.DataFrame, condition: pl.Expr) -> list[dict[str, Any]]:
    return rows.filter(condition).head(MAX_ERRORS + 1).to_dicts()


def _describe_row_errors(row: dict[str, Any], limits: Limits) -> list[tuple[str, str]]:
    fields = [field.replace(ESCAPED_COMMA, ",") for field in row["text"].split(",")]
    text = ",".join(fields)
    for separator, name in (("\t", "tabs"), (";", "semicolons"), ("|", "bars")):
        if row["cost"] is None and text.count(separator) >= 4:
            return [(f"{format_value(text)} is separated by {name}", "save the file with commas")]
    if row["features"] is None:
        hint = f"a row is {_ROW_FORMAT}; headers and comments are not allowed"
        return [(f"{format_value(text)} has {len(fields)} of at least 5 columns", hint)]
    if all(row[name] is None for name in NUMERIC_COLUMNS) and all(
        field[:1].isalpha() for field in fields[1:4]
    ):
        hint = f"a row is {_ROW_FORMAT}; remove any header row"
        return [(f"{format_value(text)} has no ids and no cost", hint)]

    problems = []
    for name, field in zip(NUMERIC_COLUMNS, fields[1:], strict=False):
        label, value, (minimum, maximum) = name.replace("_", " "), row[name], limits[name]
        if value is None and not field.strip():
            problems.append((f"the {label} is blank", "fill it in; only user words may omit it"))
        elif value is None:
            hint = f"write one in {minimum}..{maximum}; if the columns are shifted, {COMMA_HINT}"
            problems.append((f"{label} {format_value(field)} is not an integer", hint))
        elif not minimum <= value <= maximum and name == "cost":
            problems.append(
                (f"cost {value} is out of range", f"keep costs in {minimum}..{maximum}")
            )
        elif not minimum <= value <= maximum:
            problem = f"{label} {value} is out of range; {MATRIX_FILE} allows {minimum}..{maximum}"
            problems.append((problem, "are both files from the same release?"))
    if row["feature_count"] > MAX_FIELDS:
        problems.append(
            (f"the row has {row['feature_count']} features", f"the limit is {MAX_FIELDS}")
        )
    if len(row["surface"]) > MAX_SURFACE_LENGTH:
        problem = f"the surface {format_value(row['surface'])} has {len(row['surface'])} characters"
        problems.append((problem, f"the limit is {MAX_SURFACE_LENGTH}"))
    return problems
