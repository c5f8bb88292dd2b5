"""What training the teacher and training the student have in common."""

from collections.abc import Sequence

import torch

from fraudsieve.text.tokens import Tokens


def batches_by_length(texts: Sequence[Tokens], size: int) -> list[list[int]]:
    """Row numbers, with texts of like length together so that little of a batch is padding."""
    order = sorted(range(len(texts)), key=lambda row: len(texts[row].keys))
    return [order[start : start + size] for start in range(0, len(order), size)]


class Descent:
    """AdamW, with a rate for each module that peaks after a tenth of the steps and falls to 0."""

    def __init__(self, peaks: dict[torch.nn.Module, float], steps: int) -> None:
        groups = [{"params": module.parameters(), "lr": peak} for module, peak in peaks.items()]
        self._optimizer = torch.optim.AdamW(groups, fused=True)
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimizer, lambda step: min(10 * (step + 1) / steps, 1 - step / steps)
        )

    def step(self, loss: torch.Tensor) -> None:
        self._optimizer.zero_grad()
        torch.autograd.backward(loss)
        self._optimizer.step()
        self._schedule.step()
