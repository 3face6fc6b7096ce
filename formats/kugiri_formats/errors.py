"""The exceptions that the builder and the runtime share."""

from os import PathLike


class KugiriError(Exception):
    """The base class of every exception that Kugiri defines."""


class ArtifactError(KugiriError):
    """An artifact is missing, is corrupt, cannot be written, or has another format version."""


class SourceError(KugiriError):
    """An error in an input file, such as a lexicon, a user dictionary or a configuration.

    `str(error)` is `path:line: problem`, followed by the hint on a second line.

    Attributes:
        path: The file that contains the error.
        line: The 1-based line number, or None if the error concerns the whole file.
        problem: A description of the error.
        hint: How to correct it, or an empty string.
    """

    def __init__(
        self, path: str | PathLike[str], line: int | None, problem: str, hint: str = ""
    ) -> None:
        super().__init__(path, line, problem, hint)  # pickle restores the error from args
        self.path, self.line, self.problem, self.hint = path, line, problem, hint

    def __str__(self) -> str:
        location = f"{self.path}:{self.line}" if self.line else str(self.path)
        return f"{location}: {self.problem}" + (f"\n  hint: {self.hint}" if self.hint else "")


#: Magic numbers that no text file starts with. Other formats use the same two containers.
_WORKBOOK_SIGNATURES = {
    b"PK\x03\x04": "a workbook (.xlsx or .ods) or another zip archive",
    b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": "a workbook (.xls) or another Office document",
}


def reject_workbook(path: str | PathLike[str], head: bytes) -> None:
    """Raise SourceError if `head`, at least the first 8 bytes of a file, is that of a workbook."""
    for signature, description in _WORKBOOK_SIGNATURES.items():
        if head.startswith(signature):
            raise SourceError(
                path, None, f"this is {description}, not text", hint="save it as CSV (UTF-8)"
            )
