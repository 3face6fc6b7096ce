"""char.def: the character categories, and the mapping from code points to categories."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kugiri_builder.errors import ErrorCollector, format_value
from kugiri_builder.sources.text import parse_bounded_integer, read_numbered_lines
from kugiri_formats.layout import MAX_CATEGORIES, MAX_UNKNOWN_LENGTH, Arrays
from kugiri_formats.metadata import Category

#: `chars.class` has an element for each BMP code point, and at least one for those above.
BMP_SIZE = 0x10000
_MAX_CLASSES = 256
_RANGE = re.compile(r"0x([0-9a-f]+)(?:\.\.0x([0-9a-f]+))?", re.IGNORECASE)


class CharTable(NamedTuple):
    categories: list[Category]
    arrays: Arrays


class _Mapping(NamedTuple):
    line: int
    first: int
    last: int
    names: list[str]


def read_char_def(path: Path, encoding: str, errors: ErrorCollector) -> CharTable:
    """Parse char.def. The arrays are empty if it has errors."""
    categories: dict[str, Category] = {}
    mappings: list[_Mapping] = []
    for line_number, line in read_numbered_lines(path, encoding, errors):
        columns = line.partition("#")[0].split()
        try:
            if columns and columns[0].lower().startswith("0x"):
                mappings.append(_parse_mapping(line_number, columns))
            elif columns:
                categories[columns[0]] = _parse_category(columns, categories)
        except ValueError as error:
            errors.add(path, line_number, *error.args)
    if path not in errors:
        _check_category_names(path, categories, mappings, errors)
    arrays = {} if path in errors else _build_char_arrays(list(categories), mappings)
    if arrays and len(arrays["chars.mask"]) > _MAX_CLASSES:
        problem = f"characters have more than {_MAX_CLASSES} different combinations of categories"
        errors.add(path, None, problem, "give fewer characters a second category")
    return CharTable(list(categories.values()), arrays)


def _parse_mapping(line: int, columns: list[str]) -> _Mapping:
    if not (match := _RANGE.fullmatch(columns[0])) or len(columns) < 2:
        raise ValueError(
            f"{format_value(' '.join(columns))} is not a mapping",
            "write `0x3041 CATEGORY` or `0x3041..0x309F CATEGORY`",
        )
    first, last = int(match[1], 16), int(match[2] or match[1], 16)
    if not first <= last <= sys.maxunicode:
        raise ValueError(
            f"{format_value(columns[0])} is not a range of code points",
            "put the lower bound first; the maximum is 0x10FFFF",
        )
    return _Mapping(line, first, last, columns[1:])


def _parse_category(columns: list[str], defined_categories: dict[str, Category]) -> Category:
    values = list(map(parse_bounded_integer, columns[1:], (1, 1, MAX_UNKNOWN_LENGTH)))
    if len(columns) != 4 or None in values:
        raise ValueError(
            f"{format_value(' '.join(columns))} is not a category",
            f"write a name, invoke (0 or 1), group (0 or 1) and length (0..{MAX_UNKNOWN_LENGTH})",
        )
    name = columns[0]
    if name in defined_categories:
        raise ValueError(
            f"the category {format_value(name)} is defined twice", "remove one definition"
        )
    if len(defined_categories) == MAX_CATEGORIES:
        raise ValueError(
            f"the category {format_value(name)} exceeds the limit",
            f"define at most {MAX_CATEGORIES} categories",
        )
    invoke, group, length = map(int, columns[1:])
    return {"name": name, "invoke": bool(invoke), "group": bool(group), "length": length}


def _check_category_names(
    path: Path, categories: dict[str, Category], mappings: list[_Mapping], errors: ErrorCollector
) -> None:
    for name in ("DEFAULT", "SPACE"):
        if name not in categories:
            errors.add(
                path, None, f"the category {name} is missing", f"add the line `{name} 0 1 0`"
            )
    for mapping in mappings:
        for name in mapping.names:
            if name not in categories:
                hint = f"define it, or use one of {', '.join(categories)}"
                errors.add(
                    path, mapping.line, f"the category {format_value(name)} is not defined", hint
                )


def _build_char_arrays(names: list[str], mappings: list[_Mapping]) -> Arrays:
    """Number the distinct (primary, mask) pairs in sorted order, regardless of line order."""

    def pack_categories(categories: list[str]) -> int:
        return names.index(categories[0]) << 32 | sum({1 << names.index(c) for c in categories})

    # Assign to the intervals between range bounds, so the time does not depend on range width.
    range_bounds = [end for mapping in mappings for end in (mapping.first, mapping.last + 1)]
    interval_bounds = np.array(sorted({0, sys.maxunicode + 1, *range_bounds}))
    interval_values = np.full(len(interval_bounds) - 1, pack_categories(["DEFAULT"]), np.int64)
    for mapping, (start, stop) in zip(
        mappings, interval_bounds.searchsorted(range_bounds).reshape(-1, 2), strict=True
    ):
        interval_values[start:stop] = pack_categories(mapping.names)
    classes, interval_classes = np.unique(interval_values, return_inverse=True)
    last_change = interval_bounds[np.flatnonzero(np.diff(interval_classes)) + 1].max(
        initial=BMP_SIZE
    )
    return {
        "chars.class": interval_classes.astype(np.uint8).repeat(np.diff(interval_bounds))[
            : last_change + 1
        ],
        "chars.primary": (classes >> 32).astype(np.uint8),
        "chars.mask": (classes & 0xFFFFFFFF).astype("<u4"),
    }
