"""Read segmented corpora. docs/cli.md describes the formats.

The format is detected once per file, from its first million characters. A line in another format is
an error.
"""

import io
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import BinaryIO, NamedTuple

from kugiri.dictionary.string_tables import unquote_field
from kugiri.errors import OptionError, format_unknown_name
from kugiri.text.conllu import CONLLU_ROW, iter_conllu_sentences
from kugiri.text.corpus_file import CorpusLines
from kugiri_formats.errors import SourceError

_MAX_TAGS_PER_WORD = 32
_EOS = "EOS"
#: A row with an id and an empty (_) later column, after a spreadsheet changed its separators,
#: quotes or numbers. Near the top of a file, it selects CoNLL-U, whose reader reports the line.
_LOOSE_CONLLU_ROW = re.compile(
    r'"?\d[^\t,;]*+([\t,;])(?=(?:(?:(?!\1).)*+\1){8})(?:(?:(?!\1).)*+\1){4,7}"?_"?\1'
)
_HEAD_ROW_COUNT = 10
_FEATURE = re.compile(r'(?:^|[,\t])("(?:[^"]|"")*"(?![^,\t])|[^,\t]*)')
#: Matches a word followed by a feature list or by a single tag in Latin letters.
_WORD_ROW = re.compile(r"[^\t]+\t(?:[^\t,]+,[^\t]*|[A-Za-z][-+A-Za-z]*)\t*")
_CHARACTER_ROW = re.compile(r".\s[BMESIO](?:-\w+)?\s*")
_TAG_PATTERNS = {"/": re.compile(r"./[^\W\d]"), "_": re.compile(r"._[A-Za-z]+$")}
_MORPHEME_END = re.compile(r"(/[A-Z]+)\+")  # Sejong's 나/NP+는/JX
_PHRASE_BRACKET = re.compile(r"^\[(?=[^/])|(?<=[a-z])\][a-z]+$")  # PKU's [中央/n 电台/n]nt


class Sentence(NamedTuple):
    """One segmented sentence of a corpus.

    Attributes:
        text: The concatenated words, with spaces where the file records them.
        words: The words, in order.
        features: One tuple per word, which is empty if the file contains only words. Otherwise
            it is MeCab's features, the word's tags, or CoNLL-U's UPOS, XPOS, LEMMA, FEATS and MISC.
            A Korean morpheme has its own part of XPOS and LEMMA, and "_" for UPOS.
        file: The name of the source file.
        line: The 1-based number of the sentence's first line.
    """

    text: str
    words: list[str]
    features: list[tuple[str, ...]]
    file: str
    line: int


def read_corpus(
    path: str | os.PathLike[str],
    encoding: str = "utf-8",
    format: str | None = None,
    encoding_flag: str = "--encoding",
) -> Iterator[Sentence]:
    """Read the sentences of a segmented corpus.

    Args:
        path: The corpus file, which may be gzip-compressed. Its text is read into memory at once.
        encoding: The Python codec name of the file's encoding.
        format: None to detect the format, or one of:
            "words": one sentence per line, with spaces or tabs between words.
            "tagged": the same, with each word written as word/TAG or word_TAG.
            "mecab": one word and its features per line; EOS or a blank line ends a sentence.
            "conllu": CoNLL-U.
        encoding_flag: The option that a decoding error tells the user to set.

    Returns:
        An iterator of `Sentence(text, words, features, file, line)`.

    Raises:
        OptionError: `encoding` or `format` is unknown.
        SourceError: The file cannot be read, decompressed or decoded, has more than 1 GiB of text,
            expands to more than both 32 MiB and 100 times its size, or has one character per line.
            A malformed line, or one of over 1,000,000 characters, may raise it during iteration.
    """
    return open_corpus(path, encoding, format, encoding_flag).sentences


class Corpus(NamedTuple):
    file: str
    format: str  # a key of FORMATS
    sentences: Iterator[Sentence]


def open_corpus(
    path: str | os.PathLike[str],
    encoding: str = "utf-8",
    format: str | None = None,
    encoding_flag: str = "--encoding",
) -> Corpus:
    """Return the format and the sentences of a file. The arguments are those of `read_corpus`."""
    try:
        with open(path, "rb") as stream:  # noqa: PTH123
            return load_corpus(stream, os.fspath(path), encoding, format, encoding_flag)
    except OptionError:
        raise
    except (OSError, ValueError) as error:  # A NUL in the path raises ValueError.
        raise SourceError(path, None, getattr(error, "strerror", None) or str(error)) from None


def load_corpus(
    stream: BinaryIO, file_name: str, encoding: str, format: str | None, encoding_flag: str
) -> Corpus:
    """Read `stream` as `open_corpus` reads a file. `file_name` is used to report locations."""
    if format not in (None, *FORMATS):
        raise OptionError(format_unknown_name("corpus format", format, FORMATS))
    if encoding in list(FORMATS):
        raise OptionError(f"{encoding!r} is not an encoding; write format={encoding!r}")
    lines = CorpusLines(stream, file_name, encoding, encoding_flag)
    format = format or _detect_format(lines)
    return Corpus(file_name, format, FORMATS[format](lines))


def parse_corpus(
    data: bytes,
    file_name: str,
    encoding: str = "utf-8",
    format: str | None = None,
    encoding_flag: str = "--encoding",
) -> Iterator[Sentence]:
    """Parse `data` as `read_corpus` parses a file. `file_name` is used to report locations."""
    return load_corpus(io.BytesIO(data), file_name, encoding, format, encoding_flag).sentences


def reject_unsegmented_corpus(sentences: list[Sentence], format_flag: str) -> None:
    """Raise SourceError if most sentences are one word: separators are missing or unrecognized."""
    unsegmented = [sentence for sentence in sentences if len(sentence.words) == 1]
    if 2 * len(unsegmented) > len(sentences):
        hint = f"separate words with tabs or spaces; if the file is correct, pass {format_flag}"
        raise SourceError(
            unsegmented[0].file,
            unsegmented[0].line,
            "this and most other sentences hold one word",
            hint,
        )


def _holds_for_majority(predicate: Callable[[str], object], items: list[str]) -> bool:
    return 2 * sum(map(bool, map(predicate, items))) > len(items)


def _detect_format(lines: CorpusLines) -> str:
    sample = lines.get_sample()
    rows = [line for line in sample if line[0] != "#"] or sample
    # A plain sentence can also start with a number, but CoNLL-U word ids always start at 1.
    has_word_id_1 = any(row.startswith("1\t") and row.count("\t") >= 7 for row in rows)
    is_conllu = has_word_id_1 and _holds_for_majority(CONLLU_ROW.match, rows)
    if is_conllu or any(_LOOSE_CONLLU_ROW.match(row) for row in rows[:_HEAD_ROW_COUNT]):
        return "conllu"
    if len(rows) > 1 and _holds_for_majority(_CHARACTER_ROW.fullmatch, rows):
        hint = "write one sentence per line, with tabs or spaces between its words"
        problem = "most lines hold a character and a position tag, which is not a supported format"
        raise SourceError(lines.file_name, None, problem, hint)
    if any(row.rstrip() == _EOS for row in rows) or _holds_for_majority(_WORD_ROW.fullmatch, rows):
        return "mecab"
    return "tagged" if _detect_tag_separator(_split_all_items(sample)) else "words"


def _split_all_items(lines: list[str]) -> list[str]:
    return list(chain.from_iterable(map(str.split, lines)))


def _detect_tag_separator(items: list[str]) -> str | None:
    return next(
        (
            separator
            for separator, pattern in _TAG_PATTERNS.items()
            if _holds_for_majority(pattern.search, items)
        ),
        None,
    )


def _iter_line_items(lines: CorpusLines) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the whitespace-separated items of each non-blank line."""
    is_quoted = all(item[0] == '"' or item[-1] == '"' for _, line in lines for item in line.split())
    for line_number, line in lines:
        items = line.split()
        if is_quoted:  # A spreadsheet export quoted every field.
            items = list(filter(None, map(unquote_field, items)))
        if items:
            yield line_number, items


def _read_words(lines: CorpusLines) -> Iterator[Sentence]:
    for line_number, words in _iter_line_items(lines):
        yield Sentence("".join(words), words, [()] * len(words), lines.file_name, line_number)


def _split_morphemes(item: str) -> list[str]:
    """Split `item` at each + that follows a tag and precedes another word/TAG."""
    end = max(item.rfind("/") - 1, 0)
    return (_MORPHEME_END.sub(r"\1 ", item[:end]) + item[end:]).split()


def _read_tagged(lines: CorpusLines) -> Iterator[Sentence]:
    sample = _split_all_items(lines.get_sample())
    separator = _detect_tag_separator(sample) or "/"
    # A word such as 1/2 can contain the separator, so tags are split off from the right.
    counts = Counter(_split_morphemes(item)[-1].count(separator) for item in sample)
    tag_count = min(max(max(counts, key=counts.__getitem__, default=1), 1), _MAX_TAGS_PER_WORD)
    # If morphemes are joined with +, the spaces between items are spaces of the original text.
    keeps_spaces = any(len(_split_morphemes(item)) > 1 for item in sample)
    for line_number, items in _iter_line_items(lines):
        words, features, text_parts = [], [], []
        for item in items:
            morphemes = _split_morphemes(_PHRASE_BRACKET.sub("", item))
            for morpheme in morphemes:
                word, *tags = morpheme.rsplit(separator, tag_count)
                if not word or len(tags) < tag_count or not tags[0]:
                    expected_form = "word" + f"{separator}TAG" * tag_count
                    problem = (
                        f"{morpheme!r:.40} is not {expected_form}, the format of the other words"
                    )
                    raise SourceError(lines.file_name, line_number, problem)
                words.append(word)
                features.append(tuple(tags))
            text_parts.append("".join(words[-len(morphemes) :]))
        text = (" " * keeps_spaces).join(text_parts)
        yield Sentence(text, words, features, lines.file_name, line_number)


def _iter_blocks(lines: CorpusLines) -> Iterator[list[tuple[int, str]]]:
    """Yield the (line number, line) pairs between EOS lines, or else between blank lines."""
    has_eos = any(line.rstrip() == _EOS for _, line in lines)
    block: list[tuple[int, str]] = []
    for line_number, line in lines:
        is_eos = line.rstrip() == _EOS
        if block and (is_eos if has_eos else line_number > block[-1][0] + 1):
            yield block
            block = []
        if not is_eos:
            block.append((line_number, line))
    yield block


def _read_mecab(lines: CorpusLines) -> Iterator[Sentence]:
    for block in _iter_blocks(lines):
        words, features = [], []
        for line_number, line in block:
            word, tab, feature_text = line.partition("\t")
            if not tab and line.startswith(("#", "* ")):
                continue  # Skip a comment or a CaboCha chunk header.
            if not (tab and word):
                problem = f"expected a word, a tab and its features, not {line!r:.40}"
                raise SourceError(
                    lines.file_name, line_number, problem, "the other lines are in MeCab's format"
                )
            words.append(word)
            features.append(_parse_features(feature_text.rstrip("\t ")))
        if words:
            yield Sentence("".join(words), words, features, lines.file_name, block[0][0])


def _parse_features(feature_text: str) -> tuple[str, ...]:
    if '"' in feature_text:
        return tuple(map(unquote_field, _FEATURE.findall(feature_text)))
    return tuple(feature_text.replace("\t", ",").split(","))


def _read_conllu(lines: CorpusLines) -> Iterator[Sentence]:
    for text, words, line_number in iter_conllu_sentences(lines):
        features: list[tuple[str, ...]] = [word[1:] for word in words]
        yield Sentence(text, [word.form for word in words], features, lines.file_name, line_number)


FORMATS: dict[str, Callable[[CorpusLines], Iterator[Sentence]]] = {
    "words": _read_words,
    "tagged": _read_tagged,
    "mecab": _read_mecab,
    "conllu": _read_conllu,
}
