"""The builder's exceptions, and a collector that lets one run report all source errors."""

import re
from pathlib import Path

from kugiri_formats.errors import KugiriError, SourceError

MAX_ERRORS = 50
#: The `user:token@` of a URL. A URL that was converted to a Path has one slash after its scheme.
_URL_CREDENTIALS = re.compile(r"(?:(?<=://)|(?<=\w\w:/)(?!/))[^\s/]*(?::\S*)?@")


class BuildError(KugiriError):
    """A build failed: an option is invalid, or a file cannot be fetched, found or written."""

    def __init__(self, message: str) -> None:
        super().__init__(_URL_CREDENTIALS.sub("", message))  # CI logs are often public


class SourceErrorGroup(SourceError):
    """All source errors of one build, in `errors`. The inherited attributes describe the first."""

    def __init__(self, errors: list[SourceError]) -> None:
        super().__init__(*errors[0].args)
        self.args = (errors,)  # pickle restores the error from args
        self.errors = errors

    def __str__(self) -> str:
        lines = [str(error) for error in self.errors[:MAX_ERRORS]]
        if len(self.errors) > MAX_ERRORS:
            lines.append(f"stopped after {MAX_ERRORS} errors; there are more")
        return "\n".join(lines)


class ErrorCollector:
    """Collects errors from any thread: up to MAX_ERRORS + 1 per file, so overflow is detectable."""

    def __init__(self) -> None:
        self._errors_by_path: dict[Path, list[SourceError]] = {}

    def add(self, path: Path, line: int | None, problem: str, hint: str = "") -> None:
        if not self.is_full(path):
            self._errors_by_path.setdefault(path, []).append(SourceError(path, line, problem, hint))

    def is_full(self, path: Path) -> bool:
        return len(self._errors_by_path.get(path, ())) > MAX_ERRORS

    def __contains__(self, path: Path) -> bool:
        return path in self._errors_by_path

    def __bool__(self) -> bool:
        return bool(self._errors_by_path)

    def raise_if_any(self) -> None:
        # Files that exceed MAX_ERRORS go last, so that they do not hide other files' errors.
        paths = sorted(self._errors_by_path, key=lambda path: (self.is_full(path), path))
        errors = [
            error
            for path in paths
            for error in sorted(self._errors_by_path[path], key=lambda error: error.line or 0)
        ]
        if errors:
            raise SourceErrorGroup(errors)


def format_value(value: object) -> str:
    """Return a value from a file, quoted and truncated for an error message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:60] + "…")
