"""A tokenizer for SQLite's FTS5 full-text search, registered through apsw."""

import html
import logging
import unicodedata
from collections.abc import Callable
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, cast

from kugiri.backend.engines import get_fastest_engine
from kugiri.dictionary.loading import DictionarySource
from kugiri.errors import OptionError
from kugiri.integrations.fts5_markers import MARKER_PREFIX, describe_stale_tables
from kugiri.kernels.search.terms import to_utf8_rows
from kugiri.search.positions import PositionSource, merge_spans, split_query
from kugiri.segmenter import Segmenter
from kugiri.tokenizer import Tokenizer, get_indexer, to_tokenizer

if TYPE_CHECKING:
    import apsw


def register(
    connection: "apsw.Connection",
    tokenizer: PositionSource | Segmenter | DictionarySource,
    name: str = "kugiri",
) -> None:
    """Register an FTS5 tokenizer and the SQL function `highlight_html` on one connection.

    `highlight_html(table, column)` returns the column's HTML-escaped text with each match in a
    <mark> element. A statement raises OptionError if it passes arguments to the tokenizer, passes
    an invalid column to `highlight_html`, or highlights text that is not the indexed text.

    If a table was indexed with another dictionary, user words, filters or term format, this logs a
    warning, and queries raise OptionError until the table is rebuilt.

    Args:
        connection: An apsw connection. Every connection that uses the table needs this call.
        tokenizer: A Tokenizer or another object with `positions` and `fingerprint`; a Segmenter;
            or a dictionary with which to create one.
        name: The name that tables specify as `tokenize=name`.

    Raises:
        DictionaryNotFoundError: `tokenizer` names a dictionary that is not installed.
    """
    import apsw

    if not hasattr(tokenizer, "positions"):
        tokenizer = to_tokenizer(tokenizer)
    source = cast(PositionSource, tokenizer)
    list_rows, marker = _bind_row_lister(source), MARKER_PREFIX + source.fingerprint
    is_verified = False

    def tokenize_text(utf8: bytes, reason: int, locale: str | None) -> list[tuple[Any, ...]]:
        nonlocal is_verified
        text = utf8.decode()
        if not reason & apsw.FTS5_TOKENIZE_QUERY:
            rows = list_rows(text, False)
            if rows and not reason & apsw.FTS5_TOKENIZE_AUX:
                rows[0] += (marker,)
            return rows
        if text == marker:
            return [(0, len(utf8), marker)]
        if not is_verified:
            if problem := describe_stale_tables(connection, name, marker):
                raise OptionError(problem)
            is_verified = True
        rows = list_rows(text, True)
        if not rows and reason & apsw.FTS5_TOKENIZE_PREFIX and text.isalnum():
            # The start of a word can resemble a particle, as the ヨー of ヨーロッパ does.
            return [(0, len(utf8), unicodedata.normalize("NFKC", text).lower())]
        return rows

    def create_tokenizer(connection: "apsw.Connection", arguments: list[str]) -> Any:
        nonlocal is_verified
        if arguments:
            raise OptionError(f"the tokenizer {name} takes no arguments, got {arguments}")
        is_verified = False  # SQLite calls this when it opens a table.
        return tokenize_text

    connection.register_fts5_tokenizer(name, create_tokenizer)
    connection.register_fts5_function("highlight_html", _highlight_html)
    if problem := describe_stale_tables(connection, name, marker):
        logging.getLogger("kugiri").warning("%s", problem)


def _bind_row_lister(source: PositionSource) -> Callable[[str, bool], list[tuple[Any, ...]]]:
    """Return the function from a text, and whether it is a query, to the rows that apsw takes."""
    if type(source) is Tokenizer:
        return get_indexer(source).list_utf8_rows
    convert_positions = get_fastest_engine().bind(to_utf8_rows)
    return lambda text, is_query: convert_positions(
        text, source.positions(text, True) if is_query else source.positions(text)
    )


def quote(query: str) -> str:
    """Return a MATCH expression for the rows that contain every space-separated part of `query`.

    Each part becomes a quoted phrase, so nothing in `query` is interpreted as FTS5 syntax.
    """
    return " ".join('"' + part.replace('"', '""') + '"' for part in split_query(query) or [""])


def _highlight_html(api: "apsw.FTS5ExtensionApi", *arguments: Any) -> str:
    """Implement highlight_html(table, column): return escaped text with matches in <mark>."""
    if len(arguments) != 1 or arguments[0] not in range(api.column_count):
        raise OptionError(
            "highlight_html takes the table and a column index "
            f"from 0 to {api.column_count - 1}, got {list(arguments)}"
        )
    column = int(arguments[0])
    utf8 = api.column_text(column) or b""
    tokens: list[Any] = api.tokenize(utf8, api.column_locale(column), include_offsets=True)
    hits = [
        tokens[token_index : token_index + len(terms)]
        for phrase_index, terms in enumerate(api.phrases)
        for token_index in api.phrase_column_offsets(phrase_index, column)
    ]
    if not all(hits) or (not utf8 and api.column_size(column)):
        raise OptionError(
            "highlight_html requires the indexed text. A contentless table (content='') does not "
            "store it; for any other table the index is out of date, so rebuild it"
        )
    spans = merge_spans((min(t[0] for t in hit), max(t[1] for t in hit)) for hit in hits)
    # These byte offsets delimit alternating plain and highlighted spans.
    boundaries = [0, *chain.from_iterable(spans), len(utf8)]
    fragments = [html.escape(utf8[start:end].decode()) for start, end in pairwise(boundaries)]
    fragments[1::2] = (f"<mark>{fragment}</mark>" for fragment in fragments[1::2])
    return "".join(fragments)
