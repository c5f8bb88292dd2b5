"""The embedded store: one SQLite file, readable by its owner only."""

import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

from fraudsieve.ledger.database import LOCK_SECONDS, BusyError, Database, Row, Store, marks
from fraudsieve.schema.errors import InputError, UnavailableError

_PRAGMAS: tuple[str, ...] = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "cache_size = -32768",
    "secure_delete = ON",
)
_PRAGMAS += ("wal_autocheckpoint = 2000",)
_CHECKPOINT_ROWS = 400
"""SQLite's own checkpoints run inside a commit, and hold up answers by some ten milliseconds. So a
thread makes one after this many rows, and leaves SQLite's rare ones little to do."""
_ROWS_AT_ONCE = 64
"""One statement for many rows gives up the interpreter's lock once, not once for each row."""
_POLL_SECONDS = 0.0005
"""SQLite's own waiting backs off to 100 ms, so a busy worker would starve the others."""
_LONG_TURN_SECONDS = 0.01


class Sqlite(Database):
    types: ClassVar = {"key": "INTEGER PRIMARY KEY", "blob": "BLOB", "real": "REAL"}
    by_equality = ""
    one_of = "IN (SELECT value FROM json_each(?))"

    def __init__(self, store: Store, *, create: bool) -> None:
        path, self.name = Path(store), str(store)
        self._locked_at = self._next_turn = 0.0
        self._file, self._unchecked_rows = path.resolve(), 0
        self._checkpoint: threading.Thread | None = None
        try:
            if not path.exists():
                if not create:
                    raise InputError(f"There is no ledger at {store}; check --store.")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(mode=0o600)
            elif create and path.is_file() and not path.stat().st_size:
                path.chmod(0o600)
            self._connection = sqlite3.connect(
                self._file,
                timeout=0,
                isolation_level=None,
                check_same_thread=False,
                cached_statements=512,
            )
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"The ledger {store} cannot be opened ({error}); check --store."
            ) from None
        try:
            if (tables := self.tables()) and "fraudsieve" not in tables:
                raise InputError(f"{store} is a database, but not a ledger; check --store.")
            for pragma in _PRAGMAS:
                self.run(f"PRAGMA {pragma}")
        except InputError:
            self.close()
            raise

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                return self._connection.execute(sql, parameters).fetchall()
            except sqlite3.Error as error:
                busy = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
                if not busy or time.monotonic() > deadline:
                    kind = BusyError if busy else UnavailableError
                    fix = "retry" if busy else "check --store and the space on its disk"
                    raise kind(
                        f"The ledger {self.name} cannot be used ({error}); {fix}."
                    ) from error
            time.sleep(_POLL_SECONDS)

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        self._unchecked_rows += len(rows)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            values = ", ".join([f"({marks(len(some[0]))})"] * len(some))
            self.run(f"INSERT INTO {table} VALUES {values}", list(chain.from_iterable(some)))

    def tables(self) -> list[str]:
        sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
        return [name for (name,) in self.run(sql)]

    def scrub(self) -> None:
        """Freed space is zeroed as it is freed, which leaves the pages in the write-ahead log."""
        deadline = time.monotonic() + LOCK_SECONDS
        while self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            if time.monotonic() > deadline:
                raise BusyError(
                    f"The rows are gone, but {self.name}-wal is in use and still has old pages; "
                    "run this again."
                )
            time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        if self._checkpoint:
            self._checkpoint.join()
        self._connection.close()

    def _lock(self) -> None:
        if (pause := self._next_turn - time.monotonic()) > 0:
            time.sleep(pause)
        self.run("BEGIN IMMEDIATE")
        self._locked_at = time.monotonic()

    def _commit(self) -> None:
        """After a long turn, leave the lock free for long enough that a waiting writer gets it."""
        self.run("COMMIT")
        if (now := time.monotonic()) - self._locked_at > _LONG_TURN_SECONDS:
            self._next_turn = now + 4 * _POLL_SECONDS
        due = self._unchecked_rows >= _CHECKPOINT_ROWS
        if due and not (self._checkpoint and self._checkpoint.is_alive()):
            self._unchecked_rows = 0
            self._checkpoint = threading.Thread(target=_make_checkpoint, args=[self._file])
            self._checkpoint.start()

    def _undo(self) -> None:
        with suppress(sqlite3.Error):
            self._connection.rollback()


def _make_checkpoint(file: Path) -> None:
    """One that fails loses nothing, since the rows stay in the write-ahead log for the next."""
    address = f"{file.as_uri()}?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
