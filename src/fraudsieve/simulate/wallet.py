"""The wallet's customers, merchants and agents, and their ordinary habits."""

from typing import Final

import numpy as np

from fraudsieve.schema.arrays import Floats, Ints, Mask
from fraudsieve.simulate.traffic import DESKTOP, HOUR, MOBILE, PAYMENT, POS, TRANSFER, Traffic

TYPE_SHARES: Final = (0.60, 0.15, 0.15, 0.10)
TYPE_SIZES: Final = (1.0, 3.0, 2.2, 3.5)
CITY_SHARES: Final = (0.62, 0.14, 0.08, 0.08, 0.08)
DEVICE_SHARES: Final = (0.70, 0.15, 0.10, 0.05)
HOURLY_TRAFFIC: Final = np.interp(
    range(24), (0, 3, 5, 8, 12, 15, 18, 21, 23), (2, 1, 2, 12, 15, 12, 16, 8, 4)
)
ROWS_PER_CUSTOMER_DAY: Final = 0.4
FAVOURITES: Final = 6
"""How many merchants, agents and friends a customer returns to."""


class Wallet:
    """Accounts are numbered customers first, then merchants, then agents.

    Arrays of habits have one entry for each customer.
    """

    def __init__(self, rng: np.random.Generator, rows: int, days: int) -> None:
        self.days = days
        count = max(30, round(rows / (days * ROWS_PER_CUSTOMER_DAY)))
        self.customers = np.arange(count)
        self.merchants = count + np.arange(max(10, count // 10))
        self.agents = self.merchants[-1] + 1 + np.arange(max(6, count // 25))
        self.accounts = int(self.agents[-1]) + 1

        self.joined = np.where(rng.random(count) < 0.2, rng.integers(0, days, count), 0)
        activity = rng.lognormal(0, 0.9, count) * (days - self.joined)
        self._cumulative_activity = activity.cumsum() / activity.sum()
        self.spend = rng.lognormal(np.log(5000), 0.75, count)
        self.home = rng.choice(len(CITY_SHARES), count, p=CITY_SHARES)
        self.wifi_share = rng.beta(1, 3, count)
        self.failure_rate = rng.beta(1.2, 24, count)
        self.favourites = np.stack(
            [
                rng.choice(self.merchants, (count, FAVOURITES)),
                rng.choice(self.agents, (count, FAVOURITES)),
                rng.choice(self.customers, (count, FAVOURITES)),
            ]
        )

        self.phone_change = self._daytimes(rng, rng.integers(self.joined, 3 * days))
        self.trip_start = rng.uniform(self.joined, 2 * days)
        self.trip_length = rng.uniform(1, 9, count)
        self.trip_city = self.elsewhere(rng, self.customers)

    def active_customers(self, rng: np.random.Generator, count: int) -> Ints:
        """Customers drawn in proportion to how much they use the wallet."""
        return np.searchsorted(self._cumulative_activity[:-1], rng.random(count))

    def moments(self, rng: np.random.Generator, users: Ints, first_day: int = 0) -> Floats:
        """For each user a time after joining, at the hours when people use a wallet."""
        earliest = np.maximum(self.joined[users], first_day)
        return self._daytimes(rng, rng.integers(earliest, self.days))

    def elsewhere(self, rng: np.random.Generator, users: Ints) -> Ints:
        cities = len(CITY_SHARES)
        return (self.home[users] + rng.integers(1, cities, len(users))) % cities

    def unseen_devices(self, rng: np.random.Generator, count: int) -> Ints:
        """Device numbers beyond those of terminals and of customers' own devices."""
        return rng.integers(4 * self.accounts, 2**31, count)

    def ordinary(
        self, rng: np.random.Generator, users: Ints, times: Floats, types: Ints | int | None = None
    ) -> Traffic:
        """What these users would do at these times if nothing were going on."""
        count = len(users)
        if types is None:
            types = rng.choice(len(TYPE_SHARES), count, p=TYPE_SHARES)
        kinds = np.full(count, types)
        counterparty = self._counterparties(rng, users, kinds)
        device = rng.choice(len(DEVICE_SHARES), count, p=DEVICE_SHARES)
        device[(device == POS) & (kinds == TRANSFER)] = MOBILE
        into_trip = times - self.trip_start[users]
        away = (into_trip >= 0) & (into_trip < self.trip_length[users])
        return Traffic(
            time=times,
            user=users,
            counterparty=counterparty,
            amount=self.spend[users] * np.take(TYPE_SIZES, kinds) * rng.lognormal(0, 0.8, count),
            type=kinds,
            city=np.where(away, self.trip_city[users], self.home[users]),
            device=device,
            device_id=self._own_devices(rng, users, times, device),
            wifi=rng.random(count) < self.wifi_share[users],
            failed=rng.random(count) < self.failure_rate[users],
            label=np.zeros(count, np.int64),
        )

    def _daytimes(self, rng: np.random.Generator, days: Ints) -> Floats:
        hours = rng.choice(24, len(days), p=HOURLY_TRAFFIC / HOURLY_TRAFFIC.sum())
        return days + (hours + rng.random(len(days))) * HOUR

    def _counterparties(self, rng: np.random.Generator, users: Ints, kinds: Ints) -> Ints:
        """Mostly one of the user's favourites, and now and then someone else's."""
        count = len(users)
        whose = np.where(rng.random(count) < 0.85, users, rng.choice(self.customers, count))
        group = np.select([kinds == PAYMENT, kinds == TRANSFER], [0, 2], 1)
        rank = np.minimum(rng.geometric(0.45, count), FAVOURITES) - 1
        return np.asarray(self.favourites[group, whose, rank])

    def _own_devices(
        self, rng: np.random.Generator, users: Ints, times: Floats, device: Ints
    ) -> Ints:
        """A first phone, a second phone or a computer; now and then a borrowed one."""
        changed: Mask = times >= self.phone_change[users]
        own = users + self.accounts * np.where(device == DESKTOP, 3, 1 + changed)
        borrowed = rng.random(len(users)) < np.where(device == DESKTOP, 0.08, 0.01)
        return np.where(borrowed, self.unseen_devices(rng, len(users)), own)
