"""Deciding a batch of events inside a transaction, and writing down what was decided."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from fraudsieve.engine.decider import Decider
from fraudsieve.engine.decision import Decision
from fraudsieve.engine.follower import Follower
from fraudsieve.engine.retries import conflict, repeats_backfill
from fraudsieve.features.layout import REPEAT
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import (
    BACKFILLED,
    BLOCKED,
    DECIDED,
    ERASED,
    LAST_EVENT_KIND,
    REPEATED,
    Decided,
    Entry,
    now,
    to_json,
)
from fraudsieve.schema.errors import ConflictError, InputError
from fraudsieve.schema.records import BLOCK, FAILED, TIME, Event
from fraudsieve.tables import mask_cards

Answer = Decision | InputError

_DIGIT_ENDS = b"0123456789" + bytes(range(0x90, 0x9A))
"""The last byte of each digit in UTF-8, full-width ones included."""
_DIGITS = bytes.maketrans(_DIGIT_ENDS, b"0" * len(_DIGIT_ENDS))
_GAPS = rb" -\nrt" + bytes(byte for byte in range(0x80, 0x100) if byte not in _DIGIT_ENDS)
"""Whatever JSON may spell a space of any kind or a dash with."""
_encode = msgspec.json.Encoder(
    enc_hook=lambda value: value.item() if hasattr(value, "item") else str(value)
).encode


@dataclass(slots=True)
class Request:
    """`sent` is the event as JSON, with card numbers as tokens."""

    event: Event
    sent: str
    facts: int = 0
    answer: Answer | None = None


def read_requests(
    decider: Decider, many: Sequence[Mapping[str, Any]]
) -> list[Request | InputError]:
    requests: list[Request | InputError] = []
    for sent in many:
        try:
            requests.append(Request(decider.parse(sent), _as_sent(sent)))
        except InputError as error:
            requests.append(error)
    return requests


def _as_sent(sent: Mapping[str, Any]) -> str:
    try:
        text = _encode(sent if type(sent) is dict else dict(sent))
        # Without spaces and dashes a card is a run of digits. So is an ISO time, but a shorter one.
        if b"0" * 13 in text.translate(_DIGITS, _GAPS):
            text = _encode(mask_cards(msgspec.json.decode(text)))
    except (TypeError, ValueError, OverflowError, RecursionError, msgspec.MsgspecError):
        raise InputError(
            "A field of the event cannot be written as JSON; send plain values."
        ) from None
    return text.decode()


def decide_requests(ledger: Ledger, follower: Follower, requests: Sequence[Request]) -> None:
    """Give each request its answer. A retry gets the first one, and is not counted again."""
    for run in _runs(requests, follower.decider.model.spec.delay):
        known = ledger.about([request.event.id or "" for request in run], erased=True)
        for request in run if known else ():
            earlier = known.get(request.event.id or "", [])
            if events := [entry for entry in earlier if entry.kind <= LAST_EVENT_KIND]:
                _answer_retry(ledger, follower.decider, request, events[-1])
        if fresh := [request for request in run if request.answer is None]:
            _decide(ledger, follower, fresh)


def _runs(requests: Sequence[Request], delay: int) -> Iterator[Sequence[Request]]:
    """Cut before an id comes again, and before a block could have passed the label delay."""
    start, earliest = 0, math.inf
    ids: set[str | None] = set()
    for place, request in enumerate(requests):
        time = request.event.time or 0
        if ids and (request.event.id in ids or max(time - earliest, 0) >= delay):
            yield requests[start:place]
            start, earliest, ids = place, math.inf, set()
        ids.add(request.event.id)
        earliest = time if time < earliest else earliest
    if ids:
        yield requests[start:]


def _answer_retry(ledger: Ledger, decider: Decider, request: Request, first: Entry) -> None:
    event, body = request.event, msgspec.json.decode(first.body)
    values = list(map(body.get, decider.fields))
    if first.kind == ERASED:
        if event.time == body[TIME]:
            request.answer = ConflictError(
                f"id {event.id!r} was erased; do not send it again.", "id"
            )
        return
    if first.kind == BACKFILLED:
        try:
            request.facts = REPEAT * repeats_backfill(event, body.get(TIME), values)
        except InputError as error:
            request.answer = error
        return
    (decided,) = ledger.decisions(first.seq, first.seq)
    was, sent = msgspec.json.decode(decided.sent), msgspec.json.decode(request.sent)
    # The model's fields may be spelled another way; any others must be as they were.
    others = (was.keys() | sent.keys()) - decider.model.spec.columns.keys() - {"id"}
    alike = (body.get(TIME), values) == (event.time, event.values)
    if was == sent or (alike and all(was.get(name) == sent.get(name) for name in others)):
        request.answer = msgspec.json.decode(decided.answer, type=Decision)
    else:
        request.answer = conflict(event)


def _decide(ledger: Ledger, follower: Follower, requests: list[Request]) -> None:
    decider, seq, setup = follower.decider, follower.seq, follower.setup.seq
    position, names = decider.history.position, (TIME, *decider.fields)
    batch = decider.decide([r.event for r in requests], [r.facts for r in requests])
    features = batch.features.take(follower.used, axis=1).astype("<f4", copy=False)
    clock, at, matched = decider.history.clock, now(), batch.conclusions.matched
    entries, decisions = [], []
    rows = zip(
        requests,
        batch.decisions,
        batch.conclusions.actions.tolist(),
        batch.amounts.tolist(),
        strict=True,
    )
    for row, (request, decision, action, amount) in enumerate(rows):
        event, seq, request.answer = request.event, seq + 1, decision
        body = dict(zip(names, (event.time, *event.values), strict=True))
        if event.failed is not None:
            body[FAILED] = event.failed
        if action == BLOCK and not decider.observe:
            body[BLOCKED] = True
        kind = REPEATED if request.facts else DECIDED
        entries.append(Entry(seq, kind, event.id, position + row, clock, at, to_json(body)))
        decisions.append(
            Decided(
                seq,
                event.time,
                action,
                decision.score,
                None if math.isnan(amount) else amount,
                setup,
                to_json(matched[row]) if row in matched else None,
                to_json(decision),
                request.sent,
                features[row].tobytes(),
            )
        )
    ledger.append(entries, decisions)
    follower.seq = seq
