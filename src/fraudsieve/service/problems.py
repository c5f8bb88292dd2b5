"""Errors as HTTP answers, and request bodies as values."""

import json
from decimal import Decimal
from typing import Any

import msgspec

from fraudsieve.console.refusals import RefusalError, status_of
from fraudsieve.schema.errors import InputError


class Problem(msgspec.Struct):
    """`field` names the field at fault, if one is."""

    status: int
    error: str
    field: str | None = None


HEADERS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}


def problem(error: InputError) -> Problem:
    return Problem(status_of(error), str(error).encode(errors="replace").decode(), error.field)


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
