"""Recent traffic with a model's features, read back where they were stored and replayed if not."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from fraudsieve.engine.cases import stored_features
from fraudsieve.engine.replay import Stretch, records_of, replay_start, stretches
from fraudsieve.features.encoding import stakes
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import BACKFILLED, DECIDED, LAST_EVENT_KIND
from fraudsieve.model.model import Model
from fraudsieve.operations.truth import KIND, Hindsight, moment_of
from fraudsieve.schema.arrays import Floats, Mask, Matrix
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.spec import Spec

MOST_REPLAYED = 2_000_000
"""Rows of the log that a caller who is waiting can be asked to replay."""


@dataclass(frozen=True)
class Traffic:
    """Some events in order, each counted once. `records` are settled by a `Hindsight`."""

    records: pl.DataFrame
    features: Matrix
    amounts: Floats


def moment_at(ledger: Ledger, spec: Spec, seq: int) -> int:
    return moment_of(ledger.after(seq - 1, 1)[0], spec)


def seq_at(ledger: Ledger, spec: Spec, moment: int, head: int) -> int:
    """The last row that was appended no later than a moment, or 0."""
    return bisect_right(range(1, head + 1), moment, key=lambda s: moment_at(ledger, spec, s))


def seq_before_events(ledger: Ledger, count: int, until: int) -> int:
    """The seq after which the last `count` events up to `until` come."""
    sql = f"""SELECT seq FROM log WHERE seq <= ? AND kind <= {LAST_EVENT_KIND}
        ORDER BY seq DESC LIMIT 1 OFFSET ?"""
    found = ledger.database.run(sql, [until, min(count, until)])
    return int(found[0][0]) if found else 0


def deployed_at(ledger: Ledger) -> int:
    """The seq from which the serving model has decided."""
    return ledger.deployments()[-1][0]


def traffic(
    ledger: Ledger,
    model: Model,
    wanted: Mask,
    hindsight: Hindsight,
    seqs: tuple[int, int],
    most_replayed: int | None,
) -> Iterator[Traffic]:
    """The events with a seq in (after, until], with at least the wanted features."""
    for stretch in _stretches(ledger, model, wanted, *seqs, most_replayed):
        records = hindsight.settle(stretch.entries, stretch.records)
        counted = records[KIND].is_in([BACKFILLED, DECIDED]).to_numpy()
        if counted.any():
            records = records.filter(counted)
            amounts = stakes(model.spec, model.description.plan.rates, records)
            yield Traffic(records, stretch.features[counted], amounts.to_numpy(writable=True))


def _stretches(
    ledger: Ledger, model: Model, wanted: Mask, after: int, until: int, most: int | None
) -> Iterator[Stretch]:
    if after >= until:
        return
    featurizer = model.judge.featurizer.only(wanted)
    historic = len(featurizer.wiring.kinds) > 0
    if historic and not _are_stored(ledger, model, wanted, after, until):
        rows = until - replay_start(ledger, featurizer, ledger.after(after, 1)[0].clock)[0]
        if most is not None and rows > most:
            raise InputError(
                f"This needs a replay of {rows:,} rows of the ledger, too many to wait for here; "
                "run it from the command line."
            )
        yield from stretches(ledger, featurizer, after, until)
        return
    for entries in ledger.blocks(after, until):
        if events := [entry for entry in entries if entry.kind <= LAST_EVENT_KIND]:
            records = records_of(events, model.spec)
            if historic:
                x = stored_features(model, ledger.decisions(events[0].seq, events[-1].seq))
            else:
                x = featurizer.matrix(records)
            yield Stretch(events, records, x)


def _are_stored(ledger: Ledger, model: Model, wanted: Mask, after: int, until: int) -> bool:
    """Whether this model decided all of the events, and kept the wanted features."""
    undecided = f"SELECT 1 FROM log WHERE seq > ? AND seq <= ? AND kind < {DECIDED} LIMIT 1"
    return (
        not np.any(wanted & ~model.judge.scorer.used())
        and ledger.setup(lists=False).model == model.version
        and deployed_at(ledger) <= after
        and not ledger.database.run(undecided, [after, until])
    )
