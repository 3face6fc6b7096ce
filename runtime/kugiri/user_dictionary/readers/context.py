"""The rows being parsed, with the dictionary queries and validation that all readers share."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TypeVar

from kugiri.caching import lazy_attribute
from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.features import NO_VALUE
from kugiri.kernels.scripts import KANJI
from kugiri.text.code_points import to_code_points
from kugiri.user_dictionary.context_ids import classify_endings, get_context_id_estimator
from kugiri.user_dictionary.raw_rows import Row
from kugiri.user_dictionary.words import EntryAttributes, UserWord, UserWords
from kugiri_formats.errors import SourceError
from kugiri_formats.layout import MAX_SURFACE_LENGTH, MAX_WORD_COST

Item = TypeVar("Item")
#: From a column's role to its header, to its 1-based number, or to None if it is not read.
Columns = dict[str, str | int | None]

MAX_FREQUENCY = 10**13
#: Also matches spreadsheet formatting: thousands separators and a zero fraction.
INTEGER = re.compile(r"([-+−]?)(\d{1,30}|\d{1,3}(?:,\d{3}){1,9})(?:\.0*)?")
NUMBER = re.compile(r"[-+−]?\d++(?:[,.'\xa0\u202f ]\d++)*+(?:[eE][-+]?\d++)?")
KANA = re.compile(r"[ぁ-ヿｦ-ﾟ]+")
KANJI_CHAR = re.compile(f"[{KANJI}]")
#: Separators that users type in place of the file's delimiter.
INFORMAL_SEPARATOR = re.compile(r"\s*+[，;|]\s*+|\s++")

#: Matches カスタム名詞, 名詞-商品, NNP, VV+EP and nz, whether or not the dictionary has them.
_TAG_SYNTAX = re.compile(
    r"\w*(?:詞|词|명사)(?:[-,]\S+)?|(?:カスタム|ユーザー?|自定义|사용자|(?i:custom))\w*"
    r"|[NVMJEXS][A-Z]{1,2}(?:\+[A-Z]{2,3})*|[a-z]{1,2}"
)
_AMBIGUOUS_DECIMAL = re.compile(r"[-+−]?[1-9]\d{0,2}\.000")
_SAMPLE_SIZE = 500
_TO_KATAKANA = {code: code + 0x60 for code in range(ord("ぁ"), ord("ゖ") + 1)}
_MAX_PREFIX_LENGTH = 6


class ParseContext:
    """Parser state for one file or list.

    `rows[i]` is line i + 1. Blank lines and comments are empty rows.
    """

    def __init__(
        self, origin: str, rows: list[Row], dictionary: Dictionary | None, is_file: bool = False
    ) -> None:
        """With `dictionary` None, rows can be split and their comments removed, but not parsed."""
        self.origin, self.rows, self._dictionary, self.is_file = origin, rows, dictionary, is_file
        self.has_frequencies = dictionary is not None and bool(dictionary.metadata["frequencies"])
        self.is_tag: Callable[[str], bool] = cache(
            has_tag_syntax if dictionary is None else get_context_id_estimator(dictionary).has_tag
        )
        #: The value of the option `columns`.
        self.columns: Columns = {}
        #: A file's text, lines and field separator. All are empty for a list.
        self.text, self.lines, self.separator = "", list[str](), ""
        #: The error for an unclosed quote. It is raised only if the format has quoting.
        self.quote_error: SourceError | None = None
        #: The number of the line being parsed, for error messages.
        self.line_number = 0
        #: Descriptions of skipped lines, for `kugiri check-user`.
        self.notes: list[str] = []
        #: Cache of other tools' tags, mapped to the dictionary's tags.
        self.mapped_tags: dict[str, EntryAttributes] = {}

    @property
    def dictionary(self) -> Dictionary:
        assert self._dictionary is not None
        return self._dictionary

    @lazy_attribute
    def column_count(self) -> int:
        return max(map(len, self.rows), default=0)

    @lazy_attribute
    def sample_rows(self) -> list[Row]:
        """Evenly spaced rows, excluding blank rows and comments, for majority tests."""
        return [row for row in sample_evenly(list(filter(None, self.rows))) if row[0][:1] != "#"]

    @lazy_attribute
    def splittable_lines(self) -> list[tuple[int, str]]:
        """(line number, field) of each single-field row that contains an INFORMAL_SEPARATOR."""
        if not INFORMAL_SEPARATOR.search("".join([row[0] for row in self.rows if len(row) == 1])):
            return []
        single_fields = (
            (line_number, row[0]) for line_number, row in enumerate(self.rows, 1) if len(row) == 1
        )
        return [
            (line_number, field)
            for line_number, field in single_fields
            if INFORMAL_SEPARATOR.search(field)
        ]

    def read_rows(self, parse_row: Callable[[Row], Iterable[UserWord]]) -> UserWords:
        """Return the words that `parse_row` yields for each non-empty row."""
        words: list[UserWord] = []
        for self.line_number, row in enumerate(self.rows, 1):  # noqa: B020
            if row:
                words += parse_row(row)
        return UserWords.from_rows(words)

    def validate_surface(self, surface: str) -> str:
        if not surface:
            raise self.build_error("the row's word is empty")
        if len(surface) > MAX_SURFACE_LENGTH:
            limit = f"the maximum word length is {MAX_SURFACE_LENGTH} characters"
            raise self.build_error(f"{limit}, got {len(surface):,}")
        return surface

    def parse_integer(self, name: str, field: str, minimum: int, maximum: int) -> int | None:
        """Return `field` as an integer in `minimum..maximum`, or None if it is empty or `*`."""
        if field in ("", NO_VALUE):
            return None
        if not (match := INTEGER.fullmatch(field)):
            raise self.build_error(f"{name} {field!r:.40} is not an integer", ROW_SYNTAX_HINT)
        if self.is_file and _AMBIGUOUS_DECIMAL.fullmatch(field):
            message = f"{name} {field} may be {field[:-4]} or {field.replace('.', '')}"
            raise self.build_error(message, "write it without a decimal point")
        value = int(match[1].replace("−", "-") + match[2].replace(",", ""))
        if not minimum <= value <= maximum:
            message = f"{name} {value} is out of range; {self.dictionary.name} allows"
            raise self.build_error(
                f"{message} {minimum}..{maximum}", "leave it blank to have it inferred"
            )
        return value

    def parse_ids_and_cost(
        self, left: str, right: str, cost: str
    ) -> tuple[int | None, int | None, int | None]:
        left_count, right_count = self.dictionary.arrays["matrix"].shape
        return (
            None if left == "-1" else self.parse_integer("left id", left, 0, left_count - 1),
            None if right == "-1" else self.parse_integer("right id", right, 0, right_count - 1),
            self.parse_integer("cost", cost, -MAX_WORD_COST, MAX_WORD_COST),
        )

    def is_reading(self, field: str, word: str) -> bool:
        """Return whether `field` is kana that starts with a known reading of a prefix of `word`."""
        if self._dictionary is None or not KANA.fullmatch(field) or not KANJI_CHAR.search(word):
            return False
        if (reading_field := self.dictionary.features.role_fields["reading"]) is None:
            return False
        if run := KANA.match(word):
            reading, prefix = to_katakana(field), to_katakana(run[0])
            return reading.startswith(prefix) and self.is_reading(
                reading[len(prefix) :], word[run.end() :]
            )
        prefixes = {word[:length] for length in range(1, _MAX_PREFIX_LENGTH + 1)}
        entries = (entry for prefix in prefixes for entry in self.dictionary.lookup(prefix))
        known_readings = (
            reading
            for entry in entries
            for reading in entry.details[reading_field : reading_field + 1]
        )
        return to_katakana(field).startswith(tuple(filter(None, known_readings)))

    def build_details(self, surface: str, tag: str, **values: str) -> tuple[str, ...]:
        """Return the features that are inferred for a word, with the fields `values` replaced."""
        estimator, features = get_context_id_estimator(self.dictionary), self.dictionary.features
        constraints = estimator.parse_tag(tag)
        ending = classify_endings(to_code_points(surface[-1])).item()
        grammar = estimator.estimate_defaults(constraints, ending).details
        details = [*grammar, *[NO_VALUE] * (features.field_count - len(grammar))]
        if tag and not constraints:
            for depth, field in enumerate(estimator.pos_fields):
                details[field] = NO_VALUE if depth else tag
        for name, value in values.items():
            details[features.get_field_index(name)] = value
        return tuple(details)

    def add_base_form(self, word: UserWord, base_form: str) -> UserWord:
        """Return `word` with `base_form` in its features, if the dictionary has such a field."""
        surface, reading, attributes = word
        field_name = self.dictionary.features.schema["base_form"]
        if base_form in ("", NO_VALUE, surface) or field_name is None:
            return word
        details = self.build_details(surface, attributes.tag, **{field_name: base_form})
        return surface, reading, attributes._replace(details=details)

    def build_error(self, message: str, hint: str = "") -> SourceError:
        return SourceError(self.origin, self.line_number, message, hint)

    def build_ambiguity_error(self, text: str, **interpretations: str) -> SourceError:
        """Return the error for `text` that has several interpretations.

        Each keyword is the format that selects that interpretation, except `commas`, which asks the
        user to insert commas.
        """
        alternatives = (
            f"{meaning} ({'put commas between them' if name == 'commas' else f'format {name}'})"
            for name, meaning in interpretations.items()
        )
        return self.build_error(f"{text!r:.80} may be {', or '.join(alternatives)}", FORMAT_HINT)


FORMAT_HINT = "name the format with --user-format (in Python, UserDictionary(..., format=))"
ROW_SYNTAX_HINT = (
    "a row is `word`, `word,pos,reading`, `word,segments,readings,pos` "
    "or `word,left id,right id,cost,features...`; quote a word that contains a comma"
)


def has_tag_syntax(field: str) -> bool:
    return bool(_TAG_SYNTAX.fullmatch(field))


def sample_evenly(items: list[Item]) -> list[Item]:
    return items[:: len(items) // _SAMPLE_SIZE + 1]


def is_majority(conditions: Iterable[object]) -> bool:
    flags = list(map(bool, conditions))
    return 2 * sum(flags) > len(flags)


def pad_row(row: Sequence[str], field_count: int) -> tuple[str, ...]:
    return (*row, *[""] * field_count)[:field_count]


def to_katakana(reading: str) -> str:
    return unicodedata.normalize("NFKC", reading).translate(_TO_KATAKANA)
