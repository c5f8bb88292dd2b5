import threading

import pytest
from numpy.testing import assert_array_equal

from fraudsieve.features import history as history_module
from fraudsieve.features import live
from fraudsieve.features.renewal import Renewal
from tests.features.traffic import featurizer, frame, run, traffic


@pytest.fixture(autouse=True)
def small_rooms(monkeypatch):
    monkeypatch.setattr(history_module, "_LEAST_CAPACITY", 140)
    monkeypatch.setattr(live, "_LEAST_EVENTS", 0)


@pytest.fixture
def built(monkeypatch):
    """Each renewal catches up at once, and is then held until the history has to wait for it."""
    renewals, follow = [], Renewal.follow
    caught_up, awaited = threading.Semaphore(0), threading.Semaphore(0)

    def held(renewal):
        follow(renewal)
        renewals.append(renewal)
        caught_up.release()
        assert awaited.acquire(timeout=30)

    class Builder(live._Builder):
        def start(self):
            super().start()
            assert caught_up.acquire(timeout=30)

        def join(self):
            awaited.release()
            super().join()

    monkeypatch.setattr(Renewal, "follow", held)
    monkeypatch.setattr(live, "_Builder", Builder)
    yield renewals
    awaited.release()


@pytest.mark.parametrize("seed", range(8))
def test_events_and_corrections_that_arrive_during_a_renewal_are_kept(seed, built):
    engine, rows = featurizer(steps=2), traffic(seed, 700, disorder=True, changes=True)
    history = engine.history(live=True)
    assert_array_equal(run(engine, rows, range(1, 700), history), run(engine, rows))
    assert len(built) > 1
    assert history.dropped > 0


@pytest.mark.parametrize("seed", range(4))
def test_a_renewal_that_races_with_traffic_changes_nothing(seed):
    engine, rows = featurizer(steps=2), traffic(seed, 700, disorder=True, changes=True)
    raced = run(engine, rows, range(3, 700, 3), engine.history(live=True))
    assert_array_equal(raced, run(engine, rows))


def test_events_that_are_taken_back_leave_no_trace_in_a_renewal(built):
    engine = featurizer(steps=2, horizon="3650d")
    rows, history = frame(traffic(0, 200)), engine.history(live=True)
    engine.absorb(history, rows[:100])
    mark = history.mark()
    for row in frame(traffic(1, 200))[100:150].iter_slices(1):
        engine.absorb(history, row)
    assert len(built) == 1
    assert history.return_to(mark)
    ((_, after),) = engine.stream(history, rows[100:])
    assert_array_equal(after, engine.matrix(rows)[100:])
