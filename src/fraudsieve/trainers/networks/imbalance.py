"""How rare classes get their say in training."""

import numpy as np
from torch import Tensor
from torch.nn.functional import cross_entropy

from fraudsieve.schema.arrays import Floats, Ints
from fraudsieve.trainers.contract import Rows
from fraudsieve.trainers.networks.network import NetworkSettings
from fraudsieve.trainers.rows import rare_rows

FOCUS = 2
"""The exponent of the focal loss."""
FEWEST_BATCHES = 30
MOST_ROWS = 65_536
ROWS_FOR_A_RARE_ONE = 20
"""An epoch is one pass, within these limits. The last makes it short where frauds are few: a whole
pass would repeat them so often that they were learned by heart before the first validation."""


def class_shares(y: Ints, weight: Floats, classes: int) -> Floats:
    """An absent class gets a share small enough never to be predicted."""
    shares: Floats = np.bincount(y, weight, minlength=classes) / weight.sum()
    return shares.clip(min=1e-12)


class Imbalance:
    """Raises each class's share to the power 1 - `balance`, so that 1 makes them all equal.

    "oversample" does so by repeating rows; "weights" and "focal" by weighting the loss.
    """

    def __init__(self, rows: Rows, classes: int, settings: NetworkSettings) -> None:
        self.focal = settings.imbalance == "focal"
        balance = 0 if settings.imbalance == "none" else settings.balance
        say = rows.weight * class_shares(rows.y, rows.weight, classes)[rows.y] ** -balance
        self.shares = class_shares(rows.y, say, classes)
        say, even = say / say.mean(), np.ones(len(say))
        oversample = settings.imbalance == "oversample"
        self.weight: Floats = even if oversample else say
        repeats = say if oversample else even
        self._ends = np.cumsum(repeats) / repeats.sum()
        length = min(len(say), MOST_ROWS, ROWS_FOR_A_RARE_ONE * rare_rows(rows))
        self.batches = max(length // settings.batch, FEWEST_BATCHES)
        self._batch = settings.batch

    def epoch(self, random: np.random.Generator) -> Ints:
        """(batches, batch) of row numbers, in which each row comes up its due times, within one."""
        count = self.batches * self._batch
        drawn = np.searchsorted(self._ends[:-1], (np.arange(count) + random.random()) / count)
        return random.permutation(drawn).reshape(self.batches, -1)

    def loss(self, logits: Tensor, y: Tensor, weight: Tensor) -> Tensor:
        losses = cross_entropy(logits, y, reduction="none")
        if self.focal:
            losses = losses * (1 - (-losses).exp()) ** FOCUS
        return (losses * weight).mean()
