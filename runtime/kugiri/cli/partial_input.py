"""Parse MeCab's partial-parsing input: one row per span of a sentence, followed by `EOS`."""

from collections.abc import Iterable, Iterator, Sequence

from kugiri.analysis.constraints import Constraints, parse_pattern
from kugiri.analysis.full_lattice import MAX_LINE_LENGTH
from kugiri.cli.reading import LineBatch
from kugiri.dictionary.features import NO_VALUE
from kugiri.errors import OptionError
from kugiri_formats.errors import SourceError

_SENTENCE_TERMINATORS = ("EOS", "")


def group_sentence_rows(batches: Iterable[LineBatch], as_mecab: bool) -> Iterator[LineBatch]:
    """Yield one file's sentences, each as one string of validated `surface<TAB>pattern` rows.

    An invalid row raises SourceError, after the complete sentences before it have been yielded.
    """
    rows: list[str] = []
    sentence_length, batch = 0, None
    for batch in batches:
        sentences = []
        for line_number, row in enumerate(batch.lines, batch.line_offset + 1):
            surface, pattern = _split_row(row, as_mecab)
            if surface in _SENTENCE_TERMINATORS and not pattern:
                if rows or surface or as_mecab:
                    sentences.append("\n".join(rows))
                rows, sentence_length = [], 0
                continue
            rows.append(f"{surface}\t{pattern}")
            sentence_length += len(surface)
            try:
                _validate_row(surface, pattern, sentence_length)
            except OptionError as error:
                yield batch._replace(lines=sentences, has_pending_input=False)
                raise SourceError(batch.file_name, line_number, str(error)) from None
        yield batch._replace(lines=sentences)
    if batch and rows:
        yield batch._replace(lines=["\n".join(rows)], has_pending_input=False)


def parse_sentences(sentences: Sequence[str]) -> tuple[list[str], Constraints]:
    """Return the texts of `sentences`, and their constraints as positions in one TextBatch."""
    texts, boundaries, tokens, position = [], [], [], 0
    for sentence in sentences:
        rows = [row.partition("\t") for row in sentence.split("\n")]
        for surface, _, pattern in rows:
            boundaries.append(position)
            position += len(surface)
            if pattern:
                tokens.append((position - len(surface.lstrip(" ") or surface), position, pattern))
        texts.append("".join(row[0] for row in rows))
        position += 1
    return texts, Constraints.from_offsets(boundaries, tokens)


def _split_row(row: str, as_mecab: bool) -> tuple[str, str]:
    """Return the surface and the feature pattern of `row`.

    Padding from editors and spreadsheets is ignored, unless `as_mecab`: MeCab reads it literally.
    """
    surface, tab, remainder = row.partition("\t")
    pattern = remainder.partition("\t")[0]
    if as_mecab:
        return surface, pattern or (NO_VALUE if tab and surface else "")
    pattern, stripped = pattern.strip(" "), surface.strip(" ")
    return stripped if stripped in _SENTENCE_TERMINATORS and not pattern else surface, pattern


def _validate_row(surface: str, pattern: str, sentence_length: int) -> None:
    if not surface:
        raise OptionError("the surface before the tab is empty")
    if sentence_length > MAX_LINE_LENGTH:
        raise OptionError(
            f"the sentence has over {MAX_LINE_LENGTH:,} characters; "
            "end each sentence with a line of EOS"
        )
    if "\r" in pattern:
        raise OptionError("a lone CR is not a line terminator; save the file with LF or CRLF")
    parse_pattern(pattern)
