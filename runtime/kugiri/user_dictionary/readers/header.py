"""The `table` format, in which a header or the option `columns` gives the order of the columns."""

import logging
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from kugiri.dictionary.features import NO_VALUE
from kugiri.user_dictionary.raw_rows import Row
from kugiri.user_dictionary.readers.columns import ROLES, fold_header, identify_column
from kugiri.user_dictionary.readers.context import (
    KANA,
    KANJI_CHAR,
    NUMBER,
    ParseContext,
    has_tag_syntax,
    is_majority,
)
from kugiri.user_dictionary.readers.mixed import read_mixed
from kugiri.user_dictionary.readers.rows import (
    has_mecab_numbers,
    is_kuromoji_row,
    parse_segmented_word,
    strip_kuromoji_comment,
)
from kugiri.user_dictionary.words import NO_ATTRIBUTES, EntryAttributes, UserWord, UserWords

#: Number of non-empty rows to search for a header, which may follow titles and notes.
_MAX_HEADER_ROWS = 8

Roles = Sequence[str | None]


def list_leading_rows(
    context: ParseContext, identify: Callable[[str], str | None] = identify_column
) -> list[tuple[int, Row]]:
    """Return (line number, row) for the leading rows, up to the first with several fields."""
    leading_rows = []
    for line_number, row in _iter_first_rows(context):
        leading_rows.append((line_number, row))
        if len(row) > 1 and (sum(map(bool, row)) > 1 or identify(row[-1])):
            break
    return leading_rows


def _iter_first_rows(context: ParseContext) -> Iterable[tuple[int, Row]]:
    nonempty_rows = ((line_number, row) for line_number, row in enumerate(context.rows, 1) if row)
    return islice(nonempty_rows, _MAX_HEADER_ROWS)


def has_word_column(context: ParseContext) -> bool:
    rows = [row for _, row in list_leading_rows(context) if len(row) > 1]
    return any("word" in map(identify_column, row) for row in rows)


def is_table(context: ParseContext) -> bool:
    """Return whether there is a header with a word column. Raise an error for any other header."""
    if not (leading_rows := list_leading_rows(context)):
        return False
    if context.column_count == 1:
        # `Word` and `単語` may be data, so require a lower-case name and no other ASCII row.
        name, data_rows = leading_rows[0][1][0], context.rows[leading_rows[0][0] :]
        is_header = name.isascii() and name.islower() and identify_column(name) == "word"
        return (
            is_header and any(data_rows) and not any(row[0].isascii() for row in data_rows if row)
        )
    context.line_number, row = leading_rows[-1]
    roles = list(map(identify_column, row))
    if len(row) < 2 or not any(roles) or _is_entry(context, row, roles):
        return False
    if "word" not in roles:
        raise context.build_error("the header has no word column", "name that column `word`")
    if roles[0] and len(set(roles) - {None}) == 1 and not row[0].islower():
        text = ",".join(row)
        raise context.build_ambiguity_error(text, table="a header", mixed="a word with its own tag")
    return True


def _is_entry(context: ParseContext, row: Row, roles: Roles) -> bool:
    """Return whether a row that contains a column name is data, like `単語,名詞` or `意味,イミ`."""
    if (
        is_kuromoji_row(row)
        or (len(row) > 4 and has_mecab_numbers(row))
        or NUMBER.fullmatch(row[1])
    ):
        return True
    if any(field.endswith(("名詞", "動詞", "形容詞")) for field in row):
        return True
    if len(set(roles).intersection([*ROLES, "unused"])) > 1:
        return False
    # With one known name, any other field that has the form of a value decides.
    accepts_any_kana = "word" in roles[1:] or not (KANJI_CHAR.search(row[0]) or "reading" in roles)
    first_index = 0 if "word" in roles else 1
    return any(
        NUMBER.fullmatch(field)
        or (context.is_tag(field) and (has_tag_syntax(field) or not row[0].islower()))
        or (KANA.fullmatch(field) and accepts_any_kana)
        or (not {"word", "other"} <= set(roles) and context.is_reading(field, row[0]))
        for field, role in zip(row[first_index:5], roles[first_index:5], strict=True)
        if not role
    )


def _find_header(context: ParseContext) -> tuple[int, Roles]:
    """Return the header's line number, or 0 if there is none, and the role of each column."""
    names = {
        role: fold_header(name) for role, name in context.columns.items() if isinstance(name, str)
    }
    leading_rows = list_leading_rows(context)
    if names:
        candidates = [
            (line_number, row)
            for line_number, row in _iter_first_rows(context)
            if set(map(fold_header, row)).issuperset(names.values())
        ]
    else:
        candidates = [
            (line_number, row)
            for line_number, row in leading_rows
            if "word" in map(identify_column, row)
            or (context.columns and sum(map(bool, map(identify_column, row))) > 1)
        ]
    context.line_number, header = max(candidates, key=lambda item: len(item[1]), default=(0, ()))
    line_number, folded = context.line_number, list(map(fold_header, header))
    roles = [None if role in context.columns else role for role in map(identify_column, header)]
    roles = roles or [None] * context.column_count
    context.line_number = line_number or (leading_rows[-1][0] if leading_rows else 1)
    if names and not header:
        expected = " and ".join(repr(context.columns[role]) for role in names)
        raise context.build_error(f"no header has the column {expected}")
    indexes = {
        role: folded.index(names[role]) if isinstance(name, str) else name - 1
        for role, name in context.columns.items()
        if name is not None
    }
    for role, index in indexes.items():
        if index >= len(roles):
            raise context.build_error(f"{role} is column {index + 1}, but there are {len(roles)}")
        if list(indexes.values()).count(index) > 1:
            raise context.build_error(f"columns gives column {index + 1} more than one role")
        roles[index] = role
    if "word" not in roles:
        raise context.build_error(
            "no header with a word column was found", "name that column `word`"
        )
    return line_number, roles


def remove_header(context: ParseContext, line_number: int) -> Row:
    """Empty the header's row and the titles above it, and return the header."""
    header = context.rows[line_number - 1] if line_number else ()
    for title_line_number, title in enumerate(context.rows[:line_number], 1):
        if title:
            kind = "the header" if title is header else f"a title: {' '.join(title)}"
            context.notes.append(f"line {title_line_number} is {kind}")
    # Concatenated files repeat their header.
    rows = [() if row == header and len(row) > 1 else row for row in context.rows[line_number:]]
    context.rows = [*[()] * line_number, *rows]
    return header


def has_positional_columns(context: ParseContext, roles: Roles) -> bool:
    """Return whether the columns are in MeCab's or Kuromoji's order, whatever their names."""
    if roles[0] != "word" or len(roles) < 4 or context.columns:
        return False
    rows, names = list(islice(filter(None, context.rows), 100)), list(roles[1:4])
    if {"pos", "reading", "unused", "other"}.isdisjoint(names) and any(
        map(has_mecab_numbers, rows)
    ):
        return names != ["right_id", "left_id", "cost"] and "cost" not in names[:2]
    return names[0] is None and is_majority(map(is_kuromoji_row, rows))


def select_columns(context: ParseContext, roles: Roles) -> list[Row]:
    """Return the rows with one field for each of ROLES, in that order."""
    indexes = [roles.index(role) if role in roles else len(roles) for role in ROLES]
    padding, rows = ("",) * (len(roles) + 1), list[Row]()
    for context.line_number, row in enumerate(context.rows, 1):  # noqa: B020
        if len(row) > len(roles):
            message = f"this row has {len(row)} fields, but the header has {len(roles)}"
            raise context.build_error(
                message, "name each column, and quote a word that contains a comma"
            )
        fields = tuple(map((*row, *padding).__getitem__, indexes))
        is_empty = not row or (not fields[0] and "".join(row).isdigit())  # only a row number
        rows.append(() if is_empty else fields)
    return rows


def strip_table(context: ParseContext) -> list[Row]:
    """Return a table with a standard header, no titles, and only the columns that are read."""
    line_number, roles = _find_header(context)
    header = remove_header(context, line_number)
    if has_positional_columns(context, roles):
        return [header, *map(strip_kuromoji_comment, context.rows[1:])]
    return [ROLES, *select_columns(context, roles)[bool(line_number) :]]


def read_table(context: ParseContext) -> UserWords:
    line_number, roles = _find_header(context)
    header = remove_header(context, line_number)
    if has_positional_columns(context, roles):
        return read_mixed(context)
    ignored_names = [
        name
        for index, (name, role) in enumerate(zip(header, roles, strict=False))
        if name and role != "unused" and (role not in ROLES or roles.index(role) != index)
    ]
    if ignored_names and not context.columns:
        logging.getLogger("kugiri").warning(
            "%s: columns with unknown names are ignored: %s. "
            "To read one, map it with --user-columns (in Python, columns=)",
            context.origin,
            ", ".join(map(repr, ignored_names)),
        )
    return read_columns(context, roles)


def read_columns(context: ParseContext, roles: Roles) -> UserWords:
    context.rows = select_columns(context, roles)
    attributes_by_tag = {"": NO_ATTRIBUTES, NO_VALUE: NO_ATTRIBUTES}

    def parse_row(row: Row) -> Iterable[UserWord]:
        surface, tag, reading, segments, *numbers, base_form = row
        if tag not in attributes_by_tag:
            attributes_by_tag[tag] = EntryAttributes(tag)
        attributes = attributes_by_tag[tag]
        if segments:
            surface, reading, attributes = parse_segmented_word(
                context, surface, segments, reading, attributes.tag
            )
        if any(numbers):
            left_id, right_id, cost = context.parse_ids_and_cost(*numbers)
            attributes = attributes._replace(left_id=left_id, right_id=right_id, cost=cost)
        word = context.validate_surface(surface), reading, attributes
        if base_form and attributes.segments and base_form != surface:
            raise context.build_error("a word that is output as segments has no base form")
        return (context.add_base_form(word, base_form) if base_form else word,)

    return context.read_rows(parse_row)
