"""Simulated transactions as arrays of codes, and what the codes stand for."""

from dataclasses import dataclass
from typing import Final, Self

import numpy as np
import polars as pl

from fraudsieve.schema.arrays import Floats, Ints, Mask

TYPES: Final = ("payment", "withdrawal", "transfer", "deposit")
PAYMENT, WITHDRAWAL, TRANSFER, DEPOSIT = range(4)
CITIES: Final = ("Abidjan", "Bouaké", "Yamoussoukro", "San Pedro", "Korhogo")
DEVICES: Final = ("mobile", "desktop", "POS", "unknown")
MOBILE, DESKTOP, POS, UNKNOWN = range(4)
NETWORKS: Final = ("4G", "Wi-Fi")
STATUSES: Final = ("success", "failed")
CLASSES: Final = ("normal", "suspicious", "fraud")
SUSPICIOUS, FRAUD = 1, 2

HOUR: Final = 1 / 24
MINUTE: Final = HOUR / 60
"""Times and durations are in days from the start."""


@dataclass
class Traffic:
    """One array for each column. A story starts from ordinary rows and overwrites what differs."""

    time: Floats
    user: Ints
    counterparty: Ints
    amount: Floats
    type: Ints
    city: Ints
    device: Ints
    device_id: Ints
    wifi: Mask
    failed: Mask
    label: Ints

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(vars(self))


@dataclass(frozen=True)
class Episodes:
    """Runs of rows that belong together. For each row: its episode, and its place in that."""

    count: int
    episode: Ints
    step: Ints
    last: Mask

    @classmethod
    def draw(cls, rng: np.random.Generator, count: int, shortest: int, longest: int) -> Self:
        lengths = rng.integers(shortest, longest + 1, count)
        episode = np.repeat(np.arange(count), lengths)
        step = np.arange(len(episode)) - (lengths.cumsum() - lengths)[episode]
        return cls(count, episode, step, step == lengths[episode] - 1)

    @property
    def rows(self) -> int:
        return len(self.episode)

    def times(self, rng: np.random.Generator, starts: Floats, gap: float) -> Floats:
        """Each row's time, where episodes begin at `starts` and differ in pace around `gap`."""
        pace = rng.lognormal(np.log(gap), 0.7, self.count)
        clock = rng.exponential(pace[self.episode]).cumsum()
        elapsed: Floats = clock - clock[self.step == 0][self.episode]
        return starts[self.episode] + elapsed

    def some(self, rng: np.random.Generator, share: float) -> Mask:
        """The rows of a random share of the episodes."""
        return (rng.random(self.count) < share)[self.episode]
