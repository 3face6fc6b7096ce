"""Rows with a field that ends in the middle of a UTF-8 character; JUMAN has six.

MeCab compares bytes, so it accepts them. They cannot be decoded, so the builder skips them.
"""

import codecs
import logging
import re
from collections.abc import Sequence

from kugiri_builder.errors import MAX_ERRORS, format_value

log = logging.getLogger(__name__)

_TRUNCATED_CHARACTER = re.compile(
    rb'(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})(?=[,"\r]|\Z)'
)
#: Text in another encoding may look truncated by chance, but then few rows are valid UTF-8.
_MIN_VALID_ROWS_PER_TRUNCATED_ROW = 10


def find_truncated_rows(rows: Sequence[bytes], encoding: str) -> list[int]:
    """Return the indexes of the truncated rows, or [] if there are other decoding errors too.

    `rows` is a file split at row terminators. If its last item is invalid, the file itself is
    truncated, which is an error.
    """
    if not codecs.lookup(encoding).name.startswith("utf-8") or not _is_utf8(rows[-1]):
        return []
    invalid_indexes = [index for index, row in enumerate(rows) if not _is_utf8(row)]
    valid_row_count = sum(not row.isascii() for row in rows) - len(invalid_indexes)
    are_few = len(invalid_indexes) * _MIN_VALID_ROWS_PER_TRUNCATED_ROW <= valid_row_count
    are_truncated = all(
        _is_utf8(_TRUNCATED_CHARACTER.sub(b"", rows[index])) for index in invalid_indexes
    )
    return invalid_indexes if are_few and are_truncated else []


def warn_of_truncated_rows(rows: Sequence[tuple[str, str]]) -> None:
    """Log a warning for each (location, text) pair in `rows`, up to MAX_ERRORS."""
    for location, row in rows[:MAX_ERRORS]:
        log.warning(
            "%s: skipped %s, which contains a truncated character", location, format_value(row)
        )
    if len(rows) > MAX_ERRORS:
        log.warning("skipped %d more such rows", len(rows) - MAX_ERRORS)


def _is_utf8(row: bytes) -> bool:
    try:
        row.decode()
    except UnicodeError:
        return False
    return True
