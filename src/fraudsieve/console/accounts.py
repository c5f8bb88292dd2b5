"""The people who may log in, their roles and their passwords."""

import hashlib
import hmac
import re
import secrets
import unicodedata
from typing import Final, NamedTuple

from fraudsieve.console.layout import prepare
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import now
from fraudsieve.schema.errors import ConflictError, InputError, NotFoundError

ANALYST: Final = "analyst"
ADMIN: Final = "admin"
ROLES: Final = (ANALYST, ADMIN)
SHORTEST_PASSWORD, LONGEST_PASSWORD = 12, 200
NAME = re.compile(r"[\w.@-]{1,64}")
"""It has no space, unlike the `who` of an API key or of the command line."""

_COST = (2**15, 8, 3)
"""scrypt's N, r and p. They are stored with each hash, so they can rise."""
_NOBODY = "{}:{}:{}:00:".format(*_COST)


class User(NamedTuple):
    name: str
    role: str
    created: int


class Accounts:
    """Names are kept in lower case. `who` is recorded as the author of each change."""

    def __init__(self, ledger: Ledger) -> None:
        prepare(ledger)
        self._ledger, self._run = ledger, ledger.database.run

    def users(self) -> list[User]:
        rows = self._run("SELECT name, role, created FROM console_users ORDER BY name")
        return list(map(User._make, rows))

    def add(self, name: str, role: str, password: str, who: str) -> None:
        name = canonical_name(name)
        if not NAME.fullmatch(name):
            raise InputError("A name has up to 64 letters, digits and the signs _ . @ -.", "name")
        if role not in ROLES:
            raise InputError(f"There is no role {role!r}; choose {' or '.join(ROLES)}.", "role")
        stored = _stored(password)
        with self._ledger.writing():
            if any(user.name == name for user in self.users()):
                raise ConflictError(f"There is a user named {name!r}; choose another name.", "name")
            self._ledger.database.insert("console_users", [(name, role, now(), stored)])
            self.record(who, f"Added {name} as {role}")

    def remove(self, name: str, who: str) -> None:
        with self._ledger.writing():
            user = self._find(name)
            if [other for other in self.users() if other.role == ADMIN] == [user]:
                raise ConflictError(f"{user.name} is the only admin; add another one first.")
            for table in ("console_users", "console_sessions", "console_claims"):
                self._run(f"DELETE FROM {table} WHERE name = ?", [user.name])
            self.record(who, f"Removed {user.name}")

    def set_password(self, name: str, password: str, who: str) -> None:
        """It also ends the user's sessions."""
        stored = _stored(password)
        with self._ledger.writing():
            name = self._find(name).name
            self._run("UPDATE console_users SET password = ? WHERE name = ?", [stored, name])
            self._run("DELETE FROM console_sessions WHERE name = ?", [name])
            self.record(who, f"Changed the password of {name}")

    def verify(self, name: str, password: str) -> bool:
        """An unknown name takes as long as a wrong password."""
        rows = self._run("SELECT password FROM console_users WHERE name = ?", [name])
        stored: str = rows[0][0] if rows else _NOBODY
        n, r, p, salt, _ = stored.split(":")
        return hmac.compare_digest(_hashed(password, salt, int(n), int(r), int(p)), stored)

    def record(self, who: str, what: str) -> None:
        """Add to the journal, inside `ledger.writing()`."""
        self._ledger.database.insert("console_journal", [(now(), who, what)])

    def _find(self, name: str) -> User:
        for user in self.users():
            if user.name == canonical_name(name):
                return user
        raise NotFoundError(f"There is no user named {name!r}; see `fraudsieve users list`.")


def canonical_name(name: str) -> str:
    return name.strip().lower()


def new_password() -> str:
    return "-".join(secrets.token_hex(3) for _ in range(4))


def first_login(store: str) -> str | None:
    """If a ledger has no user, make one named admin, and return the password."""
    with Ledger(store) as ledger:
        accounts, password = Accounts(ledger), new_password()
        if accounts.users():
            return None
        try:
            accounts.add(ADMIN, ADMIN, password, "first start")
        except ConflictError:  # another replica has just made and shown it
            return None
        return password


def _stored(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise InputError(
            f"A password has from {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters.", "password"
        )
    return _hashed(password, secrets.token_hex(16), *_COST)


def _hashed(password: str, salt: str, n: int, r: int, p: int) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    key = hashlib.scrypt(typed, salt=bytes.fromhex(salt), n=n, r=r, p=p, maxmem=256 * n * r)
    return f"{n}:{r}:{p}:{salt}:{key.hex()}"
