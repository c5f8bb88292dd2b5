"""A request and its answer, as they pass between the service and the console's process."""

import msgspec


class Visit(msgspec.Struct, frozen=True):
    """`fields` is the query of a GET or the form of a POST, still URL-encoded. `latencies` has the
    seconds that the worker's latest decisions took, for the page that shows them."""

    method: str
    path: str
    fields: bytes = b""
    cookies: dict[str, str] = {}
    address: str = ""
    latencies: list[float] = []


class Reply(msgspec.Struct):
    """A blank value in `cookies` deletes that cookie."""

    status: int
    body: bytes = b""
    media_type: str = "text/html"
    headers: dict[str, str] = {}
    cookies: dict[str, str] = {}
