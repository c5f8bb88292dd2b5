"""The little that the ledger needs from a database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from os import PathLike
from typing import Any, ClassVar

from fraudsieve.schema.errors import InputError, UnavailableError

Store = str | PathLike[str]
Row = tuple[Any, ...]

LOCK_SECONDS = 5
"""How long a writer waits for the others before it gives up."""


class BusyError(UnavailableError):
    """Another writer kept the lock for too long."""


class Database:
    """One connection, for one thread at a time. SQL has `?` for parameters.

    A failure of the database is raised as UnavailableError, and the next call tries afresh.
    """

    name: str
    """The store as messages may show it, without a password."""
    types: ClassVar[dict[str, str]]
    """This database's words for {key}, {blob} and {real} in a table's definition."""
    by_equality: ClassVar[str]
    """Its words for an index that finds equal texts, however long they are."""
    one_of: ClassVar[str]
    """Put after a text column, this finds the values in one parameter, which is a JSON list."""

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        raise NotImplementedError

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        """Add rows that have a value for every column."""
        raise NotImplementedError

    def tables(self) -> list[str]:
        raise NotImplementedError

    def has_table(self, table: str) -> bool:
        return table in self.tables()

    def scrub(self) -> None:
        """Drop the old versions of changed rows, as far as that can be done while others write."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def _lock(self) -> None:
        """Begin a transaction that no other writer can run beside."""
        raise NotImplementedError

    def _commit(self) -> None:
        raise NotImplementedError

    def _undo(self) -> None:
        """Roll back, if there is still a transaction. Never raises."""
        raise NotImplementedError

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the one write lock. When the block has ended, what it wrote is synced to disk."""
        try:
            self._lock()
            yield
            self._commit()
        except BaseException:
            self._undo()
            raise


def is_url(store: Store) -> bool:
    return "://" in str(store)


def connect(store: Store, *, create: bool = False) -> Database:
    """Open a PostgreSQL URL or a SQLite file. `create` makes the file if there is none."""
    if not is_url(store):
        from fraudsieve.ledger.sqlite import Sqlite

        return Sqlite(store, create=create)
    if not str(store).startswith(("postgresql://", "postgres://")):
        raise InputError("A store is a file's path or a URL that begins with postgresql://.")
    if not find_spec("psycopg"):
        raise InputError("PostgreSQL needs an extra; run `pip install 'fraudsieve[postgres]'`.")
    from fraudsieve.ledger.postgres import Postgres

    return Postgres(str(store))


def marks(count: int) -> str:
    """The parameters of an IN list or of a row."""
    return ", ".join("?" * count)


def quoted(name: str) -> str:
    """The name of a table, as SQL."""
    return '"' + name.replace('"', '""') + '"'
