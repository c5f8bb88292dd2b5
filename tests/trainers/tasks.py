"""Small generated tasks for the trainers' tests."""

import numpy as np

from fraudsieve.schema.feature import Feature
from fraudsieve.trainers.contract import Rows, Task

TOY_FEATURES = [
    Feature("amount", "amount", group="amount"),
    Feature("speed", "speed", family="recent", group="card"),
    Feature("channel", "channel", levels=("shop", "web", "phone")),
    Feature("gaps", "gaps", family="windows", group="card"),
    Feature("noise", "noise", group="time"),
    Feature("constant", "constant"),
]
AMOUNT, SPEED, CHANNEL = range(3)


def rows_of(x, y, weight=None):
    weight = np.ones(len(y)) if weight is None else weight
    return Rows(np.ascontiguousarray(x, dtype=np.float32), np.asarray(y, dtype=np.int64), weight)


def numbers(count):
    return [Feature(f"x{column}", f"x{column}") for column in range(count)]


def toy_rows(count, seed, classes=3):
    """The last class is a large amount; class 1 of three is a high speed on the web."""
    random = np.random.default_rng(seed)
    amount = np.exp(random.normal(3, 1, count))
    speed = random.normal(size=count)
    channel = random.integers(0, 3, count)
    gaps = np.where(random.random(count) < 0.3, np.nan, random.exponential(1e5, count))
    y = np.where(amount > 70, classes - 1, (classes > 2) & (speed > 0.3) & (channel == 1))
    x = np.column_stack([amount, speed, channel, gaps, random.random(count), np.ones(count)])
    return rows_of(x, y)


def toy_task(classes=3, rows=1500, **fields):
    train, validation = toy_rows(rows, 1, classes), toy_rows(rows // 3, 2, classes)
    return Task(TOY_FEATURES, classes, **{"train": train, "validation": validation} | fields)
