from contextlib import closing

import pytest

from fraudsieve import Engine
from fraudsieve.cli import main
from fraudsieve.ledger.database import connect
from fraudsieve.ledger.keys import add_key
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.operations.move import move
from fraudsieve.schema.errors import UnavailableError
from tests.engine.events import assert_audited, events_of


@pytest.fixture
def file(model, future, tmp_path):
    """A ledger with some traffic, and a table that the ledger itself knows nothing of."""
    path = str(tmp_path / "ledger")
    with Engine(model, path) as engine, Ledger(path) as ledger:
        engine.label(engine.decide_many(events_of(future[:200]))[0].id, "fraud", note="a\tb\\n")
        add_key(ledger, "shop", "service")
        database = ledger.database
        database.run("CREATE TABLE extra (n {key}, x {real}, b {blob})".format(**database.types))
        database.run("CREATE INDEX extra_by_x ON extra (x) WHERE x > 0")
        database.insert("extra", [(-5, 0.1, b"\0\xff"), (2**40, None, None)])
    return path


def contents(store):
    with closing(connect(store)) as database:
        return {table: set(database.run(f"SELECT * FROM {table}")) for table in database.tables()}


def test_a_moved_ledger_is_the_same_and_carries_on(file, postgres, model, future, capsys):
    url, events = postgres.new_database(), events_of(future[:400])
    with Engine(None, file) as forgotten:
        assert main(["move", "--store", file, "--to", url]) == 0
        with pytest.raises(UnavailableError, match="moved to postgresql://fraudsieve@"):
            forgotten.decide(events[200])
    assert contents(url) == contents(file)
    with Ledger(url) as ledger:
        assert ledger.database.run("SELECT 1 FROM pg_indexes WHERE indexname = 'extra_by_x'")

    plain = Engine(model)
    expected = plain.decide_many(events[:200])
    plain.label(expected[0].id, "fraud")
    with Engine(None, url) as engine:
        assert engine.decide_many(events) == expected + plain.decide_many(events[200:])
    assert_audited(url, 400)
    assert_audited(file, 200)

    assert main(["move", "--store", file, "--to", url]) == 2
    assert main(["move", "--store", url, "--to", file]) == 2
    said = capsys.readouterr()
    assert "has tables already" in said.err
    assert postgres.password not in said.out + said.err + repr(contents(file))


def test_an_interrupted_move_changes_nothing_and_can_be_run_again(file, postgres, future):
    def interrupt(doing, share):
        if "extra" in doing:
            raise KeyboardInterrupt

    url = postgres.new_database()
    with pytest.raises(KeyboardInterrupt):
        move(file, url, interrupt)
    assert contents(url) == {}
    with Engine(None, file) as engine:
        engine.decide(events_of(future[200:201])[0])
    assert move(file, url)["decisions"] == 201
