"""Work that takes seconds, such as a backtest: one job at a time, in a process of low priority."""

import logging
import os
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from fraudsieve.console.children import SPAWN, start_child
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import now
from fraudsieve.schema.errors import InputError

_KEPT = 32
_FRESH_SECONDS, _REST = 20, 10
"""A result is reused for this long, or for `_REST` times as long as it took."""
_FAULT = "This could not be worked out; the server's log says why."

Task = tuple[Callable[..., Any], tuple[Hashable, ...]]


@dataclass
class Job:
    """The latest `result` or `error`, from the time `at`. While `pending`, a newer one is due."""

    pending: bool = True
    result: Any = None
    error: str = ""
    at: int | None = None
    fresh_until: float = 0.0


class Jobs:
    def __init__(self, store: str) -> None:
        self._store = store
        self._jobs: dict[Task, Job] = {}
        self._worker: tuple[BaseProcess, Connection] | None = None
        self._running: tuple[Job, float] | None = None

    def ask(self, work: Callable[..., Any], *arguments: Hashable) -> Job:
        """What is known of `work(ledger, *arguments)`, which is started unless that is fresh."""
        job = self._jobs.setdefault((work, arguments), Job())
        job.pending = job.pending or time.monotonic() > job.fresh_until
        if len(self._jobs) > _KEPT:
            del self._jobs[next(iter(self._jobs))]
        self.poll()
        return job

    def poll(self) -> None:
        """Take a finished job's result, and start the next."""
        if self._worker and self._running and self._worker[1].poll():
            (job, began), self._running = self._running, None
            try:
                job.result, job.error = self._worker[1].recv()
            except (EOFError, OSError):
                job.result, job.error = None, _FAULT
                self._stop()
            ended = time.monotonic()
            job.pending, job.at = False, now()
            job.fresh_until = ended + max(_FRESH_SECONDS, _REST * (ended - began))
        waiting = [task for task, job in self._jobs.items() if job.pending]
        if waiting and not self._running:
            self._pipe().send(waiting[-1])
            self._running = self._jobs[waiting[-1]], time.monotonic()

    def forget(self) -> None:
        """Drop every result, and the work under way."""
        self._stop()
        self._jobs, self._running = {}, None

    def _pipe(self) -> Connection:
        if not (self._worker and self._worker[0].is_alive()):
            self._stop()
            ours, theirs = SPAWN.Pipe()
            with theirs:
                self._worker = start_child(_work, theirs, self._store), ours
        return self._worker[1]

    def _stop(self) -> None:
        if self._worker:
            (process, pipe), self._worker = self._worker, None
            process.kill()
            process.join()
            pipe.close()


def _work(pipe: Connection, store: str) -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    while True:
        try:
            work, arguments = pipe.recv()
        except (EOFError, OSError):
            return
        try:
            with Ledger(store) as ledger:
                pipe.send((work(ledger, *arguments), ""))
        except InputError as error:
            pipe.send((None, str(error)))
        except Exception:
            logging.getLogger("fraudsieve").exception("a job of the console failed")
            pipe.send((None, _FAULT))
