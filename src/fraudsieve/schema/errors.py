"""The one error that users are meant to see."""


class InputError(ValueError):
    """Something that the user can put right, said in one sentence with its place and the fix.

    The command line prints it and exits with status 2; the service answers it with a 4xx.
    `field` names the column or field at fault, where there is one.
    """

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotFoundError(InputError):
    """No such transaction, key or model is on record."""


class ConflictError(InputError):
    """An id or a name is already taken by something else."""


class UnavailableError(InputError):
    """The ledger cannot be read or written just now. Retrying with the same id is safe."""
