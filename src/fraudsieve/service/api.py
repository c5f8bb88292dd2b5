"""The rest of the HTTP API."""

import asyncio
import logging
from collections.abc import Sequence
from typing import Any, cast
from urllib.parse import unquote

import msgspec
from litestar import Litestar, Request, Response, Router, get, post
from litestar.exceptions import HTTPException
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from fraudsieve.console.refusals import RefusalError
from fraudsieve.engine.feedback import Feedback, LabelFeedback, OutcomeFeedback
from fraudsieve.schema.errors import InputError, UnavailableError
from fraudsieve.service import openapi
from fraudsieve.service.batcher import Work
from fraudsieve.service.hot import FAULT, App, Receive, read_body, with_hot_route
from fraudsieve.service.limits import BATCH_BYTES, BATCH_ITEMS, EVENT_BYTES
from fraudsieve.service.problems import HEADERS, Problem, decode
from fraudsieve.service.runtime import Runtime

Incoming = Request[Any, Any, Any]
_RECORDED = {"recorded": True}


def _runtime(request: Incoming) -> Runtime:
    return cast(Runtime, request.app.state.runtime)


def _allowed(request: Incoming, permission: str) -> str:
    return _runtime(request).access.check(list(request.scope["headers"]), permission)


async def _body(request: Incoming, limit: int = EVENT_BYTES) -> Any:
    return decode(await read_body(cast(Receive, request.receive), limit))


async def _items(request: Incoming) -> list[Any]:
    items = await _body(request, BATCH_BYTES)
    if not isinstance(items, list):
        raise InputError("A batch is a JSON array.")
    if len(items) > BATCH_ITEMS:
        raise RefusalError(413, f"A batch has at most {BATCH_ITEMS:,} items; send several.")
    return items


async def _each(request: Incoming, work: Work, items: Sequence[Any]) -> list[Any]:
    """An answer or a problem for each item. An item that is already an error is not worked on."""
    runtime = _runtime(request)
    sound = [item for item in items if not isinstance(item, InputError)]
    results = iter(await runtime.batcher.submit(work, sound) if sound else ())
    answers = (item if isinstance(item, InputError) else next(results) for item in items)
    return [runtime.refused(a) if isinstance(a, InputError) else a or _RECORDED for a in answers]


def _feedback(kind: type[Feedback], sent: Any, who: str) -> Feedback | InputError:
    if not isinstance(sent, dict):
        return InputError(f"Send an object with {' and '.join(kind.__struct_fields__[:2])}.")
    for name in kind.__struct_fields__[:2]:
        if name not in sent:
            return InputError(f"{name} is missing; send it with every request.", name)
    try:
        return msgspec.convert(sent | {"who": f"key {who}", "note": sent.get("note") or ""}, kind)
    except (msgspec.ValidationError, UnicodeError):
        return InputError("note must be text.", "note")


async def _one_feedback(request: Incoming, kind: type[Feedback]) -> Response[Any]:
    who = _allowed(request, "label")
    feedback = _feedback(kind, await _body(request), who)
    (answer,) = await _each(request, _runtime(request).record, [feedback])
    return _refusal(answer) if isinstance(answer, Problem) else Response(answer)


async def _many_feedback(request: Incoming, kind: type[Feedback]) -> list[Any]:
    who = _allowed(request, "label")
    feedback = [_feedback(kind, sent, who) for sent in await _items(request)]
    return await _each(request, _runtime(request).record, feedback)


@post("/v1/decisions/batch", status_code=200)
async def decide_batch(request: Incoming) -> list[Any]:
    _allowed(request, "decide")
    return await _each(request, _runtime(request).decide, await _items(request))


@get(["/v1/decisions/{identity:path}", "/v1/decisions/batch"])
async def stored_decision(request: Incoming) -> dict[str, Any]:
    _allowed(request, "read")
    # The router's own parameter loses doubled and last slashes, which would name another id.
    written = request.scope["raw_path"].decode(errors="replace").partition("/decisions/")[2]
    identity = unquote(written)
    case = msgspec.to_builtins(await asyncio.to_thread(_runtime(request).case, identity))
    return dict(case.pop("decision") | case)


@post("/v1/labels", status_code=200)
async def label(request: Incoming) -> Response[Any]:
    return await _one_feedback(request, LabelFeedback)


@post("/v1/labels/batch", status_code=200)
async def label_batch(request: Incoming) -> list[Any]:
    return await _many_feedback(request, LabelFeedback)


@post("/v1/outcomes", status_code=200)
async def outcome(request: Incoming) -> Response[Any]:
    return await _one_feedback(request, OutcomeFeedback)


@post("/v1/outcomes/batch", status_code=200)
async def outcome_batch(request: Incoming) -> list[Any]:
    return await _many_feedback(request, OutcomeFeedback)


@get("/healthz")
async def health(request: Incoming) -> dict[str, str]:
    if not _runtime(request).reachable:
        raise UnavailableError("The ledger cannot be reached.")
    return {"status": "ok", "model": _runtime(request).engine.model.version}


@get("/metrics")
async def metrics(request: Incoming) -> Response[bytes]:
    _allowed(request, "read")
    text = generate_latest(_runtime(request).metrics.registry)
    return Response(text, headers={"content-type": CONTENT_TYPE_LATEST})


@get("/openapi.json")
async def description(request: Incoming) -> dict[str, Any]:
    return openapi.document(_runtime(request).engine.model)


@get("/docs", media_type="text/html")
async def docs(request: Incoming) -> str:
    return openapi.page(_runtime(request).engine.model)


def _refusal(problem: Problem) -> Response[Any]:
    return Response(problem, status_code=problem.status, headers=HEADERS.get(problem.status))


def _on_error(request: Incoming, error: Exception) -> Response[Any]:
    if isinstance(error, InputError):
        return _refusal(_runtime(request).refused(error))
    if isinstance(error, HTTPException) and error.status_code < 500:
        problem = Problem(error.status_code, f"{error.detail}; see /docs.")
        return Response(problem, status_code=problem.status, headers=error.headers)
    logging.getLogger("fraudsieve").error("request failed", exc_info=error)
    return _refusal(FAULT)


def create_app(runtime: Runtime, more: Sequence[Router] = ()) -> App:
    routes = [decide_batch, stored_decision, label, label_batch, outcome, outcome_batch]
    app = Litestar(
        [*routes, health, metrics, description, docs, *more],
        exception_handlers={Exception: _on_error},
        openapi_config=None,
        logging_config=None,
    )
    app.state.runtime = runtime
    return with_hot_route(runtime, app)
