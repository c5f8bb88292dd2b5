"""The embedded store: one SQLite file, readable by its owner only."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

from fraudsieve.ledger.database import LOCK_SECONDS, BusyError, Database, Row, Store, marks
from fraudsieve.schema.errors import InputError, UnavailableError

_ROWS_AT_ONCE = 64
"""One statement for many rows gives up the interpreter's lock once, not once for each row."""


class Sqlite(Database):
    types: ClassVar = {"key": "INTEGER PRIMARY KEY", "blob": "BLOB", "real": "REAL"}

    def __init__(self, store: Store, *, create: bool) -> None:
        path, self.name = Path(store), str(store)
        try:
            if not path.exists():
                if not create:
                    raise InputError(f"There is no ledger at {store}; check --store.")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(mode=0o600)
            self._connection = sqlite3.connect(
                path.resolve(),
                timeout=LOCK_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                cached_statements=512,
            )
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"The ledger {store} cannot be opened ({error}); check --store."
            ) from None
        try:
            tables = self.run("SELECT name FROM sqlite_schema")
            if tables and not self.has_table("fraudsieve"):
                raise InputError(f"{store} is a database, but not a ledger; check --store.")
            for pragma in ("journal_mode = WAL", "synchronous = FULL", "cache_size = -32768"):
                self.run(f"PRAGMA {pragma}")
        except InputError:
            self.close()
            raise

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            kind = BusyError if busy else UnavailableError
            raise kind(f"The ledger {self.name} cannot be used: {error}.") from error

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            values = ", ".join([f"({marks(len(some[0]))})"] * len(some))
            self.run(f"INSERT INTO {table} VALUES {values}", list(chain.from_iterable(some)))

    def has_table(self, table: str) -> bool:
        return bool(self.run("SELECT 1 FROM sqlite_schema WHERE name = ?", [table]))

    def close(self) -> None:
        self._connection.close()

    def _lock(self) -> None:
        self.run("BEGIN IMMEDIATE")

    def _commit(self) -> None:
        self.run("COMMIT")

    def _undo(self) -> None:
        with suppress(sqlite3.Error):
            self._connection.rollback()
