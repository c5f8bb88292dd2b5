"""The little that the ledger needs from a database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import Any, ClassVar

Store = str | PathLike[str]
Row = tuple[Any, ...]

LOCK_SECONDS = 5
"""How long a writer waits for the others before it gives up."""


class Database:
    """One connection, for one thread at a time. SQL has `?` for parameters.

    A failure of the database is raised as UnavailableError, and the next call tries afresh.
    """

    name: str
    """The store as messages may show it, without a password."""
    types: ClassVar[dict[str, str]]
    """This database's words for {key}, {blob} and {real} in a table's definition."""

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        raise NotImplementedError

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        """Add rows that have a value for every column."""
        raise NotImplementedError

    def has_table(self, table: str) -> bool:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def _lock(self) -> None:
        """Begin a transaction that no other writer can run beside."""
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
            self.run("COMMIT")
        except BaseException:
            self._undo()
            raise


def connect(store: Store, *, create: bool = False) -> Database:
    from fraudsieve.ledger.sqlite import Sqlite

    return Sqlite(store, create=create)


def marks(count: int) -> str:
    """The parameters of an IN list or of a row."""
    return ", ".join("?" * count)
