"""Validate input texts, and group a stream of texts into batches."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from kugiri.errors import InputTooLargeError

MAX_TEXT_LENGTH = 2**27
#: In characters. Batches start small for a low initial latency, and double up to this size.
MAX_STREAM_BATCH_SIZE = 1 << 18
_INITIAL_STREAM_BATCH_SIZE = 1 << 10
_LINE_OVERHEAD = 8  # Added to each line's length, so that a batch of empty lines is bounded.


def check_text(text: object) -> None:
    if not isinstance(text, str):
        hint = "; decode it first" if isinstance(text, bytes | bytearray) else ""
        raise TypeError(f"text must be a str, not {type(text).__name__}{hint}")
    if len(text) > MAX_TEXT_LENGTH:
        raise InputTooLargeError(
            f"text may have at most {MAX_TEXT_LENGTH:,} characters, got {len(text):,}; "
            "pass its lines to segment_iter"
        )


def collect_texts(texts: Iterable[Any]) -> tuple[list[str], list[int]]:
    """Return the texts with "" for each None, NaN, NaT or pandas.NA, and the indexes of those."""
    _reject_str_and_dataframe(texts)
    to_list = getattr(texts, "to_list", None) or getattr(texts, "to_pylist", None)  # or pyarrow's
    items = to_list() if to_list else list(texts)
    missing = []
    if set(map(type, items)) - {str}:
        missing = [index for index, item in enumerate(items) if is_missing(item)]
        for index in missing:
            items[index] = ""
        for item in items:
            check_text(item)
    check_text(max(items, key=len, default=""))
    return items, missing


def stream_batches(lines: Iterable[Any]) -> Iterator[list[Any]]:
    """Group `lines` into lists of bounded size. On an error, yield the pending lines first."""
    _reject_str_and_dataframe(lines)
    batch: list[Any] = []
    batch_size, max_size = 0, _INITIAL_STREAM_BATCH_SIZE
    try:
        for item in lines:
            line = item.as_py() if hasattr(item, "as_py") else item  # a pyarrow scalar
            if isinstance(line, str):
                batch_size += len(line)
            elif not is_missing(line):
                check_text(line)
            batch_size += _LINE_OVERHEAD
            batch.append(line)
            if batch_size >= max_size:
                yield batch
                batch, batch_size, max_size = [], 0, min(max_size * 2, MAX_STREAM_BATCH_SIZE)
    except Exception:
        yield batch
        raise
    yield batch


def is_missing(item: object) -> bool:
    is_nan = isinstance(item, float | np.floating | np.datetime64) and item != item
    return item is None or is_nan or type(item).__name__ in ("NAType", "NaTType")


def _reject_str_and_dataframe(texts: object) -> None:
    """Both are iterable, but yield characters or columns instead of texts."""
    if hasattr(type(texts), "columns"):
        raise TypeError(
            f"texts must be an iterable of str, got a {type(texts).__name__}; "
            'pass a column, such as table["text"]'
        )
    if isinstance(texts, str | bytes):
        raise TypeError(
            f"texts must be an iterable of str, got a single {type(texts).__name__}; "
            "use segment(text) for one text"
        )
