"""Who is working on which case. A person holds one case at a time, for a while."""

from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import now
from fraudsieve.schema.times import MINUTE

LIFETIME = 15 * MINUTE


def holders(ledger: Ledger) -> dict[int, str]:
    """The name that holds each claimed decision, by its seq."""
    sql = "SELECT seq, name FROM console_claims WHERE expires > ?"
    return dict(ledger.database.run(sql, [now()]))


def claim(ledger: Ledger, seq: int, name: str) -> str:
    """Claim a case unless someone else has, and return who holds it."""
    sql = "SELECT name FROM console_claims WHERE seq = ? AND expires > ?"
    if recent := ledger.database.run(sql, [seq, now() + LIFETIME - MINUTE]):
        return str(recent[0][0])
    with ledger.writing():
        holder = holders(ledger).get(seq, name)
        if holder == name:
            release(ledger, name)
            ledger.database.insert("console_claims", [(name, seq, now() + LIFETIME)])
    return holder


def release(ledger: Ledger, name: str) -> None:
    """Inside `ledger.writing()`."""
    ledger.database.run("DELETE FROM console_claims WHERE name = ?", [name])
