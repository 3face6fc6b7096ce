"""Reader for rows pickled by release 0.1.0, which split each single-field line independently."""

import re

from kugiri.user_dictionary.raw_rows import Row
from kugiri.user_dictionary.readers.context import INFORMAL_SEPARATOR, ParseContext
from kugiri.user_dictionary.readers.rows import RowReader
from kugiri.user_dictionary.words import UserWords

_JIEBA_LINE = re.compile(r"(.+?)(?: ([0-9]+))?(?: ([a-z]+))?")


def read_stored_rows(context: ParseContext, is_file: bool) -> UserWords:
    def split_line(line: str) -> Row:
        fields = INFORMAL_SEPARATOR.split(line)
        if len(fields) == 1:
            return fields
        if context.has_frequencies and (match := _JIEBA_LINE.fullmatch(" ".join(line.split()))):
            word, frequency, tag = match.groups("")
            if frequency:
                return word, frequency, tag
            if tag and (context.is_tag(tag) or not word[-1].isascii()):
                return word, tag
        return fields if context.is_tag(fields[1]) and len(fields) <= 3 else [line]

    parse_row = RowReader(context).read_row
    return context.read_rows(
        lambda row: (parse_row(split_line(row[0]) if is_file and len(row) == 1 else row),)
    )
