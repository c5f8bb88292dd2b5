"""The console's process, and the way to it.

One thread answers visits in turn, and follows the log in small steps between them. Every worker of
a server reaches it through one socket on the loopback address, with a secret that only they hold.
"""

import asyncio
import hmac
import logging
import secrets
import select
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import msgspec

from fraudsieve.console import site
from fraudsieve.console.children import kept_alive, start_child
from fraudsieve.console.desk import Desk
from fraudsieve.console.visits import Reply, Visit

_IDLE_SECONDS, _ANSWER_SECONDS, _READ_SECONDS = 0.5, 60, 2
_UNAVAILABLE = Reply(503, b"The console is not answering; try again shortly.", "text/plain")
log = logging.getLogger("fraudsieve")


@dataclass(frozen=True)
class Door:
    address: tuple[str, int]
    secret: bytes = field(repr=False)

    async def ask(self, visit: Visit) -> Reply:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                reader, writer = await asyncio.open_connection(*self.address)
                with closing(writer):
                    writer.write(self.secret + msgspec.msgpack.encode(visit))
                    writer.write_eof()
                    return msgspec.msgpack.decode(await reader.read(), type=Reply)
        except (OSError, msgspec.DecodeError):
            return _UNAVAILABLE


@contextmanager
def running(store: str, set_up_logs: Callable[[], None]) -> Iterator[Door]:
    """Run the console of a ledger, and start it again if it dies. Visits that come while it starts
    wait in the socket's queue."""
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        door = Door(listener.getsockname(), secrets.token_bytes(32))
        start = partial(start_child, _serve, listener, door.secret, store, set_up_logs)
        with kept_alive("the console", start):
            yield door


def _serve(
    listener: socket.socket, secret: bytes, store: str, set_up_logs: Callable[[], None]
) -> None:
    set_up_logs()
    # SQLite folds its write-ahead file into the ledger when the last connection is closed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with closing(Desk(store)) as desk:
        site.warm_up(desk)
        failing = False
        while True:
            try:
                behind, failing = desk.keep_up(), False
            except Exception:
                if not failing:
                    log.exception("the console cannot follow the ledger")
                behind, failing = False, True
            if select.select([listener], [], [], 0 if behind else _IDLE_SECONDS)[0]:
                with suppress(OSError, msgspec.DecodeError), listener.accept()[0] as connection:
                    _answer(connection, secret, desk)


def _answer(connection: socket.socket, secret: bytes, desk: Desk) -> None:
    connection.settimeout(_READ_SECONDS)
    with connection.makefile("rb") as stream:
        if hmac.compare_digest(stream.read(len(secret)), secret):
            visit = msgspec.msgpack.decode(stream.read(), type=Visit)
            connection.sendall(msgspec.msgpack.encode(site.answer(desk, visit)))
