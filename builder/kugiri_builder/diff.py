"""kugiri-build diff: the differences between two dictionaries, and between their outputs."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from kugiri import Dictionary
from kugiri.dictionary.string_tables import quote_field
from kugiri.explain.display import escape_unprintable
from kugiri_builder.convert.flatten import read_flat_rows
from kugiri_builder.sources.data_files import list_data_names
from kugiri_builder.sources.lexicon import NUMERIC_COLUMNS
from kugiri_builder.text_diff import compare_analyses
from kugiri_formats.layout import get_data_array_name

#: These metadata keys are derived from the arrays, which are compared directly.
_DERIVED_KEYS = {"files", "checksum", "counts", "extension", "format_version"}
_ENTRY_TITLES = {"entries": "Entries", "unknown_entries": "Unknown-word entries"}
_TEXT_TITLES = {
    "segmentation": "Lines segmented differently",
    "attributes": "Lines with another tag, reading or base form",
}
_MAX_VALUE_LENGTH = 200


class EntryChanges(NamedTuple):
    """Tables of surface, left_id, right_id, cost and features; `changed` also has new_* columns."""

    added: pl.DataFrame
    removed: pl.DataFrame
    changed: pl.DataFrame


def compare_dictionaries(
    old: Dictionary, new: Dictionary, lines: list[str] | None, limit: int | None
) -> dict[str, Any]:
    """Return the report that `diff --json` prints; docs/building.md describes it.

    Args:
        lines: The text to analyze with both dictionaries, or None.
        limit: The maximum number of items per section, or None for all.
    """
    report: dict[str, Any] = {"settings": list(_diff_settings(old, new))}
    counts = [len(report["settings"])]
    tables = zip(*map(read_flat_rows, (old, new)), strict=True)
    for key, pair in zip(_ENTRY_TITLES, tables, strict=True):
        report[key] = {
            change_type: {"count": len(rows), "items": rows[:limit].drop("occurrence").to_dicts()}
            for change_type, rows in compute_entry_changes(*pair)._asdict().items()
        }
        counts += [section["count"] for section in report[key].values()]
    if lines is not None:
        report["text"] = compare_analyses(old, new, lines, limit)
        counts += [report["text"][key]["count"] for key in _TEXT_TITLES]
    return {"differs": any(counts), **report}


def format_report(report: dict[str, Any], lines: list[str]) -> Iterator[str]:
    """Yield the lines of the text form of `report`. `lines` is the text that it compares."""
    if not report["differs"]:
        yield "No differences"
    settings = list(map(_format_setting, report["settings"]))
    yield from _format_section("Settings changed", settings, len(settings))
    for key, title in _ENTRY_TITLES.items():
        for change_type, section in report[key].items():
            rows = list(map(_format_row, section["items"]))
            yield from _format_section(f"{title} {change_type}", rows, section["count"])
    for key, title in _TEXT_TITLES.items() if "text" in report else ():
        section = report["text"][key]
        if section["count"] or key == "segmentation":
            yield f"{title}: {section['changed_line_count']:,} of {len(lines):,}"
        for item in section["items"]:
            yield f"  {item['count']:,} × {escape_unprintable(_format_text_change(item))}"
            yield from (f"      {n}: {escape_unprintable(lines[n - 1])}" for n in item["lines"])
        if omitted_count := section["count"] - len(section["items"]):
            yield f"  and {omitted_count:,} more"


def compute_entry_changes(old: pl.DataFrame, new: pl.DataFrame) -> EntryChanges:
    """Match rows by surface. One is changed if it kept either its features or its ids and cost."""
    changed = []
    for unchanged_columns in ([*NUMERIC_COLUMNS, "features"], ["features"], NUMERIC_COLUMNS):
        keys = ["surface", *unchanged_columns, "occurrence"]
        occurrence = pl.int_range(pl.len()).over(keys[:-1])  # matches duplicates one to one
        old, new = old.with_columns(occurrence=occurrence), new.with_columns(occurrence=occurrence)
        renamed = new.select(*keys, pl.col(*NUMERIC_COLUMNS, "features").name.prefix("new_"))
        changed.append(old.join(renamed, keys, maintain_order="left"))
        old, new = (
            a.join(b, keys, how="anti", maintain_order="left") for a, b in ((old, new), (new, old))
        )
    parts = new, old, pl.concat(changed[1:])
    return EntryChanges._make(part.sort("surface", maintain_order=True) for part in parts)


def _format_row(row: dict[str, Any]) -> str:
    names = (*NUMERIC_COLUMNS, "features")
    line = ",".join([quote_field(row["surface"]), *(str(row[name]) for name in names)])
    new_values = (
        f"{n} → {row[f'new_{n}']}" for n in names if row.get(f"new_{n}", row[n]) != row[n]
    )
    return "  ".join([line, *new_values])


def _diff_settings(old: Dictionary, new: Dictionary) -> Iterator[dict[str, Any]]:
    before, after = (
        dict(_flatten_metadata({k: v for k, v in d.metadata.items() if k not in _DERIVED_KEYS}))
        for d in (old, new)
    )
    for key in sorted(before.keys() | after.keys()):
        if before.get(key) != after.get(key):
            yield {"key": key, "old": before.get(key), "new": after.get(key)}
    yield from ({"key": key, "description": text} for key, text in _diff_tables(old, new))


def _diff_tables(old: Dictionary, new: Dictionary) -> Iterator[tuple[str, str]]:
    old_matrix, new_matrix = old.arrays["matrix"], new.arrays["matrix"]
    if old_matrix.shape != new_matrix.shape:
        yield "connection costs", f"{old_matrix.shape} ids → {new_matrix.shape}"
    elif count := np.count_nonzero(old_matrix != new_matrix):
        yield "connection costs", f"{count:,} of {old_matrix.size:,} changed"
    if count := np.count_nonzero(_compute_category_names(old) != _compute_category_names(new)):
        yield "categories of characters", f"{count:,} changed"
    tables = (
        name for name in old.arrays | new.arrays if name.startswith(("hmm.", "readings.", "tags."))
    )

    def is_changed(name: str) -> bool:
        return not np.array_equal(old.arrays.get(name, ()), new.arrays.get(name, ()))

    if any(map(is_changed, tables)):
        yield "HMM or character tables", "changed"
    for name in sorted({*list_data_names(old.arrays)} & {*list_data_names(new.arrays)}):
        if is_changed(get_data_array_name(name)):
            yield f"data file {name}", "changed"


def _flatten_metadata(mapping: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        if key == "categories" and not prefix:
            value = {category["name"]: category for category in value}
        if isinstance(value, dict):
            yield from _flatten_metadata(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _compute_category_names(dictionary: Dictionary) -> Any:
    """Return a string per code point: its primary category name, then all its category names."""
    names = [category["name"] for category in dictionary.metadata["categories"]]
    characters = dictionary.char_property
    names_by_class = [
        " ".join([names[primary], *sorted(n for bit, n in enumerate(names) if mask >> bit & 1)])
        for primary, mask in zip(
            characters.primary_category.tolist(), characters.category_mask.tolist(), strict=True
        )
    ]
    return np.array(names_by_class, object)[characters.get_classes(np.arange(0x110000))]


def _format_setting(change: dict[str, Any]) -> str:
    if "description" in change:
        return f"{change['key']}: {change['description']}"
    old, new = (
        "none" if change[side] is None else json.dumps(change[side], ensure_ascii=False)
        for side in ("old", "new")
    )
    is_short = max(len(old), len(new)) <= _MAX_VALUE_LENGTH
    return f"{change['key']}: " + (f"{old} → {new}" if is_short else "changed")


def _format_text_change(item: dict[str, Any]) -> str:
    if "surface" in item:
        return f"{item['surface']}: {item['attribute']} {item['old']} → {item['new']}"
    return " → ".join(" / ".join(item[side]) for side in ("old", "new"))


def _format_section(title: str, lines: list[str], count: int) -> Iterator[str]:
    if count:
        yield f"{title}: {count:,}"
        yield from (f"  {escape_unprintable(line)}" for line in lines)
        if count > len(lines):
            yield f"  and {count - len(lines):,} more"
