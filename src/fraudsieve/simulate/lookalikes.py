"""Honest customers whose day resembles a fraud. Each story tells `count` episodes."""

import numpy as np
from numpy.random import Generator

from fraudsieve.simulate.traffic import (
    DESKTOP,
    HOUR,
    MINUTE,
    MOBILE,
    PAYMENT,
    POS,
    TRANSFER,
    WITHDRAWAL,
    Episodes,
    Traffic,
)
from fraudsieve.simulate.wallet import Wallet


def new_phone(wallet: Wallet, rng: Generator, count: int) -> Traffic:
    """Like a takeover: on a new phone, a customer catches up on what is owed."""
    runs = Episodes.draw(rng, count, 1, 4)
    owners = rng.permutation(np.argsort(wallet.phone_change)[: len(wallet.customers) // 3])
    users = np.resize(owners, count)
    times = runs.times(rng, wallet.phone_change[users] + MINUTE, 20 * MINUTE)
    rows = wallet.ordinary(
        rng, users[runs.episode], times, rng.choice([PAYMENT, TRANSFER], runs.rows)
    )
    rows.device[rows.device == POS] = MOBILE
    rows.amount *= 2
    return rows


def travel(wallet: Wallet, rng: Generator, count: int) -> Traffic:
    """Like a takeover: in another city, a customer spends more, among strangers."""
    travellers = np.argsort(wallet.trip_start)[: len(wallet.customers) // 2]
    users = rng.choice(travellers, count)
    days = np.floor(wallet.trip_start[users] + rng.uniform(1, wallet.trip_length[users]))
    types = rng.choice([PAYMENT, WITHDRAWAL], count)
    rows = wallet.ordinary(rng, users, days + rng.uniform(6, 24, count) * HOUR, types)
    shops, agents = rng.choice(wallet.merchants, count), rng.choice(wallet.agents, count)
    rows.counterparty = np.where(types == PAYMENT, shops, agents)
    rows.amount *= 2
    return rows


def savings_group(wallet: Wallet, rng: Generator, count: int) -> Traffic:
    """Like a mule: members pay their dues to a treasurer, who withdraws the pot."""
    runs = Episodes.draw(rng, count, 5, 12)
    groups = count // 4 + 1
    members = wallet.active_customers(rng, groups * 12).reshape(groups, 12)
    group = rng.integers(0, groups, count)[runs.episode]
    treasurers = members[group, -1]
    starts = rng.integers(0, wallet.days, count) + rng.uniform(7, 17, count) * HOUR
    rows = wallet.ordinary(
        rng,
        np.where(runs.last, treasurers, members[group, runs.step]),
        runs.times(rng, starts, 45 * MINUTE),
        np.where(runs.last, WITHDRAWAL, TRANSFER),
    )
    dues = rng.lognormal(np.log(12_000), 0.7, groups)[group]
    rows.amount = dues * np.where(runs.last, runs.step, 1)
    rows.counterparty = np.where(runs.last, rows.counterparty, treasurers)
    return rows


def retries(wallet: Wallet, rng: Generator, count: int) -> Traffic:
    """Like card testing: a payment fails, and the customer tries until it goes through."""
    runs = Episodes.draw(rng, count, 2, 5)
    users = wallet.active_customers(rng, count)
    starts = wallet.moments(rng, users)
    first = wallet.ordinary(rng, users, starts, PAYMENT)
    first.amount *= rng.choice([0.3, 1], count)
    rows = Traffic(**{name: column[runs.episode] for name, column in vars(first).items()})
    rows.time = runs.times(rng, starts, 2 * MINUTE)
    rows.failed = ~runs.last
    return rows


def big_purchase(wallet: Wallet, rng: Generator, count: int) -> Traffic:
    """Like the end of any fraud: school fees, a wedding or a motorbike, far above the usual."""
    users = wallet.active_customers(rng, count)
    types = rng.choice([PAYMENT, WITHDRAWAL, TRANSFER], count, p=[0.5, 0.25, 0.25])
    rows = wallet.ordinary(rng, users, wallet.moments(rng, users), types)
    online = (types == PAYMENT) & (rows.device == DESKTOP)
    rows.counterparty[online] = rng.choice(wallet.merchants, np.count_nonzero(online))
    rows.amount *= rng.lognormal(2, 0.5, count)
    return rows
