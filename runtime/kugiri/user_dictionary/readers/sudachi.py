"""The reader for Sudachi's lexicon CSV: V1, whose header names the columns, and positional V0."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import NamedTuple

from kugiri.caching import lazy_attribute
from kugiri.dictionary.features import NO_VALUE
from kugiri.user_dictionary.raw_rows import Row
from kugiri.user_dictionary.readers.context import FORMAT_HINT, ParseContext, pad_row
from kugiri.user_dictionary.readers.japanese import SUDACHI_POS_TAGS, map_tag
from kugiri.user_dictionary.words import EntryAttributes, UserWord, UserWords

#: The columns of a file without a header, in order. Later ones are not read.
_COLUMNS = (
    *("indexform", "leftid", "rightid", "cost", "headword"),
    *(f"pos{level}" for level in range(1, 7)),
    *("readingform", "normalizedform", "dictionaryform", "mode", "splita", "splitb"),
    *("wordstructure", "synonymgroups", "splitc", "userdata", "posid", "referenceid"),
)
_ALIASES = {"surface": "indexform", "writing": "headword"}
_ESCAPE = re.compile(r"\\u(?:([0-9a-fA-F]{4})|\{((?:10|[0-9a-fA-F])?[0-9a-fA-F]{1,4})\})")
_LINE_REFERENCE = re.compile(r"(U?)([0-9]{1,9})")
#: The characters that delimit the units in the fields split_a and split_b.
_UNIT_ESCAPES = {ord(char): f"%{ord(char):02X}" for char in "%/:"}
_MAX_UNITS = 127  # Sudachi's own limit


class _Word(NamedTuple):
    """A row or a system entry that other rows may refer to."""

    key: str
    headword: str
    pos: tuple[str, ...]
    reading: str
    normalized_form: str = ""
    dictionary_form: str = ""
    reference_id: str = ""


def unescape(field: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1] or match[2], 16)), field)


def is_sudachi_row(row: Row) -> bool:
    """Return whether the fifth field repeats the word, where a MeCab row has its tag."""
    if not 12 <= len(row) <= len(_COLUMNS):
        return False
    if row[4] in SUDACHI_POS_TAGS:
        return row[4] == row[0] and row[5] in SUDACHI_POS_TAGS
    headword = unicodedata.normalize("NFKC", row[4]).lower()
    return (len(row) >= 18 and row[5] in SUDACHI_POS_TAGS) or row[0] in (row[4], headword)


def _find_header(context: ParseContext) -> tuple[int, list[str]]:
    """Return the line number and the column names of a V1 header, or (0, [])."""
    for line_number, row in enumerate(context.rows, 1):
        if len(row) > 1:
            names = [re.sub(r"[\s_]", "", field).lower() for field in row]
            names = [_ALIASES.get(name, name) for name in names]
            is_header = {"indexform", "leftid", "readingform"} <= set(names)
            return (line_number, names) if is_header else (0, [])
    return 0, []


def has_sudachi_header(context: ParseContext) -> bool:
    return bool(_find_header(context)[0])


def is_sudachi(context: ParseContext) -> bool:
    return any(map(is_sudachi_row, context.sample_rows))


def strip_sudachi_rows(context: ParseContext) -> list[Row]:
    """Return the rows in the order of _COLUMNS, without the header and the user data."""
    line_number, names = _find_header(context)
    if line_number:
        context.notes.append(f"line {line_number} is the header")
    header, names = context.rows[line_number - 1] if line_number else (), names or list(_COLUMNS)
    indexes = [
        names.index(name) if name in names and name != "userdata" else -1 for name in _COLUMNS
    ]
    rows: list[Row] = [()] * line_number
    for context.line_number, row in enumerate(context.rows[line_number:], line_number + 1):  # noqa: B020
        if row and not header and len(row) < 6:
            raise context.build_error(f"a Sudachi row has 18 fields, got {len(row)}", FORMAT_HINT)
        if header and len(row) > len(header):
            message = f"this row has {len(row)} fields, but the header has {len(header)}"
            raise context.build_error(message, "quote a field that contains a comma")
        fields = (*pad_row(row, len(names)), "")
        rows.append(tuple(fields[index] for index in indexes) if row and row != header else ())
    return rows


def read_sudachi(context: ParseContext) -> UserWords:
    context.rows = strip_sudachi_rows(context)
    return context.read_rows(SudachiReader(context).read_row)


class SudachiReader:
    """Parses rows in the order of _COLUMNS. Ids and costs are not read, but inferred."""

    def __init__(self, context: ParseContext) -> None:
        self._context, self._fields = context, context.dictionary.features.schema["fields"]
        #: Whether the dictionary has SudachiDict's fields, and therefore its tags.
        self._has_sudachi_fields = {"normalized_form", "split_a", "split_b"} <= set(self._fields)

    def read_row(self, row: Row) -> Iterable[UserWord]:
        context, fields = self._context, dict(zip(_COLUMNS, pad_row(row, 23), strict=True))
        word = self._parse_word(row)
        if re.search("[\n\r\t\0]", unescape(",".join(row))):
            raise context.build_error("an escape stands for a line break, a tab or a NUL")
        if (context.parse_integer("left id", fields["leftid"], -(2**15), 2**15 - 1) or 0) < 0:
            context.notes.append(f"line {context.line_number} is not added: its left id is -1")
            return
        if not fields["pos1"]:
            hint = "write the tag in POS1 to POS6; a POS_Id is an index into Sudachi's own table"
            raise context.build_error("the row's POS1 is empty", hint)
        attributes = map_tag(context, "-".join(tag for tag in word.pos[:4] if tag != NO_VALUE))
        # Sudachi folds case and width before matching the key. Kugiri does not, so add both forms.
        for surface in map(context.validate_surface, dict.fromkeys([word.headword, word.key])):
            if units := self._resolve_units(fields["splitc"], word.key):
                yield surface, word.reading, _add_segments(attributes, surface, units)
            elif self._has_sudachi_fields and not self._is_conjugated_here(word, fields):
                splits = [self._format_units(fields[name], word) for name in ("splita", "splitb")]
                details = self._build_details(word, *splits)
                yield surface, word.reading, attributes._replace(details=details)
            else:
                yield context.add_base_form(
                    (surface, word.reading, attributes), word.dictionary_form
                )

    def _is_conjugated_here(self, word: _Word, fields: dict[str, str]) -> bool:
        """Return whether the row is a base form whose other forms must be generated."""
        return (
            word.pos[5].startswith("終止形")
            and word.normalized_form in ("", word.headword)
            and word.headword not in self._listed_lemmas
            and {fields["splita"], fields["splitb"]} <= {"", NO_VALUE}
        )

    @lazy_attribute
    def _rows(self) -> list[Row]:
        """The rows that V0's 0-based line references index."""
        return [pad_row(row, len(_COLUMNS)) for row in self._context.rows if row]

    @lazy_attribute
    def _rows_by_headword(self) -> dict[tuple[str, str], list[Row]]:
        """The rows for each (headword, reading)."""
        rows: dict[tuple[str, str], list[Row]] = {}
        for row in self._rows:
            rows.setdefault((_get_headword(row), unescape(row[11])), []).append(row)
        return rows

    @lazy_attribute
    def _listed_lemmas(self) -> set[str]:
        """The dictionary forms that have a row for another of their forms."""
        return {self._get_lemma(row[13]) for row in self._rows if not row[10].startswith("終止形")}

    def _get_lemma(self, reference: str) -> str:
        if match := _LINE_REFERENCE.fullmatch(reference):
            rows = self._rows[int(match[2]) : int(match[2]) + 1]
            return "".join(map(_get_headword, rows))
        return "" if reference in (NO_VALUE, "-1") else unescape(reference.partition(",")[0])

    def _parse_word(self, row: Row) -> _Word:
        row = pad_row(row, len(_COLUMNS))
        reading, normalized_form = ("" if field == NO_VALUE else field for field in row[11:13])
        if normalized_form.count(",") in (2, 3, 7, 8):  # a reference to a word
            normalized_form = normalized_form.partition(",")[0]
        pos = tuple(unescape(field) or NO_VALUE for field in row[5:11])
        forms = unescape(reading), unescape(normalized_form), self._get_lemma(row[13])
        return _Word(unescape(row[0]), _get_headword(row), pos, *forms, row[22])

    def _build_details(
        self, word: _Word, split_a: str = NO_VALUE, split_b: str = NO_VALUE
    ) -> tuple[str, ...]:
        values = dict(zip(self._fields, word.pos, strict=False)) | {
            "normalized_form": word.normalized_form or word.headword,
            "dictionary_form": word.dictionary_form or word.headword,
            "reading": word.reading or NO_VALUE,
            "split_a": split_a,
            "split_b": split_b,
        }
        return tuple(values.get(name, NO_VALUE) for name in self._fields)

    def _format_units(self, field: str, word: _Word) -> str:
        """Return the value of split_a or split_b that `SplitUnits` reads: `length:features/...`."""
        units = (
            [str(len(unit.key)), *self._build_details(unit)]
            for unit in self._resolve_units(field, word.key)
        )
        parts = (":".join(value.translate(_UNIT_ESCAPES) for value in unit) for unit in units)
        return "/".join(parts) or NO_VALUE

    def _resolve_units(self, field: str, key: str) -> list[_Word]:
        """Return the words that the references in `field` split `key` into.

        A line number of the system lexicon may stand for any system word, provided that only one
        split of `key` results.
        """
        if field in ("", NO_VALUE):
            return []
        if len(references := field.split("/")) > _MAX_UNITS:
            raise self._context.build_error(f"a word has at most {_MAX_UNITS} units")
        splits: dict[int, list[list[_Word]]] = {0: [[]]}  # at most 2 for each end offset
        for reference in references:
            previous, splits, unit = splits, {}, self._resolve_reference(reference)
            for start, prefixes in previous.items():
                for word in [unit] if unit else self._list_system_prefixes(key[start:]):
                    ending_here = splits.setdefault(start + len(word.key), [])
                    ending_here += [[*prefix, word] for prefix in prefixes][: 2 - len(ending_here)]
        if len(complete := splits.get(len(key), [])) != 1:
            raise self._context.build_error(
                f"the units {field!r:.80} do not give exactly one split of {key!r:.60}",
                "write each unit as `headword,six tag fields,reading`, and quote the field",
            )
        return complete[0]

    def _resolve_reference(self, reference: str) -> _Word | None:
        """Return the word that `reference` names, or None for a line of the system lexicon."""
        if match := _LINE_REFERENCE.fullmatch(reference):
            if match[1] and int(match[2]) >= len(self._rows):
                raise self._context.build_error(f"the unit {reference} refers to a missing row")
            return self._parse_word(self._rows[int(match[2])]) if match[1] else None
        headword, *values = map(unescape, reference.split(","))
        if len(values) not in (2, 3, 7, 8) or not headword:
            raise self._context.build_error(
                f"the unit {reference!r:.80} is not `headword,six tag fields,reading`"
            )
        pos_length = 6 if len(values) > 3 else 1  # Otherwise the tag is a POS_Id.
        pos, (reading, reference_id) = tuple(values[:pos_length]), pad_row(values[pos_length:], 2)
        user_words = map(self._parse_word, self._rows_by_headword.get((headword, reading), []))
        candidates = (
            word
            for words in (user_words, self._list_system_words(headword))
            for word in words
            if word.reading == reading
            and (pos_length == 1 or word.pos == pos)
            and word.reference_id in (reference_id, "" if reference_id else word.reference_id)
        )
        default_pos = pos if pos_length > 1 else (NO_VALUE,) * 6
        return next(candidates, _Word(headword, headword, default_pos, reading))

    def _list_system_prefixes(self, text: str) -> list[_Word]:
        prefixes = (text[:length] for length in range(1, min(len(text), 32) + 1))
        return [word for prefix in prefixes for word in self._list_system_words(prefix)[:1]]

    def _list_system_words(self, surface: str) -> list[_Word]:
        """Return the system entries for `surface`, in ascending order of cost."""
        entries = sorted(self._context.dictionary.lookup(surface), key=lambda entry: entry.cost)
        rows = (dict(zip(self._fields, entry.details, strict=False)) for entry in entries)
        names = ("reading", "normalized_form", "dictionary_form")
        return [
            _Word(surface, surface, tuple(row.values())[:6], *(row.get(name, "") for name in names))
            for row in rows
        ]


def _get_headword(row: Row) -> str:
    return unescape(row[0] if row[4] in ("", NO_VALUE) else row[4])


def _add_segments(attributes: EntryAttributes, surface: str, units: list[_Word]) -> EntryAttributes:
    """Return `attributes` with the C units, which Sudachi outputs in place of the word."""
    offsets = list(accumulate((len(unit.key) for unit in units), initial=0))
    if offsets[-1] != len(surface) or len(units) < 2:
        return attributes
    segments = tuple(surface[start:end] for start, end in pairwise(offsets))
    readings = tuple(unit.reading for unit in units)
    return attributes._replace(segments=segments, segment_readings=readings)
