"""Starting and stopping the service.

Each worker is a process with its own engine on the shared ledger. The first is the command's own
process, and the others end when it does, however that happens.
"""

import asyncio
import gc
import logging
import multiprocessing
import signal
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from granian.constants import Interfaces
from granian.server.embed.asyncio import Server

from fraudsieve.engine.engine import Engine
from fraudsieve.ledger.keys import add_key, all_keys
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.model.model import Model
from fraudsieve.schema.errors import ConflictError, InputError
from fraudsieve.service.access import key_from_environment
from fraudsieve.service.api import create_app
from fraudsieve.service.runtime import Runtime
from fraudsieve.service.telemetry import log_as_json

if sys.platform == "win32":
    from asyncio import run
else:
    from uvloop import run

MOST_WORKERS = 64
_CONNECTIONS = 8192
log = logging.getLogger("fraudsieve")


@dataclass(frozen=True)
class Settings:
    store: str
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = 1
    observe: bool = False

    @property
    def url(self) -> str:
        return (
            f"http://[{self.host}]:{self.port}"
            if ":" in self.host
            else f"http://{self.host}:{self.port}"
        )


def serve(model: Model, settings: Settings, say: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM. `say` gets what a person must see, such as a first key."""
    if not 1 <= settings.workers <= MOST_WORKERS:
        raise InputError(f"--workers must be from 1 to {MOST_WORKERS}.")
    address = _free_address(settings)
    engine = Engine(model, settings.store, observe=settings.observe)
    if engine.model.version != model.version:
        say(
            f"This ledger has replaced the model {model.version} with {engine.model.version}, "
            "which goes on serving; `fraudsieve deploy` changes that."
        )
    del model  # its stored history is in the ledger now
    if key := _first_key(settings.store):
        say(f"Your API key, shown only this once: {key}")
    spawn = multiprocessing.get_context("spawn")
    others = [
        spawn.Process(target=_work, args=(settings, address)) for _ in range(settings.workers - 1)
    ]
    for worker in others:
        worker.start()
    say(f"Serving on {settings.url}{', observing only' * settings.observe}. The API is at /docs.")
    try:
        run(_run(engine, settings, address))
    finally:
        for worker in others:
            worker.terminate()
        for worker in others:
            worker.join()


def _free_address(settings: Settings) -> str:
    """Workers share their port, so a second service would silently share it too. Check first."""
    try:
        if not 0 < settings.port < 2**16:
            raise OSError("a port is from 1 to 65535")
        family, *_, address = socket.getaddrinfo(
            settings.host, settings.port, type=socket.SOCK_STREAM
        )[0]
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"{settings.url} cannot be used ({error}); change --host or --port."
        ) from None
    return str(address[0])


def _first_key(store: str) -> str | None:
    with Ledger(store) as ledger:
        if key_from_environment() or all_keys(ledger):
            return None
        try:
            return add_key(ledger, "first", "service")
        except ConflictError:  # another replica has just made and shown it
            return None


def _work(settings: Settings, address: str) -> None:
    run(_run(Engine(None, settings.store, observe=settings.observe), settings, address))


async def _run(engine: Engine, settings: Settings, address: str) -> None:
    log_as_json()
    runtime, loop = Runtime(engine, settings.store), asyncio.get_running_loop()
    server: Any = Server(
        create_app(runtime),
        address=address,
        port=settings.port,
        interface=Interfaces.ASGINL,
        websockets=False,
        backlog=1024,
        backpressure=_CONNECTIONS,
        log_enabled=False,
    )
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: loop.call_soon_threadsafe(server.stop))
    if parent := multiprocessing.parent_process():
        loop.add_reader(
            parent.sentinel, lambda: (loop.remove_reader(parent.sentinel), server.stop())
        )
    gc.collect()
    gc.freeze()  # what start-up made lives for ever, and walking it would stall requests
    log.info("started", extra={"url": settings.url})
    try:
        await server.serve()
    finally:
        await runtime.close()
        log.info("stopped")
