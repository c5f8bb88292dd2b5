"""What the training loop and the export ask of every network."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
import torch
from torch import Tensor, nn

Count = Annotated[int, msgspec.Meta(ge=1, le=1024)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class NetworkSettings(msgspec.Struct, frozen=True):
    """The settings that all networks have. docs/models.md says what each does."""

    features: Count = 48
    epochs: Count = 20
    patience: Count = 5
    batch: Annotated[int, msgspec.Meta(ge=8, le=65_536)] = 256
    rate: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.004
    decay: Share = 0.05
    imbalance: Literal["oversample", "weights", "focal", "none"] = "oversample"
    balance: Share = 0.5
    noise: Share = 0.0
    device: Literal["auto", "cpu"] = "auto"


@dataclass(frozen=True)
class Batch:
    """`loss` compares logits with the labels `y`. `prior` is the log of each class's share of the
    training signal, which is added to a network's evidence to make those logits."""

    number: int
    inputs: Tensor
    y: Tensor
    prior: Tensor
    loss: Callable[[Tensor], Tensor]


class Network(nn.Module):
    """`forward` maps (batch, terms) to named tensors, each (batch, n).

    "margins" is the evidence for each class, as if all were equally common, and "embedding" is
    what that was read from. "attention" (over `attended`) and "distances" are optional.
    """

    attended: Sequence[str] = ()

    def losses(self, batch: Batch) -> Iterator[Tensor]:
        """The loop takes one step of the optimiser on each loss before it asks for the next."""
        yield batch.loss(self(batch.inputs)["margins"] + batch.prior)


@torch.no_grad()
def in_blocks(function: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    """Apply a part of a network to many rows, with little memory."""
    return torch.cat([function(block) for block in torch.split(inputs, 512)])
