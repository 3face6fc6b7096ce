"""The differences between the tokens that two dictionaries give for one text."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from kugiri import Dictionary, Segmenter, TokenBatch

_MAX_EXAMPLES = 3
#: The lines that are analyzed at a time, which bounds the memory for their tokens.
_LINES_PER_BATCH = 20_000
_SPAN_COLUMNS = ["text_index", "start", "end"]
_ATTRIBUTES = ("tag", "reading", "base_form")

#: The 1-based line number of each occurrence of each change.
_Occurrences = dict[tuple[Any, ...], list[int]]


def compare_analyses(
    old: Dictionary, new: Dictionary, lines: list[str], limit: int | None
) -> dict[str, Any]:
    """Return the section "text" of a report, with at most `limit` changes of each kind."""
    segmenters = Segmenter(old), Segmenter(new)
    span_changes: _Occurrences = defaultdict(list)
    attribute_changes: _Occurrences = defaultdict(list)
    for first in range(0, len(lines), _LINES_PER_BATCH):
        texts = lines[first : first + _LINES_PER_BATCH]
        batches = [segmenter.segment_batch(texts) for segmenter in segmenters]
        before, after = map(_build_token_table, batches, (old, new))
        pairs = before.join(after, _SPAN_COLUMNS, "full", coalesce=True, suffix="_new")
        pairs = pairs.sort(_SPAN_COLUMNS)
        unmatched = pairs.filter(pl.col("surface").is_null() | pl.col("surface_new").is_null())
        for index in unmatched["text_index"].unique(maintain_order=True):
            spans = (_get_token_spans(batch, index) for batch in batches)
            for change in _find_span_changes(texts[index], *spans):
                span_changes[change].append(first + index + 1)
        for name in _ATTRIBUTES:
            # The comparison is null, and so false, for a token that only one side has.
            changed = pairs.filter(pl.col(name) != pl.col(f"{name}_new"))
            columns = changed.select("text_index", "surface", name, f"{name}_new")
            for index, surface, old_value, new_value in columns.iter_rows():
                attribute_changes[surface, name, old_value, new_value].append(first + index + 1)
    return {
        "line_count": len(lines),
        "segmentation": _summarize_changes(span_changes, ["old", "new"], limit),
        "attributes": _summarize_changes(
            attribute_changes, ["surface", "attribute", "old", "new"], limit
        ),
    }


def _build_token_table(batch: TokenBatch, dictionary: Dictionary) -> pl.DataFrame:
    """Return a row per token, with _SPAN_COLUMNS, surface and _ATTRIBUTES."""
    levels = dictionary.metadata["schema"]["pos_levels"]
    text_columns = list(dict.fromkeys(["surface", "reading", "base_form", *levels]))
    table = batch.to_polars([*_SPAN_COLUMNS, *text_columns])
    table = table.with_columns(pl.col(text_columns).cast(pl.String))
    tag = pl.concat_str(levels, separator=",", ignore_nulls=True).str.replace(r"(,\*)+$", "")
    return table.select(*_SPAN_COLUMNS, "surface", "reading", "base_form", tag=tag)


def _summarize_changes(
    occurrences: _Occurrences, keys: list[str], limit: int | None
) -> dict[str, Any]:
    """`keys` name the parts of a change. Without a `limit`, an item lists all of its lines."""
    changes = sorted(occurrences, key=lambda change: -len(occurrences[change]))[:limit]
    items = [
        dict(zip(keys, change, strict=True))
        | {
            "count": len(occurrences[change]),
            "lines": list(dict.fromkeys(occurrences[change]))[: limit and _MAX_EXAMPLES],
        }
        for change in changes
    ]
    changed_line_count = len({line for lines in occurrences.values() for line in lines})
    return {"changed_line_count": changed_line_count, "count": len(occurrences), "items": items}


def _get_token_spans(batch: TokenBatch, line_index: int) -> list[tuple[int, int]]:
    rows = slice(*batch.offsets[line_index : line_index + 2])
    return list(zip(batch.start[rows].tolist(), batch.end[rows].tolist(), strict=True))


def _find_span_changes(
    line: str, old: list[tuple[int, int]], new: list[tuple[int, int]]
) -> Iterator[tuple[tuple[str, ...], ...]]:
    """Yield the old and new surfaces of each differing span between shared token starts."""
    shared_starts = sorted(
        {0, len(line)} | {start for start, _ in old} & {start for start, _ in new}
    )
    token_indexes = [
        np.searchsorted([start for start, _ in side], shared_starts).tolist() for side in (old, new)
    ]
    for old_range, new_range in zip(*map(pairwise, token_indexes), strict=True):
        sides = old[slice(*old_range)], new[slice(*new_range)]
        if sides[0] != sides[1]:
            yield tuple(tuple(line[start:end] for start, end in side) for side in sides)
