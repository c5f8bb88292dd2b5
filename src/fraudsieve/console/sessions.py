"""Logging in and out. The ledger holds only the hash of a session's token."""

import hmac
import secrets

from fraudsieve.console.accounts import Accounts, User, canonical_name
from fraudsieve.console.refusals import RefusalError
from fraudsieve.ledger.keys import digest
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import now
from fraudsieve.schema.times import HOUR, MINUTE

LIFETIME = 12 * HOUR
_WINDOW_MINUTES = 5
_MOST_FAILURES = {(True, True): 5, (True, False): 25, (False, True): 50}
"""By (same name, same address). The last two are higher, so that one stranger locks nobody out."""


class Sessions:
    def __init__(self, ledger: Ledger, accounts: Accounts) -> None:
        self._ledger, self._accounts, self._run = ledger, accounts, ledger.database.run

    def check_password(self, name: str, password: str, address: str) -> None:
        """Raises RefusalError if it is wrong, or if too many were."""
        since = now() - _WINDOW_MINUTES * MINUTE
        tried = digest(name.encode())  # people do type their password as their name
        failures = self._run(
            "SELECT name, address FROM console_failures WHERE at > ? AND (name = ? OR address = ?)",
            [since, tried, address],
        )
        for (by_name, by_address), most in _MOST_FAILURES.items():
            alike = [(n == tried) >= by_name and (a == address) >= by_address for n, a in failures]
            if sum(alike) >= most:
                raise RefusalError(429, f"Too many attempts; wait {_WINDOW_MINUTES} minutes.")
        if not self._accounts.verify(name, password):
            with self._ledger.writing():
                self._run("DELETE FROM console_failures WHERE at <= ?", [since])
                self._ledger.database.insert("console_failures", [(tried, address, now())])
            raise RefusalError(401, "The name or the password is wrong.")

    def begin(self, name: str, password: str, address: str) -> str:
        """Log in, and return the session's token."""
        name, token = canonical_name(name), new_token()
        self.check_password(name, password, address)
        with self._ledger.writing():
            self._run("DELETE FROM console_sessions WHERE expires < ?", [now()])
            session = (digest(token.encode()), name, now() + LIFETIME)
            self._ledger.database.insert("console_sessions", [session])
            self._accounts.record(name, f"Logged in from {address}")
        return token

    def user(self, token: str) -> User | None:
        rows = self._run(
            "SELECT u.name, u.role, u.created FROM console_sessions s JOIN console_users u "
            "ON u.name = s.name WHERE s.digest = ? AND s.expires > ?",
            [digest(token.encode()), now()],
        )
        return User._make(rows[0]) if rows else None

    def end(self, token: str) -> None:
        with self._ledger.writing():
            self._run("DELETE FROM console_sessions WHERE digest = ?", [digest(token.encode())])


def new_token() -> str:
    return secrets.token_urlsafe(32)


def form_token(token: str) -> str:
    """What a form must send back. Another site cannot read the cookie that it is made from."""
    return hmac.new(token.encode(), b"form", "sha256").hexdigest()
