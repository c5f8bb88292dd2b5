"""The shared store: a schema of a PostgreSQL database, which any number of replicas write to.

The write lock belongs to a transaction. A holder that stalls loses its whole session, so it
cannot commit once another has the lock, however late it wakes.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import count
from typing import Any, ClassVar, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict

from fraudsieve.ledger.database import LOCK_SECONDS, BusyError, Database, Row, quoted
from fraudsieve.schema.errors import InputError, UnavailableError

Cursor = psycopg.RawCursor[Row]
Result = TypeVar("Result")

STALL_SECONDS = 2
"""How long the lock's holder may keep the server waiting while another writer wants the lock."""
_IDLE_SECONDS = 30
"""The same when nobody asks for it to be thrown out, or nobody who has the right to."""
_ROUNDS = 2
_LOCK_CLASS = int.from_bytes(b"fsvl")
_DEFAULTS = {
    "application_name": "fraudsieve",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 1,
    "keepalives_count": 5,
    "tcp_user_timeout": 10_000,
}
"""With these a server that has vanished is given up within ten seconds. The URL overrides them."""
_SESSION = f"""
SELECT current_setting('server_encoding'),
    (SELECT oid::int FROM pg_namespace WHERE nspname = current_schema());
SET default_transaction_isolation = 'read committed';
SET lock_timeout = '{LOCK_SECONDS / _ROUNDS}s';
SET idle_in_transaction_session_timeout = '{_IDLE_SECONDS}s';
SET extra_float_digits = 3;
SET jit = off;
SET enable_seqscan = off; -- a plan prepared while the log was short would outlive that
SELECT set_config('synchronous_commit', 'on', false)
WHERE current_setting('synchronous_commit') = 'off'
"""
_EVICT = f"""
SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND granted AND database = datid AND datname = current_database()
    AND classid::int = {_LOCK_CLASS} AND objid::int = $1 AND wait_event_type = 'Client'
    AND state_change < now() - interval '{STALL_SECONDS}s'
"""
"""Unlike the server's own timeout, this also catches a stall in the middle of a statement."""


class Postgres(Database):
    types: ClassVar = {"key": "BIGINT PRIMARY KEY", "blob": "BYTEA", "real": "DOUBLE PRECISION"}
    by_equality = "USING hash"
    one_of = "= ANY (ARRAY(SELECT json_array_elements_text(?::json)))"

    def __init__(self, url: str) -> None:
        self._settings: dict[str, Any] = _DEFAULTS | _parse(url) | {"client_encoding": "UTF8"}
        self.name = _shown(self._settings)
        self._locked = False
        try:
            self._connect()
        except psycopg.Error as error:
            raise self._failure(error) from None

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        def fetch(cursor: Cursor) -> list[Row]:
            cursor.execute(_numbered(sql), parameters or None, binary=bool(parameters))
            return [] if cursor.rownumber is None else cursor.fetchall()

        return self._use(fetch, repeatable=sql.lstrip().startswith("SELECT"))

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        def copy(cursor: Cursor) -> None:
            with cursor.copy(f"COPY {table} FROM STDIN") as stream:
                for row in rows:
                    stream.write_row(row)

        if rows:
            self._use(copy)

    def tables(self) -> list[str]:
        sql = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
        return [name for (name,) in self.run(sql)]

    def scrub(self) -> None:
        """The planner's statistics hold sampled values too. Freed bytes are not overwritten."""
        self.run(f"VACUUM (ANALYZE) {', '.join(map(quoted, self.tables()))}")

    def close(self) -> None:
        self._cursor.connection.close()

    def _connect(self) -> None:
        connection = psycopg.connect(autocommit=True, **self._settings)
        try:
            ((encoding, self._schema),) = connection.execute(_SESSION).fetchall()
            if encoding != "UTF8":
                raise InputError(f"{self.name} is in {encoding}; use a database in UTF8.")
            if self._schema is None:
                raise InputError(f"{self.name} has no schema on its search_path; create one.")
        except BaseException:
            connection.close()
            raise
        self._cursor = psycopg.RawCursor(connection)

    def _use(self, step: Callable[[Cursor], Result], *, repeatable: bool = False) -> Result:
        """A lost connection is made anew, but never inside a transaction: its lock went with it."""
        try:
            if not self._cursor.connection.broken:
                try:
                    return step(self._cursor)
                except psycopg.Error:
                    if self._locked or not (repeatable and self._cursor.connection.broken):
                        raise
            elif self._locked:
                raise psycopg.OperationalError("the connection was lost")
            self._connect()
            return step(self._cursor)
        except psycopg.Error as error:
            raise self._failure(error) from error

    def _failure(self, error: psycopg.Error) -> UnavailableError:
        cause = str(error).partition("\n")[0].rstrip(". ")
        kind = BusyError if isinstance(error, psycopg.errors.LockNotAvailable) else UnavailableError
        return kind(f"The ledger {self.name} cannot be used: {cause}.")

    def _lock(self) -> None:
        def begin(cursor: Cursor) -> None:
            cursor.execute(f"BEGIN; SELECT pg_advisory_xact_lock({_LOCK_CLASS}, {self._schema})")

        for rounds_left in reversed(range(_ROUNDS)):
            try:
                self._use(begin, repeatable=True)
                break
            except BusyError:
                self._undo()
                self.run(_EVICT, [self._schema])
                if not rounds_left:
                    raise
        self._locked = True

    def _commit(self) -> None:
        # After a failed statement PostgreSQL answers COMMIT by rolling back, and with no error.
        if self._use(lambda cursor: cursor.execute("COMMIT").statusmessage) != "COMMIT":
            raise UnavailableError(f"The ledger {self.name} rolled a transaction back.")
        self._locked = False

    def _undo(self) -> None:
        self._locked = False
        with suppress(psycopg.Error):
            self._cursor.connection.rollback()


def _parse(url: str) -> dict[str, Any]:
    """A password with a bare @ or / would be read as part of the host or database, and shown."""
    with suppress(psycopg.Error, UnicodeError):
        settings = conninfo_to_dict(url)
        if not any("@" in str(settings.get(part)) for part in ("host", "port", "dbname")):
            return settings
    raise InputError(
        "The store is not a URL like postgresql://user:password@host:5432/database; "
        "percent-encode any @, / or % in the password, or set PGPASSWORD."
    )


def _shown(settings: dict[str, Any]) -> str:
    user, host, port, name = (settings.get(part, "") for part in ("user", "host", "port", "dbname"))
    return f"postgresql://{user and f'{user}@'}{host}{port and f':{port}'}/{name}"


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> str:
    """With $1, $2, ... for the question marks outside quotes."""
    numbers = count(1)
    return re.sub(r"""('[^']*'|"[^"]*")|\?""", lambda found: found[1] or f"${next(numbers)}", sql)
