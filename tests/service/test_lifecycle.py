import json
import os
import re
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from fraudsieve import Engine
from fraudsieve.cli import main
from tests.engine.events import assert_as_scored, assert_audited, events_of
from tests.service.crashes import kill_under_load
from tests.service.running import Server, wait_until


def test_http_equals_score_across_a_restart(model, model_dir, future, store):
    rows, decisions = future[:1000], []
    for part in (rows[:500], rows[500:]):
        with Server(model_dir, store, "--observe") as server:
            for event, label in zip(events_of(part), part["label"], strict=True):
                decisions.append(server.client.post("/v1/decisions", json=event).json())
                server.client.post("/v1/labels", json={"id": decisions[-1]["id"], "label": label})
        assert server.process.returncode == 0
    assert_as_scored(decisions, model.score(rows))
    logged = [json.loads(line)["event"] for line in server.output.splitlines() if line[0] == "{"]
    assert logged == ["serving a model", "started", "stopped"]


def test_kill_9_under_load_loses_and_doubles_nothing(model_dir, future, store):
    decisions, labels = kill_under_load(model_dir, store, events_of(future), rounds=3)
    assert decisions >= labels > 60


def test_the_first_key_is_shown_once(model_dir, store):
    with Server(model_dir, store, key=None) as server:
        (key,) = re.findall(r"fsk_\S+", server.output)
        assert server.client.get("/metrics").status_code == 401
    with Server(model_dir, store, key=None) as server, server.new_client(key) as client:
        assert "fsk_" not in server.output
        assert client.get("/metrics").is_success


def test_a_full_disk_gets_503_and_the_service_recovers(model, model_dir, future, tmp_path):
    events, store = events_of(future[:400]), tmp_path / "ledger"
    with Server(model_dir, store) as server:
        answers = server.client.post("/v1/decisions/batch", json=events[:200]).json()
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, -1))
        for event in events[200:220]:
            assert (
                server.client.post("/v1/decisions", json=event | {"amount": 9}).status_code == 503
            )
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        answers += server.client.post("/v1/decisions/batch", json=events[200:]).json()
    assert [a["score"] for a in answers] == [d.score for d in Engine(model).decide_many(events)]


def test_two_workers_swap_models_under_load_and_a_dead_one_comes_back(
    model, other_model, model_dir, future, store, tmp_path
):
    other_model.save(tmp_path / "other")
    events, answers, done = iter(events_of(future) * 50), [], []

    def load():
        while not done:
            with server.new_client() as client:
                for _ in range(20):
                    event = next(events) | {"transaction_id": None}
                    answers.append(
                        client.post("/v1/decisions", json=event).raise_for_status().json()
                    )

    def started():
        return set(map(int, re.findall(r'"started","process":(\d+)', server.output)))

    with Server(model_dir, store, "--workers", "2") as server, ThreadPoolExecutor() as pool:
        wait_until(lambda: len(started()) == 2)
        traffic = pool.submit(load)
        try:
            for command, expected in (
                (["deploy", str(tmp_path / "other")], other_model),
                (["rollback"], model),
            ):
                assert main([*command, "--store", store]) == 0
                wait_until(
                    lambda v=expected.version: (
                        traffic.done() or (answers and answers[-1]["model"] == v)
                    )
                )
        finally:
            done.append(True)
        traffic.result()
        (worker,) = started() - {server.process.pid}
        os.kill(worker, signal.SIGKILL)
        wait_until(lambda: len(started()) == 3)
        server.process.kill()
        wait_until(lambda: '"stopped"' in server.output)
        with pytest.raises(httpx.TransportError):
            server.client.get("/healthz")
    assert_audited(store, len(answers))
