"""POST /v1/decisions as a bare ASGI route. A framework would cost as much as the decision."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import perf_counter
from typing import Any

import msgspec

from fraudsieve.console.refusals import RefusalError
from fraudsieve.schema.errors import InputError
from fraudsieve.service.limits import EVENT_BYTES
from fraudsieve.service.problems import HEADERS, Problem, decode, too_large
from fraudsieve.service.runtime import Runtime

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Any, Any, Any], Awaitable[None]]

PATH = "/v1/decisions"
FAULT = Problem(500, "The service has a fault, which is in its log.")
_DISCARD_SECONDS = 2
_JSON = [(b"content-type", b"application/json")]
_OK = {"type": "http.response.start", "status": 200, "headers": _JSON}
_encode = msgspec.json.Encoder().encode


async def read_body(receive: Receive, limit: int) -> bytes:
    body, more = b"", True
    while more:
        message = await receive()
        if message["type"] != "http.request":
            raise RefusalError(400, "The connection closed before the body ended.")
        body += message.get("body", b"")
        if len(body) > limit:
            await _discard_rest(receive, message)
            raise too_large(limit)
        more = message.get("more_body", False)
    return body


async def _discard_rest(receive: Receive, message: Message) -> None:
    """Many clients read no answer until they have sent everything, and would see a broken pipe."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_DISCARD_SECONDS):
            while message.get("more_body"):
                message = await receive()


def with_hot_route(runtime: Runtime, rest: App) -> App:
    async def app(scope: Message, receive: Receive, send: Send) -> None:
        if scope.get("path") != PATH or scope.get("method") != "POST":
            return await rest(scope, receive, send)
        began = perf_counter()
        try:
            runtime.access.check(scope["headers"], "decide")
            event = decode(await read_body(receive, EVENT_BYTES))
            (answer,) = await runtime.batcher.submit(runtime.decide, (event,))
            if isinstance(answer, InputError):
                raise answer
        except InputError as error:
            return await _refuse(send, runtime.refused(error))
        except Exception:
            logging.getLogger("fraudsieve").exception("request failed")
            return await _refuse(send, FAULT)
        await send(_OK)
        await send({"type": "http.response.body", "body": _encode(answer)})
        return runtime.metrics.took(perf_counter() - began)

    return app


async def _refuse(send: Send, problem: Problem) -> None:
    extra = [
        (name.encode(), text.encode()) for name, text in HEADERS.get(problem.status, {}).items()
    ]
    await send({"type": "http.response.start", "status": problem.status, "headers": _JSON + extra})
    await send({"type": "http.response.body", "body": _encode(problem)})
