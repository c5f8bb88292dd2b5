"""Finding the columns that give the label away, on training rows only."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec.structs import replace
from sklearn.tree import DecisionTreeClassifier

from fraudsieve.schema.arrays import Floats, Ints, Mask
from fraudsieve.schema.records import FAILED, NORMAL
from fraudsieve.schema.spec import Column, Spec
from fraudsieve.schema.threads import in_parallel
from fraudsieve.training.dataset import Dataset
from fraudsieve.training.samples import sample

REPRODUCES, COMES_CLOSE = 0.98, 0.8
"""Correlations between the label and a guess of it from one column, on rows the guess never saw."""
_SAMPLE = 8000
_FEWEST = 6
_LARGEST = 1e30


@dataclass(frozen=True)
class Screening:
    """The spec without the columns that leak, and the evidence against those that come close."""

    spec: Spec
    doubts: dict[str, str]


def screen(data: Dataset, train: Ints, *, supervised: bool = True) -> Screening:
    spec = data.spec
    doubts: dict[str, str] = {}
    kept = {*spec.keep, spec.amount}
    for name in spec.of_kind("number") if spec.timing != "none" else ():
        if name not in kept and _restates_time(data.records[name][train]):
            spec = without(spec, name, "it only restates the time, so later rows are all new to it")
    for name in spec.of_kind("time") if spec.timing == "clock" else ():
        if name not in kept and _stands_still(data.records[name][train], data.times[train]):
            spec = without(spec, name, "it is about one moment on every row, like an export's time")
    if not supervised:
        return Screening(spec, doubts)
    rows, weight = sample(train, data.labels, _SAMPLE, spec.seed)
    labels, records = data.labels[rows], data.records[rows]
    columns = {name: records[name] for name in spec.fields if name not in spec.text}
    if spec.status:
        columns[spec.status] = records[FAILED].cast(pl.Float64)
    targets = {"whether a row is normal": labels != NORMAL}
    if spec.ordered and len(spec.classes) > 2:
        targets[f"whether a row is {spec.classes[-1]}"] = labels == len(spec.classes) - 1

    def agreements(name: str) -> list[float]:
        is_entity = any(name in spec.parts(entity) for entity in spec.entity)
        return [_agreement(columns[name], y, weight, is_entity) for y in targets.values()]

    for name, found in zip(columns, in_parallel(agreements, columns), strict=True):
        if found[0] >= REPRODUCES and name not in kept:
            why = "it alone reproduces the label; if it is known at decision time, pass --keep"
            spec = without(spec, name, why)
        elif max(found) >= COMES_CLOSE:
            question = list(targets)[int(np.argmax(found))]
            by = "its values or its blanks" if columns[name].has_nulls() else "its values"
            doubts[name] = f"By {by} alone it tells {question} (correlation {max(found):.2f})."
    return Screening(spec, doubts)


def without(spec: Spec, name: str, why: str) -> Spec:
    """The spec with a column unused, and out of every role that it had."""
    roles = ("sender", "receiver", "status", "currency")
    return replace(
        spec,
        columns=spec.columns | {name: Column("unused", why)},
        entity=tuple(entity for entity in spec.entity if name not in spec.parts(entity)),
        **{role: None for role in roles if getattr(spec, role) == name},
    )


def _restates_time(values: pl.Series) -> bool:
    return not values.has_nulls() and values.is_sorted() and values.n_unique() > 4


def _stands_still(values: pl.Series, times: Ints) -> bool:
    """The time elapsed since such a moment would only restate the transaction's own."""
    return not values.has_nulls() and bool(100 * np.ptp(values.to_numpy()) < np.ptp(times))


def _agreement(values: pl.Series, truth: Mask, weight: Floats, is_entity: bool) -> float:
    """Guess the truth from one column by a small tree on half the rows, and check on the rest."""
    if min(truth.sum(), (~truth).sum()) < _FEWEST:
        return 0.0
    order = np.argsort(truth, kind="stable")
    seen, unseen = order[::2], order[1::2]
    if values.dtype == pl.String:
        values = _as_rates(values, truth, seen, is_entity)
    x = values.cast(pl.Float64).clip(-_LARGEST, _LARGEST).fill_null(-2 * _LARGEST).to_numpy()
    tree = DecisionTreeClassifier(max_leaf_nodes=8, min_samples_leaf=2, random_state=0)
    guess = tree.fit(x[seen, None], truth[seen], weight[seen]).predict(x[unseen, None])
    if guess.all() or not guess.any():
        return 0.0
    (a, both), (_, b) = np.cov(guess, truth[unseen], aweights=weight[unseen])
    return float(both / np.sqrt(a * b))


def _as_rates(values: pl.Series, truth: Mask, seen: Ints, is_entity: bool) -> pl.Series:
    """Each value's rate among the seen rows. Rare values are pooled, and so are all of an entity's
    but the commonest, because that some customers commit fraud is no leak."""
    counts = values[seen].drop_nulls().rename("value").value_counts().sort("count", "value")
    common = counts.tail(1) if is_entity else counts.filter(pl.col("count") > 1)
    pooled = values.replace_strict(common["value"], range(len(common)), default=-1)
    codes = pooled.zip_with(values.is_not_null(), pl.Series([-2])).to_numpy() + 2
    frauds = np.bincount(codes[seen], truth[seen], len(common) + 2)
    return pl.Series((frauds / np.maximum(np.bincount(codes[seen], None, len(frauds)), 1))[codes])
