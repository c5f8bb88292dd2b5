"""The one training loop: gradient descent with averaged weights, stopped on validation rows."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial

import numpy as np
import torch
from torch import Tensor

from fraudsieve.schema.arrays import Floats, Matrix, Records
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.findings import Epoch
from fraudsieve.scorers.terms import single_term_values
from fraudsieve.trainers.contract import Rows, Task
from fraudsieve.trainers.networks.imbalance import Imbalance, class_shares
from fraudsieve.trainers.networks.network import Batch, Network, NetworkSettings, in_blocks
from fraudsieve.trainers.noise import Noise
from fraudsieve.trainers.rows import curve_point, thinned

TRAIN_SAMPLE, VALIDATION_SAMPLE = 3_000, 10_000
"""How many weighted rows measure the learning curve after each epoch."""


class Loop:
    """Trains `network` in place. `prior` turns its evidence into margins at the natural rate."""

    def __init__(
        self, network: Network, terms: Records, task: Task, settings: NetworkSettings
    ) -> None:
        gpu = settings.device == "auto" and torch.cuda.is_available()
        self.device = torch.device("cuda" if gpu else "cpu")
        self.network = network.to(self.device).eval()
        self.terms, self.task, self.settings = terms, task, settings
        self.prior = np.log(class_shares(task.train.y, task.train.weight, task.classes))
        self._random = np.random.default_rng(task.seed)
        self._imbalance = Imbalance(task.train, task.classes, settings)
        self._noise = Noise.measure(task.features, task.train.x) if settings.noise else None
        self.seen = self.sample(task.train, TRAIN_SAMPLE)
        self.unseen = task.validation and self.sample(task.validation, VALIDATION_SAMPLE)

    def run(self, epochs: int, rate: float) -> list[Epoch]:
        """Leaves the network as it was after its best epoch, or its last without validation."""
        # `learner` takes the steps, and the network follows as a running average of it.
        learner = deepcopy(self.network).train()
        optimiser = torch.optim.AdamW(
            learner.parameters(), rate, weight_decay=self.settings.decay, fused=True
        )
        batches = self._imbalance.batches
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, rate, epochs * batches, pct_start=0.1, cycle_momentum=False
        )
        curve: list[Epoch] = []
        kept = self.network.state_dict()
        for epoch in range(epochs):
            for batch in self._batches(epoch * batches):
                for loss in learner.losses(batch):
                    optimiser.zero_grad()
                    torch.autograd.backward(loss)
                    torch.nn.utils.clip_grad_norm_(learner.parameters(), 1.0, foreach=True)
                    optimiser.step()
                schedule.step()
                _follow(self.network, learner, max(2 / batches, 4 / (batch.number + 4)))
                self.task.progress("Fitting", batch.number / (epochs * batches))
            curve.append(curve_point(epoch + 1, self.margins, self.seen, self.unseen))
            if not np.isfinite(curve[-1].train_loss or 0):
                raise InputError("The network's training diverged; lower its setting 'rate'.")
            waited = epoch + 1 - best_epoch(curve)
            if waited == 0:
                kept = deepcopy(self.network.state_dict())
            elif waited >= self.settings.patience:
                break
        self.network.load_state_dict(kept)
        return curve

    def margins(self, inputs: Matrix) -> Floats:
        evidence = in_blocks(lambda block: self.network(block)["margins"], self.tensor(inputs))
        margins: Floats = evidence.cpu().numpy() + self.prior
        return margins

    def sample(self, rows: Rows, most: int) -> Rows:
        """A weighted sample, encoded, and with the noise that training has."""
        rows = thinned(rows, most, self.task.seed)
        return Rows(self._encode(rows.x), rows.y, rows.weight)

    def tensor(self, array: Records) -> Tensor:
        return torch.tensor(array, device=self.device)

    def _encode(self, rows: Matrix) -> Matrix:
        if self._noise is not None:
            rows = self._noise.mix(rows, self.settings.noise, self._random)
        return single_term_values(self.terms, rows)

    def _batches(self, first: int) -> Iterator[Batch]:
        rows, imbalance = self.task.train, self._imbalance
        prior = self.tensor(np.log(imbalance.shares).astype(np.float32))
        for number, picked in enumerate(imbalance.epoch(self._random), first):
            y, weight = self.tensor(rows.y[picked]), self.tensor(imbalance.weight[picked]).float()
            inputs = self.tensor(self._encode(rows.x[picked]))
            yield Batch(number, inputs, y, prior, partial(imbalance.loss, y=y, weight=weight))


def best_epoch(curve: list[Epoch]) -> int:
    return min(reversed(curve), key=lambda point: point.validation_loss or 0.0).number


@torch.no_grad()
def _follow(average: Network, learner: Network, pace: float) -> None:
    ours, theirs = ([*net.parameters(), *net.buffers()] for net in (average, learner))
    for mine, latest in zip(ours, theirs, strict=True):
        if mine.is_floating_point():
            mine.lerp_(latest, pace)
