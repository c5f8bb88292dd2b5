"""Clients that stall, send too much, or have odd ids."""

import http.client
import json
import subprocess
import sys
from contextlib import closing
from urllib.parse import quote

import pytest

from tests.engine.events import events_of
from tests.service.running import KEY, Server, free_port

HEADERS = {"authorization": f"Bearer {KEY}"}


@pytest.fixture(scope="module")
def server(model_dir, tmp_path_factory):
    with Server(model_dir, tmp_path_factory.mktemp("store") / "ledger") as running:
        yield running


@pytest.fixture(scope="module")
def event(future):
    return events_of(future[:1], "transaction_id")[0]


def test_ids_that_look_like_paths_are_told_apart(server, event):
    for identity in ("a/b", "a//b", "a/b/", "/a/b", "é%41", "batch"):
        server.client.post("/v1/decisions", json=event | {"id": identity})
        stored = server.client.get(f"/v1/decisions/{quote(identity, safe='')}")
        assert stored.json()["id"] == identity


def test_nan_is_refused_in_any_field_that_the_model_reads(server, event):
    body = json.dumps(event | {"location": float("nan")})
    answer = server.client.post("/v1/decisions", content=body)
    assert (answer.status_code, answer.json()["field"]) == (422, "location")


def test_a_note_may_be_null(server, event):
    identity = server.client.post("/v1/decisions", json=event).json()["id"]
    label = {"id": identity, "label": "fraud", "note": None}
    assert server.client.post("/v1/labels", json=label).status_code == 200


def test_a_client_that_sends_everything_before_it_reads_gets_its_413(server):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as client:
        client.request("POST", "/v1/decisions", b" " * 12_000_000, HEADERS)
        with client.getresponse() as answer:
            assert answer.status == 413


def test_a_stalled_client_cannot_keep_the_service_from_stopping(model_dir, tmp_path):
    with (
        Server(model_dir, tmp_path / "ledger") as server,
        closing(http.client.HTTPConnection("127.0.0.1", server.port)) as client,
    ):
        client.request("POST", "/v1/decisions", b"{", HEADERS | {"content-length": "99"})
        server.client.get("/healthz")
        server.process.terminate()
        assert server.process.wait(60) == 0
    assert "stalled connections dropped" in server.output
    assert '"level":"error"' not in server.output


def test_of_two_services_that_start_on_one_port_the_later_is_refused(model_dir, tmp_path):
    """The first is held between its look at the port and its opening of it."""
    port = free_port()
    program = (
        "import sys; from fraudsieve import load; from fraudsieve.service import server; "
        "server.serve(load(sys.argv[1]), server.Settings(sys.argv[2], port=int(sys.argv[3])), "
        "lambda line: (print(line, flush=True), sys.stdin.readline()))"
    )
    command = [sys.executable, "-c", program, model_dir, tmp_path / "slow", str(port)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as slow:
        try:
            assert "shown only this once" in slow.stdout.readline()
            with Server(model_dir, tmp_path / "quick", port=port):
                assert "change --host or --port" in slow.communicate(timeout=60)[1]
        finally:
            slow.kill()
