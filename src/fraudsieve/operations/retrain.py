"""Training the next model, and finding out whether it should replace the serving one.

The model that is kept learns from every row, so no row can test it. What is tested is a trial
model, made in the same way from the rows that had matured before the test began.
"""

from dataclasses import dataclass, replace

import numpy as np

from fraudsieve.engine.changes import serving_model, stage
from fraudsieve.evaluation.assessment import percent
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.model.model import Model
from fraudsieve.operations import shadow
from fraudsieve.operations.comparison import FEWEST, Comparison, compare
from fraudsieve.operations.history import History, gather
from fraudsieve.operations.monitor import silence
from fraudsieve.operations.truth import Hindsight
from fraudsieve.policy.choice import DEFAULT_REVIEW_RATE
from fraudsieve.schema.arrays import Ints
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.records import NORMAL, UNLABELLED
from fraudsieve.tables import Source
from fraudsieve.training.pipeline import train_on

_TESTED_SHARE, _WANTED_FRAUDS, _MOST_TESTED = 1 / 3, 30, 200_000


@dataclass(frozen=True)
class Retraining:
    """`comparison` is None if the rows that the serving model never saw hold too few frauds.
    `doubt` says what a person should look at before it serves, whatever the verdict."""

    model: Model
    comparison: Comparison | None
    doubt: str | None

    @property
    def promotable(self) -> bool:
        return bool(self.comparison and self.comparison.favours_candidate and not self.doubt)

    def sentences(self) -> list[str]:
        none = (
            f"The models cannot be compared: that needs {FEWEST} known frauds that are past the "
            "label delay and that the serving model never saw."
        )
        lines = self.comparison.sentences() if self.comparison else [none]
        return [*lines, self.doubt] if self.doubt else lines


def retrain(
    ledger: Ledger,
    files: Source | None = None,
    *,
    kind: str | None = None,
    progress: Progress = silent,
) -> Retraining:
    """Train with the serving model's spec, or as another `kind` of model. The ledger is only read.

    `files` are the original history, of which a ledger holds only the recent part.
    """
    serving, head = serving_model(ledger), ledger.head()[0]
    progress("Reading", 0)
    history = gather(ledger, serving, head, files, kind)
    alarm = silence(ledger, serving)
    comparison = _trial(ledger, serving, history, head, progress)
    model = train_on(history.data, progress, search=False)
    return Retraining(model, comparison, alarm.message if alarm else overreach(comparison, model))


def overreach(comparison: Comparison | None, model: Model) -> str | None:
    """A better ranking says nothing of thresholds, which may stop far more good customers."""
    if comparison is None:
        return None
    old, new = comparison.serving.good_stopped, comparison.candidate.good_stopped
    capacity = model.spec.review_rate or DEFAULT_REVIEW_RATE
    if not (old and new and new.low > max(old.high, capacity)):
        return None
    return (
        f"Its thresholds stop {percent(new.value)} of good transactions, which is more than the "
        f"serving model's {percent(old.value)} and than a review rate of {percent(capacity)}."
    )


def install(ledger: Ledger, retraining: Retraining, *, promote: bool, who: str = "") -> bool:
    """Promote the new model if that is asked for and safe, or else put it in shadow. Says which."""
    promoted = promote and retraining.promotable
    (stage if promoted else shadow.start)(ledger, retraining.model, who)
    return promoted


def _trial(
    ledger: Ledger, serving: Model, history: History, head: int, progress: Progress
) -> Comparison | None:
    data, tested = history.data, _tested(history)
    if np.sum(data.labels[tested] > NORMAL) < FEWEST:
        return None
    start = int(history.moments[tested].to_numpy().min())
    times = data.times if data.spec.timing == "clock" else history.moments.fill_null(0).to_numpy()
    learned = data.usable[times[data.usable] < start - data.spec.delay]
    earlier = replace(data, records=data.records[: learned.max(initial=0) + 1], usable=learned)
    trial = train_on(earlier, lambda step, share: progress(f"Trial: {step}", share), search=False)
    progress("Comparing", 0)
    seqs = history.seqs[tested].to_numpy()
    hindsight = Hindsight.between(ledger, serving.spec, int(seqs.min()) - 1, head)
    both = shadow.side_by_side(
        ledger, serving, trial, hindsight, (int(seqs.min()) - 1, int(seqs.max())), None
    )
    truth = np.full(len(both.seqs), UNLABELLED)
    _, here, there = np.intersect1d(both.seqs, seqs, return_indices=True)
    truth[here] = data.labels[tested][there]
    return compare(truth, both.amounts, both.serving, both.candidate)


def _tested(history: History) -> Ints:
    """The last third of the ledger's rows that the serving model never saw, or more of them if
    that holds few frauds."""
    data = history.data
    unseen = (history.moments > history.seen).fill_null(False).to_numpy()
    rows: Ints = data.usable[unseen[data.usable]]
    frauds = np.flatnonzero(data.labels[rows] > NORMAL)
    first = max(int(len(rows) * (1 - _TESTED_SHARE)), len(rows) - _MOST_TESTED)
    enough = int(frauds[-_WANTED_FRAUDS]) if len(frauds) >= _WANTED_FRAUDS else 0
    return rows[min(first, enough) :]
