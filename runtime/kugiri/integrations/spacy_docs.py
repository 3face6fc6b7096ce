"""Convert Kugiri's tokens to a spaCy Doc."""

import re
import struct
from collections.abc import Collection, Iterable
from heapq import merge
from operator import attrgetter
from typing import Any

import numpy as np
from spacy.lang.ja import TAG_MAP, resolve_pos
from spacy.language import Language
from spacy.parts_of_speech import IDS as POS_IDS
from spacy.tokens import Doc
from spacy.vocab import Vocab

from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.features import NO_VALUE
from kugiri.dictionary.morphemes import parse_morphemes
from kugiri.output.tokens import Token
from kugiri.tokenizer import Tokenizer

ATTRIBUTES = ("TAG", "POS", "LEMMA", "MORPH", "NORM")
_ATTRIBUTE_BY_ASSIGNMENT = {f"token.{attribute.lower()}": attribute for attribute in ATTRIBUTES}
_ATTRIBUTE_ROW = struct.Struct(f"{len(ATTRIBUTES)}Q")
_MAX_CACHED_WORDS = 1 << 16
#: The characters that separate features and values in spaCy's morphology strings.
_MORPH_SEPARATORS = re.compile("[=|,]")
_NORM_FIELD = "normalized_form"
_INFLECTION_FIELDS = ("conjugation_type", "conjugation_form")


class DocBuilder:
    """Builds Docs, and caches spaCy's ids for the annotations of each distinct word."""

    def __init__(self, vocab: Vocab, dictionary: Dictionary, uses_context: bool) -> None:
        """With `uses_context`, parts of speech follow the rules of spaCy's Japanese tokenizer."""
        self._uses_context = uses_context
        self._vocab, self._schema = vocab, dictionary.metadata["schema"]
        table = dictionary.metadata.get("universal_pos", {})
        self._pos_by_tag = {tag: POS_IDS[pos] for pos, tags in table.items() for tag in tags}
        self._has_sudachi_fields = {_NORM_FIELD, *_INFLECTION_FIELDS} <= {*dictionary.fields}
        #: By (text, surface, details), the ids for ATTRIBUTES, packed with _ATTRIBUTE_ROW.
        self._rows: dict[Any, bytes] = {}

    def build_doc(self, text: str, tokens: Iterable[Token], unset: Collection[str]) -> Doc:
        """Return a Doc whose text is `text`, with no values for the attributes in `unset`.

        As in spaCy, a word includes one trailing space, and other text between `tokens` is a
        token. Where a filter has made several tokens of one character, the first is kept.
        """
        words: list[str] = []
        spaces: list[bool] = []
        rows, cached_rows, position = bytearray(), self._rows, 0

        def add_gap(gap: str) -> None:
            if words and gap[0] == " " and not spaces[-1]:
                spaces[-1], gap = True, gap[1:]
            if gap:
                words.append(gap)
                spaces.append(False)
                rows.extend(self._pack_row(gap, ["_SP"] if gap.isspace() else [], gap, {}, ""))

        for token in tokens:
            start, end = token.start, token.end
            if start < position:
                start = position
            word = text[start:end]
            if not word or (word == " " and words and start == position and not spaces[-1]):
                continue
            if start > position:
                add_gap(text[position:start])
            key = word, token.surface, token.details
            if (row := cached_rows.get(key)) is None:
                if len(cached_rows) >= _MAX_CACHED_WORDS:
                    cached_rows.clear()
                row = cached_rows[key] = self._annotate_token(word, token)
            words.append(word)
            spaces.append(False)
            rows += row
            position = end
        if position < len(text):
            add_gap(text[position:])
        if not words:
            return Doc(self._vocab)
        array = np.frombuffer(rows, np.uint64).reshape(len(words), -1)
        if self._uses_context:
            array[:, 1] = self._resolve_pos(words, *array[:, :2].T.tolist())
        for attribute in unset:
            array[:, ATTRIBUTES.index(attribute)] = 0
        return Doc(self._vocab, words, spaces).from_array(ATTRIBUTES, array)

    def _resolve_pos(self, words: list[str], tag_ids: list[int], pos_ids: list[int]) -> list[int]:
        """Return `pos_ids`, replaced for each tag that spaCy knows. A rule can set the next id."""
        tags, next_pos = [*map(self._vocab.strings.__getitem__, tag_ids), None], None
        for index, word in enumerate(words):
            if next_pos:
                pos_ids[index], next_pos = next_pos, None
            elif tags[index] in TAG_MAP:
                pos_ids[index], next_pos = resolve_pos(word, tags[index], tags[index + 1])
        return pos_ids

    def _annotate_token(self, word: str, token: Token) -> bytes:
        levels = _list_values(token, self._schema["pos_levels"])
        if word.isspace():  # As in spaCy, whitespace is its own lemma and has no reading.
            return self._pack_row(word, levels, word, {}, "")
        morph, norm = {}, "" if token.surface == word else token.surface
        if self._has_sudachi_fields:
            norm = "".join(_list_values(token, [_NORM_FIELD])) or token.surface
            morph["Inflection"] = ";".join(_list_values(token, _INFLECTION_FIELDS))
            morph["Reading"] = token.reading  # Sudachi reads an unknown word as its surface.
        # `token.reading` is the surface if there is none, but katakana can also equal its reading.
        field = self._schema["reading"]
        if token.reading != token.surface or (field and _list_values(token, [field])):
            morph["Reading"] = token.reading
        return self._pack_row(word, levels, self._get_lemma(token), morph, norm)

    def _pack_row(
        self, word: str, levels: list[str], lemma: str, morph: dict[str, str], norm: str
    ) -> bytes:
        pos = self._find_universal_pos(levels)
        if self._pos_by_tag and word.isspace():
            pos = POS_IDS["SPACE"]
        elif pos == POS_IDS["PUNCT"] and word.isalnum():
            pos = POS_IDS["X"]  # jieba uses one tag for punctuation and for unsupported scripts.
        add_string = self._vocab.strings.add
        morph_id = self._vocab.morphology.add(
            {name: _MORPH_SEPARATORS.sub("_", value) for name, value in morph.items() if value}
        )
        tag_id = add_string("-".join(levels))
        return _ATTRIBUTE_ROW.pack(tag_id, pos, add_string(lemma), morph_id, add_string(norm))

    def _get_lemma(self, token: Token) -> str:
        """Return the base form or, for a Korean contraction without one, its first morpheme."""
        is_contraction = "+" in token.pos and "expression" in self._schema["fields"]
        if is_contraction and token.base_form == token.surface:
            morphemes = parse_morphemes(token["expression"], None)
            return morphemes[0].form if morphemes else token.surface
        return token.base_form

    def _find_universal_pos(self, levels: list[str]) -> int:
        """Return the part-of-speech id of the longest prefix of `levels` that the table lists."""
        tag = ",".join(levels).partition("+")[0]
        while tag and tag not in self._pos_by_tag:
            tag = tag.rpartition(",")[0]
        return int(self._pos_by_tag.get(tag, POS_IDS["X"] if self._pos_by_tag else 0))


def list_predicted_attributes(nlp: Language) -> tuple[str, ...]:
    """Return the attributes that an enabled component sets only on tokens that lack them."""
    return tuple(
        attribute
        for name, _ in nlp.pipeline
        if (config := nlp.get_pipe_config(name)).get("overwrite") is False
        for assignment in nlp.get_pipe_meta(name).assigns
        if (attribute := _ATTRIBUTE_BY_ASSIGNMENT.get(assignment))
        and not (attribute == "MORPH" and config.get("extend"))
    )


def restore_removed_tokens(text: str, tokens: list[Token], unfiltered: Tokenizer) -> list[Token]:
    """Return `tokens`, and those of `unfiltered` for the words of `text` that they do not cover."""
    starts, ends = [token.start for token in tokens], [token.end for token in tokens]
    gaps = [gap for gap in zip([0, *ends], [*starts, len(text)], strict=True) if gap[0] < gap[1]]
    if not any(text[start:end].strip() for start, end in gaps):
        return tokens
    uncovered = {offset for gap in gaps for offset in range(*gap)}
    removed = [t for t in unfiltered.segment(text) if uncovered.issuperset(range(t.start, t.end))]
    return list(merge(tokens, removed, key=attrgetter("start")))


def _list_values(token: Token, fields: Iterable[str]) -> list[str]:
    return [value for field in fields if (value := token[field]) and value != NO_VALUE]
