"""Parse CoNLL-U. Korean treebanks have one row per eojeol, which is split into its morphemes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kugiri.text.corpus_file import CorpusLines
from kugiri.text.eojeol import align_morphemes
from kugiri_formats.errors import SourceError

CONLLU_ROW = re.compile(r"(\d{1,9})(?:([-.])(\d{1,9}))?\t")
_COLUMN_COUNT = 10
_NO_VALUE = "_"
_HANGUL = re.compile("[가-힣\u1100-\u11ff]")
#: UD Korean-Kaist gives an auxiliary its stem as LEMMA, and keeps the morphemes in MISC.
_ORIGINAL_LEMMA = re.compile(r"(?:^|\|)OrigLemma=([^|]+)")
#: Particle tags start with J in the Sejong tag set, with j in KAIST's, and with P in Penn's.
_PARTICLE = r"(?:[Jj]|P(?:CA|AD|AU|AN|CJ))"
_ATTACHED_PARTICLE, _SEPARATE_PARTICLE = re.compile(rf"\+{_PARTICLE}"), re.compile(_PARTICLE)


class ConlluWord(NamedTuple):
    form: str
    upos: str
    xpos: str
    lemma: str
    feats: str
    misc: str

    @classmethod
    def from_fields(cls, fields: list[str]) -> "ConlluWord":
        return cls(fields[1], fields[3], fields[4], fields[2], fields[5], fields[9])


class _Row(NamedTuple):
    line_number: int
    part_count: int  # the number of words of a multiword token (id 1-2), or 0
    word: ConlluWord


def iter_conllu_sentences(lines: CorpusLines) -> Iterator[tuple[str, list[ConlluWord], int]]:
    """Yield each sentence's text, words and first line number, or raise SourceError."""
    _reject_unsplit_eojeols(lines)
    rows: list[_Row] = []
    word_count = 0
    for line_number, line in lines:
        if line[0] == "#":
            continue
        fields, id_match = line.strip().split("\t"), CONLLU_ROW.match(line)
        if not id_match or len(fields) != _COLUMN_COUNT or not fields[1]:
            problem = f"expected a number, a word and 8 more columns, not {line!r:.40}"
            raise SourceError(lines.file_name, line_number, problem, "the other lines are CoNLL-U")
        if id_match[2] == ".":
            continue  # An empty node does not occur in the text.
        word_id = int(id_match[1])
        if word_id == 1 and word_count:
            yield _build_sentence(rows)
            rows, word_count = [], 0
        if word_id != word_count + 1:
            problem = f"expected word {word_count + 1}, not word {id_match[1]}"
            raise SourceError(lines.file_name, line_number, problem)
        word_count += not id_match[2]
        part_count = max(int(id_match[3]) - word_id + 1, 0) if id_match[2] else 0
        rows.append(_Row(line_number, part_count, ConlluWord.from_fields(fields)))
    if rows:
        yield _build_sentence(rows)


def _build_sentence(rows: list[_Row]) -> tuple[str, list[ConlluWord], int]:
    """A multiword token is split only if its words concatenate to its surface, or it is Korean."""
    text_parts, words, row_index = [], [], 0
    while row_index < len(rows):
        _, part_count, token = rows[row_index]
        parts = [row.word for row in rows[row_index + 1 : row_index + 1 + part_count]]
        if "".join(part.form for part in parts) == token.form:
            words += parts
        elif parts and _HANGUL.search(token.form):
            words += _split_eojeol(token, [p.form for p in parts], [p.xpos for p in parts])
        else:
            words += _split_word(token)
        text_parts.append(token.form + " " * ("SpaceAfter=No" not in token.misc.split("|")))
        row_index += 1 + part_count
    return "".join(text_parts).rstrip(" "), words, rows[0].line_number


def _split_word(word: ConlluWord) -> list[ConlluWord]:
    """Return the morphemes of a Korean `word`, or else `[word]`."""
    morphemes, tags = _parse_morphemes(word)
    return _split_eojeol(word, morphemes, tags) if morphemes else [word]


def _parse_morphemes(word: ConlluWord) -> tuple[list[str], list[str]]:
    """Return the morphemes and tags of a Korean `word` that lists several, or two empty lists."""
    if _HANGUL.search(word.form):
        original = _ORIGINAL_LEMMA.search(word.misc)
        lemma, tags = original[1] if original else word.lemma, word.xpos.split("+")
        # UD joins morphemes with +, and KLUE with spaces.
        for morphemes in lemma.split("+"), lemma.split(" "):
            if len(morphemes) > 1 and all(morphemes):
                if len(morphemes) == len(tags):
                    return morphemes, tags
                if "+" in lemma and "+" not in word.form:
                    return morphemes, [_NO_VALUE] * len(morphemes)
    return [], []


def _split_eojeol(word: ConlluWord, morphemes: list[str], tags: list[str]) -> list[ConlluWord]:
    """UPOS describes the whole eojeol, so its morphemes have none."""
    return [
        word._replace(
            form=form,
            upos=_NO_VALUE,
            xpos=_NO_VALUE if _NO_VALUE in tags[indexes] else "+".join(tags[indexes]),
            lemma="+".join(morphemes[indexes]),
        )
        for form, indexes in align_morphemes(word.form, morphemes)
    ]


def _reject_unsplit_eojeols(lines: CorpusLines) -> None:
    """Raise SourceError if most particles are inside a word whose morphemes are not listed."""
    unsplit_words, split_count = [], 0
    for fields in (line.strip().split("\t") for line in lines.get_sample()):
        if len(fields) == _COLUMN_COUNT and _HANGUL.search(fields[1]):
            word = ConlluWord.from_fields(fields)
            if _SEPARATE_PARTICLE.match(word.xpos) or _parse_morphemes(word)[0]:
                split_count += 1
            elif len(word.form) > 1 and _ATTACHED_PARTICLE.search(word.xpos):
                unsplit_words.append((word, "\t".join(fields)))
    if len(unsplit_words) > split_count:
        word, row = unsplit_words[0]
        raise SourceError(
            lines.file_name,
            next(number for number, line in lines if line.strip() == row),
            f"{word.form!r:.40} has the tags {word.xpos:.40}, but LEMMA lists no morphemes",
            "write them as in 친구+가, or give each morpheme its own row",
        )
