"""The `protect` option: flag pattern matches in a TextBatch so that each becomes one token."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, compress, groupby, product
from typing import Any

import numpy as np

from kugiri.errors import OptionError, format_unknown_name
from kugiri.kernels.spans import build_protection_flags
from kugiri.text.batch import TextBatch

Pattern = re.Pattern[str]
Span = tuple[int, int]

# The built-in patterns run in linear time: their quantifiers are possessive, and a lookbehind
# prevents a retry inside a run on which they failed. None matches a control character. A URL never
# starts inside an email address; otherwise a long URL would be rescanned after each address in it.
_URL_CHARS, _URL_PUNCTUATION = r"A-Za-z0-9/#=&%_~+@$*\-", ".,;:!?'"
_URL_BRACKETED = f"[{_URL_CHARS}{_URL_PUNCTUATION}]*+"
_URL = (
    r"(?ai:(?:https?|s?ftps?|wss?|file|ssh|git|s3)://|(?<![a-z0-9.@_%+-])www\.)"
    rf"(?:[{_URL_PUNCTUATION}]*+"
    rf"(?:[{_URL_CHARS}]++|\({_URL_BRACKETED}\)|\[{_URL_BRACKETED}\]))++"
)
_MAILBOX = r"[A-Za-z0-9._%+\-]"
_EMAIL = rf"(?<!{_MAILBOX}){_MAILBOX}++@[A-Za-z0-9\-]++(?:\.[A-Za-z0-9\-]++)++(?!://)"
_DIGIT = "[0-9０-９]"
_DIGIT_GROUP = rf"(?:[,，]{_DIGIT}{{3}}(?!{_DIGIT})|[.．]{_DIGIT}++)"
# Digits without a separator that follow a letter are part of a name, as in MP3.
_NUMBER = (
    rf"{_DIGIT}(?<!{_DIGIT}.)"
    rf"(?:{_DIGIT}*+{_DIGIT_GROUP}++|(?<![A-Za-zＡ-Ｚａ-ｚ].){_DIGIT}*+)"
)
# A tag starts a word: the # of C#, &#39; or /#top and the @ of an address start none.
_TAG_START = r"(?<![A-Za-z0-9Ａ-Ｚａ-ｚ０-９_&/#＃@＠.+-].)"
_TAG_TEXT = r"[\w\u0300-\u036f\u3099\u309a]++"
#: As on social networks, a hashtag runs to the next space or punctuation, and is not all digits.
_HASHTAG = rf"[#＃]{_TAG_START}(?=[\d_]*+[^\W\d_]){_TAG_TEXT}(?:・{_TAG_TEXT})*+"
_MENTION = rf"[@＠]{_TAG_START}[A-Za-z0-9_]++(?:[.@-][A-Za-z0-9_]++)*+"

#: Unicode's Emoji property and the unassigned code points of its blocks, excluding characters
#: that are common in plain text (digits, ©, ®, ™).
_EMOJI = (
    "‼⁉ℹ↔-↙↩↪⌚⌛⌨⏏⏩-⏳⏸-⏺Ⓜ▪▫▶◀◻-◾☀-☄☎☑☔☕☘☝☠☢☣☦☪☮☯☸-☺♀♂♈-♓♟♠♣♥♦♨♻♾♿⚒-⚗⚙⚛⚜⚠⚡⚧⚪⚫⚰⚱⚽⚾⛄⛅⛈⛎⛏⛑⛓⛔"
    "⛩⛪⛰-⛵⛷-⛺⛽✂✅✈-✍✏✒✔✖✝✡✨✳✴❄❇❌❎❓-❕❗❣❤➕-➗➡➰➿⤴⤵⬅-⬇⬛⬜⭐⭕〰〽㊗㊙"
    "\U0001f004\U0001f0cf\U0001f170\U0001f171\U0001f17e\U0001f17f\U0001f18e\U0001f191-\U0001f19a"
    "\U0001f201\U0001f202\U0001f21a\U0001f22f\U0001f232-\U0001f23a\U0001f250\U0001f251"
    "\U0001f300-\U0001f64f\U0001f680-\U0001f6ff\U0001f7e0-\U0001f7ff\U0001f90c-\U0001f9ff"
    "\U0001fa70-\U0001faff"
)
_REGIONAL_INDICATOR = "[\U0001f1e6-\U0001f1ff]"
_JAMO = "[\u1100-\u115f]++(?:[\u1160-\u11a7]++|[가-힣])[\u11a8-\u11ff]*+|[가-힣][\u11a8-\u11ff]++"
#: Joiners, skin tones, tags and variation selectors, which extend a cluster like combining marks.
_EXTENDERS = "\u200c\u200d", "\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f\U000e0100-\U000e01ef"

#: One name, or several with commas. Any other str is a regular expression.
_NAME = r"[A-Za-z]++(?:[_-][A-Za-z]++)*+"
_NAME_LIST = re.compile(rf" *+{_NAME}(?:[ ,]++{_NAME})*+[ ,]*+")
_LINE = re.compile(r"[^\n\r\t]+")
_END_ANCHOR = re.compile(r"(\\Z)|(\$)|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]", re.DOTALL)


def _build_grapheme_pattern() -> str:
    # `re` tests ranges above U+FFFF one by one, so a lookahead lets BMP characters skip them.
    bmp_marks, supplementary_marks = (
        f"[{_format_combining_marks(range(plane << 16, plane + 1 << 16))}{extenders}]"
        for plane, extenders in enumerate(_EXTENDERS)
    )
    mark = f"(?:{bmp_marks}|(?=[\U00010000-\U000effff]){supplementary_marks})"
    joined_emoji = f"(?:(?<=\u200d)[{_EMOJI}]|{mark})*+"
    leading_jamo_run = "[\u1100-\u115f]{2,}+"
    return (
        f"[{_EMOJI}]{joined_emoji}"
        f"|(?:{_REGIONAL_INDICATOR}{{1,2}}|{_JAMO}|{leading_jamo_run}){mark}*+"
        rf"|[^\x00-\x1f\x7f-\x9f]{mark}++"
    )


def _format_combining_marks(codes: range) -> str:
    """Return the combining marks in `codes` as the body of a regex character class."""
    runs = groupby(map(chr, codes), lambda char: unicodedata.category(char)[0] == "M")
    marks = ("".join(run) for is_mark, run in runs if is_mark)
    return "".join(f"{run[0]}-{run[-1]}" for run in marks)


_BUILTIN_PATTERNS: dict[str, Callable[[], str]] = {
    "url": lambda: _URL,
    "email": lambda: _EMAIL,
    "number": lambda: _NUMBER,
    "hashtag": lambda: _HASHTAG,
    "mention": lambda: _MENTION,
    "grapheme": _build_grapheme_pattern,
    "emoji": _build_grapheme_pattern,
}


@cache
def _compile_builtin(build_source: Callable[[], str]) -> Pattern:
    return re.compile(build_source())


class Protection:
    """The `protect` patterns of one Segmenter. Overlaps resolve to the leftmost-longest match."""

    def __init__(self, patterns: Any, user_words: Iterable[str] = ()) -> None:
        """A match of a built-in pattern is ignored where it is part of one of `user_words`."""
        is_single = isinstance(patterns, str | bytes) or not isinstance(patterns, Iterable)
        self.raw_patterns = (patterns,) if is_single else tuple(patterns)
        expanded = list(chain.from_iterable(map(_expand_names, self.raw_patterns)))
        self._patterns = list(map(_compile_pattern, expanded))
        self._non_final_line_patterns = list(map(_disable_end_anchors, self._patterns))
        self._all_builtin = all(raw_pattern in _BUILTIN_PATTERNS for raw_pattern in expanded)
        self._is_builtin = [raw_pattern in _BUILTIN_PATTERNS for raw_pattern in expanded]
        builtin_patterns = list(compress(self._patterns, self._is_builtin))
        self._enclosing_words = _EnclosingWords(builtin_patterns, user_words)

    def add_flags(self, text: TextBatch, texts: list[str]) -> TextBatch:
        """Return `text`, the concatenation of `texts`, with constraint flags on every match."""
        if self._all_builtin:  # Built-in patterns never match a line break or the NUL separator.
            bounds = np.array(self.find_bounds(text.string), np.int64)
        else:
            text_bounds = list(map(self.find_bounds, texts))
            bounds = np.fromiter(chain.from_iterable(text_bounds), np.int64)
            bounds += text.offsets[:-1].repeat(np.fromiter(map(len, text_bounds), np.int64))
        return text._replace(constraint_flags=build_protection_flags(len(text.codes), bounds))

    def find_bounds(self, text: str) -> list[int]:
        """Return the start and the end of each match in `text`, in turn."""
        if self._all_builtin:
            return list(chain.from_iterable(self._find_matches(self._patterns, text, 0, len(text))))
        return list(chain.from_iterable(self._find_matches_by_line(text)))

    def _find_matches_by_line(self, string: str) -> Iterator[Span]:
        last_end = len(string.rstrip("\r\n"))
        for line in _LINE.finditer(string):
            patterns = self._patterns if line.end() == last_end else self._non_final_line_patterns
            yield from self._find_matches(patterns, string, *line.span())

    def _find_matches(
        self, patterns: list[Pattern], string: str, start: int, stop: int
    ) -> Iterator[Span]:
        """Yield the non-empty leftmost-longest matches in `string[start:stop]`."""

        def iter_spans(index: int, position: int) -> Iterator[Span]:
            spans: Iterator[Span] = (
                match.span() for match in patterns[index].finditer(string, position, stop)
            )
            if self._is_builtin[index] and self._enclosing_words.words:
                spans = (span for span in spans if not self._enclosing_words.covers(string, *span))
            return (span for span in spans if span[0] < span[1])

        iterators = [iter_spans(index, start) for index in range(len(patterns))]
        if len(iterators) == 1:
            yield from iterators[0]
            return
        next_spans = [next(spans, None) for spans in iterators]
        while best := min(
            filter(None, next_spans), key=lambda span: (span[0], -span[1]), default=None
        ):
            yield best
            for index, next_span in enumerate(next_spans):
                if next_span and next_span[0] < best[1]:
                    if next_span != best:  # It overlaps `best`, so resume the search after `best`.
                        iterators[index] = iter_spans(index, best[1])
                    next_spans[index] = next(iterators[index], None)


class _EnclosingWords:
    """The user words that contain a match of a pattern and more, such as 乃木坂46."""

    def __init__(self, patterns: list[Pattern], words: Iterable[str]) -> None:
        self.words: set[str] = set()
        #: From a match's text to each (offset of the match, length of the word) that has it.
        self._locations: dict[str, set[Span]] = {}
        for word, pattern in product(words if patterns else (), patterns):
            for match in pattern.finditer(word):
                if match[0] != word:
                    self.words.add(word)
                    self._locations.setdefault(match[0], set()).add((match.start(), len(word)))

    def covers(self, text: str, start: int, end: int) -> bool:
        """Return whether the match `text[start:end]` is inside an occurrence of a word."""
        return any(
            offset <= start <= len(text) - length + offset
            and text[start - offset : start - offset + length] in self.words
            for offset, length in self._locations.get(text[start:end], ())
        )


def _expand_names(raw_pattern: Any) -> list[Any]:
    """Return the built-in names in `url,email`, `URL` or `urls`, or else `[raw_pattern]`."""
    if not isinstance(raw_pattern, str) or not _NAME_LIST.fullmatch(raw_pattern):
        return [raw_pattern]
    words = re.findall(r"[\w-]+", raw_pattern)
    names = [re.sub("[_-]", "", word.lower()).removesuffix("s") for word in words]
    unknown_words = [
        word for word, name in zip(words, names, strict=True) if name not in _BUILTIN_PATTERNS
    ]
    if not unknown_words:
        return names
    if len(words) > 1 and "," not in raw_pattern:  # a phrase, such as Blue Kettle
        return [raw_pattern]
    raise OptionError(
        f"{format_unknown_name('protect pattern', unknown_words[0], _BUILTIN_PATTERNS)}. "
        f"To use it as a regular expression, write (?:{raw_pattern})"
    )


def _compile_pattern(raw_pattern: Any) -> Pattern:
    if isinstance(raw_pattern, str):
        try:
            if raw_pattern in _BUILTIN_PATTERNS:
                return _compile_builtin(_BUILTIN_PATTERNS[raw_pattern])
            return re.compile(raw_pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise OptionError(
                f"protect: {raw_pattern!r:.80} is not a valid regular expression: {error}"
            ) from None
    if not (
        hasattr(raw_pattern, "finditer") and isinstance(getattr(raw_pattern, "pattern", None), str)
    ):
        names = ", ".join(_BUILTIN_PATTERNS)
        raise OptionError(
            f"protect must be one of {names} or a str regular expression, not {raw_pattern!r}"
        )
    pattern: Pattern = raw_pattern
    return pattern


def _disable_end_anchors(pattern: Pattern) -> Pattern:
    """Return `pattern` for a non-final line, where `re` would match `$` and `\\Z` at `endpos`."""

    def disable_anchor(token: re.Match[str]) -> str:
        return "(?!)" if token[1] or (token[2] and not pattern.flags & re.MULTILINE) else token[0]

    source = _END_ANCHOR.sub(disable_anchor, pattern.pattern)
    if source == pattern.pattern or not isinstance(pattern, re.Pattern):
        return pattern
    try:
        return re.compile(source, pattern.flags)
    except (re.error, RecursionError) as error:
        raise OptionError(f"protect: cannot use {pattern.pattern!r:.80}: {error}") from None
