"""The forms of a token filter's rule, and their conversion to the stages that kernels apply.

A rule is plain Python, and depends only on its arguments, because its results are cached.
`kugiri.kernels.filters` defines words and pieces.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from kugiri.dictionary.features import EntryKey
from kugiri.filters.memo import CHARACTER_BYTES, WORD_BYTES, RuleCache
from kugiri.kernels.filters.stages import RUN_STAGE, TEXT_STAGE, WINDOW_STAGE, WORD_STAGE

#: A token's surface, its entry, and its slice of the text after the character filters.
Word = tuple[str, EntryKey, str]
#: A word with its start and end, relative to the input of the rule.
Piece = tuple[Word, int, int]
#: Takes words, their start offsets, and the text that those refer to.
SequenceFunction = Callable[[tuple[Word, ...], tuple[int, ...], str], Iterable[Piece]]

UNLIMITED = 1 << 40


class SurfaceRule(NamedTuple):
    """Gives a word's new surface from its surface and entry. An empty surface drops the word."""

    rewrite: Callable[..., str]
    takes_entry: bool = True  # If false, `rewrite` takes only the surface.


class WordRule(NamedTuple):
    """Gives the pieces that replace a word, or None if it is unchanged."""

    rewrite: Callable[[Word], Sequence[Piece] | None]


class RunRule(NamedTuple):
    """Gives the pieces that replace a *run*, or none if it is unchanged.

    A run is a maximal sequence of at least `min_count` members with no characters between them.
    """

    is_member: Callable[[Word], object]
    rewrite: Callable[[tuple[Word, ...]], Iterable[Piece]]
    min_count: int = 2


class WindowRule(NamedTuple):
    """Gives the pieces that replace a *window*, or none if it is unchanged.

    A window is a maximal sequence of tokens of one text that begins and ends with a member, and has
    at least `min_count` of them. Successive members overlap or are at most `max_gap` characters
    apart, and have at most `max_skipped` other tokens between them. The text that `rewrite` gets
    extends `margin` characters past the members.
    """

    is_member: Callable[[Word], object]
    rewrite: SequenceFunction
    max_gap: int = 0
    max_skipped: int = 0
    margin: int = 0
    min_count: int = 1


class TextRule(NamedTuple):
    """Gives the pieces that replace all tokens of a text. Its results are not cached."""

    rewrite: SequenceFunction


Rule = SurfaceRule | WordRule | RunRule | WindowRule | TextRule


def build_stages(rules: Iterable[Rule]) -> list[list[Any]]:
    """Return the stages for `rules`. Consecutive rules on single words are fused into one."""
    stages: list[list[Any]] = []
    for is_per_word, group in groupby(rules, lambda rule: isinstance(rule, SurfaceRule | WordRule)):
        if is_per_word:
            stages.append([[WORD_STAGE], RuleCache(_fuse_rules(list(group)), _measure_word)])
        else:
            stages += map(_build_sequence_stage, group)
    return stages


def list_pieces(words: Iterable[Word]) -> list[Piece]:
    """Return the words of a run as pieces."""
    pieces, end = [], 0
    for word in words:
        pieces.append((word, end, end := end + len(word[2])))
    return pieces


def _fuse_rules(rules: list[Any]) -> Callable[[Word], tuple[Piece, ...]]:
    """Return the function that applies SurfaceRules and WordRules in order."""
    count = next((i for i, rule in enumerate(rules) if isinstance(rule, WordRule)), len(rules))
    surface_rules = list(map(tuple, rules[:count]))
    split_word = rules[count].rewrite if count < len(rules) else None
    apply_rest = _fuse_rules(rules[count + 1 :]) if split_word else None

    def apply_rules(word: Word) -> tuple[Piece, ...]:
        surface, entry, source = word
        for rewrite, takes_entry in surface_rules:
            if not (surface := rewrite(surface, entry) if takes_entry else rewrite(surface)):
                return ()
        if surface is not word[0]:
            word = surface, entry, source
        if not split_word or not apply_rest:
            return ((word, 0, len(source)),)
        if (pieces := split_word(word)) is None:
            return apply_rest(word)
        return tuple(
            [
                (new_word, base + start, base + end)
                for part, base, _ in pieces
                for new_word, start, end in apply_rest(part)
            ]
        )

    return apply_rules


def _build_sequence_stage(rule: Any) -> list[Any]:
    rewrite = rule.rewrite
    if isinstance(rule, TextRule):
        return [[TEXT_STAGE], RuleCache(lambda key: tuple(rewrite(*key)), None)]
    is_member = rule.is_member
    members = (
        RuleCache(lambda word: bool(is_member(word)), _measure_member),
        lambda words: [bool(is_member(word)) for word in words],
    )
    if isinstance(rule, RunRule):
        cache = RuleCache(lambda words: tuple(rewrite(words)), _measure_run)
        return [[RUN_STAGE, rule.min_count, 0, 0, 0, 0], cache, *members]
    limits = rule.min_count, -UNLIMITED, rule.max_gap, rule.max_skipped, rule.margin
    cache = RuleCache(lambda key: tuple(rewrite(*key)), _measure_window)
    return [[WINDOW_STAGE, *limits], cache, *members]


def _measure_member(word: Word, _: bool) -> int:
    return WORD_BYTES + CHARACTER_BYTES * (len(word[0]) + len(word[2]))


def _measure_word(word: Word, pieces: tuple[Piece, ...]) -> int:
    return WORD_BYTES * (1 + len(pieces)) + CHARACTER_BYTES * (len(word[0]) + len(word[2]))


def _measure_run(words: tuple[Word, ...], pieces: tuple[Piece, ...]) -> int:
    character_count = 0
    for surface, _, source in words:
        character_count += len(surface) + len(source)
    return WORD_BYTES * (len(words) + len(pieces)) + CHARACTER_BYTES * character_count


def _measure_window(key: tuple[tuple[Word, ...], Any, str], pieces: tuple[Piece, ...]) -> int:
    return _measure_run(key[0], pieces) + WORD_BYTES + CHARACTER_BYTES * len(key[2])
