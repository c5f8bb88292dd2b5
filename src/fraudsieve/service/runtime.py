"""What one server process holds while it runs."""

import asyncio
import logging
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from fraudsieve.engine.cases import Case, find_case
from fraudsieve.engine.decision import Decision
from fraudsieve.engine.engine import Engine
from fraudsieve.engine.feedback import Feedback
from fraudsieve.ledger.database import Store
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.schema.errors import InputError
from fraudsieve.service.access import Access
from fraudsieve.service.batcher import Batcher, Work
from fraudsieve.service.problems import Problem, problem
from fraudsieve.service.telemetry import Metrics

_EVERY_SECONDS = 1.0
log = logging.getLogger("fraudsieve")


class Runtime:
    """`decide` and `record` are the kinds of work that the batcher is given."""

    def __init__(self, engine: Engine, store: Store) -> None:
        self.engine, self.store = engine, store
        self.batcher = Batcher()
        self.metrics = Metrics(lambda: self.batcher.waiting)
        self.access = Access()
        self.decide: Work = self._decide
        self.record: Work = self._record
        self.reachable = True
        """Whether the ledger answered when last asked."""
        self._reader, self._reading = Ledger(store), threading.Lock()
        self._version = ""
        self._look_around()
        self._chores = [
            asyncio.create_task(self._repeat(chore))
            for chore in (engine.maintain, self._look_around)
        ]

    def refused(self, error: InputError) -> Problem:
        found = problem(error)
        self.metrics.refusals.labels(found.status).inc()
        return found

    def case(self, identity: str) -> Case:
        with self._reading:
            return find_case(self._reader, self.engine.model, identity)

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await self.batcher.close()
        with self._reading:
            self._reader.close()
        self.engine.close()

    def _decide(self, events: Sequence[Mapping[str, Any]]) -> Sequence[Decision | InputError]:
        answers = self.engine.decide_many(events)
        self.metrics.decided(answers)
        return answers

    def _record(self, feedback: Sequence[Feedback]) -> Sequence[InputError | None]:
        errors = self.engine.record(feedback)
        self.metrics.feedback.inc(errors.count(None))
        return errors

    def _look_around(self) -> None:
        try:
            with self._reading:
                self.access.refresh(self._reader)
        except InputError:
            self.reachable = False
            raise
        self.reachable, model = True, self.engine.model
        if model.version != self._version:
            self._version = model.version
            self.metrics.model.info({"version": model.version, "kind": model.card.model})
            log.info("serving a model", extra={"model": model.version})

    async def _repeat(self, chore: Any) -> None:
        while True:
            await asyncio.sleep(_EVERY_SECONDS)
            try:
                await asyncio.to_thread(chore)
            except InputError as error:
                log.error("upkeep failed", extra={"cause": str(error)})
            except Exception:
                log.exception("upkeep failed")
