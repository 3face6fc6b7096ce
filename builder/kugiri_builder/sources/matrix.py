"""matrix.def, parsed in blocks, because UniDic's is 3.7 GB of text."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kugiri.kernels.types import AnyArray
from kugiri_builder.errors import MAX_ERRORS, ErrorCollector, format_value
from kugiri_builder.sources.prefetch import map_with_prefetch
from kugiri_builder.sources.text import normalize_line_endings, report_workbook

MAX_CONTEXT_IDS = 0x10000
BLOCK_BYTES = 2 << 20
_MIN_LINE_BYTES = len("0 0 0\n")
_COLUMNS = dict.fromkeys(("right id", "left id", "cost"), pl.Int32)
_COST_RANGE = np.iinfo(np.int16)
_UNDEFINED_COST = _COST_RANGE.min
_HEADER = re.compile(rb"\s*([0-9]{1,9})[ \t]+([0-9]{1,9})[ \t]*(?:\r\n?|\n|\Z)")
_LINE = r"^\s*(\S+)\s+(\S+)\s+(\S+)\s*$"


class MatrixHeader(NamedTuple):
    right_id_count: int
    left_id_count: int
    byte_end: int
    line_count: int


class _Block(NamedTuple):
    matrix_indexes: AnyArray  # flat indexes into the matrix
    costs: AnyArray
    line_count: int
    errors: list[tuple[int, str, str]]  # line index within the block, problem, hint


def read_matrix_header(path: Path, errors: ErrorCollector) -> MatrixHeader | None:
    try:
        with path.open("rb") as stream:
            head = stream.read(4096)
    except OSError as error:
        errors.add(path, None, f"cannot be read: {error.strerror}", "is the source complete?")
        return None
    if report_workbook(path, head, errors):
        return None
    match = _HEADER.match(head, len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8))
    if not match or not all(0 < int(size) <= MAX_CONTEXT_IDS for size in match.groups()):
        line = normalize_line_endings(head).strip().partition(b"\n")[0].decode(errors="replace")
        hint = (
            f"start with the numbers of right ids and of left ids, 1..{MAX_CONTEXT_IDS}, in ASCII"
        )
        errors.add(path, 1, f"{format_value(line)} is not a matrix size", hint)
        return None
    return MatrixHeader(int(match[1]), int(match[2]), match.end(), len(match[0].splitlines()))


def read_matrix(path: Path, header: MatrixHeader, errors: ErrorCollector) -> NDArray[np.int16]:
    """Return the costs by [left id, right id]. Every pair is required; a later duplicate wins."""
    size = header.left_id_count * header.right_id_count
    # If the file is too small for the header's size, allocate nothing and only validate the lines.
    fits_in_file = size * _MIN_LINE_BYTES <= path.stat().st_size
    costs = np.full(size * fits_in_file, _UNDEFINED_COST, "<i2")
    explicit_indexes = []  # where the file itself gives _UNDEFINED_COST
    line, cost_count = header.line_count, 0
    for block in map_with_prefetch(
        partial(_parse_block, header=header), _iterate_blocks(path, header)
    ):
        for index, problem, hint in block.errors:
            errors.add(path, line + index + 1, problem, hint)
        if errors.is_full(path):
            break
        line, cost_count = (
            line + block.line_count,
            cost_count + len(block.matrix_indexes) + len(block.errors),
        )
        if fits_in_file:
            costs[block.matrix_indexes] = block.costs
            explicit_indexes.append(block.matrix_indexes[block.costs == _UNDEFINED_COST])
    if cost_count < size:
        problem = (
            f"the file ends after {cost_count:,} of the {size:,} costs "
            f"of a {header.right_id_count} × {header.left_id_count} matrix"
        )
        errors.add(path, line, problem, "it looks truncated; copy or download it again")
    elif path not in errors and costs.min(initial=0) == _UNDEFINED_COST:
        is_missing = costs == _UNDEFINED_COST
        is_missing[np.concatenate(explicit_indexes)] = False
        if is_missing.any():
            left, right = divmod(int(is_missing.argmax()), header.right_id_count)
            problem = f"the id pair `{right} {left}` is missing, and another is given twice"
            errors.add(path, line, problem, "give each pair of ids one line")
    return costs.reshape(-1, header.right_id_count)


def _iterate_blocks(path: Path, header: MatrixHeader) -> Iterator[bytes]:
    """Yield the text after the header, in blocks of whole lines."""
    with path.open("rb") as stream:
        stream.seek(header.byte_end)
        while data := stream.read(BLOCK_BYTES):
            yield data + stream.readline()


def _parse_block(data: bytes, header: MatrixHeader) -> _Block:
    limits = [
        (0, header.right_id_count - 1),
        (0, header.left_id_count - 1),
        (_COST_RANGE.min, _COST_RANGE.max),
    ]
    data = normalize_line_endings(data)
    table = _parse_block_fast(data, limits)
    if table is None:
        table, line_count, errors = _parse_block_leniently(data, limits)
    else:
        line_count, errors = len(table), []
    right, left, cost = (column.to_numpy() for column in table)
    matrix_indexes = left.astype(np.int64)
    matrix_indexes *= header.right_id_count
    matrix_indexes += right
    return _Block(matrix_indexes, cost.astype("<i2"), line_count, errors)


def _parse_block_fast(data: bytes, limits: list[tuple[int, int]]) -> pl.DataFrame | None:
    """Parse valid lines that are separated by single spaces; return None for any other block."""
    if not data[:1].isdigit():  # polars might decompress it, or skip leading blank lines
        return None
    try:
        table = pl.read_csv(data, has_header=False, separator=" ", quote_char=None, schema=_COLUMNS)
    except pl.exceptions.PolarsError:
        return None
    is_valid = all(
        is_within_range(column, *limit) for column, limit in zip(table, limits, strict=True)
    )
    return table if is_valid else None


def is_within_range(column: pl.Series, minimum: int, maximum: int) -> bool:
    """Return whether the non-empty integer `column` has no null and no value out of range."""
    return not column.has_nulls() and minimum <= column.min() <= column.max() <= maximum  # type: ignore


def _parse_block_leniently(
    data: bytes, limits: list[tuple[int, int]]
) -> tuple[pl.DataFrame, int, list[tuple[int, str, str]]]:
    """Parse any spacing and blank lines. Return the valid rows, the line count and the errors."""
    lines = pl.Series([data.decode(errors="replace").removesuffix("\n")]).str.split("\n")[0]
    columns = lines.str.extract_groups(_LINE).struct.rename_fields(list(_COLUMNS)).struct.unnest()
    table = columns.cast(pl.Int32, strict=False)
    is_valid = table.select(
        pl.all_horizontal(
            pl.col(name).is_between(*limit) for name, limit in zip(_COLUMNS, limits, strict=True)
        ).fill_null(False)
    ).to_series()
    errors = []
    for index in (~is_valid & (lines.str.strip_chars() != "")).arg_true()[: MAX_ERRORS + 1]:
        if columns[index, 0] is None:
            problem = f"{format_value(lines[index])} is not three numbers"
            errors.append((index, problem, "write a right id, a left id and a cost, with spaces"))
            continue
        for name, (minimum, maximum) in zip(_COLUMNS, limits, strict=True):
            if table[index, name] is None or not minimum <= table[index, name] <= maximum:
                value = format_value(columns[index, name])
                problem = f"the {name} {value} is not a number in {minimum}..{maximum}"
                errors.append((index, problem, "correct it; the first line sets the ids' ranges"))
    return table.filter(is_valid), len(lines), errors
