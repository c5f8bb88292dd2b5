"""Starting and stopping the service.

Each worker is a process with its own engine on the shared ledger. The first is the command's own
process. It starts the others again if they die, and they end when it does, however that happens.
"""

import asyncio
import gc
import logging
import multiprocessing
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from typing import Any

from granian.constants import Interfaces
from granian.server.embed.asyncio import Server

from fraudsieve.console import process, routes
from fraudsieve.console.accounts import ADMIN, first_login
from fraudsieve.console.children import SPAWN, kept_alive
from fraudsieve.engine.engine import Engine
from fraudsieve.ledger.keys import add_key, all_keys
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.model.model import Model
from fraudsieve.operations.webhook import Webhook, sending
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
_OPENING_SECONDS = 0.1
"""Granian opens its socket on the turn of the loop that follows its start-up hook."""
_STOP_SECONDS = 6
"""How long a stop waits for open requests: longer than a wait for the ledger's lock."""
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
    address, webhook = _free_address(settings), Webhook.from_environment()
    engine = Engine(model, settings.store, observe=settings.observe)
    if engine.model.version != model.version:
        say(
            f"This ledger has replaced the model {model.version} with {engine.model.version}, "
            "which goes on serving; `fraudsieve deploy` changes that."
        )
    del model  # its stored history is in the ledger now
    if key := _first_key(settings.store):
        say(f"Your API key, shown only this once: {key}")
    if password := first_login(settings.store):
        say(f"Log in to {settings.url} as {ADMIN}. The password, shown only this once: {password}")
    with sending(settings.store, webhook), process.running(settings.store, log_as_json) as console:
        _run_workers(engine, settings, address, console, say)


def _run_workers(
    engine: Engine,
    settings: Settings,
    address: str,
    console: process.Door,
    say: Callable[[str], None],
) -> None:
    arguments = (settings, address, console)

    def start() -> BaseProcess:
        worker = SPAWN.Process(target=_work, args=arguments)
        worker.start()
        return worker

    def listening() -> None:
        others.enter_context(kept_alive("a worker", start, settings.workers - 1))
        observing = ", observing only" * settings.observe
        say(f"Serving on {settings.url}{observing}. The API is at /docs.")

    with ExitStack() as others:
        run(_run(engine, *arguments, listening))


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


def _work(settings: Settings, address: str, console: process.Door) -> None:
    run(_run(Engine(None, settings.store, observe=settings.observe), settings, address, console))


async def _run(
    engine: Engine,
    settings: Settings,
    address: str,
    console: process.Door,
    listening: Callable[[], None] | None = None,
) -> None:
    """Only the first worker has `listening`, which it calls once the port is its own."""
    log_as_json()
    runtime, loop = Runtime(engine, settings.store), asyncio.get_running_loop()
    server: Any = Server(
        create_app(runtime, [routes.router(console, lambda: runtime.metrics.latencies)]),
        address=address,
        port=settings.port,
        interface=Interfaces.ASGINL,
        websockets=False,
        backlog=1024,
        backpressure=_CONNECTIONS,
        log_enabled=False,
    )
    parent, patience = multiprocessing.parent_process(), asyncio.timeout(None)

    def stop() -> None:
        if parent:
            loop.remove_reader(parent.sentinel)
        server.stop()
        with suppress(RuntimeError):  # it has run out already
            patience.reschedule(patience.when() or loop.time() + _STOP_SECONDS)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
    if parent:
        loop.add_reader(parent.sentinel, stop)
    gc.collect()
    gc.freeze()  # what start-up made lives for ever, and walking it would stall requests
    try:
        if listening:
            _free_address(settings)  # another service may have taken it during the replay
            server.on_startup(lambda: loop.call_later(_OPENING_SECONDS, listening))
        log.info("started", extra={"url": settings.url})
        with suppress(TimeoutError):
            async with patience:
                await server.serve()
    finally:
        if patience.expired():
            log.warning("stalled connections dropped")
            loop.set_exception_handler(lambda *_: None)  # Granian would report its cancelled worker
        await runtime.close()
        log.info("stopped")
