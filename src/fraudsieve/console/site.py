"""Every address of the console, who may use it, and the checks that come before a page."""

import hmac
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qsl

import numpy as np

from fraudsieve.console.accounts import ADMIN, ANALYST
from fraudsieve.console.calls import SESSION, Call
from fraudsieve.console.desk import Desk
from fraudsieve.console.pages import (
    activity,
    case,
    lists,
    login,
    models,
    monitoring,
    overview,
    queue,
    rules,
    thresholds,
    users,
)
from fraudsieve.console.refusals import RefusalError, status_of
from fraudsieve.console.rendering import ASSETS, asset, environment
from fraudsieve.console.sessions import form_token, new_token
from fraudsieve.console.visits import Reply, Visit
from fraudsieve.schema.errors import InputError, UnavailableError

View = Callable[[Call], Reply]
ANYONE = None
_FAULT = RefusalError(500, "The console has a fault, which is in the server's log.")


class Route(NamedTuple):
    """`role` is the least that it takes. `again` shows a refused form with its error."""

    role: str | None
    view: View
    again: View | None = None


def _asset(call: Call) -> Reply:
    name = call.visit.path.removeprefix("/static/")
    return Reply(200, asset(name), ASSETS[name], {"cache-control": "max-age=31536000, immutable"})


ROUTES = {
    **{("GET", f"/static/{name}"): Route(ANYONE, _asset) for name in ASSETS},
    ("GET", "/login"): Route(ANYONE, login.show),
    ("POST", "/login"): Route(ANYONE, login.log_in, login.show),
    ("POST", "/logout"): Route(ANALYST, login.log_out),
    ("GET", "/account"): Route(ANALYST, login.account),
    ("POST", "/account"): Route(ANALYST, login.change_password, login.account),
    ("GET", "/"): Route(ANALYST, overview.show),
    ("GET", "/queue"): Route(ANALYST, queue.show, queue.show),
    ("GET", "/queue.csv"): Route(ANALYST, queue.export),
    ("POST", "/queue/next"): Route(ANALYST, queue.take_next),
    ("GET", "/case"): Route(ANALYST, case.show),
    ("POST", "/case/verdict"): Route(ANALYST, case.give_verdict, case.show),
    ("POST", "/case/block"): Route(ANALYST, case.block, case.show),
    ("GET", "/lists"): Route(ANALYST, lists.show),
    ("POST", "/lists"): Route(ANALYST, lists.add, lists.show),
    ("POST", "/lists/remove"): Route(ADMIN, lists.remove, lists.show),
    ("GET", "/rules"): Route(ANALYST, rules.show),
    ("POST", "/rules"): Route(ADMIN, rules.save, rules.show),
    ("POST", "/rules/remove"): Route(ADMIN, rules.remove, rules.show),
    ("GET", "/rules/backtest"): Route(ADMIN, rules.show_backtest, rules.show),
    ("GET", "/thresholds"): Route(ADMIN, thresholds.show, thresholds.show),
    ("POST", "/thresholds"): Route(ADMIN, thresholds.save, thresholds.show),
    ("GET", "/monitoring"): Route(ANALYST, monitoring.show),
    ("GET", "/models"): Route(ADMIN, models.show),
    ("POST", "/models"): Route(ADMIN, models.change, models.show),
    ("GET", "/activity"): Route(ANALYST, activity.show),
    ("GET", "/users"): Route(ADMIN, users.show),
    ("POST", "/users"): Route(ADMIN, users.change, users.show),
}


def answer(desk: Desk, visit: Visit) -> Reply:
    # No database takes a NUL in text.
    pairs = parse_qsl(visit.fields.decode(errors="replace"), keep_blank_values=True)
    form = {name: value.replace("\0", "") for name, value in pairs}
    call = Call(desk, visit, form, visit.cookies.get(SESSION) or new_token())
    try:
        return _routed(call, ROUTES[visit.method, visit.path])
    except InputError as error:
        call.error = error
    except Exception:
        logging.getLogger("fraudsieve").exception("a page failed", extra={"page": visit.path})
        call.error = _FAULT
    status = status_of(call.error)
    if status >= 500:
        call.user = None  # the frame around a page reads the ledger, which may be what failed
    reply = call.page("error", status=status)
    reply.status = status
    return reply


def warm_up(desk: Desk) -> None:
    """Compile the templates and load the kernels now, so that no first page waits for them."""
    for name in environment().list_templates():
        environment().get_template(name)
    judge = desk.model.judge
    row = np.zeros((1, judge.featurizer.width), np.float32)
    judge.contributions(row, judge.decide(row, np.zeros(1))[0])
    with suppress(InputError):  # a model that cannot be opened is for its own page to report
        desk.models()


def _routed(call: Call, route: Route) -> Reply:
    if route.role:
        call.user = call.desk.sessions.user(call.token)
        if call.user is None:
            return login.required(call)
        if route.role == ADMIN and not call.is_admin:
            raise RefusalError(403, "This is for admins; ask one to do it, or to change your role.")
        if call.desk.keep_up():  # heavy traffic brings more than a step's rows between two looks
            call.desk.keep_up()
    sent = call.text("csrf").encode()
    if call.visit.method == "POST" and not hmac.compare_digest(
        sent, form_token(call.token).encode()
    ):
        raise RefusalError(403, "This form is out of date; go back, reload the page and try again.")
    try:
        return route.view(call)
    except InputError as error:
        if route.again is None or isinstance(error, UnavailableError):
            raise
        call.error = error
    reply = route.again(call)
    reply.status = status_of(call.error)
    return reply
