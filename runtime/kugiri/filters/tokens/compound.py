"""Merge adjacent tokens by tag."""

from collections.abc import Iterable
from dataclasses import dataclass

from kugiri.dictionary.features import NO_VALUE
from kugiri.errors import OptionError
from kugiri.filters.base import TokenFilter, validate_string, validate_strings
from kugiri.filters.context import FilterContext
from kugiri.filters.rules import Piece, Rule, RunRule, Word
from kugiri.filters.tags import get_component_tags
from kugiri.filters.tokens.pinyin import PINYIN_FIELD

#: These tags only mean "compound", so a token with one also matches the tags of its components.
_GENERIC_COMPOUND_TAGS = ("複合語", "복합어")


@dataclass(frozen=True)
class Compound(TokenFilter):
    """Merge each run of adjacent tokens that have one of `tags` into one token.

    The merged token's reading is that of its parts, joined. Its other features but the tag are `*`.

    Args:
        tags: One tag prefix or several.
        new_tag: The merged token's tag, with commas between levels. With 複合語 or 복합어, later
            filters also match the tags of the components.

    Raises:
        OptionError: An argument has the wrong type, or `new_tag` is empty. `Tokenizer` raises it
            if the dictionary lacks one of `tags`, or has fewer tag levels than `new_tag`.
    """

    tags: Iterable[str]
    new_tag: str = "複合語"

    def __post_init__(self) -> None:
        self._set_fields(tags=validate_strings("tags", self.tags))
        if not validate_string("new_tag", self.new_tag).strip():
            raise OptionError("new_tag cannot be empty")

    def bind(self, context: FilterContext) -> Rule:
        match_tags, schema = context.tags.build_matcher(self.tags), context.features.schema
        levels = [level.strip() for level in self.new_tag.split(",")]
        if set(levels[len(schema["pos_levels"]) :]) - {NO_VALUE}:
            raise OptionError(
                f"new_tag {self.new_tag!r} has more levels than the "
                f"{len(schema['pos_levels'])} of {context.dictionary.name}"
            )
        context.tags.add_tag(",".join(levels))
        values: dict[str | None, str] = dict(zip(schema["pos_levels"], levels, strict=False))
        records_components = levels[0] in _GENERIC_COMPOUND_TAGS
        read_tag, reading_field = context.tags.create_tag_reader(), schema["reading"]
        read_reading = context.features.create_field_reader(context.features.role_fields["reading"])
        separator = " " * (reading_field == PINYIN_FIELD)

        def merge_run(words: tuple[Word, ...]) -> list[Piece]:
            surfaces, entries, sources = zip(*words, strict=True)
            component_tags: frozenset[str] = frozenset()
            if records_components:
                component_tags = frozenset(map(read_tag, entries))
                component_tags = component_tags.union(*map(get_component_tags, entries))
            readings = list(map(read_reading, entries))
            parts = [reading or source for reading, source in zip(readings, sources, strict=True)]
            reading = separator.join(parts) if any(readings) else NO_VALUE
            entry = context.create_entry(values | {reading_field: reading}, component_tags)
            source = "".join(sources)
            return [(("".join(surfaces), entry, source), 0, len(source))]

        return RunRule(lambda word: match_tags(word[1]), merge_run)
