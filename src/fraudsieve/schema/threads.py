"""One pool of threads for compiled code, which releases the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A forked process inherits none of the threads, so each process has its own pool."""
    return ThreadPoolExecutor(CORES, thread_name_prefix="fraudsieve")


def in_parallel(job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Run jobs that do not themselves call this function."""
    return list(_pool(os.getpid()).map(job, items))


def in_slices(job: Callable[[slice], object], rows: int, least: int = 256) -> None:
    """Share rows among the threads, if each would get at least `least` of them."""
    parts = min(CORES, rows // least)
    if parts < 2:
        job(slice(0, rows))
    else:
        in_parallel(job, (slice(rows * i // parts, rows * (i + 1) // parts) for i in range(parts)))
