"""The HTTP status of each error, for the console and for the API."""

from fraudsieve.schema.errors import ConflictError, InputError, NotFoundError, UnavailableError

_STATUSES = {NotFoundError: 404, ConflictError: 409, UnavailableError: 503}


class RefusalError(InputError):
    """A request that is refused as a whole, with a status of its own."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def status_of(error: InputError) -> int:
    if isinstance(error, RefusalError):
        return error.status
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)
