"""Split the ko-dic words that consist of several morphemes."""

from collections.abc import Iterable
from dataclasses import dataclass

from kugiri.dictionary.morphemes import parse_morphemes
from kugiri.errors import OptionError
from kugiri.filters.base import TokenFilter, validate_choice, validate_flags, validate_strings
from kugiri.filters.context import FilterContext
from kugiri.filters.rules import Piece, Rule, Word, WordRule, list_pieces

MORPHEME_TYPES = ("Inflect", "Compound", "Preanalysis")
_FIELDS = ("type", "expression", "reading", "meaning")


@dataclass(frozen=True)
class ExpandKorean(TokenFilter):
    """Replace ko-dic words with their morphemes: 샀 becomes 사 and 았.

    Args:
        types: The values of the `type` field to expand: "Inflect", "Compound" or "Preanalysis".
        keep: Whether to keep the word too, before its morphemes.

    Raises:
        OptionError: An argument has another value. `Tokenizer` raises it if the dictionary
            lacks ko-dic's fields.
    """

    types: Iterable[str] = ("Inflect",)
    keep: bool = False

    def __post_init__(self) -> None:
        validate_flags(keep=self.keep)
        self._set_fields(
            types=tuple(
                validate_choice("type", name, MORPHEME_TYPES)
                for name in validate_strings("types", self.types)
            )
        )

    def bind(self, context: FilterContext) -> Rule:
        if missing_fields := [
            name for name in _FIELDS if name not in context.features.schema["fields"]
        ]:
            raise OptionError(
                f"{context.dictionary.name} lacks ko-dic's fields {', '.join(missing_fields)}"
            )
        features, types = context.features, set(self.types)
        read_type, read_expression, read_reading = (
            features.create_field_reader(features.get_field_index(name)) for name in _FIELDS[:3]
        )
        morpheme_fields = ("reading", features.schema["pos"], "meaning")

        def expand_word(word: Word) -> list[Piece] | None:
            _, entry, source = word
            if read_type(entry) not in types:
                return None
            # The reading is the word in hangul. The analyses in user entries are not validated.
            reading = read_reading(entry)
            is_system_entry = isinstance(entry, int) and entry < features.unknown_entries.start
            morphemes = parse_morphemes(
                read_expression(entry), reading if is_system_entry else None
            )
            # Morphemes that appear literally in the text get their own spans.
            is_literal = "".join([morpheme.form for morpheme in morphemes]) == reading
            has_own_spans, parts, end = is_literal and len(reading) == len(source), [], 0
            for morpheme in morphemes:
                part_entry = context.create_entry(dict(zip(morpheme_fields, morpheme, strict=True)))
                start, end = end, end + len(morpheme.form)
                parts.append(
                    (morpheme.form, part_entry, source[start:end] if has_own_spans else source)
                )
            pieces = list_pieces(parts) if has_own_spans else [(p, 0, len(source)) for p in parts]
            return [(word, 0, len(source))] * self.keep + pieces if pieces else None

        return WordRule(expand_word)
