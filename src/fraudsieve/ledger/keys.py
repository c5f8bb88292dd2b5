"""API keys. They are long and random, so a plain hash of one is safe to store."""

import hashlib
import re
import secrets
from typing import NamedTuple

from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import now
from fraudsieve.schema.errors import ConflictError, InputError, NotFoundError

ROLES = {
    "reader": frozenset({"read"}),
    "labeller": frozenset({"read", "label"}),
    "service": frozenset({"read", "label", "decide"}),
}
"""What each role may do."""


class Key(NamedTuple):
    name: str
    role: str
    digest: str
    created: int
    revoked: int | None


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def all_keys(ledger: Ledger) -> list[Key]:
    return list(map(Key._make, ledger.database.run("SELECT * FROM api_keys ORDER BY created")))


def add_key(ledger: Ledger, name: str, role: str) -> str:
    """Make a key and return it. It cannot be shown again."""
    if not re.fullmatch(r"[\w.@-]{1,64}", name):
        raise InputError("A key's name has up to 64 letters, digits and the signs _ . @ -.")
    if role not in ROLES:
        raise InputError(f"There is no role {role!r}; choose from {', '.join(ROLES)}.")
    key = f"fsk_{secrets.token_urlsafe(32)}"
    with ledger.writing():
        if any(other.name == name for other in all_keys(ledger)):
            raise ConflictError(f"There is or was a key named {name!r}; choose another name.")
        ledger.database.insert("api_keys", [Key(name, role, digest(key.encode()), now(), None)])
    return key


def revoke_key(ledger: Ledger, name: str) -> None:
    sql = "UPDATE api_keys SET revoked = ? WHERE name = ? AND revoked IS NULL RETURNING name"
    with ledger.writing():
        if not ledger.database.run(sql, [now(), name]):
            raise NotFoundError(f"No key in use is named {name!r}; see `fraudsieve keys list`.")
