"""Processes that end when their parent does, however that happens, and come back if they die."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from typing import Any

SPAWN = multiprocessing.get_context("spawn")
_LOOK_SECONDS, _STOP_SECONDS = 1, 15


def start_child(work: Callable[..., None], *arguments: Any) -> BaseProcess:
    child = SPAWN.Process(target=_live, args=(work, *arguments))
    child.start()
    return child


@contextmanager
def kept_alive(name: str, start: Callable[[], BaseProcess], count: int = 1) -> Iterator[None]:
    """Run some processes while the block does, and start another for each that dies."""
    children, stopping = [start() for _ in range(count)], threading.Event()

    def watch() -> None:
        while not stopping.wait(_LOOK_SECONDS):
            for place, child in enumerate(children):
                if not child.is_alive():
                    status = {"status": child.exitcode}
                    logging.getLogger("fraudsieve").error(f"{name} stopped", extra=status)
                    children[place] = start()

    watcher = threading.Thread(target=watch, name="fraudsieve-watcher", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()
        for child in children:
            child.terminate()
        for child in children:
            child.join(_STOP_SECONDS)
            child.kill()
            child.join()


def _live(work: Callable[..., None], *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent acts
    threading.Thread(target=_end_with_parent, daemon=True).start()
    work(*arguments)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
