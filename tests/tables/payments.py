"""A small made-up table, and ways to learn from it."""

from datetime import UTC, datetime, timedelta

import polars as pl

from fraudsieve.schema.spec import make_spec
from fraudsieve.schema.times import from_datetime
from fraudsieve.tables import learn

VISA = "4111111111111111"
ROWS = 60


def payments(rows=ROWS, **columns):
    """Every cell as text. A keyword sets a column to a function of the row's index, or drops it."""
    makers = {
        "transaction_id": lambda row: f"T{row:04}",
        "time": lambda row: f"{moment(row):%Y-%m-%d %H:%M:%S}",
        "customer_id": lambda row: f"{row % 12:03}",
        "amount": lambda row: f"{amount(row):.2f}",
        "town": lambda row: ("Genève", "Zürich", "Besançon")[row % 3],
        "age": lambda row: str(20 + row % 7),
        "label": lambda row: str(int(row % 10 == 0)),
    } | columns
    return pl.DataFrame(
        {name: [make(row) for row in range(rows)] for name, make in makers.items() if make}
    )


def moment(row):
    return datetime(2024, 1, 2, 9, 30, 15) + timedelta(hours=13 * row)


def amount(row):
    return 12.25 + 61.5 * row


def micros(*parts):
    return from_datetime(datetime(*parts, tzinfo=UTC))


def cycle(*values):
    return lambda row: values[row % len(values)]


def changed(frame, row, **cells):
    return frame.with_columns(
        frame[name].clone().scatter(row, cell) for name, cell in cells.items()
    )


def learned(source, **flags):
    return learn(source, make_spec(**{"label": "label"} | flags))
