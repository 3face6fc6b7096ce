"""Translate Rust `regex` syntax, which Lindera uses. Python's `re` silently misparses some."""

import re
from functools import lru_cache

from kugiri.errors import OptionError

#: The first and last character of each range in a class. As in Rust and POSIX, all are ASCII.
_POSIX_CLASSES = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\0\x7f",
    "blank": "\t\t  ",
    "cntrl": "\0\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "upper": "AZ",
    "word": "09AZ__az",
    "xdigit": "09AFaf",
}
_ESCAPE = r"\\(?:[xuU]\{[0-9A-Fa-f]{1,8}\}|b\{[a-z-]+\}|.)"
_NAMED_CLASS = r"\[:(\^?)([a-z]+):\]"
_CLASS_ITEM = re.compile(f"{_ESCAPE}|{_NAMED_CLASS}|&&|--|~~|.", re.DOTALL)
_PATTERN_TOKEN = re.compile(
    rf"{_ESCAPE}|\[\^?\]?(?:\\.|\[:\^?[a-z]+:\]|[^\]\\])*+\]|\(\?<(?![=!])|.", re.DOTALL
)


@lru_cache(256)
def translate_pattern(pattern: str) -> str:
    """Return `pattern` with Rust-only syntax rewritten for Python's `re`."""
    return "".join(map(_translate_token, _PATTERN_TOKEN.findall(pattern)))


def reject_unsupported_syntax(pattern: str) -> None:
    tokens = _PATTERN_TOKEN.findall(pattern)
    for token in tokens:
        class_items = (
            [match[0] for match in _CLASS_ITEM.finditer(token[1:-1])] if token[0] == "[" else []
        )
        if {"&&", "--", "~~"} & set(class_items) or ("[" in class_items and "]" in tokens):
            problem = "nested classes or &&, -- and ~~ in a class; escape a literal with \\"
        elif {"\\p", "\\P"} & {token, *class_items}:
            problem = "\\p{...}; write the characters as ranges, such as [ぁ-ゖ]"
        elif token.startswith("\\b{"):
            problem = f"{token}; write \\b"
        elif unknown := [
            item
            for item in class_items
            if item[:2] == "[:" and item.strip("[:^]") not in _POSIX_CLASSES
        ]:
            problem = f"{unknown[0]}; the classes are {', '.join(_POSIX_CLASSES)}"
        elif re.fullmatch(_NAMED_CLASS, token) and token.strip("[:^]") in _POSIX_CLASSES:
            problem = f"{token} outside a class; write [{token}]"
        else:
            continue
        raise OptionError(f"invalid pattern {pattern!r}: Python's re has no {problem}")


def reject_word_boundary_escapes(pattern: str) -> None:
    """Reject escapes that are ambiguous in a configuration, which may target either library."""
    if {"\\<", "\\>"} & set(_PATTERN_TOKEN.findall(pattern)):
        raise OptionError(
            f"in pattern {pattern!r}, \\< and \\> are word boundaries in Lindera but literal "
            "brackets in Python; write \\b for a boundary, and < or > for a bracket"
        )


def _translate_token(token: str) -> str:
    if token[0] == "[" and len(token) > 1:
        return "[" + _CLASS_ITEM.sub(_translate_class_item, token[1:])
    return {"(?<": "(?P<", "\\z": "\\Z"}.get(token) or _translate_escape(token)


def _translate_escape(token: str) -> str:
    return f"\\U{token[3:-1]:0>8}" if token[:3] in ("\\x{", "\\u{", "\\U{") else token


def _translate_class_item(match: re.Match[str]) -> str:
    if match[2] not in _POSIX_CLASSES:
        return _translate_escape(match[0])
    bounds = [
        ord(bound) + index % 2 for index, bound in enumerate(_POSIX_CLASSES[match[2]])
    ]  # half-open
    if match[1]:
        bounds = [0, *bounds, 0x110000]
    ranges = zip(bounds[::2], bounds[1::2], strict=True)
    return "".join(f"\\U{start:08x}-\\U{stop - 1:08x}" for start, stop in ranges if start < stop)
