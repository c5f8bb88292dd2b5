"""Erasing one customer's transactions, and all that the ledger keeps about them."""

import re
from dataclasses import dataclass

import msgspec

from fraudsieve.engine.changes import canonical_listing, serving_model
from fraudsieve.ledger.changes import Erased, Listed, Redacted, RuleSet, Unlisted
from fraudsieve.ledger.database import marks
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import (
    BACKFILLED,
    ERASED,
    LAST_EVENT_KIND,
    WAS_DECIDED,
    Entry,
    to_json,
)
from fraudsieve.policy.rules import Listing
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.records import TIME

MOST_EVENTS = 20_000
"""They are erased in one transaction, which servers wait for. A person does not have this many."""
_SCANNED_AT_ONCE = 200_000
_DELETED_AT_ONCE = 1000


@dataclass(frozen=True)
class Erasure:
    """`rules` names those whose text holds the value, now or in an earlier version. They stay."""

    events: int
    listings: int
    rules: list[str]


def erase(
    ledger: Ledger,
    field: str,
    value: str,
    who: str = "",
    progress: Progress = silent,
    *,
    dry_run: bool = False,
) -> Erasure:
    """Erase every event that has this value in a field, and its places on the lists.

    An account is erased both as sender and as receiver. Each event keeps its place and its time,
    so that everyone else's positions and clock stay as they were, and its id, so that a retry or
    an old file does not bring it back.
    """
    spec = serving_model(ledger).spec
    if field not in (keys := [name for name in spec.of_kind("key") if name not in spec.text]):
        raise InputError(f"A customer is named by one of {', '.join(keys) or 'no column'}.")
    value = canonical_listing(Listing(field, value, "allow"), spec).value
    sides = {name for name in (spec.sender, spec.receiver) if name}
    fields = sides if field in sides else {field}

    head = ledger.head()[0]
    events = _events(ledger, fields, value, range(0, head), progress)
    listings, rules = _mentions(ledger, fields, value)
    if dry_run:
        return Erasure(len(events), len(listings), rules)
    with ledger.writing():
        events += _events(ledger, fields, value, range(head, ledger.head()[0]), silent)
        listings, rules = _mentions(ledger, fields, value)
        if events or listings:
            ledger.append_change(Erased(field, len(events), tuple(listings), who=who))
            _blank(ledger, events)
            for seq in listings:
                ledger.database.run(
                    "UPDATE log SET body = ? WHERE seq = ?", [to_json(Redacted()), seq]
                )
    ledger.database.scrub()
    return Erasure(len(events), len(listings), rules)


def _events(
    ledger: Ledger, fields: set[str], value: str, seqs: range, progress: Progress
) -> list[Entry]:
    # Only letters and digits are sure to be in a body as they are; the database sifts by those.
    pattern = '%"' + re.sub(r"[^a-z0-9]+", "%", value) + '"%'
    sql = "SELECT * FROM log WHERE seq > ? AND seq <= ? AND kind <= ? AND body LIKE ?"
    events = []
    for seq in seqs[::_SCANNED_AT_ONCE]:
        progress("Searching", seq / seqs.stop)
        last = min(seq + _SCANNED_AT_ONCE, seqs.stop)
        rows = ledger.database.run(sql, [seq, last, LAST_EVENT_KIND, pattern])
        for entry in map(Entry._make, rows):
            if value in map(msgspec.json.decode(entry.body).get, fields):
                events.append(entry)
        if len(events) > MOST_EVENTS:
            raise InputError(
                f"Over {MOST_EVENTS:,} transactions have this value, which is more than can be "
                "erased at once; check that it names one customer."
            )
    return events


def _mentions(ledger: Ledger, fields: set[str], value: str) -> tuple[list[int], list[str]]:
    """The seqs of the changes of lists that name the value, and the names of the rules that do."""
    listings, rules = [], set()
    for entry, change in ledger.changes():
        match change:
            case Listed(Listing(name, named)) | Unlisted(name, named):
                if name in fields and named == value:
                    listings.append(entry.seq)
            case RuleSet(rule):
                text = f"{rule.name} {rule.condition}".casefold()
                if re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text):
                    rules.add(rule.name)
    return listings, sorted(rules)


def _blank(ledger: Ledger, events: list[Entry]) -> None:
    """Rows are deleted and put back, which takes few statements however many they are."""
    positions = {event.position for event in events}
    about = ledger.about({event.id for event in events if event.id})
    gone = [e for entries in about.values() for e in entries if e.position in positions]
    seqs = [entry.seq for entry in gone]
    for start in range(0, len(seqs), _DELETED_AT_ONCE):
        some = seqs[start : start + _DELETED_AT_ONCE]
        for table in ("decisions", "log"):
            ledger.database.run(f"DELETE FROM {table} WHERE seq IN ({marks(len(some))})", some)
    ledger.append([_blanked(entry) for entry in gone if entry.kind <= LAST_EVENT_KIND])


def _blanked(event: Entry) -> Entry:
    time = msgspec.json.decode(event.body).get(TIME)
    body = to_json({TIME: time, WAS_DECIDED: event.kind != BACKFILLED})
    return event._replace(kind=ERASED, body=body)
