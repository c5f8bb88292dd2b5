"""Mix the stories into ordinary traffic, and write it out as a wallet's export would be."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from functools import partial
from numbers import Integral
from types import MappingProxyType
from typing import Final

import numpy as np
import polars as pl
from numpy.random import Generator

from fraudsieve.schema.errors import InputError
from fraudsieve.simulate import frauds, lookalikes, traffic
from fraudsieve.simulate.memos import write_memos
from fraudsieve.simulate.traffic import Traffic
from fraudsieve.simulate.wallet import Wallet

FRAUDS: Final = {
    frauds.account_takeover: 0.006,
    frauds.mule_fan_in: 0.006,
    frauds.card_testing: 0.006,
    frauds.compromised_agent: 0.004,
    frauds.phone_malware: 0.007,
}
"""Each story's share of all rows while it is active."""
LOOKALIKES: Final = {
    lookalikes.new_phone: 0.008,
    lookalikes.travel: 0.015,
    lookalikes.savings_group: 0.012,
    lookalikes.retries: 0.025,
    lookalikes.big_purchase: 0.012,
}
DEFAULT_STORIES: Final[Mapping[str, int]] = MappingProxyType(
    {story.__name__: 0 for story in FRAUDS if story is not frauds.phone_malware}
)

MOST_ROWS: Final = 20_000_000
MOST_DAYS: Final = 3650
SMALLEST_AMOUNT, LARGEST_AMOUNT = 500, 1_000_000
SECONDS_A_DAY: Final = 86_400
ID_SPACE: Final = 10**9


def simulate(
    rows: int,
    seed: int = 0,
    *,
    start: date = date(2025, 1, 1),
    days: int = 120,
    stories: Mapping[str, int] = DEFAULT_STORIES,
    story_column: bool = False,
) -> pl.DataFrame:
    """Exactly `rows` simulated wallet transactions in time order. The same arguments repeat.

    `stories` maps each active story of fraud to its first day, counted from 0. `story_column` adds
    `story`, which gives the label away: it is for analysis, never for training.
    """
    _check_whole("The number of rows", rows, 1, MOST_ROWS)
    _check_whole("The seed", seed, 0, 2**31 - 1)
    _check_whole("The number of days", days, 1, MOST_DAYS)
    known = [story.__name__ for story in FRAUDS]
    for name, first_day in stories.items():
        if name not in known:
            raise InputError(f"There is no story {name!r}; choose from {', '.join(known)}.")
        _check_whole(f"The first day of {name}", first_day, 0, days - 1)

    rng = np.random.default_rng(seed)
    wallet = Wallet(rng, rows, days)
    table = _export(_mix(wallet, rng, rows, stories), wallet, rng, start)
    table = table.insert_column(-2, write_memos(table, np.random.default_rng([seed, 1])))
    return table if story_column else table.drop("story")


def _check_whole(name: str, value: object, least: int, most: int) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise InputError(f"{name} is {value!r}; give a whole number from {least} to {most:,}.")


def _mix(wallet: Wallet, rng: Generator, rows: int, stories: Mapping[str, int]) -> pl.DataFrame:
    parts = {}
    for fraud, share in FRAUDS.items():
        if (first_day := stories.get(fraud.__name__)) is not None:
            wanted = round(rows * share * (1 - first_day / wallet.days))
            tell = partial(fraud, wallet, rng, first_day=first_day)
            parts[fraud.__name__] = _take(tell, wanted, wallet.days)
    for lookalike, share in LOOKALIKES.items():
        tell = partial(lookalike, wallet, rng)
        parts[lookalike.__name__] = _take(tell, round(rows * share), wallet.days)

    users = wallet.active_customers(rng, rows - sum(map(len, parts.values())))
    parts["ordinary"] = wallet.ordinary(rng, users, wallet.moments(rng, users)).frame()
    return pl.concat(part.with_columns(story=pl.lit(name)) for name, part in parts.items())


def _take(tell: Callable[[int], Traffic], rows: int, days: int) -> pl.DataFrame:
    """About as many episodes as fill `rows` rows, cut to the simulated days.

    A story sizes its ring of accomplices by the number of episodes, so a trial run first finds
    how many rows an episode yields.
    """
    trial = 200
    rows_an_episode = max(np.count_nonzero(tell(trial).time < days) / trial, 0.5)
    told = tell(round(1.05 * rows / rows_an_episode) + 3).frame()
    return told.filter(pl.col("time") < days).head(rows)


def _export(rows: pl.DataFrame, wallet: Wallet, rng: Generator, start: date) -> pl.DataFrame:
    """Ids are drawn at random and amounts rounded here, so neither shows a row's story."""
    user, device = pl.col("user"), pl.col("device")
    paid_self = pl.col("counterparty") == user
    neighbour = (user + 1) % len(wallet.customers)
    terminal_or_own = pl.when(device == traffic.POS).then("counterparty").otherwise("device_id")
    rows = rows.sort("time").with_columns(
        counterparty=pl.when(paid_self).then(neighbour).otherwise("counterparty"),
        device_id=pl.when(device != traffic.UNKNOWN).then(terminal_or_own.rank("dense") - 1),
    )
    accounts = _random_ids(rng, "W", wallet.accounts)
    devices = _random_ids(rng, "D", int(rows.select(pl.max("device_id")).item() or 0) + 1)
    coin = pl.when(pl.col("type") == traffic.PAYMENT).then(25).otherwise(500)
    amount = ((pl.col("amount") / coin).round() * coin).clip(SMALLEST_AMOUNT, LARGEST_AMOUNT)
    elapsed = pl.duration(seconds=(pl.col("time") * SECONDS_A_DAY).cast(pl.Int64))
    return rows.select(
        transaction_id="T" + pl.int_range(1, pl.len() + 1).cast(pl.String).str.zfill(8),
        timestamp=pl.lit(datetime(start.year, start.month, start.day)) + elapsed,
        user_id=_named("user", accounts),
        counterparty_id=_named("counterparty", accounts),
        amount=amount.cast(pl.Int64),
        transaction_type=_named("type", traffic.TYPES),
        location=_named("city", traffic.CITIES),
        device=_named("device", traffic.DEVICES),
        device_id=_named("device_id", devices),
        network=_named("wifi", traffic.NETWORKS),
        status=_named("failed", traffic.STATUSES),
        label=_named("label", traffic.CLASSES),
        story="story",
    )


def _random_ids(rng: Generator, prefix: str, count: int) -> pl.Series:
    numbers = pl.Series(rng.choice(ID_SPACE, count, replace=False))
    return prefix + numbers.cast(pl.String).str.zfill(9)


def _named(codes: str, names: Sequence[str] | pl.Series) -> pl.Expr:
    return pl.lit(pl.Series(names)).gather(pl.col(codes).cast(pl.Int64))
