"""The Explanation, which compares the best path of one text with alternative paths."""

from collections.abc import Sequence
from contextlib import suppress

from kugiri.errors import InputTooLargeError
from kugiri.explain import drawing, report
from kugiri.explain.paths import NoPathError, Path, PathFinder, Span, Step
from kugiri.segmenter import Segmenter
from kugiri.validation import check_integer

#: Ranking rivals takes one search per candidate word, and a larger graph is unreadable.
MAX_DRAWN_LENGTH = 200
DEFAULT_RIVALS = 5
_MAX_COMPARISONS = 10


class Explanation:
    """Explains why `segmenter` splits `text` as it does.

    `print(explanation)` shows `report()`, and a notebook renders `draw("svg")`. A *rival* is the
    lowest-cost path through a candidate word that is not on the best path.

    Args:
        segmenter: A Segmenter whose algorithm is "viterbi".
        text: The text to explain: at most 5,000 characters, or 200 for rivals and drawings.

    Attributes:
        text: The text.
        best: The best `Path`, which has `steps`, `cost` and `surfaces`.

    Raises:
        TypeError: `text` is not a str.
        OptionError: The algorithm is not "viterbi".
        InputTooLargeError: `text` has more than 5,000 characters.
    """

    def __init__(self, segmenter: Segmenter, text: str) -> None:
        self._path_finder = PathFinder(segmenter, text)
        self.text, self.best = text, self._path_finder.best
        self._best_spans = {(step.start, step.end) for step in self.best.steps}

    def path_through(self, words: Sequence[str]) -> Path:
        """Return the lowest-cost `Path` that contains `words` consecutively.

        Args:
            words: Surfaces that cover all or part of the text. If they occur more than once, the
                first occurrence that is not on the best path is used.

        Raises:
            OptionError: `words` is not a non-empty list of words, or does not occur in the text.
            NoPathError: The lattice has no path through `words`.
        """
        occurrences = self._path_finder.find_occurrences(words)
        unselected = [
            spans for spans in occurrences if not {span[:2] for span in spans} <= self._best_spans
        ]
        for spans in unselected[:_MAX_COMPARISONS]:
            with suppress(NoPathError):
                return self._path_finder.find_best_path(spans)
        if len(unselected) < len(occurrences):
            return self.best
        return self._path_finder.find_best_path(unselected[0])  # This raises NoPathError.

    def find_rivals(self, n: int = DEFAULT_RIVALS) -> list[Path]:
        """Return up to `n` distinct rival paths, in ascending order of cost.

        Raises:
            OptionError: `n` is not a non-negative integer.
            InputTooLargeError: `n` is positive and the text has more than 200 characters.
        """
        check_integer("n", n, 0)
        if not n:
            return []
        self._check_length("for ranking rivals")
        spans = [
            span
            for span in self._path_finder.list_candidate_spans()
            if span[:2] not in self._best_spans
        ]
        paths = {tuple(path.steps): path for _, path in self._find_paths_through(spans)}
        return sorted(paths.values(), key=lambda path: path.cost)[:n]

    def find_lost_user_words(self) -> list[tuple[Step, Path]]:
        """Find user words that match the text but are not on the best path.

        Returns:
            For at most the first 10 such words, the word's `Step` and the best `Path` through it.
        """
        selected_spans = {
            (step.start, step.end) for step in self.best.steps if step.source == "user"
        }
        spans = [
            span
            for span in self._path_finder.list_candidate_spans(True)
            if span[:2] not in selected_spans
        ]
        return self._find_paths_through(spans[:_MAX_COMPARISONS])

    def report(self, words: Sequence[str] | None = None, rivals: int | None = None) -> str:
        """Return a plain-text report with the costs of each word and connection.

        Args:
            words: Compare the best path with `path_through(words)`. With None, show the best path
                and compare it with the paths of `find_lost_user_words()`.
            rivals: The number of rivals to list. The default is 5 if `words` is None and the text
                has at most 200 characters, and otherwise 0.

        Raises:
            KugiriError: As for `path_through` and `find_rivals`.
        """
        if words is None:
            sections = [report.format_path_table("Best path", self.best)]
            for step, path in self.find_lost_user_words():
                subject = f"The user word {step.surface} at {step.start}"
                sections.append(report.format_comparison(subject, self.best, path))
        else:
            sections = [
                report.format_comparison(" ".join(words), self.best, self.path_through(words))
            ]
        if rivals is None:
            rivals = DEFAULT_RIVALS if words is None and len(self.text) <= MAX_DRAWN_LENGTH else 0
        if alternatives := self.find_rivals(rivals):
            sections.append(report.format_rivals_table(self.best, alternatives))
        return "\n\n".join(sections)

    def draw(
        self,
        image_format: str = "dot",
        words: Sequence[str] | None = None,
        rivals: int | None = None,
    ) -> bytes:
        """Return a graph of the best path and its alternatives, as the bytes of an image file.

        Args:
            image_format: "dot" for Graphviz source, or a format such as "svg" or "png", which
                requires Graphviz's `dot` on the PATH.
            words: Highlight `path_through(words)`. With None, highlight the paths of
                `find_lost_user_words()`.
            rivals: The number of rivals to include. The default is 5.

        Raises:
            InputTooLargeError: The text has more than 200 characters.
            KugiriError: Graphviz is missing or fails; or as for `path_through` and `find_rivals`.
        """
        self._check_length("for drawing")
        requested_paths = (
            [path for _, path in self.find_lost_user_words()]
            if words is None
            else [self.path_through(words)]
        )
        alternatives = self.find_rivals(DEFAULT_RIVALS if rivals is None else rivals)
        dot = drawing.to_dot(self.best, requested_paths, alternatives)
        return dot.encode() if image_format == "dot" else drawing.render_dot(dot, image_format)

    def __str__(self) -> str:
        return self.report()

    def _repr_svg_(self) -> str | None:
        with suppress(drawing.DrawingError, InputTooLargeError):
            return self.draw("svg").decode()
        return None

    def _find_paths_through(self, spans: Sequence[Span]) -> list[tuple[Step, Path]]:
        results = []
        for span in spans:
            with suppress(NoPathError):
                path = self._path_finder.find_best_path([span])
                results.append((next(s for s in path.steps if (s.start, s.end) == span[:2]), path))
        return results

    def _check_length(self, purpose: str) -> None:
        if len(self.text) > MAX_DRAWN_LENGTH:
            raise InputTooLargeError(
                f"text may have at most {MAX_DRAWN_LENGTH} characters {purpose}, got "
                f"{len(self.text):,}; pass only the relevant sentence"
            )
