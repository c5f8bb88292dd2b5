"""Errors as HTTP answers, and request bodies as values."""

import json
from decimal import Decimal
from typing import Any

import msgspec

from fraudsieve.schema.errors import ConflictError, InputError, NotFoundError, UnavailableError


class RefusalError(InputError):
    """A request that is refused as a whole, with a status of its own."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Problem(msgspec.Struct):
    """`field` names the field at fault, if one is."""

    status: int
    error: str
    field: str | None = None


_STATUSES = {NotFoundError: 404, ConflictError: 409, UnavailableError: 503}
HEADERS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}


def problem(error: InputError) -> Problem:
    status = error.status if isinstance(error, RefusalError) else _STATUSES.get(type(error), 422)
    return Problem(status, str(error).encode(errors="replace").decode(), error.field)


def too_large(limit: int) -> RefusalError:
    return RefusalError(413, f"The body is over the limit of {limit:,} bytes; send less at once.")


def decode(body: bytes) -> Any:
    try:
        return msgspec.json.decode(body)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        # The slower reader takes NaN and Infinity, so that the refusal can name their field. As a
        # float, NaN would pass for the blank that pandas means by it.
        try:
            return json.loads(body, parse_constant=Decimal)
        except (ValueError, RecursionError):
            raise RefusalError(400, f"The body is not valid JSON ({error}).") from None
