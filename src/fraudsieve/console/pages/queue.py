"""The review queue, its search and its export."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from fraudsieve.console import claims
from fraudsieve.console.calls import PAGE_ROWS, Call, redirect
from fraudsieve.console.desk import Desk
from fraudsieve.console.index import NO_LABEL, UNDECIDED, Index
from fraudsieve.console.rendering import link
from fraudsieve.console.visits import Reply
from fraudsieve.engine.changes import canonical_listing
from fraudsieve.engine.feedback import parser_of
from fraudsieve.policy.rules import Listing
from fraudsieve.schema.arrays import Ints, Mask
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import ALLOW, BLOCK
from fraudsieve.tables import write

VIEWS = {"open": "To review", "blocked": "Blocked", "closed": "Labelled", "all": "All decisions"}
MOST_EXPORTED = 10_000


def show(call: Call) -> Reply:
    desk = call.desk
    rows = np.empty(0, np.int64) if call.error else _chosen(call)
    shown = _ordered(call, rows, call.offset + PAGE_ROWS)[call.offset :]
    losses = zip(desk.index["seq"][shown].tolist(), desk.index.losses(shown).tolist(), strict=True)
    return call.page(
        "queue",
        views=VIEWS,
        view=_view(call),
        total=len(rows),
        rows=desk.transactions(shown),
        losses=dict(losses),
        holders=claims.holders(desk.ledger),
        entity=next(iter(desk.index.entities), None),
        most_exported=MOST_EXPORTED,
    )


def export(call: Call) -> Reply:
    found = call.desk.transactions(_ordered(call, _chosen(call), MOST_EXPORTED))
    found = [each for each in found if each.decision]
    answers, spec = [each.decision for each in found if each.decision], call.desk.model.spec
    columns = {
        "id": pl.Series([each.id for each in found], dtype=pl.String),
        "time": pl.Series([each.time for each in found], dtype=pl.Datetime("us", "UTC")),
        "score": pl.Series([answer.score for answer in answers], dtype=pl.Float64),
        "action": pl.Series([each.action for each in found], dtype=pl.String),
        "label": pl.Series([each.label for each in found], dtype=pl.String),
        "reasons": pl.Series(["; ".join(answer.reasons) for answer in answers], dtype=pl.String),
    }
    types = {"number": pl.Float64(), "time": pl.Datetime("us", "UTC")}
    for name in spec.fields:
        values = [each.values.get(name) for each in found]
        heading = f"event.{name}" if name in columns else name
        columns[heading] = pl.Series(values, dtype=types.get(spec.columns[name].kind, pl.String))
    with tempfile.TemporaryDirectory() as scratch:
        write(pl.DataFrame(columns), file := Path(scratch, "queue.csv"))
        disposition = {"content-disposition": f'attachment; filename="{file.name}"'}
        return Reply(200, file.read_bytes(), "text/csv", disposition)


def take_next(call: Call) -> Reply:
    """Claim the costliest case that nobody holds; from an open case, the next one after it."""
    desk = call.desk
    waiting = desk.index.open_cases().nonzero()[0]
    rows = by_loss(desk.index, waiting, len(waiting))
    if (after := call.text("after")).isdecimal() and len(after) < 18:
        for place in np.flatnonzero(desk.index["seq"][rows] == int(after)):
            rows = np.roll(rows, -1 - place)
    held = claims.holders(desk.ledger)
    for found in desk.transactions(rows[: len(held) + PAGE_ROWS]):
        free = held.get(found.seq, call.who) == call.who
        if free and claims.claim(desk.ledger, found.seq, call.who) == call.who:
            return redirect(link("/case", id=found.id))
    return redirect("/queue", "No case is waiting that someone else is not working on.")


def by_loss(index: Index, rows: Ints, most: int) -> Ints:
    """The rows with the largest expected loss, and among equals the oldest."""
    losses = index.losses(rows)
    if most < len(rows):
        kept = losses >= np.partition(losses, -most)[-most]
        rows, losses = rows[kept], losses[kept]
    return rows[np.argsort(-losses, kind="stable")[:most]]


def _view(call: Call) -> str:
    return call.text("view") or ("all" if call.text("q") else "open")


def _ordered(call: Call, rows: Ints, most: int) -> Ints:
    """Cases come by expected loss, and everything else newest first."""
    return by_loss(call.desk.index, rows, most) if _view(call) == "open" else rows[::-1][:most]


def _chosen(call: Call) -> Ints:
    index = call.desk.index
    match call.choice("view", {name: name for name in VIEWS}, _view(call)):
        case "open":
            chosen = index.open_cases()
        case "blocked":
            chosen = index["action"] == BLOCK
        case "closed":
            chosen = (index["action"] > ALLOW) & (index["label"] != NO_LABEL)
        case _:
            chosen = index["action"] != UNDECIDED
    for column in ("amount", "score"):
        if (least := call.number(column, f"The least {column}")) is not None:
            chosen &= index[column] >= least
    if sought := call.text("q"):
        chosen &= _matching(call.desk, sought)
    return chosen.nonzero()[0]


def _matching(desk: Desk, sought: str) -> Mask:
    """The rows with this id or entity. A card number is found by its token."""
    index, spec = desk.index, desk.model.spec
    found = np.zeros(index.size, bool)
    for field in index.entities:
        with suppress(InputError):
            value = canonical_listing(Listing(field, sought, "allow"), spec).value
            found |= index.having(field, value)
    ids = {sought}
    with suppress(InputError):
        ids.add(parser_of(spec).id(sought))
    for entries in desk.ledger.about(ids).values():
        found[index.rows_of([entry.seq for entry in entries])] = True
    return found
