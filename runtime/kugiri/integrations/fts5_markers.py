"""Detect the FTS5 tables that another tokenizer indexed.

Each indexed value has one extra term, the *marker*, which holds the tokenizer's fingerprint. Being
part of the index, it is copied, rolled back and rebuilt with it. An index of 0.2.0 has no marker.
"""

import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import apsw

#: It begins with a noncharacter, so it is not a term of any real text.
MARKER_PREFIX = "\ufdd0kugiri"

_TOKENIZER_NAME = re.compile(
    r"""\busing\s+["'`\[]?fts5\b.*\btokenize\s*=\s*["'`\[\s]*([^"'`\]\s,)]+)""",
    re.IGNORECASE | re.DOTALL,
)


def describe_stale_tables(connection: "apsw.Connection", name: str, marker: str) -> str:
    """Return the advice to rebuild each table with `tokenize=name` that lacks `marker`, or ""."""
    statements = []
    for schema in connection.db_names():
        sql = f"SELECT name, sql FROM {_quote_name(schema)}.sqlite_master WHERE type = 'table'"
        definitions = dict(_fetch_rows(connection, sql))
        for table, definition in definitions.items():
            match = _TOKENIZER_NAME.search(definition)
            if not match or match[1].lower() != name.lower():
                continue
            if _is_stale(connection, schema, table, f"{table}_docsize" in definitions, marker):
                path = _quote_name(table) if schema == "main" else _quote_path(schema, table)
                statements.append(f"INSERT INTO {path}({_quote_name(table)}) VALUES ('rebuild')")
    if not statements:
        return ""
    return (
        f"an index that uses the tokenizer {name} was made with another dictionary, other user "
        "words or filters, or another version of Kugiri, so queries would miss documents. Rebuild "
        f"it with: {'; '.join(statements)}. If the table is contentless, create and fill it again"
    )


def _is_stale(
    connection: "apsw.Connection", schema: str, table: str, has_sizes: bool, marker: str
) -> bool:
    """Check the first and the last row that have terms, which takes constant time."""
    query = f"SELECT 1 FROM {_quote_path(schema, table)}(?)"
    if not has_sizes:  # With columnsize=0, only the index's segments show that it has rows.
        segments = f"SELECT 1 FROM {_quote_path(schema, table + '_idx')} LIMIT 1"
        has_rows = _fetch_rows(connection, segments)
        return bool(has_rows) and not _fetch_rows(connection, f"{query} LIMIT 1", f'"{marker}"')
    sizes = _quote_path(schema, table + "_docsize")
    nonempty_rows = f"SELECT id FROM {sizes} WHERE sz != zeroblob(length(sz)) ORDER BY id"
    return any(
        not _fetch_rows(connection, f"{query} WHERE rowid = ?", f'"{marker}"', rowid)
        for order in ("ASC", "DESC")
        for (rowid,) in _fetch_rows(connection, f"{nonempty_rows} {order} LIMIT 1")
    )


def _fetch_rows(connection: "apsw.Connection", sql: str, *bindings: Any) -> list[Any]:
    cursor = connection.cursor()
    cursor.row_trace = lambda _, row: row  # The application's row factory must not apply.
    return cursor.execute(sql, bindings).fetchall()


def _quote_path(schema: str, table: str) -> str:
    return f"{_quote_name(schema)}.{_quote_name(table)}"


def _quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
