"""How recent decisions differ from the traffic that the serving model was trained on."""

from dataclasses import dataclass
from typing import Final

import msgspec
import numpy as np

from fraudsieve.engine.cases import stored_features
from fraudsieve.engine.replay import records_of
from fraudsieve.features.layout import CLOCK_EVENTS
from fraudsieve.ledger.database import marks
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import Decided, Entry
from fraudsieve.model.baseline import Histogram, bin_names, count_bins, instability
from fraudsieve.model.model import Model
from fraudsieve.operations.surges import Surge, surges
from fraudsieve.operations.traffic import deployed_at, seq_at, seq_before_events
from fraudsieve.schema.arrays import Floats, Matrix
from fraudsieve.schema.feature import Feature
from fraudsieve.schema.records import TIME
from fraudsieve.schema.times import DAY

LIMIT: Final = 0.25
"""The stability index that is commonly read as a large shift."""
FEWEST: Final = 200
_ENOUGH = 1000
"""Where the last days hold fewer decisions than this, the sample reaches further back."""
_SURGE_SPANS = 4
_MISDATED = CLOCK_EVENTS // 2
_WEEK = 6.5 * DAY
_SEQS_AT_ONCE = 1000
_SCORE = Feature("score", "score")


class Bin(msgspec.Struct, frozen=True):
    """Some values in words, and their share of the rows in training and now."""

    values: str
    training: float
    recent: float


class Shift(msgspec.Struct, frozen=True):
    """`index` is the population stability index. `limit` is None where it raises no alarm."""

    name: str
    title: str
    index: float
    limit: float | None
    bins: list[Bin]

    @property
    def alarming(self) -> bool:
        return self.limit is not None and self.index > self.limit


class Drift(msgspec.Struct, frozen=True):
    """On `rows` decisions from `start` to `end`. Alarming features come first."""

    rows: int
    start: int
    end: int
    score: Shift
    features: list[Shift]
    surges: list[Surge]


@dataclass(frozen=True)
class _Sample:
    """`values` are by feature. Traffic has a daily and a weekly rhythm, so some things can be held
    against training only if the sample is `whole`: a week or more."""

    values: dict[str, Matrix]
    scores: Floats
    start: int
    end: int
    whole: bool


def drift(ledger: Ledger, model: Model, present: int, span: int, most: int) -> Drift | None:
    """On a sample of the serving model's decisions within a span, and for surges, which need more
    rows to show, within four. None if they are too few."""
    baseline, head, deployed = model.description.baseline, ledger.head()[0], deployed_at(ledger)
    if baseline is None:
        return None
    enough = seq_before_events(ledger, _ENOUGH, head)
    near, far = (
        max(min(seq_at(ledger, model.spec, present - spans * span, head), enough), deployed)
        for spans in (1, _SURGE_SPANS)
    )
    own = [histogram.name for histogram in baseline.own]
    recent = _sample(ledger, model, own, (near, head), most)
    if recent is None:
        return None
    longer = recent if far == near else _sample(ledger, model, own, (far, head), most)
    features = {feature.name: feature for feature in model.judge.featurizer.features}
    shifts = []
    for histogram in baseline.own + baseline.history:
        feature = features[histogram.name]
        fair = recent.whole or (feature.name in own and feature.group != "time")
        shifts.append(_shift(feature, histogram, recent.values[feature.name], fair))
    shifts.sort(key=lambda shift: (not shift.alarming, shift.limit is None, -shift.index))
    return Drift(
        len(recent.scores),
        recent.start,
        recent.end,
        _shift(_SCORE, baseline.score, recent.scores, True),
        shifts,
        surges(baseline, features, longer.values) if longer and longer.whole else [],
    )


def _sample(
    ledger: Ledger, model: Model, own: list[str], seqs: tuple[int, int], most: int
) -> _Sample | None:
    """The row's own features are worked out again, since only those in use were stored."""
    events, decisions = _read(ledger, *seqs, most)
    if len(events) < FEWEST:
        return None
    featurizer, records = model.judge.featurizer, records_of(events, model.spec)
    names = [feature.name for feature in featurizer.features]
    x, is_own = stored_features(model, decisions), np.isin(names, own)
    x[:, is_own] = featurizer.only(is_own).matrix(records)[:, is_own]
    clocked = model.spec.timing == "clock"
    times = np.sort(records[TIME].to_numpy() if clocked else [event.at for event in events])
    start, end = int(times[_MISDATED]), int(times[-1 - _MISDATED])
    scores = np.array([decided.score for decided in decisions])
    whole = end - start >= _WEEK or not clocked
    return _Sample(dict(zip(names, x.T, strict=True)), scores, start, end, whole)


def _read(ledger: Ledger, after: int, until: int, most: int) -> tuple[list[Entry], list[Decided]]:
    count = until - after
    chosen = np.random.default_rng(0).choice(count, min(most, count), replace=False)
    seqs = np.sort(after + 1 + chosen).tolist()
    events, decisions = [], []
    for first in range(0, len(seqs), _SEQS_AT_ONCE):
        some = seqs[first : first + _SEQS_AT_ONCE]
        sql = f"""SELECT e.*, d.score, d.features FROM decisions d JOIN log e ON e.seq = d.seq
            WHERE d.seq IN ({marks(len(some))}) ORDER BY d.seq"""
        for *entry, score, kept in ledger.database.run(sql, some):
            events.append(Entry._make(entry))
            decisions.append(Decided(entry[0], None, 0, score, None, 0, None, "", "", kept))
    return events, decisions


def _shift(feature: Feature, histogram: Histogram, values: Floats | Matrix, fair: bool) -> Shift:
    before, after = np.array(histogram.counts), count_bins(values, histogram.edges)
    limit = LIMIT + 2 * histogram.wander if fair and histogram.wander is not None else None
    shares = (before / before.sum()).tolist(), (after / after.sum()).tolist()
    bins = [
        Bin(words, old, new)
        for words, old, new in zip(bin_names(feature, histogram.edges), *shares, strict=True)
        if old or new
    ]
    return Shift(feature.name, feature.title, instability(before, after), limit, bins)
