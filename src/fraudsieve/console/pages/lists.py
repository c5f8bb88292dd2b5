"""The allow list and the block list."""

from typing import Literal

from fraudsieve.console.calls import PAGE_ROWS, Call, redirect
from fraudsieve.console.refusals import RefusalError
from fraudsieve.console.visits import Reply
from fraudsieve.engine.changes import canonical_listing, submit
from fraudsieve.ledger.changes import Listed, Unlisted
from fraudsieve.operations.rulefile import present
from fraudsieve.policy.rules import Listing
from fraudsieve.schema.spec import Spec
from fraudsieve.schema.times import DAY, to_datetime
from fraudsieve.tables import mask_cards

Action = Literal["allow", "block"]

_ACTIONS: dict[str, Action] = {"block": "block", "allow": "allow"}
_FOR_GOOD = "no expiry"


def expiries(spec: Spec) -> dict[str, int | None]:
    """An expiry is compared with a transaction's time, so it takes a model with real times."""
    days = (1, 7, 30, 90) if spec.timing == "clock" else ()
    return {_FOR_GOOD: None} | {f"{n} day{'s' * (n > 1)}": n * DAY for n in days}


def show(call: Call) -> Reply:
    desk, sought = call.desk, mask_cards(call.text("q")).casefold()
    spec = desk.model.spec
    listings = [
        listing
        for listed in desk.setup.lists.values()
        for listing in reversed(listed.values())
        if sought in listing.value.casefold()
    ]
    others = [name for name in spec.of_kind("key", "category") if name not in spec.text]
    return call.page(
        "lists",
        listings=listings[call.offset : call.offset + PAGE_ROWS],
        total=len(listings),
        fields=list(dict.fromkeys([*desk.index.entities, *(others if call.is_admin else ())])),
        expiries=expiries(spec),
        clock=desk.clock(),
    )


def add(call: Call) -> Reply:
    action = call.choice("action", _ACTIONS)
    notice = put(call, call.text("field"), call.text("value"), action, call.text("note"))
    return redirect("/lists", notice)


def put(call: Call, field: str, value: str, action: Action, note: str) -> str:
    """List a value until the form's expiry, and say so. An analyst may only block entities."""
    desk = call.desk
    span = call.choice("expiry", expiries(desk.model.spec), _FOR_GOOD)
    expires = None if span is None else present(desk.ledger.head()[1]) + span
    listing = canonical_listing(Listing(field, value, action, expires, note), desk.model.spec)
    old = desk.setup.lists[field].get(listing.value)
    shortens = old and old.action == "block" and expires and (old.expires or expires + 1) > expires
    if not call.is_admin and (action == "allow" or shortens or field not in desk.index.entities):
        raise RefusalError(403, "Only an admin can allow, shorten a block, or block a category.")
    submit(desk.ledger, Listed(listing, who=call.who))
    return f"{field} {listing.value} is {place_of(listing)}."


def place_of(listing: Listing) -> str:
    until = f" until {to_datetime(listing.expires):%Y-%m-%d %H:%M} UTC" if listing.expires else ""
    return f"on the {listing.action} list{until}"


def remove(call: Call) -> Reply:
    submit(call.desk.ledger, Unlisted(call.text("field"), call.text("value"), who=call.who))
    return redirect("/lists", "Taken off the list.")
