"""Simulated traffic with the flaws of a real export."""

import polars as pl

ID, TIME = "transaction_id", "timestamp"


def untidy(table):
    """With a run of broken rows, blank entities, copies near and far, and ids used again."""
    row = pl.int_range(pl.len())
    table = table.with_columns(
        amount=pl.when(row.is_between(500, 580))
        .then(pl.format("lost {}", row))
        .otherwise(pl.col("amount").cast(pl.String)),
        user_id=pl.when(row % 97 != 0).then("user_id"),
        counterparty_id=pl.when(row % 89 != 0).then("counterparty_id"),
    )
    clashes = table[20:30].with_columns(amount=pl.lit("1"))
    mended = table[510:515].with_columns(amount=pl.lit("2"))
    return pl.concat([table[:1000], table[990:], table[::50], clashes, mended])
