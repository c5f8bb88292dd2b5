"""The one-dimensional CNN with a residual block and channel attention."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu

from fraudsieve.trainers.networks.network import Network


class Convolution(nn.Module):
    """Width 3, then batch normalisation, on (batch, steps, channels).

    It is written as one matrix product over each step and its neighbours. On sequences this
    short, that is faster than the convolution kernels of both PyTorch and ONNX Runtime.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.filters = nn.Linear(3 * width, width, bias=False)
        self.norm = nn.BatchNorm1d(width)

    def forward(self, steps: Tensor) -> Tensor:
        padded = pad(steps, (0, 0, 1, 1))
        windows = torch.cat([padded[:, :-2], steps, padded[:, 2:]], dim=-1)
        filtered: Tensor = self.norm(self.filters(windows.flatten(0, 1)))
        return filtered.view_as(steps)


class ResidualCNN(Network):
    def __init__(
        self, tokens: nn.Module, width: int, classes: int, residual: bool, attention: bool
    ) -> None:
        super().__init__()
        self.tokens = tokens
        self.stem = nn.Sequential(Convolution(width), nn.ReLU(), Convolution(width), nn.ReLU())
        self.residual = (
            nn.Sequential(Convolution(width), nn.ReLU(), Convolution(width)) if residual else None
        )
        self.attention = nn.Linear(width, width) if attention else None
        if attention:
            self.attended = [f"channel {channel + 1}" for channel in range(width)]
        self.output = nn.Linear(width, classes)

    def forward(self, inputs: Tensor) -> dict[str, Tensor]:
        steps, real = self.tokens(inputs)
        steps = self.stem(steps)
        if self.residual is not None:
            steps = relu(steps + self.residual(steps))
        pooled = (real.mT @ steps)[:, 0] / real.sum(dim=1)
        found = {}
        if self.attention is not None:
            found["attention"] = self.attention(pooled).softmax(dim=-1)
            # Scaled so that even attention changes nothing.
            pooled = pooled * found["attention"] * pooled.shape[-1]
        return {"margins": self.output(pooled), "embedding": pooled} | found
