"""The console's tables. They are in the ledger, so that replicas share logins and claims."""

from fraudsieve.ledger.ledger import Ledger

_TABLES = """
CREATE TABLE console_users (
    name TEXT PRIMARY KEY, role TEXT NOT NULL, created BIGINT NOT NULL, password TEXT NOT NULL
);
CREATE TABLE console_sessions (
    digest TEXT PRIMARY KEY, name TEXT NOT NULL, expires BIGINT NOT NULL
);
CREATE TABLE console_failures (name TEXT NOT NULL, address TEXT NOT NULL, at BIGINT NOT NULL);
CREATE TABLE console_claims (name TEXT PRIMARY KEY, seq BIGINT NOT NULL, expires BIGINT NOT NULL);
CREATE TABLE console_journal (at BIGINT NOT NULL, who TEXT NOT NULL, what TEXT NOT NULL);
CREATE INDEX console_journal_by_time ON console_journal (at)
"""


def prepare(ledger: Ledger) -> None:
    if not ledger.database.has_table("console_users"):
        with ledger.writing():
            if not ledger.database.has_table("console_users"):
                for statement in _TABLES.split(";"):
                    ledger.database.run(statement)
