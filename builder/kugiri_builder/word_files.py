"""Load the files that a recipe lists in `words` and `remove_words`."""

import contextlib
import csv
import io
import re
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kugiri import Dictionary, UserDictionary
from kugiri.filters.word_files import load_words
from kugiri.text.files import decode_text, read_bytes, split_lines
from kugiri_builder.recipe import Recipe
from kugiri_builder.recipe_keys import is_word_file
from kugiri_formats.errors import SourceError

MAX_WORKBOOK_BYTES = 1 << 30
#: `terms.xlsx`, or `terms.xlsx#Sheet1` to select a sheet.
_WORKBOOK_NAME = re.compile(r"(.+?\.xlsx)(?:#(.+))?", re.IGNORECASE)
_ENCODING_HINT = 'name its encoding in the recipe, as in words_encoding = "cp932"'
#: An option of `kugiri` in a hint, or the Python argument that follows it.
_USER_OPTION = re.compile(r"--user-(encoding|format|columns)| \(in Python, .*?=\)+")


def get_file_path(recipe: Recipe, name: str) -> Path:
    """Return the path of the file `name`, without the selector of a sheet."""
    workbook = _WORKBOOK_NAME.fullmatch(name)
    return recipe.resolve_path(workbook[1] if workbook else name)


def load_user_words(
    recipe: Recipe, name: str, dictionary: Dictionary, scratch: Path
) -> UserDictionary:
    """Return the words of the file `name`, validated against `dictionary`, or raise SourceError."""
    path, encoding = recipe.resolve_path(name), recipe.words_encoding or None
    with _translate_errors(path):
        if _WORKBOOK_NAME.fullmatch(name):
            content = _convert_workbook(recipe, name)
            path, encoding = Path(tempfile.mkdtemp(dir=scratch), f"{path.name}.csv"), None
            path.write_bytes(content.encode())
        words = UserDictionary(
            path, encoding, recipe.words_format or None, recipe.words_columns or None
        )
        if not words.parse(dictionary).words.surfaces:
            raise SourceError(path, None, "the file contains no words")
    return words


def load_removed_words(recipe: Recipe) -> list[str]:
    """Return `recipe.remove_words`, with each file replaced by its words."""
    return [
        word
        for item in recipe.remove_words
        for word in (_read_word_list(recipe, item) if is_word_file(item) else [item])
    ]


def _read_word_list(recipe: Recipe, name: str) -> tuple[str, ...]:
    path, encoding = recipe.resolve_path(name), recipe.words_encoding or "UTF-8"
    with _translate_errors(path):
        if _WORKBOOK_NAME.fullmatch(name):
            stream = io.StringIO(_convert_workbook(recipe, name))
            stream.name = f"{path}.csv"
        else:
            stream = io.StringIO(decode_text(read_bytes(path), str(path), encoding, _ENCODING_HINT))
            stream.name = str(path)
        if not (words := load_words(stream)):
            raise SourceError(path, None, "the file contains no words")
        # A stop list may be one row of words, but here that row may be a word and its tag.
        if len(words) > sum(bool(line.strip()) for line in split_lines(stream.getvalue())):
            raise SourceError(path, None, "a line has several fields", "write one word per line")
    return words


@contextlib.contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    """Make a SourceError name `path`, and recipe keys instead of the options of `kugiri`."""
    try:
        if not path.exists() and not _WORKBOOK_NAME.fullmatch(path.name):
            raise SourceError(path, None, "there is no such file", "paths start at the recipe")
        yield
    except SourceError as error:
        problem, hint = (
            _USER_OPTION.sub(
                lambda match: f"the recipe key words_{match[1]}" * bool(match[1]), text
            )
            for text in (error.problem, error.hint)
        )
        raise SourceError(path, error.line, problem, hint) from None


def _convert_workbook(recipe: Recipe, name: str) -> str:
    """Return a sheet as CSV text, in which row N is line N."""
    import openpyxl  # type: ignore[import-untyped]

    path = get_file_path(recipe, name)
    sheet_name, stream = name.partition(f"{path.name}#")[2], io.BytesIO(read_bytes(path))
    try:
        if sum(item.file_size for item in zipfile.ZipFile(stream).infolist()) > MAX_WORKBOOK_BYTES:
            problem = f"the workbook unpacks to over {MAX_WORKBOOK_BYTES:,} bytes"
            raise SourceError(path, None, problem, "save the sheet as CSV")
        with warnings.catch_warnings(action="ignore"):  # of styles and other unsupported parts
            sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
            texts = {
                sheet.title: _convert_sheet(sheet, path)
                for sheet in sheets
                if (sheet.title == sheet_name if sheet_name else sheet.sheet_state == "visible")
            }
    except SourceError:
        raise
    except Exception as error:  # openpyxl passes on the errors of its zip, XML and value parsers
        problem = f"this is not a valid .xlsx workbook: {error}"
        raise SourceError(path, None, problem, "save it again, with no password") from None
    used_sheets = [title for title, text in texts.items() if text.strip()]
    if len(used_sheets) > 1 or (sheet_name and not texts):
        titles = [sheet.title for sheet in sheets] if sheet_name else used_sheets
        hint = f'list each sheet that contains words, as in "{path.name}#{titles[0]}"'
        raise SourceError(path, None, f"the workbook has the sheets {', '.join(titles)}", hint)
    return texts[used_sheets[0]] if used_sheets else ""


def _convert_sheet(sheet: Any, path: Path) -> str:
    sheet.reset_dimensions()  # Some programs store wrong ones, which would truncate the sheet.
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    for row_number, cells in enumerate(sheet.iter_rows(), 1):
        if errors := [cell.value for cell in cells if cell.data_type == "e"]:
            raise SourceError(path, row_number, f"a cell of {sheet.title} is the error {errors[0]}")
        fields = [_format_cell(cell.value) for cell in cells]
        while fields and not fields[-1]:
            fields.pop()
        writer.writerow(fields)
    return output.getvalue()


def _format_cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # the precision that spreadsheets display
    return "" if value is None else str(value)
