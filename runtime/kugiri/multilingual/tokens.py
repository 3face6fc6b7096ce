"""Tokens that have a language, and their construction from the tokens of a run."""

import heapq
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import attrgetter
from typing import Any

from kugiri.kernels.primitives.objects import create_instance
from kugiri.multilingual.routing import Run
from kugiri.multilingual.scripts import ENGLISH, find_english_bounds
from kugiri.output.layouts import describe_layout
from kugiri.output.tokens import SOURCE_LAYOUT, Token, Tokens, TokenSource, get_token_source


class MultilingualToken(Token):
    """A Token of a MultilingualTokenizer. `token["language"]` is the same as `token.language`."""

    __module__ = "kugiri"
    __slots__ = {"language": '"ja", "ko", "zh", "en", or "und" in a text with none of these.'}

    language: str

    def __getitem__(self, field: str) -> str:
        return self.language if field == "language" else super().__getitem__(field)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, {self.language})"

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"language": self.language}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        object.__setattr__(self, "language", state["language"])


_COPIED_SLOTS = ("start", "end", "_entry", "surface", "pos")
_LAYOUT = describe_layout(MultilingualToken, (*_COPIED_SLOTS, "_source", "language"))
_read_slots = attrgetter(*_COPIED_SLOTS)


def merge_tokens(text: str, results: Iterable[tuple[Run, Sequence[Token]]]) -> list[Any]:
    """Return the MultilingualTokens of `text`, given the tokens of each of its runs."""
    merged, bounds = Tokens(), find_english_bounds(text)
    # The byte offsets of a source take linear time, so the runs of a language share one.
    sources: dict[tuple[str, int], TokenSource] = {}
    for run, tokens in results:
        if not tokens:
            continue
        features = get_token_source(tokens[0]).features
        if (key := (run.language, id(features))) not in sources:
            sources[key] = create_instance(SOURCE_LAYOUT, (text, features, None))
        starts: Sequence[int]
        ends: Sequence[int]
        starts, ends, *columns = zip(*map(_read_slots, tokens), strict=True)
        if run.start:
            starts, ends = (list(map(run.start.__add__, offsets)) for offsets in (starts, ends))
        languages: Iterable[str] = repeat(run.language)
        if bounds:
            languages = [
                ENGLISH
                if (i := bisect_right(bounds, start)) & 1 and end <= bounds[i]
                else run.language
                for start, end in zip(starts, ends, strict=True)
            ]
        merged += _LAYOUT.create_instances(starts, ends, *columns, repeat(sources[key]), languages)
    return merged


def merge_nbest(
    text: str,
    results: Iterable[tuple[Run, list[tuple[list[Token], int]]]],
    n: int,
    cost_threshold: int | None,
) -> list[tuple[list[MultilingualToken], int]]:
    """Return the `n` cheapest combinations of one of the N-best results of each run."""
    # A path is a linked list of runs with their tokens, from the last run to the first.
    best: list[tuple[int, Any]] = [(0, None)]
    for run, run_results in results:
        candidates = (
            (total + cost, (path, (run, tokens)))
            for rank, (total, path) in enumerate(best, 1)
            for tokens, cost in run_results[: n // rank]  # No later pair can be among the best.
        )
        best = heapq.nsmallest(n, candidates, key=lambda candidate: candidate[0])
    return [
        (merge_tokens(text, _unlink_path(path)), cost)
        for cost, path in best
        if cost_threshold is None or cost - best[0][0] <= cost_threshold
    ]


def _unlink_path(path: Any) -> list[tuple[Run, list[Token]]]:
    results = []
    while path:
        path, result = path
        results.append(result)
    return results[::-1]
