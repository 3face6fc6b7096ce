"""Pair the brackets and quotation marks of a text."""

import re

OPENERS = "([{（［｛「『｢【〔〖〈《“‘«〝"
CLOSERS = ")]}）］｝」』｣】〕〗〉》”’»〟"
SYMMETRIC_QUOTES = "\"'＂"
#: Two marks that are further apart are more likely unrelated typing errors than a pair.
MAX_PAIR_LENGTH = 2000

#: The kind of each mark is its opener. Full-width and half-width forms are often mixed in a pair.
_KINDS = dict(zip(OPENERS + CLOSERS, OPENERS * 2, strict=True))
_KINDS |= dict(zip("（）［］｛｝｢｣〞＂\"'", '(([[{{「「〝""\'', strict=True))
_MARK = re.compile(f"[{re.escape(''.join(_KINDS))}\n\r\u2029]")
_BLANK_LINE = re.compile(r"(?:\r\n?+|\n)[^\S\r\n]*+[\r\n]|\u2029")
#: Marks that are not brackets: an apostrophe, an elision such as '90s, and an emoticon's mouth.
_NON_BRACKET = re.compile(
    r"(?<=[A-Za-zÀ-ɏ0-9])['’][A-Za-zÀ-ɏ]|['‘’](?:\d0s|em|tis|til|cause)\b"
    r"|(?:(?<=[:;])|(?<=[:;]-))\((?!\S)"
)


def pair_brackets(text: str) -> dict[int, int]:
    """Return the offset of each paired closing mark, by the offset of its opening mark.

    Pairs nest, and never span a blank line. Each mark is pushed and popped at most once.
    """
    pairs: dict[int, int] = {}
    open_offsets: dict[str, list[int]] = {}
    for match in _MARK.finditer(text):
        mark, offset = match[0], match.start()
        if mark not in _KINDS:
            if open_offsets and _BLANK_LINE.match(text, offset):
                open_offsets.clear()
            continue
        if mark in "'‘’(" and _NON_BRACKET.match(text, offset):
            continue
        stack = open_offsets.setdefault(_KINDS[mark], [])
        if stack and offset - stack[-1] > MAX_PAIR_LENGTH:
            stack.clear()
        can_open = mark in OPENERS
        can_close = not can_open
        if mark in SYMMETRIC_QUOTES:
            can_open, can_close = _classify_symmetric_quote(text, offset)
        if can_close and stack:
            start = stack.pop()
            pairs[start] = offset
            for inner_offsets in open_offsets.values():
                while inner_offsets and inner_offsets[-1] > start:
                    inner_offsets.pop()
        elif can_open:
            if mark in SYMMETRIC_QUOTES:
                stack.clear()  # These do not nest, so the previous one was never closed.
            stack.append(offset)
    return pairs


def _classify_symmetric_quote(text: str, offset: int) -> tuple[bool, bool]:
    """Return whether the quotation mark at `offset` can open, and whether it can close."""
    previous, following = text[offset - 1 : offset] or " ", text[offset + 1 : offset + 2] or " "
    is_suffix = previous.isascii() and previous.isalnum()  # As in 27" and users'.
    return not (following.isspace() or is_suffix), not previous.isspace()
