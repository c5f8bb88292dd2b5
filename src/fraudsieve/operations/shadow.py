"""A candidate in shadow. It never sees a live event: the log is replayed for it afterwards."""

from dataclasses import dataclass

import msgspec
import numpy as np
import polars as pl

from fraudsieve.engine.changes import check_successor, serving_model, submit
from fraudsieve.ledger.changes import Shadowed
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.model.model import Model
from fraudsieve.operations.comparison import FEWEST, Answers, Comparison, compare
from fraudsieve.operations.traffic import (
    MOST_REPLAYED,
    moment_at,
    seq_at,
    seq_before_events,
    traffic,
)
from fraudsieve.operations.truth import MATURE, SEQ, TRUTH, Hindsight, moment_of
from fraudsieve.schema.arrays import Floats, Ints
from fraudsieve.schema.errors import InputError, NotFoundError, UnavailableError
from fraudsieve.schema.records import ACTIONS, UNLABELLED

ROWS = 100_000


class Shadow(msgspec.Struct, frozen=True, kw_only=True):
    """`actions[a][b]` counts the transactions where the serving model says action a, and the
    candidate b. `comparison` is on those past the label delay, once they hold enough frauds."""

    serving: str
    candidate: str
    since: int
    rows: int
    actions: list[list[int]]
    comparison: Comparison | None

    def sentences(self) -> list[str]:
        if not self.rows:
            return [f"No transaction has come since {self.candidate} was put in shadow."]
        agreed = int(np.trace(self.actions))
        first = (
            f"The candidate {self.candidate} and the serving model {self.serving} agree on "
            f"{agreed:,} of {self.rows:,} transactions."
        )
        if self.comparison:
            return [first, *self.comparison.sentences()]
        return [first, f"A verdict needs {FEWEST} known frauds that are past the label delay."]


@dataclass(frozen=True)
class SideBySide:
    """Two models' answers on the same events. Rows within the label delay have verdicts only where
    the serving model flagged them, which would flatter it, so their `truth` is left unknown."""

    seqs: Ints
    truth: Ints
    amounts: Floats
    serving: Answers
    candidate: Answers


def start(ledger: Ledger, model: Model, who: str = "") -> None:
    """Put a model in shadow, in place of any that was."""
    serving = serving_model(ledger)
    if model.version == serving.version:
        raise InputError(f"The model {model.version} is serving already; name another.")
    check_successor(serving, model, ledger.setup(lists=False))
    ledger.keep_model(model)
    submit(ledger, Shadowed(model.version, who=who))


def stop(ledger: Ledger, who: str = "") -> None:
    candidate(ledger)
    submit(ledger, Shadowed(None, who=who))


def candidate(ledger: Ledger) -> Model:
    if version := ledger.setup(lists=False).shadow:
        return ledger.model(version)
    raise NotFoundError("No model is in shadow; retrain one, or pass one to `fraudsieve shadow`.")


def shadow(
    ledger: Ledger, *, rows: int = ROWS, most_replayed: int | None = MOST_REPLAYED
) -> Shadow:
    """Compare the two models on the traffic since the candidate was put in shadow.

    It reads the last `rows` transactions past the label delay, or the very last if none is.
    Raises NotFoundError without a candidate, and InputError where the replay would be too long.
    """
    serving, model, head = serving_model(ledger), candidate(ledger), ledger.head()[0]
    spec = serving.spec
    begun = max(e for e, change in ledger.changes(lists=False) if isinstance(change, Shadowed))
    present = moment_at(ledger, spec, head)
    matured = seq_at(ledger, spec, present - spec.delay, head)
    busy = seq_before_events(ledger, rows, head) > begun.seq
    until = matured if busy and matured > begun.seq else head
    after = max(begun.seq, seq_before_events(ledger, rows, until))
    hindsight = Hindsight.between(ledger, spec, after, head)
    both = side_by_side(ledger, serving, model, hindsight, (after, until), most_replayed)
    actions = np.zeros((len(ACTIONS), len(ACTIONS)), np.int64)
    np.add.at(actions, (both.serving.actions, both.candidate.actions), 1)
    return Shadow(
        serving=serving.version,
        candidate=model.version,
        since=moment_of(begun, spec),
        rows=len(both.seqs),
        actions=actions.tolist(),
        comparison=compare(both.truth, both.amounts, both.serving, both.candidate),
    )


def side_by_side(
    ledger: Ledger,
    serving: Model,
    other: Model,
    hindsight: Hindsight,
    seqs: tuple[int, int],
    most_replayed: int | None,
) -> SideBySide:
    """On the events with a seq in (after, until], as each model saw or would have seen them."""
    mature_truth = pl.when(MATURE).then(TRUTH).otherwise(UNLABELLED)

    def answer(model: Model) -> tuple[Ints, Floats, Answers]:
        judge = model.judge
        parts = [(np.zeros((0, 2), np.int64), np.zeros(0), np.zeros((0, len(judge.classes))))]
        for some in traffic(ledger, model, judge.scorer.used(), hindsight, seqs, most_replayed):
            known = some.records.select(SEQ, mature_truth).to_numpy()
            parts.append((known, some.amounts, judge.decide(some.features, some.amounts)[0]))
        known, amounts, probabilities = map(np.concatenate, zip(*parts, strict=True))
        actions = ledger.setup(lists=False).policy_of(model).act(probabilities, amounts)
        return known, amounts, Answers(probabilities, actions, judge.calibration.ranked)

    (known, amounts, old), (again, _, new) = answer(serving), answer(other)
    if not np.array_equal(known, again):
        raise UnavailableError("Events left the ledger during the comparison; try again.")
    return SideBySide(known[:, 0], known[:, 1], amounts, old, new)
