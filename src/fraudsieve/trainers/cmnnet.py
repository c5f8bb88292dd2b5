"""M-CMNNet-NRO: a geometric algebra transformer and coupled modules over a row's field groups.

Its paper does not say how a record becomes multivectors. Here a learned map places each group in
space, so the transformer's symmetry has no business meaning. Unlike in the paper, the label is no
input and attention never crosses rows. NRBO refines only the last weights, after gradient descent.
"""

from typing import Annotated

import msgspec
import numpy as np
import torch
from torch import nn
from torch.nn.utils import parameters_to_vector

from fraudsieve.schema.arrays import Floats
from fraudsieve.schema.spec import Setting
from fraudsieve.trainers.contract import Fitted, Task
from fraudsieve.trainers.inputs import Layout
from fraudsieve.trainers.networks.coupled import (
    EMBEDDING,
    HEADS,
    CoupledNetwork,
    Geometry,
    InstanceAttention,
    Prototypes,
)
from fraudsieve.trainers.networks.fitting import fit_network
from fraudsieve.trainers.networks.loop import Loop
from fraudsieve.trainers.networks.network import Count, NetworkSettings, in_blocks
from fraudsieve.trainers.networks.tokens import GroupTokens
from fraudsieve.trainers.networks.transformer import Size
from fraudsieve.trainers.nrbo import minimise
from fraudsieve.trainers.rows import log_loss

MODULES = 3
TUNING_ROWS = 6_000
REACH = 0.25
"""How far NRBO may move each weight."""


class Settings(NetworkSettings, frozen=True):
    epochs: Count = 12
    groups: Count = 4
    width: Annotated[Count, msgspec.Meta(multiple_of=HEADS)] = 32
    channels: Count = 4
    blocks: Count = 1
    transformer: bool = True
    attention: bool = True
    coupled: bool = True
    prototypes: bool = True
    nrbo: bool = True


def fit(task: Task) -> Fitted:
    settings = task.read_settings(Settings)
    wanted = task.earlier.settings["nrbo"] if task.earlier else settings.nrbo
    return fit_network(task, settings, build, refine if wanted else lambda *_: {"nrbo": False})


def build(task: Task, settings: Settings, layout: Layout) -> CoupledNetwork:
    width = settings.width
    return CoupledNetwork(
        GroupTokens(task.features, layout, settings.groups, width),
        Geometry(Size(settings.channels, width), settings.blocks) if settings.transformer else None,
        InstanceAttention(width) if settings.attention else None,
        width,
        MODULES if settings.coupled else 1,
        Prototypes(task.classes) if settings.prototypes else nn.Linear(EMBEDDING, task.classes),
    )


@torch.no_grad()
def refine(network: CoupledNetwork, loop: Loop) -> dict[str, Setting]:
    """Search offsets to the modules' mix and to the classifier, on cached training embeddings.

    The offsets are dropped if they do worse on validation rows.
    """
    rows = loop.sample(loop.task.train, TUNING_ROWS)
    opinions = network.opinions(in_blocks(lambda x: network.instances(x)[0], loop.tensor(rows.x)))
    weights = [network.mix, *network.classifier.parameters()]
    trained = parameters_to_vector(weights)

    def shift(offsets: Floats) -> None:
        moved = torch.split(trained + loop.tensor(offsets), [weight.numel() for weight in weights])
        for weight, values in zip(weights, moved, strict=True):
            weight.copy_(values.view_as(weight))

    def tuning_loss(offsets: Floats) -> float:
        shift(offsets)
        evidence = network.classifier(network.combine(opinions))
        return log_loss(evidence.cpu().numpy() + loop.prior, rows)

    def validation_loss(offsets: Floats) -> float:
        shift(offsets)
        return log_loss(loop.margins(loop.unseen.x), loop.unseen) if loop.unseen else 0.0

    none = np.zeros(len(trained))
    found = minimise(
        tuning_loss,
        none - REACH,
        none + REACH,
        population=20,
        iterations=40,
        start=none,
        seed=loop.task.seed,
    )
    helps = validation_loss(found.point) <= validation_loss(none)
    shift(found.point if helps else none)
    return {"nrbo": helps}
