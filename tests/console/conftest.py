from contextlib import closing

import pytest

from fraudsieve import Engine
from fraudsieve.console import accounts
from fraudsieve.console.desk import Desk
from tests.console.visitors import PASSWORD, Visitor
from tests.engine.events import events_of


@pytest.fixture
def engine(model, store):
    with Engine(model, store) as running:
        yield running


@pytest.fixture
def desk(engine, store, monkeypatch):
    """With the admin ada and the analysts ben and cy, whose passwords are cheap to hash."""
    monkeypatch.setattr(accounts, "_COST", (2**8, 8, 1))
    with closing(Desk(store)) as made:
        for name, role in (("ada", "admin"), ("ben", "analyst"), ("cy", "analyst")):
            made.accounts.add(name, role, PASSWORD, "a test")
        while made.keep_up():
            pass
        yield made


@pytest.fixture
def visitor(desk):
    def logged_in(name):
        made = Visitor(desk)
        assert made.log_in(name).status_code == 303
        return made

    return logged_in


@pytest.fixture
def decided(engine, future):
    """Pairs of an event and its decision."""
    events = events_of(future[:1500])
    return list(zip(events, engine.decide_many(events), strict=True))


@pytest.fixture
def waiting(decided):
    """Those sent to review, the largest expected loss first."""
    reviews = [pair for pair in decided if pair[1].action == "review"]
    assert len(reviews) > 5
    return sorted(reviews, key=lambda pair: -pair[0]["amount"] * pair[1].score)
