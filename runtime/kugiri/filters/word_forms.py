"""Pass the words of a list through the same steps as a text."""

from typing import NamedTuple

from kugiri.filters.characters.normalize import normalize_string
from kugiri.filters.context import FilterContext

#: Writers put these between the parts of a word at will.
JOINERS = " \u3000・"


class WordForms(NamedTuple):
    """The forms in which a word reaches a filter."""

    source: str  # after the character filters
    surface: str  # also after the token filters that rewrite every surface
    analyzed: str  # after segmentation and every filter, or `surface` if those drop a part of it


def list_word_forms(context: FilterContext, words: list[str]) -> list[WordForms]:
    """Return the forms of each word after the filters that are bound to `context`."""
    words = [normalize_string("NFC", word) for word in words]
    sources = context.edit_text(words)
    analyses = [""] * len(words)
    if context.rules:
        batch = context.build_pipeline().segment_batch(words)
        spans = zip(batch.start.tolist(), batch.end.tolist(), strict=True)
        analyses = [
            _join_surfaces(word, list(zip(surfaces or (), spans, strict=False)))
            for word, surfaces in zip(words, batch.surfaces(), strict=True)
        ]
    return [
        WordForms(source, surface := context.transform_surface(source) or word, analysis or surface)
        for word, source, analysis in zip(words, sources, analyses, strict=True)
    ]


def _join_surfaces(word: str, tokens: list[tuple[str, tuple[int, int]]]) -> str:
    """Return the surfaces of the outermost tokens, or "" if those do not cover `word`."""
    parts, position = [], 0
    for surface, (start, end) in sorted(tokens, key=lambda token: (token[1][0], -token[1][1])):
        if start >= position:
            if word[position:start].strip(JOINERS):
                return ""
            parts.append(surface)
            position = end
    return "" if word[position:].strip() else "".join(parts)
