"""Who may do what."""

import os

from fraudsieve.console.refusals import RefusalError
from fraudsieve.ledger.keys import ROLES, all_keys, digest
from fraudsieve.ledger.ledger import Ledger

KEY_VARIABLE = "FRAUDSIEVE_API_KEY"


def key_from_environment() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


class Access:
    """The keys in use, as of the last `refresh`. Only hashes are held and compared."""

    def __init__(self) -> None:
        self._keys: dict[str, tuple[str, str]] = {}

    def refresh(self, ledger: Ledger) -> None:
        keys = {key.digest: (key.name, key.role) for key in all_keys(ledger) if not key.revoked}
        if given := key_from_environment():
            keys[digest(given.encode())] = (KEY_VARIABLE, "service")
        self._keys = keys

    def check(self, headers: list[tuple[bytes, bytes]], permission: str) -> str:
        """The name of the request's key, if it has the permission."""
        scheme = key = b""
        for header, value in headers:
            if header == b"authorization":
                scheme, _, key = value.partition(b" ")
        found = self._keys.get(digest(key.strip())) if scheme.lower() == b"bearer" else None
        if found is None:
            raise RefusalError(401, "Send a valid key in the header Authorization: Bearer KEY.")
        name, role = found
        if permission not in ROLES[role]:
            raise RefusalError(403, f"This key has the role {role}, which may not {permission}.")
        return name
