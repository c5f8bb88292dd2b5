"""The stories of fraud. Each tells `count` episodes that begin on or after `first_day`.

A row is fraud where the story takes money, and suspicious where it only prepares or feeds that.
"""

import numpy as np
from numpy.random import Generator

from fraudsieve.schema.arrays import Floats, Ints, Mask
from fraudsieve.simulate.traffic import (
    DESKTOP,
    FRAUD,
    HOUR,
    MINUTE,
    MOBILE,
    PAYMENT,
    POS,
    SUSPICIOUS,
    TRANSFER,
    UNKNOWN,
    WITHDRAWAL,
    Episodes,
    Traffic,
)
from fraudsieve.simulate.wallet import Wallet


def account_takeover(wallet: Wallet, rng: Generator, count: int, first_day: int) -> Traffic:
    """A thief gets into a wallet, usually from another device, and empties it in a few steps."""
    runs = Episodes.draw(rng, count, 1, 6)
    victims = wallet.active_customers(rng, count)
    starts = _some_at_night(rng, wallet.moments(rng, victims, first_day), 0.3)
    types = rng.choice([TRANSFER, WITHDRAWAL, PAYMENT], runs.rows, p=[0.55, 0.25, 0.2])
    rows = wallet.ordinary(rng, victims[runs.episode], runs.times(rng, starts, 9 * MINUTE), types)

    _use_other_device(wallet, rng, rows, runs, runs.some(rng, 0.85))
    far = runs.some(rng, 0.55)
    rows.city[far] = wallet.elsewhere(rng, victims)[runs.episode][far]
    mules = _accomplices(wallet, rng, wallet.customers, starts, 4)[runs.episode]
    rows.counterparty = np.where(types == TRANSFER, mules, rows.counterparty)
    rows.amount *= rng.lognormal(1.4, 0.5, count)[runs.episode]
    rows.failed |= rng.random(runs.rows) < 0.15
    rows.label[:] = FRAUD
    return rows


def mule_fan_in(wallet: Wallet, rng: Generator, count: int, first_day: int) -> Traffic:
    """Deceived customers pay a mule from their own phones, and the mule cashes the sum out."""
    runs = Episodes.draw(rng, count, 4, 11)
    days = rng.uniform(first_day, wallet.days, count)
    mules = _accomplices(wallet, rng, wallet.customers, days, 3)[runs.episode]
    times = runs.times(rng, np.floor(days) + rng.uniform(7, 16, count) * HOUR, 35 * MINUTE)
    users = np.where(runs.last, mules, wallet.active_customers(rng, runs.rows))
    rows = wallet.ordinary(rng, users, times, np.where(runs.last, WITHDRAWAL, TRANSFER))

    paid = rows.amount * rng.lognormal(0.8, 0.4, runs.rows) * ~runs.last
    takings = np.bincount(runs.episode, paid * ~rows.failed) * rng.uniform(0.85, 1, count)
    rows.amount = np.where(runs.last, takings[runs.episode], paid)
    rows.counterparty = np.where(runs.last, rows.counterparty, mules)
    rows.label = np.where(runs.last, FRAUD, SUSPICIOUS)
    return rows


def card_testing(wallet: Wallet, rng: Generator, count: int, first_day: int) -> Traffic:
    """A script tries stolen details with small payments, and often ends with a large one."""
    runs = Episodes.draw(rng, count, 3, 8)
    victims = wallet.active_customers(rng, count)
    starts = _some_at_night(rng, wallet.moments(rng, victims, first_day), 0.25)
    times = runs.times(rng, starts, 1.5 * MINUTE)
    rows = wallet.ordinary(rng, victims[runs.episode], times, PAYMENT)

    _use_other_device(wallet, rng, rows, runs, runs.some(rng, 0.9))
    spent = runs.last & runs.some(rng, 0.7)
    shops = _accomplices(wallet, rng, wallet.merchants, starts, 6)[runs.episode]
    rows.counterparty = np.where(spent, rng.choice(wallet.merchants, runs.rows), shops)
    rows.amount = np.where(spent, rows.amount * 9, rng.lognormal(np.log(900), 0.5, runs.rows))
    rows.failed |= ~spent & (rng.random(runs.rows) < 0.5)
    rows.label = np.where(spent, FRAUD, SUSPICIOUS)
    return rows


def compromised_agent(wallet: Wallet, rng: Generator, count: int, first_day: int) -> Traffic:
    """For some weeks an agent makes withdrawals in customers' names, beside its honest trade."""
    victims = wallet.active_customers(rng, count)
    rows = wallet.ordinary(rng, victims, wallet.moments(rng, victims, first_day), WITHDRAWAL)
    rows.counterparty = _accomplices(wallet, rng, wallet.agents, rows.time, 25)
    rows.device[rng.random(count) < 0.75] = POS
    rows.amount *= rng.lognormal(1, 0.3, count)
    rows.label[:] = FRAUD
    return rows


def phone_malware(wallet: Wallet, rng: Generator, count: int, first_day: int) -> Traffic:
    """An app on the victim's own phone buys a modest voucher each night, over the home Wi-Fi."""
    runs = Episodes.draw(rng, count, 3, 9)
    victims = wallet.active_customers(rng, count)
    nights = np.floor(wallet.moments(rng, victims, first_day))
    times = nights[runs.episode] + runs.step + rng.uniform(1, 5, runs.rows) * HOUR
    rows = wallet.ordinary(rng, victims[runs.episode], times, PAYMENT)
    rows.counterparty = _accomplices(wallet, rng, wallet.merchants, times, 40)
    rows.device[rows.device == POS] = MOBILE
    rows.wifi |= rng.random(runs.rows) < 0.85
    rows.label[:] = FRAUD
    return rows


def _some_at_night(rng: Generator, times: Floats, share: float) -> Floats:
    night = np.floor(times) + rng.uniform(0, 6, len(times)) * HOUR
    return np.where(rng.random(len(times)) < share, night, times)


def _use_other_device(
    wallet: Wallet, rng: Generator, rows: Traffic, runs: Episodes, chosen: Mask
) -> None:
    """Put each chosen episode on one device that its victim has never used."""
    kinds = rng.choice([MOBILE, DESKTOP, UNKNOWN], runs.count, p=[0.55, 0.33, 0.12])
    rows.device[chosen] = kinds[runs.episode][chosen]
    rows.device_id[chosen] = wallet.unseen_devices(rng, runs.count)[runs.episode][chosen]


def _accomplices(wallet: Wallet, rng: Generator, accounts: Ints, times: Floats, uses: int) -> Ints:
    """An account for each time. Each serves about `uses` times within some three weeks."""
    ring = rng.choice(accounts, len(times) // uses + 1)
    around = (times + rng.uniform(-10, 10, len(times))) / wallet.days
    return ring[np.floor(around * len(ring)).astype(np.int64) % len(ring)]
