"""Deciding with a ledger: take the lock, apply what others appended, decide, append, commit."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
import polars as pl

from fraudsieve.engine import backfill, changes
from fraudsieve.engine.decider import Decider
from fraudsieve.engine.deciding import Answer, Request, decide_requests, read_requests
from fraudsieve.engine.decision import Decision
from fraudsieve.engine.feedback import Feedback, append_feedback, read_feedback
from fraudsieve.engine.follower import Follower
from fraudsieve.engine.replay import GapError
from fraudsieve.ledger.changes import Deployed, Forgotten, Setup
from fraudsieve.ledger.database import BusyError, Store
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.model.model import Model
from fraudsieve.model.timeline import memory_span
from fraudsieve.schema.errors import InputError, UnavailableError
from fraudsieve.schema.records import TIME
from fraudsieve.schema.times import to_datetime

Result = TypeVar("Result")

_BACKLOG = 2000
"""An engine further behind than this catches up without the lock, which others are waiting for."""


class Durable:
    """All but `prepare` is for one thread at a time."""

    def __init__(self, model: Model | None, store: Store, *, observe: bool) -> None:
        self.ledger = Ledger(store, create=model is not None)
        self._observe = observe
        self._prepared: Follower | None = None
        self._preparing = threading.Lock()
        try:
            if model:
                self._introduce(model)
            changes.serving_model(self.ledger)
            setup = self.ledger.setup(lists=False)
            version = setup.staged.model if setup.staged else setup.model
            self._follower = Follower(self.ledger, version, observe=observe)
            self._sound = True
            if setup.staged:
                with self.ledger.writing():
                    self._deploy(version, self.ledger.setup(lists=False))
        except BaseException:
            self.close()
            raise

    @property
    def decider(self) -> Decider:
        return self._follower.decider

    @property
    def staged(self) -> str | None:
        """The model to replay the log for: a staged one, or the serving one after an erasure."""
        setup = self._follower.setup
        if setup.staged:
            return setup.staged.model
        return setup.model if setup.erased > setup.forgotten else None

    def close(self) -> None:
        self.ledger.close()

    def decide(self, sent: Mapping[str, Any]) -> Decision:
        (answer,) = self.decide_many([sent])
        if isinstance(answer, InputError):
            raise answer
        return answer

    def decide_many(self, many: Sequence[Mapping[str, Any]]) -> list[Answer]:
        reader = self.decider
        early = read_requests(reader, many)
        reader.history.make_room(len(many))  # now, while no other writer is kept waiting

        def decide(follower: Follower) -> list[Answer]:
            read = early if follower.decider is reader else read_requests(follower.decider, many)
            decide_requests(self.ledger, follower, [r for r in read if isinstance(r, Request)])
            return [r if isinstance(r, InputError) else r.answer for r in read]  # type: ignore[misc]

        refused = [request for request in early if isinstance(request, InputError)]
        return list(refused) if len(refused) == len(many) else self._write(decide)

    def record(self, many: Sequence[Feedback]) -> list[InputError | None]:
        read = read_feedback(self.decider.parser, self.decider.model.spec, many)
        with self.ledger.writing():
            return append_feedback(self.ledger, read)

    def ingest(self, records: pl.DataFrame) -> int:
        """Append the records that the log lacks and a feature could see, and return how many."""

        def append(follower: Follower) -> int:
            new = backfill.not_on_record(self.ledger, some)
            if len(new):
                backfill.check_not_too_late(new, follower.decider.history.clock)
                follower.seq = backfill.append_backfill(
                    self.ledger, follower.decider, follower.seq, new
                )
            return len(new)

        added = 0
        if len(records):  # a few rows dated in the future would take the clock there for good
            try:
                self.decider.check_time(records[TIME][-1])
            except InputError as error:
                last = f"{to_datetime(records[TIME][-1]):%Y-%m-%d}"
                raise InputError(f"The latest row is dated {last}: {error}", error.field) from None
        spec, clock = self.decider.model.spec, self.ledger.head()[1]
        rows = backfill.with_bodies(records.filter(pl.col(TIME) > clock - memory_span(spec)), spec)
        for some in rows.iter_slices(backfill.ROWS_AT_ONCE):  # noqa: B007 - `append` reads it
            added += self._write(append)
        return added

    def refresh(self) -> None:
        """Take in what others have appended, and switch to the model that is in force."""
        sound, self._sound = self._sound, False
        try:
            if sound:
                self._follower.catch_up(self.ledger)
        except GapError:
            sound = False
        except UnavailableError:
            self._sound = True
            raise
        while not (sound and self._follower.serves):
            self.prepare(self.ledger.setup(lists=False).model)
            with self._preparing:
                follower, self._prepared = self._prepared, None
            if follower:
                follower.catch_up(self.ledger)
                self._follower, sound = follower, True
        self._sound = True

    def prepare(self, version: str) -> None:
        """Replay the log for a model, on another connection, while the serving one decides."""
        with self._preparing:
            if self._prepared is None or self._prepared.decider.model.version != version:
                with Ledger(self.ledger.store) as ledger:
                    self._prepared = Follower(ledger, version, observe=self._observe)

    def deploy_staged(self, version: str) -> None:
        """Put what was prepared in force, unless another engine has done so."""

        def deploy(follower: Follower) -> None:
            setup, prepared = follower.setup, self._prepared
            self._deploy(version, setup)
            if not setup.staged and prepared and setup.forgotten < setup.erased == prepared.erased:
                self.ledger.append_change(Forgotten())

        self._write(deploy)
        self.refresh()
        self._prepared = None

    def _deploy(self, version: str, setup: Setup) -> None:
        if setup.staged and setup.staged.model == version:
            self.ledger.append_change(Deployed(version, who=setup.staged.who))

    def _write(self, job: Callable[[Follower], Result]) -> Result:
        """Run a job under the lock, on a follower that is up to date.

        If anything fails, memory goes back to where the ledger is. A commit that went through
        although it seemed to fail is then read back like another engine's.
        """
        while True:
            follower, mark, last = self._follower, None, (0, 0)
            try:
                with self.ledger.writing():
                    if self._sound and self._keeps_up(follower):
                        mark, last = follower.decider.history.mark(), (follower.seq, follower.at)
                        result = job(follower)
                        if follower.seq != last[0]:
                            follower.at = self.ledger.appended_at
                        return result
            except BaseException as error:
                if mark:
                    foreseen = isinstance(error, InputError)
                    self._sound = foreseen and follower.decider.history.return_to(mark)
                    follower.seq, follower.at = last
                raise
            self.refresh()

    def _keeps_up(self, follower: Follower) -> bool:
        try:
            if entries := follower.unread(self.ledger, _BACKLOG):
                self._sound = False
                follower.take(entries)
        except GapError:
            self._sound = False
            return False
        self._sound = True
        return len(entries) < _BACKLOG and follower.serves

    def _introduce(self, model: Model) -> None:
        """A new ledger imports the model's history. A model that a ledger has never served is
        staged, so that running engines get ready for it; one that it has since replaced does not
        come back by a restart."""
        ledger = self.ledger
        while not ledger.setup(lists=False).deployed:
            with suppress(BusyError):  # another replica is importing it, which can take minutes
                _import_history(ledger, model)
        setup = ledger.setup(lists=False)
        if not setup.knows(model.version):
            changes.stage(ledger, model)


def _import_history(ledger: Ledger, model: Model) -> None:
    rows = backfill.with_bodies(model.history, model.spec)
    clock_only = model.judge.featurizer.only(np.zeros(model.judge.featurizer.width, bool))
    # Compiling the kernel under the lock would look like a stall to the other replicas.
    clock_only.absorb(clock_only.history(), model.history.head(1))
    decider = Decider(model, clock_only, observe=True, events=0)
    ledger.keep_model(model)
    with ledger.writing():
        if not ledger.setup(lists=False).deployed:
            seq = ledger.head()[0]
            for some in rows.iter_slices(backfill.ROWS_AT_ONCE):
                seq = backfill.append_backfill(ledger, decider, seq, some)
            ledger.append_change(Deployed(model.version))
