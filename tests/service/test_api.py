import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from fraudsieve import Engine
from fraudsieve.ledger.keys import add_key, revoke_key
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.service.limits import BATCH_ITEMS, EVENT_BYTES, QUEUED_ITEMS
from tests.engine.events import events_of
from tests.service.running import KEY, Server, wait_until


@pytest.fixture(scope="module")
def server(model_dir, module_store):
    with Server(model_dir, module_store) as running:
        yield running


@pytest.fixture(scope="module")
def fresh(future):
    return iter(events_of(future))


def head(store):
    with Ledger(store) as ledger:
        return ledger.head()


def test_a_decision_its_retry_and_its_record(server, fresh, model):
    event = next(fresh) | {"transaction_id": "a/b c"}
    answer = server.client.post("/v1/decisions", json=event)
    assert answer.status_code == 200
    assert list(answer.json()) == [
        "id",
        "action",
        "score",
        "probabilities",
        "predicted",
        "reasons",
        "model",
    ]
    assert answer.json()["model"] == model.version
    assert server.client.post("/v1/decisions", json=event).json() == answer.json()
    assert server.client.post("/v1/decisions", json=event | {"amount": 1}).status_code == 409
    assert server.client.post("/v1/decisions", json=event | {"more": 1}).status_code == 409
    assert (
        server.client.post("/v1/labels", json={"id": "a/b c", "label": "fraud"}).status_code == 200
    )
    assert (
        server.client.post("/v1/outcomes", json={"id": "a/b c", "status": "failed"}).status_code
        == 200
    )
    stored = server.client.get("/v1/decisions/a%2Fb%20c").json()
    assert stored.items() >= answer.json().items()
    assert (stored["event"], stored["label"]["name"], stored["outcome"]["failed"]) == (
        event,
        "fraud",
        True,
    )


@pytest.mark.parametrize(
    ("path", "change", "status", "field"),
    [
        ("/v1/decisions", {"amount": float("nan")}, 422, "amount"),
        ("/v1/decisions", {"amount": True}, 422, "amount"),
        ("/v1/decisions", {"timestamp": "2099-01-01"}, 422, "timestamp"),
        ("/v1/decisions", {"location": "\ud800"}, 422, "location"),
        ("/v1/decisions", {"padding": "x" * EVENT_BYTES}, 413, None),
        ("/v1/decisions", b'{"amount": ', 400, None),
        ("/v1/decisions", b"[]", 422, None),
        ("/v1/decisions", b"[" * 5000, 400, None),
        ("/v1/decisions/batch", b"{}", 422, None),
        ("/v1/decisions/batch", json.dumps([{}] * (BATCH_ITEMS + 1)).encode(), 413, None),
        ("/v1/labels", b'{"id": "nobody", "label": "fraud"}', 404, "id"),
        ("/v1/labels", b'{"id": "nobody"}', 422, "label"),
        ("/v1/outcomes", b'{"id": [], "status": "failed"}', 422, "id"),
        ("/v1/nothing", b"{}", 404, None),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_refusal_names_its_field_and_changes_nothing(
    server, module_store, fresh, path, change, status, field
):
    before = head(module_store)
    body = change if isinstance(change, bytes) else json.dumps(next(fresh) | change)
    answer = server.client.post(path, content=body)
    assert (answer.status_code, answer.json()["field"]) == (status, field)
    assert head(module_store) == before


def test_one_bad_item_fails_no_other(server, fresh):
    good = [next(fresh), next(fresh)]
    body = json.dumps([good[0], good[1] | {"amount": float("inf")}, 7, good[1]])
    answers = server.client.post("/v1/decisions/batch", content=body).json()
    assert [answer.get("status") for answer in answers] == [None, 422, 422, None]
    labels = [{"id": answers[0]["id"], "label": "normal"}, {}, {"id": "nobody", "label": "fraud"}]
    recorded, missing, unknown = server.client.post("/v1/labels/batch", json=labels).json()
    assert (recorded, missing["status"], unknown["status"]) == ({"recorded": True}, 422, 404)


def test_keys_and_roles(server, module_store, fresh):
    with Ledger(module_store) as ledger:
        key = add_key(ledger, "dashboard", "reader")
        with server.new_client(key) as reader, server.new_client(None) as stranger:
            wait_until(lambda: reader.get("/metrics").is_success)
            for path in (
                "decisions",
                "decisions/batch",
                "labels",
                "labels/batch",
                "outcomes",
                "outcomes/batch",
            ):
                assert reader.post(f"/v1/{path}", json=next(fresh)).status_code == 403
                assert stranger.post(f"/v1/{path}", json=next(fresh)).status_code == 401
            assert (
                stranger.get("/v1/decisions/1").status_code
                == stranger.get("/metrics").status_code
                == 401
            )
            assert stranger.get("/healthz").is_success
            assert key not in str(ledger.database.run("SELECT * FROM api_keys"))
            revoke_key(ledger, "dashboard")
            wait_until(lambda: reader.get("/metrics").status_code == 401)


def test_metrics_count_decisions(server, fresh):
    def total():
        lines = server.client.get("/metrics").text.splitlines()
        return sum(
            float(line.split()[1])
            for line in lines
            if line.startswith("fraudsieve_decisions_total")
        )

    before = total()
    server.client.post("/v1/decisions/batch", json=[next(fresh) for _ in range(3)])
    assert total() == before + 3


def test_the_docs_show_this_models_fields_and_fetch_nothing(server):
    page = server.client.get("/docs").text
    assert "counterparty_id" in page
    assert "http://" not in page
    assert "https://" not in page
    event = server.client.get("/openapi.json").json()["components"]["schemas"]["Event"]
    assert event["required"] == ["timestamp", "amount"]


def test_a_full_queue_answers_503_while_the_ledger_is_held(server, module_store):
    def send(_):
        with server.new_client() as client:
            return client.post("/v1/labels/batch", json=[{"id": 1, "label": "fraud"}] * BATCH_ITEMS)

    fitting = QUEUED_ITEMS // BATCH_ITEMS
    with ThreadPoolExecutor(fitting) as pool, Ledger(module_store) as ledger:
        with ledger.writing():
            waiting = pool.map(send, range(fitting))
            wait_until(
                lambda: f"fraudsieve_waiting {QUEUED_ITEMS}" in server.client.get("/metrics").text
            )
            refused = server.client.post("/v1/decisions", json={})
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert {answer.status_code for answer in waiting} == {200}


def test_schemathesis_finds_no_server_error(server, tmp_path):
    flags = "--checks not_a_server_error,response_schema_conformance --max-examples 15 --seed 1"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    command += [
        *flags.split(),
        "--phases",
        "examples,fuzzing",
        "-H",
        f"Authorization: Bearer {KEY}",
    ]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "passed" in done.stdout


def test_a_second_service_on_the_same_port_is_refused(server, model_dir, module_store):
    command = [sys.executable, "-m", "fraudsieve", "serve", model_dir, "--store", module_store]
    done = subprocess.run([*command, "--port", str(server.port)], capture_output=True, text=True)
    assert (done.returncode, "--port" in done.stderr) == (2, True)


def test_an_engine_beside_the_server_shares_its_ids(server, module_store, fresh):
    event = next(fresh)
    answer = server.client.post("/v1/decisions", json=event).json()
    with Engine(None, module_store) as engine:
        assert engine.decide(event).score == answer["score"]
