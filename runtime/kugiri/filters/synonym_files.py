"""Read synonyms in Solr's format or Sudachi's, and reject tables whose columns are not words."""

import csv
import re
from typing import Any, NamedTuple

from kugiri.filters.word_files import read_lines
from kugiri_formats.errors import SourceError

_ARROWS = ("=>", "＝＞")
#: Solr's comma, and the separators that Japanese keyboards and spreadsheets produce instead.
_SEPARATORS = ",，、\t;"
_LEXEME = re.compile(rf"\\.|=>|＝＞|[^\\=＝{_SEPARATORS}]+|.")
#: A spreadsheet quotes a whole field. Any other quote is a character of a word, as in Lucene.
_QUOTED_FIELD = re.compile(rf'(?<![^{_SEPARATORS}]) *+"((?:[^"]|"")*+)" *+(?![^{_SEPARATORS}])')
_TRAILING_COMMENT = re.compile(r"\s#\s.*")
#: Group id, word class, expansion flag, lexeme, three kinds of variant, subject, and the word.
_SUDACHI_ROW = re.compile(r"(\d+)\0\d?\0([012]?)\0[\d/]*\0\d?\0\d?\0\d?\0[^\0]*\0([^\0]+).*")
_NEVER_TRIGGERS, _DELETED = "1", "2"

_IDENTIFIER = re.compile(r"\d+(\.0)?|[A-Za-z]{1,4}[-_]?0\d+|\d{4}[-/]\d\d?[-/]\d\d?( .*)?")
_REMARK = re.compile(r"(※|//).+|[(（].*[)）]|.{8,}。|https?://.*|(?i:true|false)")
_WORD_HEADING = re.compile(
    r"(words?|terms?|synonyms?|alias(es)?|keywords?|単語|用語|見出し語?|代表語|キーワード|同義語|類義語"
    r"|別名|단어|동의어|유의어|词语?|同义词|同義詞)[ _]?\d*",
    re.IGNORECASE,
)
_OTHER_HEADING = re.compile(
    r"((group|グループ)[ _]?)?(id|no\.?|番号)|group|notes?|remarks?|comments?|memo|description"
    r"|category|date|status|備考|メモ|コメント|説明|注記|分類|カテゴリー?|品詞|(更新|登録)日|担当者?"
    r"|번호|비고|설명|메모|[序编編][号號]|[备備][注註]|说明",
    re.IGNORECASE,
)
_HINT = "write `a, b, c` for equivalent words, or `a, b => c` to replace a and b with c"
_TABLE_HINT = "delete that column; if it holds words, separate them with a comma and a space"


class SynonymRule(NamedTuple):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


def read_synonym_file(source: Any) -> dict[str, tuple[str, ...]]:
    """Return each word's replacements. The words of a group share one tuple."""
    name, lines = read_lines(source)
    lines = {number: line for number, line in lines.items() if line.lstrip(' "')[:1] != "#"}
    rules = _parse_sudachi_rows(name, lines) or _parse_solr_lines(name, lines)
    rule_indexes: dict[str, list[int]] = {}
    for index, rule in enumerate(rules):
        for word in rule.inputs:
            rule_indexes.setdefault(word, []).append(index)
    outputs = {
        indexes: tuple(dict.fromkeys(word for index in indexes for word in rules[index].outputs))
        for indexes in set(map(tuple, rule_indexes.values()))
    }
    return {word: outputs[tuple(indexes)] for word, indexes in rule_indexes.items()}


def _parse_sudachi_rows(name: str, lines: dict[int, str]) -> list[SynonymRule]:
    """Return the groups of Sudachi's synonyms.txt, or none if the file has another format."""
    groups: dict[int, list[tuple[str, str]]] = {}
    matches = list(map(_match_sudachi_row, lines.values()))
    if not any(matches):
        return []
    for (line_number, line), match in zip(lines.items(), matches, strict=True):
        if match:
            group = groups.setdefault(int(match[1]), [])
            group += [(match[3], match[2])] * (match[2] != _DELETED)
        elif (text := line.strip(_SEPARATORS + '" ')) and (groups or text[0].isdigit()):
            problem = "this is not a row of Sudachi's synonym dictionary, as the other lines are"
            raise SourceError(name, line_number, problem, "each row has the word in field 9")
    return [
        SynonymRule(
            tuple(word for word, flag in group if flag != _NEVER_TRIGGERS),
            tuple(word for word, _ in group),
        )
        for group in groups.values()
    ]


def _match_sudachi_row(line: str) -> re.Match[str] | None:
    separator = max(",\t;", key=line.count)
    if line.count(separator) < 8 or len(line) > csv.field_size_limit():
        return None
    fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return _SUDACHI_ROW.fullmatch("\0".join(map(str.strip, fields)))


def _parse_solr_lines(name: str, lines: dict[int, str]) -> list[SynonymRule]:
    rules: list[SynonymRule] = []
    table_rows, single_word_lines = {}, []
    for line_number, line in lines.items():
        if line.lstrip()[:2] in ("{", "[", '{"', '["', "[[", "[{"):
            raise SourceError(name, line_number, "this is JSON, not a synonym list", _HINT)
        fields = _split_fields(line)
        sides = [tuple(filter(None, side)) for side in fields]
        if sides == [()]:
            continue
        if len(sides) > 2 or not all(sides):
            raise SourceError(name, line_number, "=> must appear once, between words", _HINT)
        if len(sides) == len(sides[0]) == 1:
            single_word_lines.append(line_number)  # it defines no rule, and may be a title
            continue
        is_table_row = "\t" in line.strip() or (len(sides) == 1 and ", " not in line)
        if is_table_row and not rules and all(map(_WORD_HEADING.fullmatch, sides[0])):
            continue
        if is_table_row:
            _reject_annotations(name, line_number, line, sides, is_first=not rules)
            table_rows[line_number] = [field for side in fields for field in side]
        rules.append(SynonymRule(sides[0], sides[-1]))
    if single_word_lines and not rules:
        raise SourceError(name, single_word_lines[0], "no line defines a synonym", _HINT)
    if 2 * len(table_rows) > len(rules):
        _reject_data_columns(name, table_rows)
    return rules


def _split_fields(line: str) -> list[list[str]]:
    """Return the fields on each side of the arrows. A backslash escapes the next character."""

    def unquote_field(match: re.Match[str]) -> str:
        content = match[1].replace('""', '"')
        return re.sub(r"(?<=\d),(?=\d{3})", r"\\,", content)  # as in 1,000

    sides = [[""]]
    for lexeme in _LEXEME.findall(
        _QUOTED_FIELD.sub(unquote_field, _TRAILING_COMMENT.sub("", line))
    ):
        if lexeme in _ARROWS:
            sides.append([""])
        elif lexeme in _SEPARATORS:
            sides[-1].append("")
        else:
            sides[-1][-1] += lexeme[-1] if lexeme[0] == "\\" else lexeme
    return [list(map(str.strip, side)) for side in sides]


def _reject_annotations(
    name: str, line_number: int, line: str, sides: list[tuple[str, ...]], is_first: bool
) -> None:
    """Raise SourceError if one row of a table shows that a column holds no synonyms."""
    for word in (word for side in sides for word in side):
        if _REMARK.fullmatch(word) or (is_first and _OTHER_HEADING.fullmatch(word)):
            problem = f"the column with {word!r} seems to hold ids or remarks, not synonyms"
            raise SourceError(name, line_number, problem, _TABLE_HINT)
    cells = [cell for cell in line.split("\t") if cell.strip()]
    if len(sides) == 1 and len(cells) > 1 and re.search(r"(?<!\d),|[，、]", cells[0]):
        problem = f"{cells[-1]!r} follows a list of words and a tab, so it seems to be a remark"
        raise SourceError(name, line_number, problem, _TABLE_HINT)


def _reject_data_columns(name: str, rows: dict[int, list[str]]) -> None:
    """Raise SourceError if a column holds numbers or dates, or if a third one repeats a label."""
    columns: dict[int, dict[int, str]] = {}
    for line_number, fields in rows.items():
        for index, field in enumerate(fields):
            if field:
                columns.setdefault(index, {})[line_number] = field
    for index, column in columns.items():
        line_numbers = list(column)[len(column) > 2 :]  # The first row may be a header.
        values = [column[line_number] for line_number in line_numbers]
        holds_ids = len(column) == len(rows) and all(map(_IDENTIFIER.fullmatch, values))
        holds_labels = index > 1 and 2 * len(set(values)) <= len(values)
        if holds_ids or holds_labels:
            kind = "ids" if holds_ids else "remarks"
            problem = f"column {index + 1}, with {values[0]!r}, seems to hold {kind}, not synonyms"
            raise SourceError(name, line_numbers[0], problem, _TABLE_HINT)
