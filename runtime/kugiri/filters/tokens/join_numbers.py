"""Join the digits and units of a number into one token without changing its text."""

import re
from dataclasses import dataclass

from kugiri.filters.base import TokenFilter, validate_string
from kugiri.filters.context import FilterContext
from kugiri.filters.rules import Piece, Rule, RunRule, Word, list_pieces
from kugiri.filters.tokens.number_spans import find_numbers

NORMALIZED_FIELD = "normalized_form"
#: The text of a token that can be part of a number: digits and units, one separator, or a number
#: that the segmenter has joined.
_NUMBER_PART = re.compile(
    "[0-9０-９⁰-\u209f⅐-\u218f〇一二三四五六七八九十百千万億兆]+|[,.，．]"
    "|[0-9０-９][0-9０-９,.，．]*[0-9０-９]"
)


@dataclass(frozen=True)
class JoinNumbers(TokenFilter):
    """Join the tokens of each number, such as 1,000 or 三万五千, by Sudachi's rules.

    If the dictionary has the field `normalized_form`, it is set to the value in Arabic digits.

    Args:
        tag: The tag prefix that the first token of a number must have. IPADIC uses "名詞,数".

    Raises:
        OptionError: `tag` is not a str. `Tokenizer` raises it if the dictionary lacks `tag`.
    """

    tag: str = "名詞,数詞"

    def __post_init__(self) -> None:
        validate_string("tag", self.tag)

    def bind(self, context: FilterContext) -> Rule:
        features, schema = context.features, context.features.schema
        is_numeral = context.tags.build_matcher([self.tag])
        read_tag, transform = context.tags.create_tag_reader(), context.transform_surface
        has_forms = NORMALIZED_FIELD in schema["fields"]
        read_form, read_base_form, read_reading = map(
            features.create_field_reader,
            (
                features.get_field_index(NORMALIZED_FIELD) if has_forms else None,
                features.role_fields["base_form"],
                features.role_fields["reading"],
            ),
        )

        def join_words(words: tuple[Word, ...], value: str) -> Word:
            values: dict[str | None, str] = {
                **dict(zip(schema["pos_levels"], read_tag(words[0][1]).split(","), strict=False)),
                schema["base_form"]: "".join([read_base_form(e) or text for _, e, text in words]),
                schema["reading"]: "".join([read_reading(e) or text for _, e, text in words]),
                NORMALIZED_FIELD: value,
            }
            source = "".join([word[2] for word in words])
            return transform(source) or source, context.create_entry(values), source

        def join_numbers(words: tuple[Word, ...]) -> list[Piece]:
            forms = [read_form(entry) or source for _, entry, source in words]
            old_pieces, pieces, stop = list_pieces(words), [], 0
            for first, count, value in find_numbers(forms):
                if is_numeral(words[first][1]) and (count > 1 or value != forms[first]):
                    pieces += old_pieces[stop:first]
                    stop = first + count
                    number = join_words(words[first:stop], value)
                    pieces.append((number, old_pieces[first][1], old_pieces[stop - 1][2]))
            return pieces and pieces + old_pieces[stop:]

        return RunRule(lambda word: _NUMBER_PART.fullmatch(word[2]), join_numbers, min_count=1)
