"""Convert each number to one token of Arabic digits.

A dictionary splits 1,000万 into several tokens. They are rejoined using the text between them, so
a comma that an earlier filter dropped still counts. A number is never partially converted.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple

from kugiri.dictionary.features import NO_VALUE, AddedEntry, EntryKey, Features
from kugiri.filters.base import TokenFilter, validate_strings
from kugiri.filters.context import FilterContext
from kugiri.filters.rules import UNLIMITED, Piece, Rule, WindowRule, Word
from kugiri.filters.tags import get_component_tags
from kugiri.filters.tokens.numerals import JAPANESE, KOREAN, Numerals

#: The numeral tag of IPADIC, and that of UniDic and JUMAN.
_NUMERAL_TAGS = ("名詞,数", "名詞,数詞")
#: Without a numeral tag, these characters are units only after an Arabic digit.
_AMBIGUOUS_UNITS = ("京", "垓")
_CONTEXT_LENGTH = 4  # characters: enough for a comma and three digits


class _NumberSpan(NamedTuple):
    """Tokens `first` to `last`, inclusive. `head` is the last one with a numeral tag, or -1."""

    start: int
    end: int
    surface: str
    first: int
    last: int
    head: int

    def concatenate(self, gap: str, other: "_NumberSpan") -> "_NumberSpan":
        surface, head = self.surface + gap + other.surface, max(self.head, other.head)
        return self._replace(end=other.end, surface=surface, last=other.last, head=head)


@dataclass(frozen=True)
class _NumberFilter(TokenFilter):
    tags: Iterable[str] | None = None
    _numerals: ClassVar[Numerals]
    #: Whether a numeral with another tag can be part of a number, such as the name 千 in 5千.
    _accepts_other_tags: ClassVar[bool]

    def __post_init__(self) -> None:
        if self.tags is not None:
            self._set_fields(tags=validate_strings("tags", self.tags))

    def bind(self, context: FilterContext) -> Rule:
        tags = list(filter(context.tags.has_tag, _NUMERAL_TAGS)) if self.tags is None else self.tags
        match_tags = context.tags.build_matcher(tags) if tags or self.tags is not None else None
        numerals, convert_entry = self._numerals, _create_entry_converter(context.features)

        def is_tagged(entry: EntryKey) -> object:
            is_compound = self.tags is None and isinstance(entry, AddedEntry)  # with any tag
            return is_compound or not match_tags or match_tags(entry)

        def is_candidate(word: Word) -> object:
            return (numerals.is_number_fragment(word[0]) and is_tagged(word[1])) or (
                self._accepts_other_tags and numerals.is_numeral(word[0])
            )

        def convert_numbers(
            words: tuple[Word, ...], starts: tuple[int, ...], text: str
        ) -> list[Piece]:
            old_pieces = [(w, i, i + len(w[2])) for w, i in zip(words, starts, strict=True)]
            spans = (
                _NumberSpan(start, end, word[0], row, row, row if is_tagged(word[1]) else -1)
                for row, (word, start, end) in enumerate(old_pieces)
                if is_candidate(word)
            )
            pieces, stop = [], 0
            for start, end, digits, first, last, head in self._find_numbers(text, spans):
                number = digits, convert_entry(words[head][1], first < last), text[start:end]
                pieces += [*old_pieces[stop:first], (number, start, end)]
                stop = last + 1
            return pieces and pieces + old_pieces[stop:]

        return WindowRule(
            is_candidate, convert_numbers, max_gap=1, max_skipped=UNLIMITED, margin=_CONTEXT_LENGTH
        )

    def _find_numbers(self, text: str, spans: Iterator[_NumberSpan]) -> Iterator[_NumberSpan]:
        """Yield the numbers that need conversion, with their Arabic digits as the surface."""
        numerals, runs = self._numerals, self._merge_adjacent_spans(spans)
        for number in self._merge_across_separators(text, (run for run in runs if run.head >= 0)):
            before = text[max(number.start - _CONTEXT_LENGTH, 0) : number.start]
            after = text[number.end : number.end + _CONTEXT_LENGTH]
            digits = numerals.to_arabic(number.surface)
            is_changed = digits != number.surface or number.first != number.last
            if digits and is_changed and not numerals.is_truncated(before, number.surface, after):
                yield number._replace(surface=digits)

    def _merge_adjacent_spans(self, spans: Iterator[_NumberSpan]) -> Iterator[_NumberSpan]:
        run = next(spans, None)
        for span in spans:
            assert run is not None
            is_continuation = run.end == span.start
            if run.head < 0 and run.surface in _AMBIGUOUS_UNITS:
                is_continuation = False
            if span.head < 0 and span.surface in _AMBIGUOUS_UNITS:
                is_continuation &= run.surface[-1].isdigit()
            if not is_continuation:
                yield run
            run = run.concatenate("", span) if is_continuation else span
        if run:
            yield run

    def _merge_across_separators(
        self, text: str, runs: Iterator[_NumberSpan]
    ) -> Iterator[_NumberSpan]:
        number = previous = next(runs, None)
        for run in runs:
            assert number is not None
            assert previous is not None
            gap = text[number.end] if number.end + 1 == run.start else ""
            if gap and self._numerals.is_one_expression(previous.surface, gap, run.surface):
                number = number.concatenate(gap.strip(" "), run)
            else:
                yield number
                number = run
            previous = run
        if number:
            yield number


class JapaneseNumber(_NumberFilter):
    """Convert each Japanese number to one token of Arabic digits: 三万五千 becomes 35000.

    Approximate numbers, ranges that share a unit and malformed numbers are unchanged.

    Args:
        tags: The tag prefixes of numerals. None selects the dictionary's numeral tag and any
            compound that an earlier filter created.

    Raises:
        OptionError: `tags` is not None, a str or a list of str. `Tokenizer` raises it if the
            dictionary lacks one of `tags`.
    """

    _numerals, _accepts_other_tags = JAPANESE, True


@dataclass(frozen=True)
class KoreanNumber(_NumberFilter):
    """Convert each Korean number to one token of Arabic digits: 삼백이십 becomes 320.

    Approximate numbers, ranges that share a unit and malformed numbers are unchanged.

    Args:
        tags: The tag prefixes of numerals. Only the tag distinguishes the numerals 이 and 만 from
            the particles.

    Raises:
        OptionError: `tags` is not None, a str or a list of str. `Tokenizer` raises it if the
            dictionary lacks one of `tags`.
    """

    tags: Iterable[str] | None = ("SN", "NR")
    _numerals = KOREAN
    _accepts_other_tags = False


def _create_entry_converter(features: Features) -> Callable[[EntryKey, bool], EntryKey]:
    """Return a function from the entry of a number's head, and whether it has several tokens."""
    schema = features.schema

    @lru_cache(1 << 10)
    def convert_entry(entry: EntryKey, is_merged: bool) -> EntryKey:
        # A new entry stops BaseForm from converting 50 back to 五. Unknown words have no base form.
        if not is_merged and entry in features.unknown_entries:
            return entry
        kept_fields = (
            schema["pos_levels"] if is_merged else set(schema["fields"]) - {schema["base_form"]}
        )
        values = zip(schema["fields"], features.rows[entry], strict=False)
        details = tuple(value if field in kept_fields else NO_VALUE for field, value in values)
        return AddedEntry(details, get_component_tags(entry))

    return convert_entry
