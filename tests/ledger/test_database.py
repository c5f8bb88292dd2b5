import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fraudsieve import InputError
from fraudsieve.cli import main
from fraudsieve.ledger.database import BusyError, connect
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import DECIDED, Decided, Entry
from fraudsieve.schema.errors import UnavailableError
from tests.service.running import free_port

DROP_OTHERS = """
SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
WHERE datname = current_database() AND pid <> pg_backend_pid()
"""


def event(seq, identity="a"):
    return Entry(seq, DECIDED, identity, seq - 1, 0, 0, "{}")


@pytest.fixture
def pair(postgres):
    url = postgres.new_database()
    with Ledger(url, create=True) as first, Ledger(url) as second:
        yield first, second


def test_awkward_values_come_back_as_they_went_in(store):
    long = "".join(chr(0x4E00 + n * 7919 % 20_000) for n in range(4096))
    ids = ["?", "it's", 'a"b', "\\N", "back\\slash", "tab\there", "%s $1", "{1,2}", "é😀", long]
    entries = [event(seq, identity) for seq, identity in enumerate(ids, 1)]
    decisions = [
        Decided(1, None, 2, 0.1 + 0.2, None, 2**40, None, "", "a\nb\r", bytes(range(256))),
        Decided(2, -(2**62), 0, 5e-324, -1e300, 0, "[]", "\\.", "é", b""),
    ]
    with Ledger(store, create=True) as ledger:
        with ledger.writing():
            ledger.append(entries, decisions)
        assert (ledger.after(0), ledger.decisions(1, 2)) == (entries, decisions)
        assert ledger.about([*ids, "other"]) == {entry.id: [entry] for entry in entries}
        assert ledger.database.run("SELECT '?', ? + 1", [1]) == [("?", 2)]


def test_a_failed_transaction_leaves_nothing(store):
    with Ledger(store, create=True) as ledger:
        with pytest.raises(UnavailableError), ledger.writing():
            ledger.append([event(1)])
            ledger.append([event(1)])
        with pytest.raises(KeyError), ledger.writing():
            ledger.append([event(1)])
            raise KeyError
        with ledger.writing():
            ledger.append([event(2)])
        assert ledger.after(0) == [event(2)]


def test_writers_that_start_together_take_turns(store):
    together = threading.Barrier(4)

    def write(name):
        together.wait()
        with Ledger(store, create=True) as ledger:
            for _ in range(50):
                with ledger.writing():
                    ledger.append([event(ledger.head()[0] + 1, name)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    with Ledger(store) as ledger:
        assert [entry.seq for entry in ledger.after(0)] == list(range(1, 201))


def test_a_writer_that_never_pauses_lets_another_in(store):
    done = threading.Event()

    def hog():
        while not done.is_set():
            with first.writing():
                first.append([event(first.head()[0] + 1)])
                done.wait(0.02)

    with Ledger(store, create=True) as first, Ledger(store) as second, ThreadPoolExecutor() as pool:
        hogging = pool.submit(hog)
        try:
            for _ in range(10):
                done.wait(0.03)
                with second.writing():
                    second.append([event(second.head()[0] + 1, "b")])
        finally:
            done.set()
        hogging.result()
        assert len(second.about(["b"])["b"]) == 10


def test_an_ignored_failure_is_not_taken_for_a_commit(pair):
    ledger, _ = pair
    with pytest.raises(UnavailableError, match="rolled"), ledger.writing():
        ledger.append([event(1)])
        with pytest.raises(UnavailableError):
            ledger.database.run("SELECT 1 / 0")


def test_a_lost_connection_is_made_anew_but_never_inside_a_transaction(pair):
    ledger, other = pair
    other.database.run(DROP_OTHERS)
    assert ledger.after(0) == []
    other.database.run(DROP_OTHERS)
    with ledger.writing():
        ledger.append([event(1)])
    with pytest.raises(UnavailableError), ledger.writing():
        other.database.run(DROP_OTHERS)
        with pytest.raises(UnavailableError):
            ledger.head()
        ledger.append([event(2)])
    assert ledger.after(0) == [event(1)]


def test_a_stalled_holder_is_thrown_out_and_cannot_commit(pair):
    stalled, other = pair
    with pytest.raises(UnavailableError), stalled.writing():
        stalled.append([event(1, "stalled")])
        with other.writing():
            other.append([event(1, "other")])
    assert stalled.after(0) == [event(1, "other")]


def test_a_holder_that_stalls_in_the_middle_of_a_statement_is_thrown_out_too(pair):
    class Stalling(list):
        def __iter__(self):
            yield event(1, "stalled")
            with other.writing():
                other.append([event(1, "other")])

    stalled, other = pair
    with pytest.raises(UnavailableError), stalled.writing():
        stalled.database.insert("log", Stalling([None]))
    assert stalled.after(0) == [event(1, "other")]


def test_a_holder_that_is_working_is_left_alone(pair):
    holder, other = pair
    other.database.run("SET lock_timeout = '50ms'")
    with holder.writing():
        holder.append([event(1)])
        with pytest.raises(BusyError), other.writing():
            pass
    assert other.after(0) == [event(1)]


def test_ledgers_in_two_schemas_share_nothing(postgres):
    url = postgres.new_database()
    with closing(connect(url)) as database:
        database.run("CREATE SCHEMA second")
    with (
        Ledger(url, create=True) as first,
        Ledger(f"{url}?options=-csearch_path%3Dsecond", create=True) as second,
    ):
        with first.writing(), second.writing():
            first.append([event(1)])
        assert (first.after(0), second.after(0)) == ([event(1)], [])


def test_a_database_that_would_lose_commits_or_text_is_not_trusted(postgres):
    url = f"{postgres.new_database()}?options=-csynchronous_commit%3Doff"
    with closing(connect(url)) as database:
        assert database.run("SHOW synchronous_commit") == [("on",)]
    with pytest.raises(InputError, match="in UTF8"):
        connect(postgres.new_database("ENCODING LATIN1 TEMPLATE template0"))


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("postgresql://fraudsieve:hunter2@127.0.0.1:{port}/postgres", "authentication failed"),
        ("postgresql://fraudsieve@127.0.0.1:{port}/postgres?password=hunter2", "authentication"),
        ("postgresql://fraudsieve:{password}@127.0.0.1:{port}/postgres", "holds no ledger"),
        ("postgresql://fraudsieve:hunter2@127.0.0.1:{closed}/postgres", "cannot be used"),
        ("postgresql://fraudsieve:a@hunter2@127.0.0.1:{port}/postgres", "percent-encode"),
        ("postgresql://fraudsieve:a/hunter2@127.0.0.1:{port}/postgres", "percent-encode"),
        ("postgresql://fraudsieve:%hunter2@127.0.0.1:{port}/postgres", "percent-encode"),
        ("postgresql+psycopg://fraudsieve:hunter2@127.0.0.1:{port}/postgres", "begins with"),
    ],
)
def test_a_password_is_never_shown(postgres, capsys, url, said):
    url = url.format(port=postgres.port, password=postgres.password, closed=free_port())
    assert main(["keys", "list", "--store", url]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line
    assert "hunter2" not in line
    assert postgres.password not in line


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match=r"fraudsieve\[postgres\]"):
        connect(f"postgresql://127.0.0.1:{free_port()}/ledger")
