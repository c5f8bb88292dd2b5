"""Moving a ledger from SQLite to PostgreSQL, with every table that is kept beside the log."""

import re
from contextlib import closing

from fraudsieve.ledger.database import Database, Store, connect, is_url, quoted
from fraudsieve.ledger.layout import create_tables
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.schema.errors import ConflictError, InputError
from fraudsieve.schema.progress import Progress, silent

_ROWS_AT_ONCE = 5000


def move(store: Store, to: str, progress: Progress = silent) -> dict[str, int]:
    """Copy in one transaction, and return how many rows each table had.

    The file takes no writes meanwhile, and none afterwards: a server that was left running on it
    would otherwise answer with decisions that the new ledger lacks.
    """
    if is_url(store) or not is_url(to):
        raise InputError("--store is the SQLite file to move, and --to a postgresql:// URL.")
    with Ledger(store) as ledger, closing(connect(to)) as target:
        source = ledger.database
        # The target commits first, so an interruption never leaves a ledger that serves nowhere.
        with source.writing(), target.writing():
            if target.tables():
                raise ConflictError(f"{target.name} has tables already; name an empty database.")
            create_tables(target)
            for definition in _other_definitions(source, target):
                target.run(definition)
            counts = {table: _copy(source, target, table, progress) for table in source.tables()}
            target.run(f"ANALYZE {', '.join(map(quoted, counts))}")
            _seal(source, target.name)
    return counts


def _other_definitions(source: Database, target: Database) -> list[str]:
    """The tables and indexes that other modules added, in the target's words."""
    made = set(target.tables())
    words = {word: target.types[name] for name, word in source.types.items()}
    found = source.run(
        "SELECT name, sql FROM sqlite_schema WHERE type IN ('table', 'index') "
        "AND name NOT GLOB 'sqlite_*' ORDER BY rowid"
    )
    indexes = target.run("SELECT indexname FROM pg_indexes WHERE schemaname = current_schema()")
    made.update(name for (name,) in indexes)
    return [
        re.sub(rf"\b(?:{'|'.join(words)})\b", lambda word: words[word[0]], sql)
        for name, sql in found
        if name not in made
    ]


def _copy(source: Database, target: Database, table: str, progress: Progress) -> int:
    name = quoted(table)
    ((first, last),) = source.run(
        f"SELECT (SELECT min(rowid) FROM {name}), (SELECT max(rowid) FROM {name})"
    )
    sql = f"SELECT rowid, * FROM {name} WHERE rowid >= ? ORDER BY rowid LIMIT {_ROWS_AT_ONCE}"
    start, count = first, 0
    while rows := source.run(sql, [start]):
        target.insert(name, [row[1:] for row in rows])
        start, count = rows[-1][0] + 1, count + len(rows)
        progress(f"Copying {table}", (start - first) / (last + 1 - first))
    return count


def _seal(source: Database, target: str) -> None:
    message = f"it was moved to {target}".replace("'", "''")
    for table in source.tables():
        for action in ("INSERT", "UPDATE", "DELETE"):
            source.run(
                f"CREATE TRIGGER IF NOT EXISTS {quoted(f'moved_{action}_{table}')} "
                f"BEFORE {action} ON {quoted(table)} BEGIN SELECT RAISE(ABORT, '{message}'); END"
            )
