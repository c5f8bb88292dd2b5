"""Logging in and out, and changing one's own password."""

import re

from fraudsieve.console import claims
from fraudsieve.console.accounts import SHORTEST_PASSWORD
from fraudsieve.console.calls import SESSION, Call, redirect
from fraudsieve.console.rendering import link
from fraudsieve.console.visits import Reply

_OWN_ADDRESS = re.compile(r"/[a-z][a-z/]*(\?[\w%=&+.~-]*)?", re.ASCII)


def required(call: Call) -> Reply:
    """Send a stranger to log in, and from there on to the page that they asked for."""
    visit = call.visit
    asked = link(visit.path, id=call.text("id"))
    return redirect(link("/login", next=asked if visit.method == "GET" and asked != "/" else ""))


def show(call: Call) -> Reply:
    reply = call.page("login")
    if not call.visit.cookies.get(SESSION):
        reply.cookies[SESSION] = call.token  # it is no session, and only vouches for this form
    return reply


def log_in(call: Call) -> Reply:
    password, onward = call.form.get("password", ""), call.text("next")
    token = call.desk.sessions.begin(call.text("name"), password, call.visit.address)
    reply = redirect(onward if _OWN_ADDRESS.fullmatch(onward) else "/")
    reply.cookies[SESSION] = token
    return reply


def log_out(call: Call) -> Reply:
    call.desk.sessions.end(call.token)
    with call.desk.ledger.writing():
        claims.release(call.desk.ledger, call.who)
    reply = redirect("/login")
    reply.cookies[SESSION] = ""
    return reply


def account(call: Call) -> Reply:
    return call.page("account", shortest=SHORTEST_PASSWORD)


def change_password(call: Call) -> Reply:
    call.desk.sessions.check_password(call.who, call.form.get("present", ""), call.visit.address)
    call.desk.accounts.set_password(call.who, call.form.get("password", ""), call.who)
    return redirect("/login", "Your password is changed. Log in with the new one.")
