"""Split text into sentences by rules on punctuation, without a dictionary.

One scan visits each mark once, and every rule reads either a bounded context or the run of
characters that directly follows the mark, so the time is linear in the length of the text.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kugiri.sentences import korean
from kugiri.sentences.brackets import CLOSERS, OPENERS, SYMMETRIC_QUOTES, pair_brackets
from kugiri.sentences.periods import CJK_LETTER, is_final_period, is_lowercase_continuation
from kugiri.text.inputs import check_text

TERMINATORS = "。｡．.！!？?‼⁇⁈⁉…‥⋯"
_FULL_STOPS, _DOTS = "。｡", ".．…‥⋯"
_LINE_BREAKS = "\n\r\v\f\x85\u2028\u2029"
_OPENERS, _CLOSERS = re.escape(OPENERS + SYMMETRIC_QUOTES), re.escape(CLOSERS)
_EMOTICONS = "~〜～♪☆♡♥☺✨❤\U0001f300-\U0001faff\u200d\ufe0fㅋㅎㅠㅜ^"
#: Starting with one character class lets `re` skip ordinary text quickly.
_MARK = re.compile(
    rf"[{TERMINATORS}{_LINE_BREAKS}{_OPENERS}{korean.LAST_SYLLABLES}:]"
    rf"(?:(?<=[{TERMINATORS}])(?P<terminator>(?:[{TERMINATORS}]| [.!?](?!\w))*+)"
    rf"|(?<=[{_LINE_BREAKS}])(?P<line_break>\s*+)"
    rf"|(?<=[{_OPENERS}])(?P<opener>)"
    rf"|(?<=:)(?P<url>//(?:[.!?]*+[^\s{TERMINATORS}{_OPENERS}{_CLOSERS}、，]++)*+)"
    rf"|(?<!:)(?P<ending>[{_EMOTICONS}]*+)(?=[^\S{_LINE_BREAKS}]))"
)
#: What belongs to the sentence after its terminator: unpaired closers, emoji, [1] and (笑).
_TRAILER = re.compile(
    rf"(?:[{_CLOSERS}{_EMOTICONS}{TERMINATORS}]|[\"'＂](?!\S)|\[\d{{1,3}}\]|[(（][笑泣汗涙怒][)）]"
    rf"| [{_EMOTICONS}]++(?!\S))*+"
)
_SPACES = re.compile(r"\s*+")
_LINE_BREAK = re.compile(f"\r\n|[{_LINE_BREAKS}]")
#: No sentence starts with these: a separator, or a Japanese quotative or object particle.
_CONTINUATION = re.compile(r"[,，、;；:：]|を|って|と(?:[言云思聞訊尋答叫]|い[うっいわえ])")
_QUOTATIVE = re.compile("と(?!ころ|ても|にかく|もかく|りあえず|き|くに|うとう|もあれ|なり)")
#: These continue a sentence after a quotation, or directly after a name such as Yahoo!.
_PARTICLE = re.compile(
    rf"{_QUOTATIVE.pattern}|など|なんて|みたい|です|[のがへ]"
    r"|[はもにでや](?![ぁ-ん])|[にで]は(?!、)|的(?!确|確)"
)
#: A line that has at least this many characters may have been wrapped.
_MIN_WRAPPED_LINE_LENGTH = 40
_LOWERCASE_WORD = re.compile(r"[a-z]++(?![.)]\s\w|[A-Z:])")
_WRAPPED_LINE_END = re.compile(r" (?:the|an?|of|to|in|and|or|by|for|with|from|that|is|was)\Z")


class TextSpan(NamedTuple):
    """A sentence or a chunk.

    Attributes:
        text: The characters of the original text from `start` to `end`.
        start: The character offset in the original text.
        end: The exclusive end offset.
    """

    text: str
    start: int
    end: int


TextSpan.__module__ = "kugiri"


def split_sentences(text: str) -> list[TextSpan]:
    """Split Japanese, Korean, Chinese or English text, in any mix, into sentences.

    Quotations, brackets, decimals, URLs and runs such as "!?" stay within one sentence.

    Returns:
        The sentences in order, without surrounding whitespace. Every other character of `text` is
        in exactly one of them.

    Raises:
        TypeError: `text` is not a str.
        InputTooLargeError: `text` has more than 134,217,728 characters.
    """
    check_text(text)
    sentences = []
    for start, end in _iterate_spans(text):
        if sentence := text[start:end].rstrip():
            sentences.append(TextSpan(sentence, start, start + len(sentence)))
    return sentences


def _iterate_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each sentence, which includes the whitespace after it."""
    pairs = pair_brackets(text)
    start = position = _skip(_SPACES, text, 0)
    while mark := _MARK.search(text, position):
        kind, (offset, position) = mark.lastgroup, mark.span()
        if kind == "url" or (kind == "opener" and offset not in pairs):
            continue
        if kind == "opener":
            closer = pairs[offset]
            position = closer + 1
            if not _is_terminated_pair(text, offset, closer):
                continue
        elif kind != "line_break":
            position = _skip(_TRAILER, text, position)
        next_start = _skip(_SPACES, text, position)
        if next_start == len(text):
            break
        if kind == "line_break":
            is_end = not _is_wrapped_line(text, mark)
        elif kind == "terminator":
            is_end = _is_final_terminator(text, start, mark, position, next_start)
        elif kind == "opener":
            is_end = _is_final_pair(text, start, offset, position, next_start)
        else:
            is_end = (
                korean.is_unpunctuated_end(text, offset + 1, next_start)
                and text[next_start] not in TERMINATORS + CLOSERS + ",(-"
            )
        if is_end:
            yield start, next_start
            start = position = next_start
    yield start, len(text)


def _skip(pattern: re.Pattern[str], text: str, offset: int) -> int:
    match = pattern.match(text, offset)
    return match.end() if match else offset


def _is_final_terminator(
    text: str, start: int, mark: re.Match[str], end: int, next_start: int
) -> bool:
    """Return whether the run of terminators `mark`, with its trailer up to `end`, is a boundary."""
    run, offset, following = mark[0], mark.start(), text[next_start]
    is_spaced = next_start > end
    if offset == start or _CONTINUATION.match(text, next_start):
        return False
    if run[0] in _FULL_STOPS or run[-1] in _FULL_STOPS:
        return True
    if run in (".", "．"):
        if end > offset + 1:  # A trailer follows a complete sentence, not an abbreviation.
            return is_spaced and not following.islower()
        return is_final_period(text, start, offset, next_start)
    if korean.CONTINUATION.match(text, next_start):
        return False
    if not run.strip(_DOTS + " "):  # An ellipsis is also a pause within a sentence.
        if "가" <= text[offset - 1] <= "힣":
            return korean.has_final_ending(text, offset)
        return is_spaced and not following.islower()
    if is_spaced:  # Japanese typography puts a space after these marks within a sentence too.
        return not _QUOTATIVE.match(text, next_start) and not is_lowercase_continuation(
            text, start, next_start
        )
    if _PARTICLE.match(text, next_start):
        return False
    # After ASCII, the mark is part of code such as a?b:c, or of a name such as Yahoo!ニュース.
    is_after_ascii = run.isascii() and text[offset - 1].isascii()
    return not is_after_ascii or (run != "!" and bool(CJK_LETTER.match(following)))


def _is_terminated_pair(text: str, opener: int, closer: int) -> bool:
    """Return whether the text between the paired marks ends with a terminator."""
    content = text[max(opener + 1, closer - 8) : closer].rstrip(CLOSERS + SYMMETRIC_QUOTES + " ")
    return bool(content) and content[-1] in TERMINATORS


def _is_final_pair(text: str, start: int, opener: int, end: int, next_start: int) -> bool:
    """Return whether the quotation or parenthesis `text[opener:end]` ends the sentence."""
    following, is_spaced = text[next_start], next_start > end
    if following in TERMINATORS + CLOSERS + "—" or following.islower():
        return False
    for pattern in (_CONTINUATION, _PARTICLE, korean.CONTINUATION):
        if pattern.match(text, next_start):
            return False
    if text[opener] in "《〈【" or ("가" <= following <= "힣" and not is_spaced):
        return False  # A title, or a quotation with a Korean particle.
    if opener == start:
        return True
    if text[opener] in "([{（［｛〔":
        return False
    is_introduced = text[opener - 1] in ":：,，、"
    return is_introduced or text[end - 2] in "。｡." or (is_spaced and following.isupper())


def _is_wrapped_line(text: str, mark: re.Match[str]) -> bool:
    """Return whether a sentence continues after the line break `mark`."""
    offset, next_start = mark.span()
    if "\u2029" in mark[0] or _LINE_BREAK.search(mark[0], _skip(_LINE_BREAK, mark[0], 0)):
        return False
    tail = _LINE_BREAK.split(text[max(offset - _MIN_WRAPPED_LINE_LENGTH, 0) : offset])[-1]
    is_long, tail = len(tail) == _MIN_WRAPPED_LINE_LENGTH, tail.rstrip()
    if text[next_start] in "、，。を" or tail.endswith(("、", "，", "を")):
        return True
    if is_long and (tail.endswith(",") or _WRAPPED_LINE_END.search(tail)):
        return True
    return is_long and " " in tail and bool(_LOWERCASE_WORD.match(text, next_start))
