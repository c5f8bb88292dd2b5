"""Logins, roles and forms."""

import io
import re

import pytest

from fraudsieve.cli import main
from fraudsieve.console import accounts
from fraudsieve.console.calls import SESSION
from fraudsieve.console.site import ROUTES
from tests.console.visitors import PASSWORD, Visitor, words

OPEN = {"/login", "/static/console.css", "/static/console.js", "/static/icon.svg"}
FOR_ADMINS = {
    *(("GET", path) for path in ("/rules/backtest", "/thresholds", "/models", "/users")),
    *(("POST", path) for path in ("/rules", "/rules/remove", "/lists/remove", "/thresholds")),
    *(("POST", path) for path in ("/models", "/users")),
}


def ask(visitor, method, path):
    return visitor.get(path) if method == "GET" else visitor.post(path)


def test_nothing_works_without_its_role_and_its_forms_token(desk, visitor):
    stranger, analyst, admin = Visitor(desk), visitor("ben"), visitor("ada")
    stranger.get("/login")
    head = desk.ledger.head()
    for method, path in ROUTES:
        if path not in OPEN:
            assert ask(stranger, method, path).headers["location"].startswith("/login")
        if path != "/logout":
            refused = ask(analyst, method, path).status_code == 403
            assert refused == ((method, path) in FOR_ADMINS), (method, path)
        for wrong in ("", "é", "0" * 64) if method == "POST" else ():
            assert admin.post(path, csrf=wrong).status_code == 403
    assert analyst.get("/activity?kind=logins").status_code == 403
    assert desk.ledger.head() == head


def test_a_session_is_new_at_login_and_ends_on_logout_removal_or_expiry(desk, visitor):
    ben = Visitor(desk)
    ben.get("/login")
    before = ben.cookies[SESSION]
    assert ben.log_in(" Ben ", next="/case?id=T1").headers["location"] == "/case?id=T1"
    token = ben.cookies[SESSION]
    assert desk.sessions.user(before) is None
    assert desk.sessions.user(token).name == "ben"
    kept = [desk.ledger.database.run(f"SELECT * FROM console_{t}") for t in ("users", "sessions")]
    assert token not in str(kept)
    assert PASSWORD not in str(kept)
    ben.post("/logout")
    assert desk.sessions.user(token) is None

    cy, ada = visitor("cy"), visitor("ada")
    ada.post("/users", do="remove", name="cy")
    assert (cy.get("/").status_code, ada.get("/").status_code) == (303, 200)
    desk.ledger.database.run("UPDATE console_sessions SET expires = 0")
    assert ada.get("/").status_code == 303
    for elsewhere in ("//example.test", "https://example.test", "/\\example.test", "/a\r\nb: c"):
        assert ada.log_in("ada", next=elsewhere).headers["location"] == "/"


def test_guessing_is_throttled_without_locking_out_another_address(desk):
    guesser = Visitor(desk)
    assert words(guesser.log_in("nobody")) == words(guesser.log_in("ben", "wrong"))
    assert [guesser.log_in("ben", "wrong").status_code for _ in range(5)] == [401] * 4 + [429]
    assert guesser.log_in("ben").status_code == 429
    assert Visitor(desk, "192.0.2.2").log_in("ben").status_code == 303
    for number in range(20):
        Visitor(desk, f"198.51.100.{number}").log_in("ben", "wrong")
    assert Visitor(desk, "192.0.2.2").log_in("ben").status_code == 429
    desk.ledger.database.run("UPDATE console_failures SET at = 0")
    assert guesser.log_in("ben").status_code == 303


def test_admins_manage_users_and_people_change_their_password(desk, visitor):
    ada, dee = visitor("ada"), Visitor(desk)
    shown = words(ada.post("/users", do="add", name="Dee", role="analyst"))
    password = re.search(r"only this once: (\S+)", shown)[1]
    assert dee.log_in("dee", password).status_code == 303
    assert ada.post("/users", do="add", name="dee", role="admin").status_code == 409
    assert ada.post("/users", do="add", name="two words", role="admin").status_code == 422
    assert "only admin" in words(ada.post("/users", do="remove", name="ada"))

    assert dee.post("/account", present="wrong", password=PASSWORD).status_code == 401
    assert dee.post("/account", present=password, password="short").status_code == 422
    dee.post("/account", present=password, password=PASSWORD)
    assert dee.get("/").status_code == 303
    assert (dee.log_in("dee", password).status_code, dee.log_in("dee").status_code) == (401, 303)
    assert "ada Added dee as analyst" in words(ada.get("/activity?kind=logins"))


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_users_from_the_command_line(desk, store, capsys, monkeypatch):
    def users(*arguments):
        status = main(["users", *arguments, "--store", store])
        return status, "".join(capsys.readouterr()).strip()

    assert accounts.first_login(store) is None
    _, password = users("add", "eve", "--role", "admin")
    assert desk.accounts.verify("eve", password)
    assert re.search(r"eve +admin", users("list")[1])
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{PASSWORD}\n"))
    assert PASSWORD not in users("password", "eve", "--ask")[1]
    assert desk.accounts.verify("eve", PASSWORD)
    assert users("remove", "eve") == (0, "Removed eve.")
    assert users("remove", "eve")[0] == users("add", "fay", "--role", "boss")[0] == 2
