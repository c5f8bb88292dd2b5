"""The whole loop, on a real server: a new fraud starts, is noticed, is labelled, and is caught."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import polars as pl

import fraudsieve
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.operations.monitor import monitor
from fraudsieve.simulate import DEFAULT_STORIES, simulate
from tests.engine.events import assert_audited, events_of
from tests.operations.live import command, days_of, frauds_of
from tests.service.running import Server, wait_until

MALWARE, NOTICED, RETRAINED, DAYS = 35, 63, 77, 91
QUICK = {"rounds": 40, "learning_rate": 0.25}
NOT_NICE = "from fraudsieve.cli import main, operating as o; o._NICENESS = 0; exit(main())"
"""At its low priority, `retrain` would wait for every test that runs beside this one."""


def test_a_new_fraud_is_noticed_learned_and_caught(tmp_path, capsys):
    stories = {**DEFAULT_STORIES, "phone_malware": MALWARE}
    table = simulate(50_000, seed=1, days=DAYS, stories=stories, story_column=True)
    days, store = days_of(table.drop("story", "memo")), tmp_path / "ledger"
    pl.concat(days[:MALWARE]).write_parquet(tmp_path / "past.parquet")
    roles = {"sender": "user_id", "receiver": "counterparty_id"}
    first = fraudsieve.train(tmp_path / "past.parquet", label="label", settings=QUICK, **roles)
    first.save(tmp_path / "first")

    def send(day):
        for events in (events_of(some) for some in day.iter_slices(500)):
            answers = server.client.post("/v1/decisions/batch", json=events).raise_for_status()
            yield from answers.json()

    def label(some_days):
        rows = pl.DataFrame(frauds_of(pl.concat(some_days)), ["id", "label"], orient="row")
        rows.write_csv(tmp_path / "verdicts.csv")
        command(capsys, "labels", tmp_path / "verdicts.csv", "--store", store)

    def load():
        """Payments of customers of their own, so that nobody's history is disturbed."""
        models = []
        with server.new_client() as client:
            for event in cycle(events_of(days[RETRAINED - 1][-9:], "transaction_id")):
                stopping = stop.wait(0.05)
                own = dict.fromkeys(["user_id", "counterparty_id", "device_id"], f"x{len(models)}")
                answer = client.post("/v1/decisions", json=event | own).raise_for_status()
                models.append(answer.json()["model"])
                if stopping:
                    break
        return models

    with Server(tmp_path / "first", store) as server, Ledger(store) as ledger:
        decided = sum(len(list(send(day))) for day in days[MALWARE:NOTICED])
        surges = monitor(ledger).drift.surges

        label(days[MALWARE:NOTICED])
        for day in days[NOTICED:RETRAINED]:
            decided += len(list(send(day)))
            label([day])

        stop = threading.Event()
        retrain = ["retrain", tmp_path / "past.parquet", "--out", tmp_path / "second", "--promote"]
        with ThreadPoolExecutor(2) as pool:
            loads = [pool.submit(load) for _ in range(2)]
            try:
                arguments = [sys.executable, "-c", NOT_NICE, *retrain, "--store", store]
                ran = subprocess.run(arguments, capture_output=True, text=True, check=False)
                assert ran.returncode == 0, ran.stdout + ran.stderr
                second = fraudsieve.load(tmp_path / "second")
                wait_until(lambda: second.version in server.client.get("/healthz").text)
            finally:
                stop.set()
        answered = [models for future in loads if (models := future.result())]
        assert all({*models} == {first.version, second.version} for models in answered)

        later = []
        for day in days[RETRAINED:]:
            later += [answer["action"] != "allow" for answer in send(day)]
            label([day])
    assert_audited(store, decided + sum(map(len, answered)) + len(later))

    would = first.score(pl.concat(days[MALWARE:]))["action"].tail(len(later)) != "allow"
    rows = table.tail(len(later)).with_columns(old=would, new=pl.Series(later))
    malware, good = rows.filter(story="phone_malware"), rows.filter(label="normal")
    print(surges, ran.stdout, sum(map(len, answered)), "requests under load")
    for some in (malware, rows.filter(pl.col("label") != "normal"), good):
        print(f"of {len(some)}, the two models stop", some["old"].sum(), some["new"].sum())
    assert "hour of the day is up to 6" in surges[0].where
    assert "The candidate is better" in ran.stdout
    assert malware["new"].mean() > malware["old"].mean() + 0.5
    assert good["new"].mean() < 0.015
