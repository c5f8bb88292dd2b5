"""Rows of the log as records for the feature engine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
import polars as pl

from fraudsieve.engine.decider import Decider
from fraudsieve.engine.feedback import amendment, news_in
from fraudsieve.features import layout
from fraudsieve.features.encoding import FACTS
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import BACKFILLED, BLOCKED, LAST_EVENT_KIND, REPEATED, Entry
from fraudsieve.model.timeline import memory_span
from fraudsieve.schema.arrays import Matrix, Records
from fraudsieve.schema.errors import UnavailableError
from fraudsieve.schema.records import FAILED, LABEL, LABEL_TIME, TIME, Event
from fraudsieve.schema.spec import Spec

_FEW = 400
"""Below this many events, decoding them one by one is quicker than making a frame."""
_TYPES = {"number": pl.Float64, "time": pl.Int64}
_RESERVED = {TIME: pl.Int64, LABEL: pl.Int16, LABEL_TIME: pl.Int64, FAILED: pl.Boolean}


class GapError(UnavailableError):
    """The log lacks the events that a replay was to read next."""


@dataclass(frozen=True)
class Stretch:
    """Some decided, backfilled or erased events in a row, with their records and features."""

    entries: Sequence[Entry]
    records: pl.DataFrame
    features: Matrix


def separate(entries: Sequence[Entry], position: int) -> tuple[list[Entry], Records]:
    """The events among rows whose first event has this position, and the rest as amendments."""
    events: list[Entry] = []
    amendments = []
    for entry in entries:
        if entry.position is None:
            continue
        # The kernel trusts positions, so one that is out of step must not reach it.
        if entry.kind <= LAST_EVENT_KIND and entry.position == position:
            events.append(entry)
            position += 1
        elif entry.kind > LAST_EVENT_KIND and entry.position < position:
            amendments.append(amendment(position, entry.position, news_in(entry)))
        else:
            raise GapError(
                f"The ledger lacks events before its row {entry.seq}; "
                "if they were being archived, try again."
            )
    return events, np.array(amendments, layout.AMENDMENT)


def records_of(events: Sequence[Entry], spec: Spec) -> pl.DataFrame:
    """A field that the model of the day did not read is blank."""
    schema: dict[str, type[pl.DataType]]
    schema = {name: _TYPES.get(spec.columns[name].kind, pl.String) for name in spec.fields}
    schema |= _RESERVED | {BLOCKED: pl.Boolean}
    if not events:
        return pl.DataFrame(schema=schema)
    records = pl.read_ndjson("\n".join([event.body for event in events]).encode(), schema=schema)
    repeats = np.array([event.kind for event in events]) == REPEATED
    blocked = records[BLOCKED].fill_null(False).to_numpy()
    return records.with_columns(
        pl.Series(FACTS, blocked * layout.BLOCKED | repeats * layout.REPEAT)
    )


def absorb(decider: Decider, entries: Sequence[Entry]) -> None:
    """Bring a decider's history past rows that it did not decide itself."""
    history = decider.history
    events, amendments = separate(entries, history.position)
    if len(events) >= _FEW or any(event.kind == BACKFILLED for event in events):
        decider.featurizer.absorb(history, records_of(events, decider.model.spec), amendments)
    elif events:
        bodies = [msgspec.json.decode(event.body) for event in events]
        parsed = [
            Event(None, b.get(TIME), list(map(b.get, decider.fields)), b.get(FAILED))
            for b in bodies
        ]
        facts = [
            layout.BLOCKED * (BLOCKED in body) | layout.REPEAT * (event.kind == REPEATED)
            for event, body in zip(events, bodies, strict=True)
        ]
        history.add(decider.encode(parsed, facts), None, amendments)
    else:
        history.amend(amendments)


def reach(featurizer: Featurizer) -> int:
    """How far behind the clock an event can still change one of these features."""
    return memory_span(featurizer.spec) if len(featurizer.wiring.kinds) else 0


def replay_start(ledger: Ledger, featurizer: Featurizer, clock: int) -> tuple[int, int]:
    """The seq and position from which a replay gives events at this clock their true features."""
    return ledger.start_before(clock - reach(featurizer))


def stretches(ledger: Ledger, featurizer: Featurizer, after: int, until: int) -> Iterator[Stretch]:
    """The events with a seq in (after, until], each with the features that it had or would have
    had live. Audits, backtests and models in shadow all read the past through this."""
    first = ledger.after(max(after - 1, 0), 1)
    seq, position = replay_start(
        ledger, featurizer, first[0].clock - 1 if after and first else layout.NEVER
    )
    history = featurizer.history(0, position)
    for entries in ledger.blocks(min(seq, after), after):
        events, amendments = separate(entries, history.position)
        featurizer.absorb(history, records_of(events, featurizer.spec), amendments)
    for entries in ledger.blocks(after, until):
        events, amendments = separate(entries, history.position)
        records = records_of(events, featurizer.spec)
        for rows, features in featurizer.stream(history, records, amendments):
            yield Stretch(events[rows], records[rows], features)
