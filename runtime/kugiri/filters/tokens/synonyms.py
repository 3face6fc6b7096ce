"""Map tokens and sequences of tokens to their synonyms."""

import os
import re
import reprlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

from kugiri.errors import OptionError
from kugiri.filters.base import TokenFilter, validate_string, validate_strings
from kugiri.filters.context import FilterContext
from kugiri.filters.rules import Piece, Rule, WindowRule, Word
from kugiri.filters.synonym_files import read_synonym_file
from kugiri.filters.word_files import is_file
from kugiri.filters.word_forms import JOINERS, list_word_forms

#: A key has no joiners, so スティーブ・ジョブズ and スティーブジョブズ are one key.
_DELETE_JOINERS = str.maketrans("", "", JOINERS)
#: The most characters that earlier filters may have dropped inside a match, or at either end.
_MAX_GAP, _MARGIN = 6, 3
_MAX_PREFIX_LENGTH = 16
_LEADING_SYMBOLS, _TRAILING_SYMBOLS = re.compile(r"[^\w\s]*\Z"), re.compile(r"[^\w\s]*")

#: The outputs of a rule, and whether its input is one of them.
Replacement = tuple[tuple[str, ...], bool]


@dataclass(frozen=True)
class Synonyms(TokenFilter):
    """Replace a token, or a sequence of tokens, with one or more synonyms that share its span.

    The longest match at each offset wins. If a word is one of its own synonyms, its tokens are
    kept too.

    Args:
        synonyms: A mapping from a word to a word or a list of words; or the name, Path or open
            file of a synonym list in Solr's format or Sudachi's.

    Raises:
        OptionError: `synonyms` has the wrong type, or contains an empty word or an empty list.
        SourceError: The file cannot be read or decoded, has a malformed line, or has a column of
            ids or remarks.
    """

    synonyms: Mapping[str, str | Iterable[str]] | str | os.PathLike[str]

    def __post_init__(self) -> None:
        source: Any = self.synonyms
        if isinstance(source, str) or is_file(source):
            source = read_synonym_file(source)
        if not isinstance(source, Mapping):
            raise OptionError(
                "synonyms must be a file or a mapping of the form {word: [words]}, "
                f"not {reprlib.repr(source)}"
            )
        # The words of a group share one list, which is validated once.
        items, table = list(source.items()), {}
        groups: dict[int, tuple[str, ...]] = {}
        for key, raw_words in items:
            is_valid = bool(validate_string("a key of synonyms", key))
            if id(raw_words) not in groups:
                groups[id(raw_words)] = words = validate_strings(f"synonyms[{key!r}]", raw_words)
                is_valid = is_valid and bool(words) and all(words)
            if not is_valid:
                raise OptionError(f"synonyms[{key!r}] has an empty word or an empty list")
            table[key] = groups[id(raw_words)]
        self._set_fields(synonyms=table)

    def bind(self, context: FilterContext) -> Rule:
        synonyms: Any = self.synonyms
        groups = {id(words): words for words in synonyms.values()}
        words = list(dict.fromkeys(chain(synonyms, *groups.values())))
        forms = dict(zip(words, list_word_forms(context, words), strict=True))
        outputs = {
            group_id: dict.fromkeys(forms[word].surface for word in group)
            for group_id, group in groups.items()
        }
        group_ids: dict[str, dict[int, bool]] = {}
        for word, group in synonyms.items():
            for key in _list_keys(word, forms[word]):
                group_ids.setdefault(key, {})[id(group)] = forms[word].surface in outputs[id(group)]
        merged_outputs = {
            ids: tuple(dict.fromkeys(chain.from_iterable(map(outputs.__getitem__, ids))))
            for ids in set(map(tuple, group_ids.values()))
        }
        table = {
            key: (merged_outputs[tuple(ids)], any(ids.values())) for key, ids in group_ids.items()
        }
        # An output that occurs in the text must give the same token, however it is segmented.
        for word in words:
            for key in _list_keys(word, forms[word]):
                table.setdefault(key, ((forms[word].surface,), True))
        context.synonym_terms.update(*outputs.values())
        matcher = _SequenceMatcher(table, context.transform_surface)
        return WindowRule(matcher.is_member, matcher.replace_matches, _MAX_GAP, margin=_MARGIN)


def _list_keys(word: str, forms: tuple[str, ...]) -> set[str]:
    return {form.translate(_DELETE_JOINERS) for form in (word, *forms)} - {""}


class _SequenceMatcher:
    """Finds the keys of `table` in the text between token boundaries, or in joined surfaces."""

    def __init__(self, table: dict[str, Replacement], transform: Callable[[str], str]) -> None:
        self._table, self._transform = table, transform
        self._max_length = max(map(len, table), default=0)
        self._prefixes = {
            key[:length] for key in table for length in range(min(len(key), _MAX_PREFIX_LENGTH) + 1)
        }
        self._characters = set().union(*table)
        self._bigrams = set().union(*map(pairwise, table))

    def is_member(self, word: Word) -> bool:
        """Return whether a token could be part of a key."""
        forms = (form.translate(_DELETE_JOINERS) for form in (word[0], self._transform(word[2])))
        return any(
            self._characters.issuperset(form) and self._bigrams.issuperset(pairwise(form))
            for form in forms
        )

    def replace_matches(
        self, words: tuple[Word, ...], starts: tuple[int, ...], text: str
    ) -> list[Piece]:
        pieces = [(w, start, start + len(w[2])) for w, start in zip(words, starts, strict=True)]
        indexes_by_start: dict[int, list[int]] = {}
        for index, start in enumerate(starts):
            indexes_by_start.setdefault(start, []).append(index)
        sorted_starts, ends = sorted(indexes_by_start), sorted({piece[2] for piece in pieces})
        pieces_by_start = [[pieces[i] for i in indexes_by_start[start]] for start in sorted_starts]
        replaced: dict[int, list[Piece]] = {}
        previous_end = 0
        for first, first_start in enumerate(sorted_starts):
            if first_start < previous_end or text[first_start : first_start + 1] in JOINERS:
                continue
            matches = [
                *self._match_text(text, first_start, ends, previous_end),
                *self._match_surfaces(text, first, sorted_starts, pieces_by_start),
            ]
            if not matches:
                continue
            start, end, key = max(matches, key=lambda match: match[1] - match[0])
            covered = sorted(
                index
                for inner_start in sorted_starts[first : bisect_left(sorted_starts, end)]
                for index in indexes_by_start[inner_start]
                if pieces[index][2] <= end
            )
            if not covered:
                continue
            outputs, keeps_tokens = self._table[key]
            head = max(covered, key=lambda index: (pieces[index][2], -starts[index]))
            for index in covered:
                word, piece_start, piece_end = pieces[index]
                is_duplicate = (piece_start, piece_end) == (start, end) and word[0] in outputs
                replaced[index] = [pieces[index]] * (keeps_tokens and not is_duplicate)
            entry, source, previous_end = words[head][1], text[start:end], end
            replaced[covered[0]][:0] = [((output, entry, source), start, end) for output in outputs]
        if not replaced:
            return []
        return [new for index, piece in enumerate(pieces) for new in replaced.get(index, (piece,))]

    def _is_prefix(self, key: str) -> bool:
        return len(key) <= self._max_length and key[:_MAX_PREFIX_LENGTH] in self._prefixes

    def _match_text(
        self, text: str, token_start: int, ends: list[int], min_start: int
    ) -> Iterator[tuple[int, int, str]]:
        """Yield each match as (start, end, key). It may include dropped symbols, as in C++."""
        symbols = _LEADING_SYMBOLS.search(text, max(token_start - _MARGIN, min_start), token_start)
        for start in range(symbols.start() if symbols else token_start, token_start + 1):
            for index in range(bisect_right(ends, token_start), len(ends)):
                token_end = ends[index]
                if not self._is_prefix(
                    self._transform(text[start:token_end]).translate(_DELETE_JOINERS)
                ):
                    break
                symbols = _TRAILING_SYMBOLS.match(text, token_end, token_end + _MARGIN)
                for end in range(token_end, (symbols.end() if symbols else token_end) + 1):
                    key = self._transform(text[start:end]).translate(_DELETE_JOINERS)
                    if key in self._table and not {text[start], text[end - 1]} & set(JOINERS):
                        yield start, end, key

    def _match_surfaces(
        self, text: str, first: int, starts: list[int], pieces_by_start: list[list[Piece]]
    ) -> Iterator[tuple[int, int, str]]:
        """Yield the matches of consecutive surfaces, whose spelling the filters have normalized."""
        pending, visited = [(first, "")], set()
        while pending:
            index, prefix = pending.pop()
            for word, _, end in pieces_by_start[index]:
                part = word[0].translate(_DELETE_JOINERS)
                if (end, key := prefix + part) in visited or not self._is_prefix(key):
                    continue
                visited.add((end, key))
                if part and key in self._table:
                    yield starts[first], end, key
                next_index = bisect_left(starts, end)
                if next_index < len(starts) and not text[end : starts[next_index]].translate(
                    _DELETE_JOINERS
                ):
                    pending.append((next_index, key))
