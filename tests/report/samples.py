"""A spec and a card with every optional part filled in."""

import math

from fraudsieve.schema.card import Card, Importance, Period
from fraudsieve.schema.findings import Coefficient, Epoch
from fraudsieve.schema.spec import Column, Spec


def full_spec(classes, column="device"):
    kinds = {"tx": "role", "when": "role", "verdict": "role", "user": "key", "amount": "number"}
    columns = {name: Column(kind) for name, kind in (kinds | {column: "category"}).items()}
    return Spec(
        label="verdict",
        id="tx",
        time="when",
        amount="amount",
        entity=("user", f"user+{column}"),
        classes=tuple(classes),
        timing="clock",
        columns=columns | {"memo": Column("unused", "It is free text.")},
    )


def full_card(text="device", **changes):
    effect = Coefficient(1, text, f"per {text}", 0.693, 0.1, 2.0, 1.64, 2.43, 1e-9, 1.2)
    parts = {
        "model": "logistic",
        "created": "2025-05-02T09:30:00+00:00",
        "sources": [f"{text}.csv"],
        "fingerprint": "3f9a" * 16,
        "rows": 100_000,
        "split": "Split by time, with a gap of 7 days before the test.",
        "periods": [
            Period("train", 70_000, 1500, "2025-01-01T00:00:00Z", "2025-03-25T10:00:00Z"),
            Period("test", 20_000, 430, "2025-04-02T00:00:00Z", "2025-04-30T23:59:00Z"),
        ],
        "policy": "Review from a score of 0.20 and block from 0.90.",
        "settings": {"penalty": 0.5, text: text},
        "versions": {"fraudsieve": "0.1.0", "numpy": "2.2.0"},
        "importance": [Importance(f"{text}.{n}", f"{text} {n}", 0.5**n) for n in range(1, 21)],
        "left_out": {f"{text} code": f"It alone gives the label away, as {text}."},
        "doubts": {text: f"Its blanks match the label on 97% of rows, as {text}."},
        "set_aside": {f"unreadable {text}": 1234},
        "notes": [f"Few rows have a {text}."],
        "curve": [Epoch(n, 0.1 / math.sqrt(n), 0.02 + 0.09 / n) for n in range(1, 60)],
        "coefficients": [effect],
    }
    return Card(**(parts | changes))
