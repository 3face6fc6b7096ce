"""Divide a text into runs of one language each, in linear time.

Kana is Japanese and Hangul is Korean. A span of Han characters gets its language from the first of
these that applies: a character that only one language uses; the kana or Hangul in its phrase; and
the dictionary that covers it with the fewest words, with a bias for the surrounding language.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kugiri.kernels.scripts import LATIN_LETTERS
from kugiri.multilingual.particles import match_attached_particle
from kugiri.multilingual.scripts import (
    CHINESE,
    ENGLISH,
    HAN,
    HANGUL,
    JAPANESE,
    KANA,
    KOREAN,
    UNDETERMINED,
    build_han_evidence,
)

#: Incremented by each release that routes a text differently, which changes its index terms.
ROUTING_VERSION = 1
#: Returns the number of words that the dictionary of a language needs for each of some texts.
WordCounter = Callable[[str, list[str]], list[int]]

_SENTENCE_ENDS = "\n\r\t。｡！？!?"
_FIELD_DELIMITERS = rf"\s{_SENTENCE_ENDS}/／|｜"
_OPENERS, _CLOSERS = "(（「｢『【《〈“［", ")）」｣』】》〉”］"
_PHRASE_DELIMITERS = rf'{_FIELD_DELIMITERS}{_OPENERS}{_CLOSERS}，,;；:："\[\]'
#: A language other than the surrounding one must save more than this many words.
_CONTEXT_BIAS = 1
#: The dictionaries compare only this many characters of a span.
_MAX_SAMPLE_LENGTH = 48

_find_kana, _find_hangul, _find_han, _find_latin, _find_sentence_end, _find_phrase_delimiter = (
    re.compile(f"[{characters}]").search
    for characters in (KANA, HANGUL, HAN, LATIN_LETTERS, _SENTENCE_ENDS, _PHRASE_DELIMITERS)
)
#: Each span begins and ends with its own script. The group's name is its language.
_SPAN = re.compile(
    f"(?P<ja>[{KANA}](?:[^{HANGUL}{HAN}]*[{KANA}])?)"
    f"|(?P<ko>[{HANGUL}](?:[^{KANA}{HAN}]*[{HANGUL}])?)"
    f"|[{HAN}](?:[^{_PHRASE_DELIMITERS}{KANA}{HANGUL}]*[{HAN}])?"
)
#: Without kana and Hangul, the phrases of a sentence are in one language.
_HAN_SPAN = re.compile(f"[{HAN}](?:[^{_FIELD_DELIMITERS}]*[{HAN}])?")
#: What stays with the earlier of two spans: all up to the last space or closing punctuation.
_match_trailer = re.compile(rf"(?s).*[\s。｡！？、，；：{_CLOSERS}]").match
_find_opener = re.compile(f"[{_OPENERS}]").search
_HAN_CHARACTER = re.compile(f"[{HAN}]")


class Run(NamedTuple):
    start: int
    end: int
    language: str
    starts_with_particle: bool = False  # of the last word of the previous run


class Route(NamedTuple):
    """`runs` partition a text. Each of `alternatives`, which are in order, lies inside one run, and
    is a span that could also be in the alternative's language.
    """

    runs: list[Run]
    alternatives: Sequence[Run] = ()


@dataclass(slots=True)
class _Span:
    start: int
    end: int
    language: str  # "" until it is known
    is_ambiguous: bool = False
    #: The languages that it may have, in order of preference, with the bias of each.
    biases: dict[str, int] | None = None


class Router:
    """Routes texts to `languages`, of which an earlier one wins a tie."""

    def __init__(self, languages: Sequence[str], count_words: WordCounter) -> None:
        self._languages, self._count_words = languages, count_words
        self._han_languages = [language for language in languages if language != KOREAN] or [KOREAN]
        self._evidence = build_han_evidence()
        # A character is no evidence for a language that has no dictionary.
        chinese = "".join(sorted(self._evidence.chinese)) if CHINESE in languages else ""
        japanese = "".join(sorted(self._evidence.japanese)) if JAPANESE in languages else ""
        self._find_chinese, self._find_japanese = (
            re.compile(f"[{characters}]" if characters else r"\A(?!)").search
            for characters in (chinese, japanese)
        )
        # In a text that is only Japanese, each phrase has kana or has no Han character.
        stops = f"{_PHRASE_DELIMITERS}{HANGUL}{chinese}"
        phrase = (
            f"(?>[^{stops}{KANA}]*+[{KANA}][^{stops}]*+|[^{_PHRASE_DELIMITERS}{HANGUL}{HAN}]*+)"
        )
        self._is_japanese = re.compile(f"(?:{phrase}(?:[{_PHRASE_DELIMITERS}]++|\\Z))*+").fullmatch

    def route_text(self, text: str) -> Route:
        if language := self._detect_single_language(text):
            return Route([Run(0, len(text), language)])
        return self._route_mixed_texts([text])[0]

    def route_texts(self, texts: Sequence[str]) -> list[Route]:
        """Return `route_text` of each text, with one call of `count_words` per language."""
        languages = list(map(self._detect_single_language, texts))
        pairs = list(zip(texts, languages, strict=True))
        routes = iter(self._route_mixed_texts([text for text, language in pairs if not language]))
        return [
            Route([Run(0, len(text), language)]) if language else next(routes)
            for text, language in pairs
        ]

    def _detect_single_language(self, text: str) -> str:
        """Return the language of a text that has one run and no alternative, or else ""."""
        if _find_kana(text):
            return JAPANESE if JAPANESE in self._languages and self._is_japanese(text) else ""
        han_span = _HAN_SPAN.search(text)
        if _find_hangul(text):
            return "" if han_span else KOREAN
        if not han_span:
            return ENGLISH if _find_latin(text) else UNDETERMINED
        is_chinese = self._find_chinese(text) and not self._find_japanese(text)
        return CHINESE if is_chinese and not _find_han(text, han_span.end()) else ""

    def _route_mixed_texts(self, texts: list[str]) -> list[Route]:
        span_lists = list(map(self._find_spans, texts))
        undecided = [
            (text[span.start : min(span.end, span.start + _MAX_SAMPLE_LENGTH)], span, span.biases)
            for text, spans in zip(texts, span_lists, strict=True)
            for span in spans
            if span.biases
        ]
        word_counts = {}
        for language in self._languages if undecided else ():
            samples = list(dict.fromkeys(s for s, _, biases in undecided if language in biases))
            counts = self._count_words(language, samples)
            word_counts[language] = dict(zip(samples, counts, strict=True))
        for sample, span, biases in undecided:
            span.language = min(biases, key=lambda key: word_counts[key][sample] - biases[key])
        return list(map(self._join_spans, texts, span_lists))

    def _find_spans(self, text: str) -> list[_Span]:
        """Return the spans of one script, each with either a language or biases."""
        pattern = _SPAN if _find_kana(text) or _find_hangul(text) else _HAN_SPAN
        spans = [_Span(*match.span(), match.lastgroup or "") for match in pattern.finditer(text)]
        scripts = [span.language for span in spans]
        for index, span in enumerate(spans):
            if not span.language:
                attached = _find_attached_language(text, spans, scripts, index)
                self._classify_span(span, text[span.start : span.end], attached)
        if not all(span.language for span in spans):
            self._set_biases(text, spans)
        return spans

    def _classify_span(self, span: _Span, characters: str, attached_language: str) -> None:
        is_chinese = self._find_chinese(characters)
        is_japanese = self._find_japanese(characters)
        if is_chinese and not is_japanese:
            span.language, span.is_ambiguous = CHINESE, attached_language == JAPANESE
        elif is_japanese and not is_chinese:
            span.language, span.is_ambiguous = JAPANESE, attached_language != JAPANESE
        elif attached_language in self._languages and not is_chinese:
            span.language = attached_language
        else:
            span.is_ambiguous = True

    def _set_biases(self, text: str, spans: list[_Span]) -> None:
        """Give each undecided span its candidates, which favor the nearest decided spans."""
        before, after = _list_contexts(text, spans), _list_contexts(text, spans[::-1])[::-1]
        for span, *contexts in zip(spans, before, after, strict=True):
            if span.language:
                continue
            nearby = [language for language, is_same_sentence in contexts if is_same_sentence]
            candidates = self._han_languages
            characters = "".join(_HAN_CHARACTER.findall(text, span.start, span.end))
            is_hanja = KOREAN in nearby and self._evidence.hanja.issuperset(characters)
            if is_hanja and KOREAN in self._languages:
                candidates = [*candidates, KOREAN]
            preferred = [*nearby, *(language for language, _ in contexts), *candidates]
            biases = {
                key: _CONTEXT_BIAS * (key in nearby) for key in preferred if key in candidates
            }
            if CHINESE in biases and KOREAN not in biases:
                biases[CHINESE] += self._evidence.compute_chinese_bias(characters)
            if len(biases) == 1:
                span.language = candidates[0]
            else:
                span.biases = biases

    def _join_spans(self, text: str, spans: list[_Span]) -> Route:
        runs: list[Run] = []
        alternatives: list[Run] = []
        run_start = start = 0
        for span, following in zip(spans, [*spans[1:], None], strict=True):
            end = _find_boundary(text, span.end, following.start) if following else len(text)
            if span.is_ambiguous:
                others = (key for key in self._han_languages if key != span.language)
                alternatives += (Run(start, end, language) for language in others)
            if not following or following.language != span.language:
                has_particle = span.language in self._languages and match_attached_particle(
                    text, run_start
                )
                runs.append(Run(run_start, end, span.language, bool(has_particle)))
                run_start = end
            start = end
        return Route(runs, alternatives)


def _find_attached_language(text: str, spans: list[_Span], scripts: list[str], index: int) -> str:
    """Return the language of the kana or Hangul in the phrase of a Han span, or "".

    A particle follows its noun, so the next span takes precedence.
    """
    span = spans[index]
    has_next = index + 1 < len(spans) and scripts[index + 1]
    if has_next and not _find_phrase_delimiter(text, span.end, spans[index + 1].start):
        return scripts[index + 1]
    if index and (previous := scripts[index - 1]):
        gap = text[spans[index - 1].end : span.start]
        is_gloss = previous == KOREAN and gap in ("(", "（")  # 대한민국(大韓民國)
        return previous if is_gloss or not _find_phrase_delimiter(gap) else ""
    return ""


def _list_contexts(text: str, spans: list[_Span]) -> list[tuple[str, bool]]:
    """Return the language of the last decided span before each one, and whether it is in the same
    sentence. `spans` may be in reverse order.
    """
    contexts, language, is_same_sentence = [], "", False
    for previous, span in zip([spans[0], *spans], spans, strict=False):
        gap = min(previous.end, span.end), max(previous.start, span.start)
        is_same_sentence = is_same_sentence and not _find_sentence_end(text, *gap)
        contexts.append((language, is_same_sentence))
        if span.language:
            language, is_same_sentence = span.language, True
    return contexts


def _find_boundary(text: str, gap_start: int, gap_end: int) -> int:
    """Return the offset that divides the gap between two spans. It is never inside a Latin word."""
    if trailer := _match_trailer(text, gap_start, gap_end):
        return trailer.end()
    opener = _find_opener(text, gap_start, gap_end)
    return opener.start() if opener else gap_end
