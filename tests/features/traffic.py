"""Small, awkward streams of events, and the ways to run the engine over them."""

import random
from dataclasses import replace

import numpy as np
import polars as pl

from fraudsieve.features import layout
from fraudsieve.features.encoding import STATUS_FACT, label_fact
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.features.plan import EntityKind, make_plan
from fraudsieve.schema.records import FAILED, ID, LABEL, LABEL_TIME, TIME, UNLABELLED
from fraudsieve.schema.spec import Column, Spec
from fraudsieve.schema.times import DAY, HOUR
from tests.features.reference import Row

START = 20_000 * DAY
KINDS = [
    EntityKind(("payer",), ("payee", "amount", "city")),
    EntityKind(("payee", "city")),
    EntityKind(("payer", "payee"), accounts=True),
]


def featurizer(steps=0, **changes):
    columns = {"payer": "key", "payee": "key", "city": "category", "amount": "number"}
    settings = {"amount": "amount", "status": "status", "timing": "clock", "amount_scale": 100.0}
    spec = Spec(columns={n: Column(kind) for n, kind in columns.items()}, **settings | changes)
    return Featurizer(spec, make_plan(spec, KINDS, {"city": ("x", "y")}, {}, steps=steps))


def traffic(seed, count=120, *, disorder=False, changes=False):
    """Ties, gaps of exactly a window, blanks, refunds, a huge amount and runs of fraud."""
    draw = random.Random(seed)
    gaps = [0, 0, 1, HOUR - 1, HOUR, HOUR, 5 * HOUR, DAY, DAY, 7 * DAY, draw.choice([2, 30]) * DAY]
    amounts = [None, 0.0, -1.0, -2.0, 10.0, 10.0, 12.34, 99.99, 1e17, *[None] * 6]
    people = ["a", "a", "a", "b", "c", None][: draw.choice([1, 4, 6])]
    labels = [None, 0, 0, 1, 1, 2, UNLABELLED]
    rows, now = [], START
    for position in range(count):
        now += draw.choice(gaps)
        slip = draw.choice([-20 * DAY, -2 * DAY, -HOUR, HOUR, 900 * DAY, *[0] * 15]) * disorder
        pick = draw.randrange(len(amounts))
        values = {
            "payer": draw.choice(people),
            "payee": draw.choice(people),
            "city": draw.choice(["x", "x", "y", "z", None]),
            "amount": amounts[pick] if pick < 9 else round(draw.uniform(1, 500), 2),
        }
        row = Row(now + slip, values, draw.choice(labels), draw.choice([None, False, True]))
        later = sorted(position + draw.choice([1, 3, 10, 40, 90]) for _ in range(draw.randrange(3)))
        options = [("label", 0), ("label", 1), ("label", -1), ("blocked", True)]
        options += [("failed", True), ("failed", False)]
        news = tuple((before, *draw.choice(options)) for before in later)
        rows.append(replace(row, changes=news if changes else ()))
    return rows


def frame(rows):
    schema = {"payer": pl.String, "payee": pl.String, "city": pl.String, "amount": pl.Float64}
    return pl.DataFrame([row.values for row in rows], schema).with_columns(
        pl.Series(TIME, [row.time for row in rows], pl.Int64),
        pl.Series(LABEL, [row.label for row in rows], pl.Int16),
        pl.Series(FAILED, [row.failed for row in rows], pl.Boolean),
        pl.lit(None, pl.Int64).alias(LABEL_TIME),
        pl.lit(None, pl.String).alias(ID),
    )


def amendments(rows):
    masks = {
        "label": lambda label: (layout.LABEL_FACTS, label_fact(label)),
        "failed": lambda failed: (layout.STATUS_FACTS, STATUS_FACT[failed]),
        "blocked": lambda _: (0, layout.BLOCKED),
    }
    listed = [
        (before, event, *masks[field](value), 0)
        for event, row in enumerate(rows)
        for before, field, value in row.changes
        if before < len(rows)
    ]
    return np.array(sorted(listed, key=lambda amendment: amendment[0]), layout.AMENDMENT)


def run(engine, rows, cuts=(), history=None):
    """The features of rows, added in the batches that `cuts` part."""
    history, news = history or engine.history(), amendments(rows)
    cells, _ = engine.encoder.many(frame(rows).with_columns(pl.lit(0, pl.Int16).alias(LABEL)), 0)
    cells[:, layout.FACTS_CELL] = [
        (0 if row.label is None else label_fact(row.label)) | STATUS_FACT[row.failed]
        for row in rows
    ]
    out = np.zeros((len(rows), engine.width), np.float32)
    for start, stop in zip([0, *cuts], [*cuts, len(rows)], strict=True):
        due = news[(news["before"] > start) & (news["before"] <= stop)]
        history.add(cells[start:stop], out[start:stop], due)
    return out
