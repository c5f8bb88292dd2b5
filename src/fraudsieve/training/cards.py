"""Writing the model card."""

import hashlib
import platform
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np
import polars as pl

from fraudsieve.evaluation.splits import Split
from fraudsieve.model.judge import Judge
from fraudsieve.model.timeline import ROW
from fraudsieve.schema.arrays import Ints, Matrix
from fraudsieve.schema.card import Card, Importance, Period
from fraudsieve.schema.records import NORMAL
from fraudsieve.schema.times import to_datetime
from fraudsieve.trainers.contract import Fitted
from fraudsieve.training.dataset import Dataset

_LIBRARIES = ("fraudsieve", "numpy", "numba", "polars", "lightgbm", "scikit-learn")
_EXPLAINED, _MOST_LISTED = 500, 25


def importance(judge: Judge, x: Matrix) -> list[Importance]:
    """Each feature's share of the movement in scores, over the riskiest and some other rows."""
    x = x[:: len(x) // 50_000 + 1].copy()
    probabilities, _ = judge.decide(x, np.zeros(len(x)))
    riskiest = np.argsort(probabilities[:, NORMAL])[:_EXPLAINED]
    rows = np.union1d(riskiest, np.arange(0, len(x), len(x) // _EXPLAINED + 1))
    movement = np.abs(judge.contributions(x[rows], probabilities[rows])).sum(axis=0)
    features = judge.featurizer.features
    return [
        Importance(features[i].name, features[i].title, float(movement[i] / movement.sum()))
        for i in np.argsort(-movement)[:_MOST_LISTED]
        if movement[i] > 0
    ]


def make_card(
    data: Dataset,
    split: Split,
    judge: Judge,
    fits: tuple[Fitted, Fitted],
    important: list[Importance],
    doubts: dict[str, str],
) -> Card:
    """`fits` are the fit that was tested and the refit that is served."""
    spec, (tested, served) = judge.featurizer.spec, fits
    parts = {"training": split.train, "validation": split.validation, "test": split.test}
    notes = list(data.notes)
    guessed = {
        name: rate for name, rate in judge.featurizer.plan.rates.items() if name not in spec.rates
    }
    if len(judge.featurizer.plan.rates) > 1 and guessed:
        listed = ", ".join(f"{name} {rate:.4g}" for name, rate in list(guessed.items())[:12])
        notes.append(
            f"Currencies are converted at rates that make typical amounts equal ({listed}); "
            "for true rates, fill in [rates] in spec.toml and pass it back with --spec."
        )
    return Card(
        model=spec.model,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        sources=data.sources,
        fingerprint=_fingerprint(data.records),
        rows=len(data.records),
        split=split.how,
        periods=[
            _period(data, name, rows) for name, rows in (parts | {"refit": data.usable}).items()
        ],
        policy=judge.policy.describe(),
        settings=served.settings,
        versions={"python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
        importance=important,
        left_out={
            name: column.why for name, column in spec.columns.items() if column.kind == "unused"
        },
        doubts=doubts,
        set_aside=data.causes or {},
        notes=notes,
        curve=tested.curve,
        coefficients=served.coefficients,
    )


def _period(data: Dataset, name: str, rows: Ints) -> Period:
    frauds = int(np.sum(data.labels[rows] > NORMAL))
    if data.spec.timing != "clock":
        return Period(name, len(rows), frauds)
    start, end = (
        to_datetime(int(time)).isoformat(timespec="seconds") for time in data.times[rows[[0, -1]]]
    )
    return Period(name, len(rows), frauds, start, end)


def _fingerprint(records: pl.DataFrame) -> str:
    """Of the values as parsed, so that the same table saved another way has the same one."""
    digest = hashlib.sha256()
    for name in sorted(set(records.columns) - {ROW}):
        column = records[name]
        if column.dtype == pl.String:
            digest.update(column.fill_null("").str.join("\0").item().encode())
        else:
            digest.update(column.cast(pl.Float64).fill_null(np.inf).to_numpy().tobytes())
    return digest.hexdigest()
