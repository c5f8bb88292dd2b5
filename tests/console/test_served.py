"""The console of a real `fraudsieve serve`, over HTTP and in Chromium."""

import asyncio
import multiprocessing
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from fraudsieve import Engine
from fraudsieve.console import process
from fraudsieve.console.demo import Rehearsal
from fraudsieve.console.visits import Visit
from fraudsieve.service.telemetry import log_as_json
from tests.console.visitors import first_password, log_in_over_http
from tests.engine.events import events_of
from tests.service.running import Server

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
PAGES = ("Overview", "Review queue", "Rules", "Lists", "Thresholds", "Monitoring", "Models")


@pytest.fixture(scope="module")
def served(model, model_dir, future, tmp_path_factory):
    """A server with some weeks of decisions and labels, and its ledger."""
    store = tmp_path_factory.mktemp("served") / "ledger"
    with Engine(model, store) as engine:
        Rehearsal(future).play(engine, 1500)
    with Server(model_dir, store) as server:
        yield server, store
    assert '"level":"error"' not in server.output
    assert not Path(f"{store}-wal").exists()


@pytest.fixture
def page():
    if not (browser := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("Chromium is not on PATH.")
    sync_api = pytest.importorskip("playwright.sync_api")
    with sync_api.sync_playwright() as playwright:
        opened = playwright.chromium.launch(executable_path=browser).new_page()
        opened.set_default_timeout(120_000)
        yield opened


def test_cookies_and_headers_are_safe_and_an_api_key_is_no_login(served):
    server, *_ = served
    assert server.client.get("/").headers["location"] == "/login"
    with server.new_client(None) as client:
        cookie = client.get("/login", headers={"x-forwarded-proto": "https"}).headers["set-cookie"]
        assert {"httponly", "secure", "samesite=lax"} <= set(cookie.lower().split("; "))
        client.cookies.clear()
        csrf = log_in_over_http(client, "admin", first_password(server.output))
        headers = client.get("/").headers
        assert headers["content-security-policy"].startswith("default-src 'none'")
        assert headers["cache-control"] == "no-store"
        assert client.get("/v1/decisions/1").status_code == 401
        assert client.get("/queue/?q=%00%ff%ed%a0%80&page=%C2%B2").status_code == 200
        assert client.post("/rules", data={"csrf": csrf, "name": "x" * 70_000}).status_code == 413


def test_only_the_service_gets_in_and_a_console_that_dies_comes_back(served):
    def status(door):
        return asyncio.run(door.ask(Visit("GET", "/login"))).status

    others = set(multiprocessing.active_children())
    with process.running(str(served[1]), log_as_json) as door:
        assert (status(door), status(replace(door, secret=bytes(32)))) == (200, 503)
        (console,) = set(multiprocessing.active_children()) - others
        console.kill()
        console.join()
        assert status(door) == 200
    assert set(multiprocessing.active_children()) == others


def test_an_admin_works_a_case_and_adds_a_rule_in_chromium(served, page, future):
    server, *_ = served
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.goto(server.url)
    page.get_by_label("Name").fill("admin")
    page.get_by_label("Password").fill(first_password(server.output))
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Review queue").click()

    def press(key):
        page.wait_for_load_state()
        with page.expect_navigation():
            page.keyboard.press(key)

    page.wait_for_url("**/queue")
    page.keyboard.press("j")
    identity = page.locator(":focus").inner_text()
    press("Enter")
    page.keyboard.press("t")
    page.keyboard.type("<b>1 call</b>, no answer")
    page.keyboard.press("Escape")
    press("3")
    assert page.get_by_text("<b>1 call</b>, no answer").is_visible()
    assert server.client.get(f"/v1/decisions/{identity}").json()["label"]["name"] == "fraud"
    press("b")
    assert "on the block list" in page.get_by_role("status").inner_text()
    press("n")
    assert identity not in page.title()
    assert page.title().startswith("Case")

    def pay(identity):
        event = events_of(future[1500:1501])[0] | {"transaction_id": identity, "amount": 500}
        return server.client.post("/v1/decisions", json=event).json()

    assert pay("before")["action"] == "allow"
    page.get_by_role("link", name="Rules").click()
    page.get_by_label("Name", exact=True).fill("Smallest amounts")
    page.get_by_label("Action").select_option("block")
    page.get_by_label("Condition").fill("amount <= 500")
    page.get_by_role("button", name="Backtest").click()
    page.get_by_role("link", name="before").wait_for()
    page.get_by_role("button", name="Activate").click()
    page.get_by_text("acts from the next decision on").wait_for()
    blocked = pay("after")
    assert (blocked["action"], blocked["reasons"][0]) == (
        "block",
        'rule "Smallest amounts" says block',
    )

    page.set_viewport_size({"width": 380, "height": 800})
    for name in (*PAGES, "Activity", "Users"):
        with page.expect_navigation():
            page.get_by_role("navigation", name="Pages").get_by_role("link", name=name).click()
        assert page.title().startswith(name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 380, name
    assert complaints == []
