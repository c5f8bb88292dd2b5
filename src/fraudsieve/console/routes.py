"""The console's routes in the service: HTTP here, and everything else in the console's process."""

from collections.abc import Callable, Iterable
from typing import Any

from litestar import Request, Response, Router, route
from litestar.datastructures import Cookie

from fraudsieve.console.process import Door
from fraudsieve.console.site import ROUTES
from fraudsieve.console.visits import Visit

_FORM_BYTES = 64_000
_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


def router(door: Door, latencies: Callable[[], Iterable[float]]) -> Router:
    async def forward(request: Request[Any, Any, Any]) -> Response[bytes]:
        path = request.scope["path"]
        reply = await door.ask(
            Visit(
                request.method,
                path,
                await request.body() if request.method == "POST" else request.scope["query_string"],
                dict(request.cookies),
                request.client.host if request.client else "",
                list(latencies()) if path == "/" else [],
            )
        )
        secure = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
        return Response(
            reply.body,
            status_code=reply.status,
            media_type=reply.media_type,
            headers=_HEADERS | reply.headers,
            cookies=[
                Cookie(
                    name, value=value, max_age=None if value else 0, httponly=True, secure=secure
                )
                for name, value in reply.cookies.items()
            ],
        )

    handlers = [
        route(
            [path for known, path in ROUTES if known == method],
            http_method=method,
            status_code=200,
            request_max_body_size=_FORM_BYTES,
        )(forward)
        for method in ("GET", "POST")
    ]
    return Router("/", route_handlers=handlers)
