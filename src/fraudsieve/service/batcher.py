"""One thread works the engine. Whatever queues while it commits shares the next commit."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import Any, NamedTuple

from fraudsieve.schema.errors import InputError, UnavailableError
from fraudsieve.service.limits import QUEUED_ITEMS

Work = Callable[[Sequence[Any]], Sequence[Any]]
"""Takes items, and gives each one's result or its InputError."""

_ENOUGH, _MOST_AT_ONCE = 64, 512
_IDLE_TURNS = 20
_PATIENCE_SECONDS = 0.02
"""The event loop waits this long for a batch, since two threads that take turns at the interpreter
are slower than either alone. After that it goes back to its requests, if only to refuse them."""
log = logging.getLogger("fraudsieve")


class _Job(NamedTuple):
    work: Work
    items: Sequence[Any]
    future: asyncio.Future[Sequence[Any]]


class Batcher:
    """Make it, and submit to it, on the event loop."""

    def __init__(self) -> None:
        self.waiting = 0
        self._loop = asyncio.get_running_loop()
        self._gathered: list[_Job] = []
        self._busy = self._crowded = False
        self._writer = ThreadPoolExecutor(1, "fraudsieve-writer")

    def submit(self, work: Work, items: Sequence[Any]) -> asyncio.Future[Sequence[Any]]:
        if self.waiting + len(items) > QUEUED_ITEMS:
            raise UnavailableError("Too many requests are waiting; retry shortly.")
        self.waiting += len(items)
        future: asyncio.Future[Sequence[Any]] = self._loop.create_future()
        self._gathered.append(_Job(work, items, future))
        if not self._busy:
            self._busy = True
            self._loop.call_soon(self._gather)
        return future

    async def close(self) -> None:
        """Answer what is waiting, then stop."""
        while self._busy:
            await asyncio.sleep(0.01)
        self._writer.shutdown()

    def _gather(self, seen: int = -1, idle_turns: int = 0) -> None:
        """Let the requests that have arrived join in, which takes them a few turns of the loop.
        A request that comes alone, after one that did, is spared that wait."""
        idle_turns = idle_turns + 1 if self.waiting == seen else 0
        company = self._crowded or len(self._gathered) > 1
        if company and idle_turns < _IDLE_TURNS and (seen < 0 or self.waiting < _ENOUGH):
            self._loop.call_soon(self._gather, self.waiting, idle_turns)
        else:
            self._hand_over()

    def _hand_over(self) -> None:
        jobs = items = 0
        while jobs < len(self._gathered) and items < _MOST_AT_ONCE:
            jobs, items = jobs + 1, items + len(self._gathered[jobs].items)
        self._busy = jobs > 0
        if not jobs:
            return
        self._crowded = jobs > 1
        batch, self._gathered = self._gathered[:jobs], self._gathered[jobs:]
        running = self._writer.submit(_work_through, batch)
        try:
            self._answer(batch, running.result(_PATIENCE_SECONDS))
        except TimeoutError:
            later = asyncio.wrap_future(running)
            later.add_done_callback(lambda done: self._answer(batch, done.result()))

    def _answer(self, jobs: list[_Job], results: list[Sequence[Any] | Exception]) -> None:
        for job, result in zip(jobs, results, strict=True):
            self.waiting -= len(job.items)
            if job.future.done():
                continue
            if isinstance(result, Exception):
                job.future.set_exception(result)
            else:
                job.future.set_result(result)
        self._gather()


def _work_through(jobs: list[_Job]) -> list[Sequence[Any] | Exception]:
    alike = groupby(jobs, lambda job: job.work)
    return [result for work, same in alike for result in _attempt(work, list(same))]


def _attempt(work: Work, jobs: list[_Job]) -> list[Sequence[Any] | Exception]:
    """Each job's results. If one job trips a fault of ours, the others are tried without it."""
    try:
        results = work([item for job in jobs for item in job.items])
    except InputError as error:
        log.error("commit failed", extra={"cause": str(error)})
        return [UnavailableError("The ledger cannot be written; retry with the same id.")] * len(
            jobs
        )
    except Exception as error:
        if len(jobs) > 1:
            return [result for job in jobs for result in _attempt(work, [job])]
        return [error]
    shares: list[Sequence[Any] | Exception] = []
    start = 0
    for job in jobs:
        shares.append(results[start : start + len(job.items)])
        start += len(job.items)
    return shares
