"""The ledger's tables, and their format version."""

from fraudsieve.ledger.database import Database
from fraudsieve.ledger.records import CHANGE, ERASED, LABELLED
from fraudsieve.schema.errors import InputError

FORMAT = 1

_TABLES = f"""
CREATE TABLE fraudsieve (format INTEGER NOT NULL);

CREATE TABLE log (
    seq {{key}}, kind SMALLINT NOT NULL, id TEXT, position BIGINT, clock BIGINT NOT NULL,
    at BIGINT NOT NULL, body TEXT NOT NULL
);
CREATE INDEX log_by_id ON log {{by_equality}} (id);
CREATE INDEX log_changes ON log (seq) WHERE kind >= {CHANGE};
CREATE INDEX log_changes_but_lists ON log (seq) WHERE kind = {CHANGE};
CREATE INDEX log_labels ON log (seq) WHERE kind = {LABELLED};
CREATE INDEX log_erased ON log (seq) WHERE kind = {ERASED};

CREATE TABLE decisions (
    seq {{key}}, time BIGINT, action SMALLINT NOT NULL, score {{real}} NOT NULL, amount {{real}},
    setup BIGINT NOT NULL, rules TEXT, answer TEXT NOT NULL, sent TEXT NOT NULL,
    features {{blob}} NOT NULL
);
CREATE INDEX decisions_flagged ON decisions (seq) WHERE action > 0;

CREATE TABLE models (version TEXT PRIMARY KEY, archive {{blob}} NOT NULL);

CREATE TABLE api_keys (
    name TEXT PRIMARY KEY, role TEXT NOT NULL, digest TEXT NOT NULL, created BIGINT NOT NULL,
    revoked BIGINT
)
"""


def create_tables(database: Database) -> None:
    for statement in _TABLES.format(**database.types, by_equality=database.by_equality).split(";"):
        database.run(statement)


def prepare(database: Database, *, create: bool) -> None:
    """Make the tables of a new ledger, and refuse one that this version cannot read."""
    if not database.has_table("fraudsieve"):
        if not create:
            raise InputError(f"{database.name} holds no ledger; check --store.")
        with database.writing():
            if not database.has_table("fraudsieve"):
                create_tables(database)
                database.insert("fraudsieve", [(FORMAT,)])
    ((found,),) = database.run("SELECT format FROM fraudsieve")
    if found > FORMAT:
        raise InputError(
            f"{database.name} has ledger format {found}, and this fraudsieve reads up to "
            f"{FORMAT}; upgrade fraudsieve."
        )
