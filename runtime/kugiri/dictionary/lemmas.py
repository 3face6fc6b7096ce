"""Derive an entry's base form from its morphemes, by the schema's `lemma` rule."""

from collections.abc import Sequence

from kugiri.dictionary.morphemes import Morpheme, parse_morphemes
from kugiri_formats.metadata import Schema

_MISSING_VALUES = ("", "*")


def derive_base_form(schema: Schema, row: Sequence[str]) -> str:
    """Return the base form of the entry whose values are `row`, or "" if it is the surface.

    It is the word's morphemes up to the last stem of its first run of stems, and then the rule's
    suffix: 갔 (가 + 았) gives 가다, and 사랑해 (사랑 + 하 + 아) gives 사랑하다.
    """
    rule, values = schema["lemma"], dict(zip(schema["fields"], row, strict=False))
    tags = values.get(schema["pos"] or "", "").split("+")
    stem_tags = rule["tags"]
    if not any(tag in stem_tags for tag in tags):
        return ""
    if (word := values.get(schema["reading"] or "", "")) in _MISSING_VALUES:
        return ""
    morphemes = parse_morphemes(values.get(rule["analysis"], ""), word)
    if not any(morpheme.tag in stem_tags for morpheme in morphemes):
        # Without a valid analysis, only a bare stem has a known base form.
        return word + rule["suffix"] if tags[-1] in stem_tags else ""
    if morphemes[-1].tag in stem_tags and len(morphemes) > 1:
        return word + rule["suffix"]  # a compound stem, such as 돌아가
    return _join_through_first_stem(morphemes, stem_tags) + rule["suffix"]


def _join_through_first_stem(morphemes: list[Morpheme], stem_tags: list[str]) -> str:
    index = next(index for index, morpheme in enumerate(morphemes) if morpheme.tag in stem_tags)
    return "".join(morpheme.form for morpheme in morphemes[: index + 1])
