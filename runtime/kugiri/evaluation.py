"""Score a segmentation against a gold standard."""

from bisect import bisect, bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, zip_longest
from os.path import commonprefix
from typing import NamedTuple, TypeVar

from kugiri_formats.errors import KugiriError

_Span = tuple[int, int]
_Predicted = TypeVar("_Predicted")
_Gold = TypeVar("_Gold")
_CONTEXT_LENGTH = 6


class EvaluationError(KugiriError, ValueError):
    """The predicted lines and the gold lines cannot be compared.

    Attributes:
        problem: The message without its location.
        line: The 1-based number of the offending line, or None.
    """

    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(f"line {line}: {problem}" if line else problem)
        self.problem, self.line = problem, line


class Score(NamedTuple):
    """Word-level precision, recall and F1, each from 0 to 1."""

    precision: float
    recall: float
    f1: float

    @classmethod
    def from_counts(cls, correct_count: int, predicted_count: int, gold_count: int) -> "Score":
        """Return the score for the given counts of correct, predicted and gold words."""
        return cls(
            correct_count / predicted_count,
            correct_count / gold_count,
            2 * correct_count / (predicted_count + gold_count),
        )


def evaluate(
    predicted: Iterable[Sequence[str] | None], gold: Iterable[Sequence[str] | None]
) -> Score:
    """Compute word precision, recall and F1, micro-averaged over all lines.

    A predicted word is correct if the gold line has a word with the same start and end offsets.
    Whitespace is ignored, both between words and inside them.

    Args:
        predicted: One list of words per line, such as `TokenBatch.surfaces()`. None is
            equivalent to an empty list.
        gold: The reference words for the same lines, in the same form.

    Returns:
        A `Score(precision, recall, f1)`.

    Raises:
        EvaluationError: The line counts differ, a line has different text on the two sides,
            a line is a str instead of a list, or there are no gold words.
    """
    comparison = Comparison()
    for predicted_words, gold_words in pair_lines(predicted, gold):
        comparison.add_line(predicted_words, gold_words)
    return comparison.word_score


def pair_lines(
    predicted: Iterable[_Predicted], gold: Iterable[_Gold]
) -> Iterator[tuple[_Predicted, _Gold]]:
    """Yield the lines in pairs, and raise EvaluationError if one side has more."""
    line_pairs = zip_longest(predicted, gold, fillvalue=...)
    for line_number, (predicted_line, gold_line) in enumerate(line_pairs, 1):
        if predicted_line is ... or gold_line is ...:
            shorter, longer = ("gold", "predicted") if gold_line is ... else ("predicted", "gold")
            raise EvaluationError(
                f"the {shorter} lines end here, but the {longer} lines continue", line_number
            )
        yield predicted_line, gold_line


class Tag(NamedTuple):
    """A predicted tag. Both values join their levels with "-"."""

    name: str
    details: str  # `name` and any further levels, such as the conjugation type

    def matches(self, gold_tag: str) -> bool:
        """A gold tag may omit trailing levels, and an empty one matches every tag."""
        return not gold_tag or f"{self.details}-".startswith(f"{gold_tag}-")


class Mismatch(NamedTuple):
    """Words that are split differently, separated by spaces, or one word as word/TAG."""

    gold: str
    predicted: str


class Example(NamedTuple):
    line: int
    context: str  # the mismatch in brackets, with the text on both sides


class Comparison:
    """Accumulates the counts and the mismatches of pairs of lines.

    Attributes:
        has_tags: Whether any line had a gold tag to score.
        mismatches: The number of occurrences of each mismatch.
        examples: The first occurrence of each mismatch.
    """

    def __init__(self) -> None:
        self.has_tags = False
        self.mismatches: Counter[Mismatch] = Counter()
        self.examples: dict[Mismatch, Example] = {}
        self._line_count = self._predicted_count = self._gold_count = 0
        self._correct_count = self._wrong_tag_count = 0

    @property
    def word_score(self) -> Score:
        """The score of the words. Raises EvaluationError if there are no gold words."""
        return self._compute_score(self._correct_count)

    @property
    def tag_score(self) -> Score:
        """The score if a word also needs the gold's tag, wherever the gold has one."""
        return self._compute_score(self._correct_count - self._wrong_tag_count)

    def add_line(
        self,
        predicted: Sequence[str] | None,
        gold: Sequence[str] | None,
        tags: tuple[Sequence[Tag], Sequence[str]] | None = None,
        example_line: int | None = None,
    ) -> None:
        """Count one line, or raise EvaluationError if its two texts differ.

        Args:
            predicted: The predicted words.
            gold: The gold words.
            tags: The tag of each predicted word, and that of each gold word or "".
            example_line: The line number for `examples`. If None, no mismatches are recorded.
        """
        self._line_count += 1
        predicted_text, predicted_spans = _compute_spans(predicted, self._line_count)
        text, gold_spans = _compute_spans(gold, self._line_count)
        if predicted_text != text:
            offset = len(commonprefix([predicted_text, text]))  # noqa: RUF071
            raise EvaluationError(
                f"the texts differ at character {offset + 1}: "
                f"predicted {predicted_text[offset : offset + 10]!r}, "
                f"gold {text[offset : offset + 10]!r}",
                self._line_count,
            )
        correct_spans = predicted_spans.keys() & gold_spans.keys()
        self._correct_count += len(correct_spans)
        self._predicted_count += len(predicted_spans)
        self._gold_count += len(gold_spans)
        mismatches: list[tuple[_Span, Mismatch]] = []
        if tags and any(tags[1]):
            self.has_tags = True
            for span in correct_spans:
                tag, gold_tag = tags[0][predicted_spans[span]], tags[1][gold_spans[span]]
                if not tag.matches(gold_tag):
                    word = text[slice(*span)]
                    mismatches.append((span, Mismatch(f"{word}/{gold_tag}", f"{word}/{tag.name}")))
            self._wrong_tag_count += len(mismatches)
        if example_line is not None:
            mismatches += _find_boundary_mismatches(text, predicted_spans, gold_spans)
            for span, mismatch in sorted(mismatches):
                self.mismatches[mismatch] += 1
                if mismatch not in self.examples:
                    self.examples[mismatch] = Example(example_line, _format_context(text, *span))

    def _compute_score(self, correct_count: int) -> Score:
        if not self._gold_count:
            raise EvaluationError("there are no gold words to score against")
        return Score.from_counts(correct_count, self._predicted_count, self._gold_count)


def _compute_spans(words: Sequence[str] | None, line_number: int) -> tuple[str, dict[_Span, int]]:
    """Return the line without whitespace, and each non-blank word's index by its span in that."""
    if isinstance(words, str):
        raise EvaluationError(f"expected a list of words, not the str {words!r:.40}", line_number)
    stripped = [] if words is None else list(map("".join, map(str.split, words)))
    spans = pairwise(accumulate(map(len, stripped), initial=0))
    return "".join(stripped), {span: i for i, span in enumerate(spans) if span[0] < span[1]}


def _find_boundary_mismatches(
    text: str, predicted_spans: dict[_Span, int], gold_spans: dict[_Span, int]
) -> Iterator[tuple[_Span, Mismatch]]:
    """Yield each span between consecutive shared boundaries that the sides split differently."""
    sides = [[0, *(end for _, end in spans)] for spans in (gold_spans, predicted_spans)]
    for span in pairwise(sorted(set(sides[0]) & set(sides[1]))):
        if span not in gold_spans or span not in predicted_spans:
            ranges = (side[bisect_left(side, span[0]) : bisect(side, span[1])] for side in sides)
            words = (" ".join(text[a:b] for a, b in pairwise(bounds)) for bounds in ranges)
            yield span, Mismatch(*words)


def _format_context(text: str, start: int, end: int) -> str:
    before, after = text[max(start - _CONTEXT_LENGTH, 0) : start], text[end : end + _CONTEXT_LENGTH]
    return f"{before}[{text[start:end]}]{after}"
