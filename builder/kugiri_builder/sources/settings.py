"""dicrc and pos-id.def. Both are optional."""

from pathlib import Path

from kugiri_builder.errors import ErrorCollector, format_value
from kugiri_builder.sources.text import (
    DICRC_FILE,
    POS_ID_FILE,
    parse_bounded_integer,
    read_numbered_lines,
)
from kugiri_formats.layout import MAX_POS_ID
from kugiri_formats.metadata import PosId

#: These describe the source files rather than the dictionary, so the artifact omits them.
CHARSET_KEYS = ("dictionary-charset", "config-charset")


def read_declared_encoding(directory: Path) -> str | None:
    """Return the encoding that the dicrc declares. Its keys are ASCII, so Latin-1 can read them."""
    settings = _read_settings(directory / DICRC_FILE, "latin-1", ErrorCollector())
    return next((settings[key].strip() for key in CHARSET_KEYS if key in settings), None)


def read_dicrc(directory: Path, encoding: str, errors: ErrorCollector) -> dict[str, str]:
    settings = _read_settings(directory / DICRC_FILE, encoding, errors)
    return {key: value for key, value in settings.items() if key not in CHARSET_KEYS}


def _read_settings(path: Path, encoding: str, errors: ErrorCollector) -> dict[str, str]:
    settings: dict[str, str] = {}
    for line_number, line in read_numbered_lines(path, encoding, errors) if path.exists() else ():
        if line.lstrip().startswith((";", "#")):
            continue
        key, equals, value = line.partition("=")
        if equals and key.strip():
            # As in MeCab, the first value of a repeated key wins, and trailing spaces are kept.
            settings.setdefault(key.strip(), value.lstrip(" \t"))
        else:
            hint = "write `key = value`, or start a comment with ;"
            errors.add(path, line_number, f"{format_value(line)} is not a setting", hint)
    return settings


def read_pos_ids(directory: Path, encoding: str, errors: ErrorCollector) -> list[PosId]:
    path = directory / POS_ID_FILE
    pos_ids: list[PosId] = []
    for line_number, line in read_numbered_lines(path, encoding, errors) if path.exists() else ():
        *pattern, id_text = line.split()
        if len(pattern) == 1 and (pos_id := parse_bounded_integer(id_text, MAX_POS_ID)) is not None:
            pos_ids.append({"pattern": pattern[0], "id": pos_id})
        else:
            hint = f"write a feature pattern, a space and a number up to {MAX_POS_ID}"
            errors.add(path, line_number, f"{format_value(line)} is not a pattern and an id", hint)
    return pos_ids
