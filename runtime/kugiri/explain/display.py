"""Escape and align text for display in a terminal."""

import unicodedata
from collections.abc import Container, Sequence


def escape_unprintable(text: str) -> str:
    """Return `text` with control, format and separator characters as escape sequences."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def get_display_width(text: str) -> int:
    """Return the number of terminal columns that the printable `text` occupies."""
    return sum(map(_get_char_width, text))


def _get_char_width(char: str) -> int:
    # Hangul vowel and final jamo combine with the preceding jamo into one syllable block.
    if unicodedata.category(char) in ("Mn", "Me") or "\u1160" <= char <= "\u11ff":
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1


def format_table(rows: Sequence[Sequence[str]], numeric_columns: Container[int] = ()) -> str:
    """Format rows of equal length as aligned columns. `numeric_columns` are right-aligned."""
    escaped_rows = [list(map(escape_unprintable, row)) for row in rows]
    widths = [max(map(get_display_width, column)) for column in zip(*escaped_rows, strict=True)]

    def pad_cell(column: int, cell: str) -> str:
        padding = " " * (widths[column] - get_display_width(cell))
        return padding + cell if column in numeric_columns else cell + padding

    return "\n".join(
        "  ".join(map(pad_cell, range(len(row)), row)).rstrip() for row in escaped_rows
    )
