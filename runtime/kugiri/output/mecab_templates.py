"""The syntax of MeCab's output templates, and its rules for the values that features determine.

The command applies them to columns, and the drop-in modules to one text at a time.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from kugiri.errors import OptionError
from kugiri_formats.layout import MAX_POS_ID
from kugiri_formats.metadata import Metadata

_ESCAPES = dict(zip("0abtnvfrs\\", "\0\a\b\t\n\v\f\r \\", strict=True))
_ELEMENT = re.compile(
    r"""(?P<text>[^%\\]+)
    | (?P<escape>\\.?)
    | %(?:f|F(?P<separator>\\.|.))\[(?P<fields>[0-9]{1,9}(?:,[0-9]{1,9})*)\]
    | %(?P<specifier>ph.?|p.?|.?)""",
    re.VERBOSE | re.DOTALL,
)
#: The reason to reject each of these specifiers, if the caller does not support it.
_SPECIFIER_ERRORS = {
    **dict.fromkeys(
        ["c", "pw", "phl", "phr", "pC", "pn", "pc"],
        "requires --algorithm viterbi, no filters, and no user words that split into segments",
    ),
    **dict.fromkeys(["P", "pP", "pA", "pB"], "requires -m, which computes marginal probabilities"),
    **dict.fromkeys(
        ["pi", "pp"], "refers to MeCab's internal nodes and is not supported; see `kugiri lattice`"
    ),
    "f": "requires field numbers, as in %f[6] or %f[0,1]",
    "F": "requires a separator and field numbers, as in %F-[0,1]",
}
#: The value of `%h` if the dictionary has no pos-id.def.
_DEFAULT_POS_ID = 1


class Specifier(NamedTuple):
    name: str  # without the %


class FeatureList(NamedTuple):
    """`%f[...]` or `%F`."""

    indexes: list[int]
    separator: str

    def join_values(self, values: Iterable[str]) -> str:
        """A value that starts with `*` is omitted, and so is the separator that would follow it."""
        text = prefix = ""
        for value in values:
            if value[:1] == "*":
                prefix = ""
            else:
                text, prefix = text + prefix + value, self.separator
        return text


#: A str is literal text.
Element = str | Specifier | FeatureList


def split_template(template: str, field_count: int, specifiers: Container[str]) -> list[Element]:
    """Return the elements of `template`. `%%` becomes text, and `%M` becomes `%pS` and `%m`.

    Raises:
        OptionError: The template is malformed, or has a specifier that is not in `specifiers`.
    """
    try:
        return list(_iterate_elements(template, field_count, specifiers))
    except OptionError as error:
        raise OptionError(f"in the template '{template}': {error}") from None


def _iterate_elements(
    template: str, field_count: int, specifiers: Container[str]
) -> Iterator[Element]:
    for element in _ELEMENT.finditer(template):
        name = element["specifier"]
        if element["text"] or element["escape"]:
            yield _unescape_text(element[0])
        elif element["fields"]:
            indexes = list(map(int, element["fields"].split(",")))
            if max(indexes) >= field_count:
                raise OptionError(
                    f"field {max(indexes)} is out of range; the dictionary has {field_count} "
                    "fields, numbered from 0 (`kugiri info` lists them)"
                )
            yield FeatureList(indexes, _unescape_text(element["separator"] or "\t"))
        elif name == "%":
            yield name
        elif name == "M":
            yield from (Specifier("pS"), Specifier("m"))
        elif name in specifiers:
            yield Specifier(name)
        else:
            default = "is not a valid specifier; write %% for a percent sign"
            raise OptionError(f"%{name} {_SPECIFIER_ERRORS.get(name, default)}")


def _unescape_text(text: str) -> str:
    if not text.startswith("\\"):
        return text
    if text[1:] not in _ESCAPES:
        raise OptionError(f"{text} is not a valid escape sequence; write \\\\ for a backslash")
    return _ESCAPES[text[1:]]


def build_pos_id_finder(metadata: Metadata) -> Callable[[Sequence[str]], int]:
    """Return the function from a word's features to the id of its first rule in pos-id.def."""
    if not (rules := metadata["pos_ids"]):
        return lambda _: _DEFAULT_POS_ID

    def convert_field(pattern: str) -> str:
        is_alternation = pattern.startswith("(") and pattern.endswith(")")
        values = pattern[1:-1].split("|") if is_alternation else [pattern]
        return ".*\n" if pattern[:1] == "*" else f"(?:{'|'.join(map(re.escape, values))})\n"

    # One group per rule. It matches LF-terminated values.
    groups = ("".join(map(convert_field, rule["pattern"].split(","))) for rule in rules)
    match_rules = re.compile("|".join(f"({group})" for group in groups)).match

    def find_pos_id(values: Sequence[str]) -> int:
        match = match_rules("\n".join([*values, ""]))
        return rules[match.lastindex - 1]["id"] if match and match.lastindex else MAX_POS_ID

    return find_pos_id
