"""Parse MeCab's feature.def and rewrite.def, and apply them to arrays of feature keys."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kugiri.kernels.types import Int64Array
from kugiri_builder.errors import ErrorCollector, format_value
from kugiri_builder.sources.text import read_numbered_lines
from kugiri_builder.train.keys import NO_KEY, combine_keys, hash_value

FEATURE_FILE, REWRITE_FILE = "feature.def", "rewrite.def"
_SECTIONS = ("unigram", "left", "right")
_MACRO = re.compile(r"%(?:([FLR])(\??)\[([0-9]{1,3})\]|(.?))")
_MACROS = {"UNIGRAM": "Ftuw", "BIGRAM": "LRlr"}
_REFERENCE = re.compile(r"(\$[0-9]{1,3})")


class Macro(NamedTuple):
    """A template macro: %F?[2] is ("F", 2, True), and %t is ("t", None, False)."""

    letter: str
    field: int | None
    needs_value: bool


class RewriteRule(NamedTuple):
    pattern: list[str]
    output: list[str]


class Templates(NamedTuple):
    unigrams: list[list[Macro]]
    bigrams: list[list[Macro]]
    rules: dict[str, list[RewriteRule]]  # keyed by section name


def read_templates(directory: Path, encoding: str, errors: ErrorCollector) -> Templates:
    """Parse feature.def and the optional rewrite.def in `directory`, collecting `errors`."""
    path = directory / FEATURE_FILE
    templates: dict[str, list[list[Macro]]] = {kind: [] for kind in _MACROS}
    for line_number, line in read_numbered_lines(path, encoding, errors):
        kind, *template = line.split()
        if kind.startswith("#"):
            continue
        if kind not in templates or not template:
            message = f"expected UNIGRAM or BIGRAM and a template, got {format_value(line)}"
            errors.add(path, line_number, message)
            continue
        macros = []
        for match in _MACRO.finditer(template[0]):
            letter = match[1] or match[4]
            if letter and letter in _MACROS[kind] and (match[1] or letter.islower()):
                macros.append(Macro(letter, int(match[3]) if match[1] else None, bool(match[2])))
            else:
                hint = "UNIGRAM takes %F[n], %F?[n], %t, %u and %w; BIGRAM %L[n], %R[n], %l and %r"
                errors.add(
                    path, line_number, f"{format_value(match[0])} is not a {kind} macro", hint
                )
        templates[kind].append(macros)
    if path not in errors and not any(templates.values()):
        errors.add(
            path, None, "the file has no templates", "remove it to use the built-in features"
        )
    rules = _read_rules(directory / REWRITE_FILE, encoding, errors)
    return Templates(templates["UNIGRAM"], templates["BIGRAM"], rules)


def _read_rules(path: Path, encoding: str, errors: ErrorCollector) -> dict[str, list[RewriteRule]]:
    rules: dict[str, list[RewriteRule]] = {section: [] for section in _SECTIONS}
    headers = {f"[{section} rewrite]": rules[section] for section in _SECTIONS}
    section_rules = None
    for line_number, line in read_numbered_lines(path, encoding, errors) if path.exists() else ():
        parts = re.split(r"[ \t]+", line.strip(" \t"), maxsplit=1)
        if parts[0].startswith("#"):
            continue
        if " ".join(parts) in headers:
            section_rules = headers[" ".join(parts)]
        elif section_rules is None or len(parts) < 2:
            hint = f"write a pattern, a space and its output, under one of {', '.join(headers)}"
            errors.add(
                path, line_number, f"{format_value(line)} is not a rule of any section", hint
            )
        else:
            section_rules.append(RewriteRule(*(next(csv.reader([part])) for part in parts)))
    return rules


def apply_rewrite_rules(fields: list[Int64Array], rules: list[RewriteRule]) -> list[Int64Array]:
    """Return the keys of each entry's fields after its first matching rule, if there is one.

    `fields` and the result have one array, (entries,), per field. NO_KEY marks an absent field.
    """
    entry_count = len(fields[0])
    width = max([len(fields)] + [len(rule.output) for rule in rules])
    result = np.full((width, entry_count), NO_KEY)
    result[: len(fields)] = fields
    is_unmatched = np.ones(entry_count, np.bool_)
    for pattern, output in rules:
        if len(pattern) > len(fields):
            continue
        rows = np.flatnonzero(is_unmatched)
        for field, expected in zip(fields, pattern, strict=False):
            if expected != "*":
                is_choice = expected.startswith("(") and expected.endswith(")")
                choices = expected[1:-1].split("|") if is_choice else [expected]
                rows = rows[np.isin(field[rows], list(map(hash_value, choices)))]
        rows = rows[fields[len(pattern) - 1][rows] != NO_KEY]
        is_unmatched[rows] = False
        result[len(output) :, rows] = NO_KEY
        for index, value in enumerate(output):
            parts = [
                _expand_output_part(part, fields, rows) for part in _REFERENCE.split(value) if part
            ]
            result[index, rows] = parts[0] if len(parts) == 1 else combine_keys(parts, len(rows))
    return list(result)


def _expand_output_part(part: str, fields: list[Int64Array], rows: Int64Array) -> Int64Array:
    """Return the keys, for `rows`, of a literal or of a field reference such as $2."""
    if not _REFERENCE.fullmatch(part):
        return np.full(len(rows), hash_value(part))
    field_number = int(part[1:])
    return (
        fields[field_number - 1][rows]
        if 0 < field_number <= len(fields)
        else np.full(len(rows), NO_KEY)
    )


def combine_row_keys(fields: list[Int64Array]) -> Int64Array:
    """Hash all `fields` into one key per entry. An absent field does not make it NO_KEY."""
    return combine_keys((field | 1 for field in fields), len(fields[0]))


def compute_template_keys(
    macros: list[Macro], fields: list[Int64Array], macro_keys: dict[str, Int64Array]
) -> Int64Array:
    """Return each entry's key for the template that consists of `macros`.

    `macro_keys` holds the keys of %t and %w. The macros %u, %l and %r expand to all of `fields`.
    """
    parts, entry_count = [], len(fields[0])
    for letter, field, needs_value in macros:
        if field is None:
            parts.append(macro_keys[letter] if letter in macro_keys else combine_row_keys(fields))
        elif field >= len(fields):
            parts.append(np.full(entry_count, NO_KEY))
        elif needs_value:
            is_empty = (fields[field] == hash_value("*")) | (fields[field] == hash_value(""))
            parts.append(np.where(is_empty, NO_KEY, fields[field]))
        else:
            parts.append(fields[field])
    return combine_keys(parts, entry_count)
