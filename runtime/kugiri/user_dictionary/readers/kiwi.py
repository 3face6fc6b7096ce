"""Reader for Kiwi user dictionaries, whose rows hold a form, a tag or morphemes, and a score."""

import re
from collections.abc import Iterable

from kugiri.user_dictionary.raw_rows import Row
from kugiri.user_dictionary.readers.context import FORMAT_HINT, NUMBER, ParseContext
from kugiri.user_dictionary.words import EntryAttributes, UserWord, UserWords, is_segmentation

#: Matches `NNP` or `사귀/VV`, with optional sense numbers and an irregular-conjugation suffix.
_MORPHEME = re.compile(r"(?:(.+?)(?:__\d+)?/)?([A-Z][A-Z_]*[0-9]?)(?:-[IR])?(?:__\d+)?")
_PLUS = re.compile(r"(?<=[A-Z0-9]) ?\+(?!\+) ?")


def _parse_morphemes(row: Row) -> list[re.Match[str]]:
    matches = list(map(_MORPHEME.fullmatch, _PLUS.split(row[1]))) if len(row) > 1 else []
    return list(filter(None, matches)) if all(matches) else []


def is_kiwi(context: ParseContext) -> bool:
    def is_kiwi_specific(row: Row) -> bool:
        """Require a score or morphemes, since `word, tag` is also a valid simple row."""
        has_score = len(row) > 2 and (NUMBER.fullmatch(row[2]) or row[2].startswith("#"))
        return bool(has_score) or "/" in row[1]

    rows = list(filter(_parse_morphemes, context.sample_rows))
    if 2 * len(rows) <= len(context.sample_rows):
        return False
    if not any(context.is_tag(_parse_morphemes(row)[0][2]) for row in rows):
        return False
    return any(map(is_kiwi_specific, rows))


def strip_kiwi_comments(context: ParseContext) -> list[Row]:
    return [() if row and row[0].startswith("#") else row[:2] for row in context.rows]


def read_kiwi(context: ParseContext) -> UserWords:
    """Return the words. Scores are on the scale of Kiwi's language model, and are ignored."""
    context.rows = strip_kiwi_comments(context)

    def parse_row(row: Row) -> Iterable[UserWord]:
        if not (morphemes := _parse_morphemes(row)):
            raise context.build_error("a Kiwi row is `form, tag or morphemes, score`", FORMAT_HINT)
        if row[0].endswith("$") and "/" in row[1] and "$" not in row[1]:
            message = f"{row[0]!r:.60} is a rule that rewrites Kiwi morphemes, not a word"
            raise context.build_error(message, "comment the line out with #")
        forms, tags = zip(*(match.groups("") for match in morphemes), strict=True)
        if len(forms) > 1 and len(set(tags)) == 1 and is_segmentation(forms, row[0]):
            attributes = EntryAttributes(tags[0], segments=tuple(" ".join(forms).split()))
        else:  # join the tags, as ko-dic does for a contraction
            attributes = EntryAttributes("+".join(tags))
        yield context.validate_surface(row[0]), "", attributes

    return context.read_rows(parse_row)
