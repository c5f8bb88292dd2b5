"""Reading and appending to the log."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from operator import attrgetter
from typing import Self

from fraudsieve.features.layout import CLOCK_EVENTS, NEVER
from fraudsieve.ledger.changes import Change, Deployed, Listed, Setup, Unlisted, decode_change
from fraudsieve.ledger.database import Store, connect
from fraudsieve.ledger.layout import prepare
from fraudsieve.ledger.records import (
    CHANGE,
    ERASED,
    LAST_EVENT_KIND,
    LISTED,
    Decided,
    Entry,
    now,
    to_json,
)
from fraudsieve.model.archive import pack, unpack
from fraudsieve.model.model import Model
from fraudsieve.schema.errors import NotFoundError

BLOCK = 50_000
"""Rows of the log that are read at once."""
LAST_SEQ = 2**62
_MODELS_KEPT = 4


class Ledger:
    """One connection to a ledger, for one thread at a time. Append only inside `writing()`."""

    def __init__(self, store: Store, *, create: bool = False) -> None:
        self.store = store
        self.database = connect(store, create=create)
        self.appended_at = 0
        """The `at` of the last row that was appended through this connection."""
        self._models: dict[str, Model] = {}
        try:
            prepare(self.database, create=create)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def writing(self) -> AbstractContextManager[None]:
        return self.database.writing()

    def append(self, entries: Sequence[Entry], decisions: Sequence[Decided] = ()) -> None:
        self.database.insert("log", entries)
        self.database.insert("decisions", decisions)
        if entries:
            self.appended_at = entries[-1].at

    def append_change(self, change: Change) -> None:
        seq, clock = self.head()
        kind = LISTED if isinstance(change, Listed | Unlisted) else CHANGE
        self.append([Entry(seq + 1, kind, None, None, clock, now(), to_json(change))])

    def head(self) -> tuple[int, int]:
        """The seq and the clock of the last row."""
        rows = self.database.run("SELECT seq, clock FROM log ORDER BY seq DESC LIMIT 1")
        return rows[0] if rows else (0, NEVER)

    def after(self, seq: int, limit: int = BLOCK, until: int = LAST_SEQ) -> list[Entry]:
        sql = "SELECT * FROM log WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT ?"
        return list(map(Entry._make, self.database.run(sql, [seq, until, limit])))

    def blocks(self, seq: int, until: int = LAST_SEQ) -> Iterator[list[Entry]]:
        """Every row after `seq`, a block at a time."""
        while entries := self.after(seq, BLOCK, until):
            yield entries
            seq = entries[-1].seq

    def about(self, ids: Collection[str], *, erased: bool = False) -> dict[str, list[Entry]]:
        """The events, labels and outcomes with each of these ids, in order. Erased events are
        unknown unless asked for."""
        found: dict[str, list[Entry]] = {}
        sql = f"SELECT * FROM log WHERE id {self.database.one_of}"
        for row in sorted(self.database.run(sql, [to_json(list(ids))])):
            if erased or row[1] != ERASED:
                found.setdefault(row[2], []).append(Entry._make(row))
        return found

    def decisions(self, first: int, last: int) -> list[Decided]:
        sql = "SELECT * FROM decisions WHERE seq BETWEEN ? AND ? ORDER BY seq"
        return list(map(Decided._make, self.database.run(sql, [first, last])))

    def start_before(self, clock: int, *, by_wall: bool = False) -> tuple[int, int]:
        """Where a replay begins if it is to see every event that came once the log's clock had
        passed `clock`: the seq to read after, and the position of the first event read.

        It begins a few events earlier, which sets its own clock. With `by_wall` the time is the
        wall's when each row was written.
        """
        time = attrgetter("at" if by_wall else "clock")
        passed = bisect_right(range(self.head()[0]), clock, key=lambda s: time(self.after(s, 1)[0]))
        earlier = self.database.run(
            f"SELECT * FROM log WHERE seq <= ? AND kind <= {LAST_EVENT_KIND} "
            "ORDER BY seq DESC LIMIT ?",
            [passed, 2 * CLOCK_EVENTS],
        )
        first = Entry._make(earlier[-1]) if earlier else self.first_event()
        return (first.seq - 1, first.position or 0) if first else (0, 0)

    def first_event(self) -> Entry | None:
        """Its position is above zero once events have been archived."""
        sql = f"SELECT * FROM log WHERE kind <= {LAST_EVENT_KIND} ORDER BY seq LIMIT 1"
        return next(map(Entry._make, self.database.run(sql)), None)

    def changes(
        self, after: int = 0, until: int = LAST_SEQ, *, lists: bool = True
    ) -> list[tuple[Entry, Change]]:
        kinds = f"kind {'>=' if lists else '='} {CHANGE}"
        sql = f"SELECT * FROM log WHERE {kinds} AND seq > ? AND seq <= ? ORDER BY seq"
        entries = map(Entry._make, self.database.run(sql, [after, until]))
        return [(entry, decode_change(entry.body)) for entry in entries]

    def setup(self, until: int = LAST_SEQ, *, lists: bool = True) -> Setup:
        """Without `lists` it has none, and takes no longer to read however long they are."""
        setup = Setup()
        for entry, change in self.changes(0, until, lists=lists):
            setup.apply(entry.seq, change)
        return setup

    def deployments(self, until: int = LAST_SEQ) -> list[tuple[int, str]]:
        """The seq from which each model decided, with its version."""
        changes = self.changes(0, until, lists=False)
        return [(entry.seq, c.model) for entry, c in changes if isinstance(c, Deployed)]

    def keep_model(self, model: Model) -> None:
        """Keep a model, without its history, for replicas, audits and rolling back."""
        sql = "INSERT INTO models VALUES (?, ?) ON CONFLICT DO NOTHING"
        self.database.run(sql, [model.version, pack(model)])

    def model(self, version: str) -> Model:
        if version not in self._models:
            rows = self.database.run("SELECT archive FROM models WHERE version = ?", [version])
            if not rows:
                raise NotFoundError(f"{self.database.name} holds no model {version}.")
            self._models = dict(list(self._models.items())[1 - _MODELS_KEPT :])
            self._models[version] = unpack(rows[0][0])
        return self._models[version]
