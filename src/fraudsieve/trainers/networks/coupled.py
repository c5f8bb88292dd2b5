"""The parts of M-CMNNet after its transformer: bag pooling, coupled modules and prototypes."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import kl_div, one_hot, relu

from fraudsieve.trainers.networks import algebra
from fraudsieve.trainers.networks.network import Batch, Network
from fraudsieve.trainers.networks.tokens import GroupTokens
from fraudsieve.trainers.networks.transformer import GeometricTransformer, Size

EMBEDDING = 16
HEADS = 2
DISTILLED = 0.5
"""The share of a module's loss that comes from the whole network instead of the labels."""
TEMPERATURE = 3.0
ANCHOR = 0.1
"""How firmly each prototype is held to the mean of its class."""
OFFSET_PACE = 10
"""A class's offset has much further to go than any weight, in the same number of steps."""


class Geometry(nn.Module):
    """Gives each token learned points in space, and reads the transformer's invariant outputs."""

    def __init__(self, size: Size, blocks: int) -> None:
        super().__init__()
        self.points = nn.Linear(size.scalars, 3 * size.channels)
        self.transformer = GeometricTransformer(size, size, Size(1, size.scalars), HEADS, blocks)

    def forward(self, tokens: Tensor) -> Tensor:
        points = algebra.embed_point(self.points(tokens).unflatten(-1, (-1, 3)))
        invariants: Tensor = self.transformer(points, tokens)[1]
        return tokens + invariants


class InstanceAttention(nn.Module):
    """Multi-head attention among a bag's instances. Also gives the attention that each receives.

    Unlike the published layer it adds its input back, without which it trains slowly.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)

    def forward(self, bag: Tensor) -> tuple[Tensor, Tensor]:
        heads = torch.unflatten(relu(self.project(bag)), -1, (3 * HEADS, -1)).transpose(1, 2)
        query, key, value = heads.chunk(3, dim=1)
        weights = (query @ key.mT / key.shape[-1] ** 0.5).softmax(dim=-1)
        mixed = (weights @ value).transpose(1, 2).flatten(2)
        return bag + relu(self.out(mixed)), weights.mean(dim=(1, 2))


class Prototypes(nn.Module):
    """Evidence for a class is its offset less the squared distance to its prototype.

    Prototypes are learned, and held near the mean embedding of their class. Taking that mean from
    each batch, as published, is too noisy with a dozen frauds in it. Without offsets, normal rows
    would have to lie as deep on their side as frauds do, though some frauds look entirely normal.
    """

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.centres = nn.Parameter(0.3 * torch.randn(classes, EMBEDDING))
        self.offsets = nn.Parameter(torch.zeros(classes))

    def forward(self, embedding: Tensor) -> Tensor:
        return OFFSET_PACE * self.offsets - self.squared_distances(embedding)

    def squared_distances(self, embedding: Tensor) -> Tensor:
        return (embedding[:, None] - self.centres).square().sum(dim=-1)

    def drift(self, embedding: Tensor, y: Tensor) -> Tensor:
        """How far the prototypes are from their classes' means. An absent class adds nothing."""
        members = one_hot(y, len(self.centres)).to(embedding).T
        counts = members.sum(dim=1, keepdim=True)
        gaps = (members @ embedding - counts * self.centres) / (counts + 1)
        return gaps.square().mean(dim=1).sum()


class CoupledNetwork(Network):
    """Every module reads one shared summary of the bag, and its own share of the instances."""

    def __init__(
        self,
        tokens: GroupTokens,
        geometry: Geometry | None,
        attention: InstanceAttention | None,
        width: int,
        modules: int,
        classifier: Prototypes | nn.Linear,
    ) -> None:
        super().__init__()
        self.tokens, self.geometry, self.attention = tokens, geometry, attention
        if attention is not None:
            self.attended = tokens.names
        slots = len(tokens.names)
        self.slot_weights = nn.Parameter(torch.full((slots,), slots**-0.5))
        self.shared = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU())
        self.branches = nn.ModuleList(
            nn.Sequential(
                nn.Linear((2 + len(range(module, slots, modules))) * width, 2 * width),
                nn.ReLU(),
                nn.Linear(2 * width, EMBEDDING),
            )
            for module in range(modules)
        )
        self.mix = nn.Parameter(torch.zeros(modules))
        self.classifier = classifier

    def instances(self, inputs: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """(batch, slots, width), and the attention on each if there is any."""
        bag, _ = self.tokens(inputs)
        if self.geometry is not None:
            bag = self.geometry(bag)
        if self.attention is None:
            return bag, {}
        bag, received = self.attention(bag)
        return bag, {"attention": received}

    def opinions(self, bag: Tensor) -> list[Tensor]:
        """Each module's own embedding, (batch, EMBEDDING)."""
        summary = self.shared((bag * self.slot_weights[:, None]).sum(dim=1))
        return [
            branch(torch.cat([summary, bag[:, module :: len(self.branches)].flatten(1)], dim=1))
            for module, branch in enumerate(self.branches)
        ]

    def combine(self, opinions: list[Tensor]) -> Tensor:
        return (torch.stack(opinions, dim=1) * self.mix.softmax(dim=0)[:, None]).sum(dim=1)

    def forward(self, inputs: Tensor) -> dict[str, Tensor]:
        bag, found = self.instances(inputs)
        embedding = self.combine(self.opinions(bag))
        margins = self.classifier(embedding)
        if isinstance(self.classifier, Prototypes):
            found["distances"] = self.classifier.squared_distances(embedding).sqrt()
        return {"margins": margins, "embedding": embedding} | found

    def losses(self, batch: Batch) -> Iterator[Tensor]:
        """First one module, in rotation, learns from the whole; then the whole from the labels."""
        bag, _ = self.instances(batch.inputs)
        if len(self.branches) > 1:
            opinions = self.opinions(bag.detach())
            with torch.no_grad():
                teacher = (self.classifier(self.combine(opinions)) + batch.prior) / TEMPERATURE
            student = self.classifier(opinions[batch.number % len(opinions)]) + batch.prior
            softened = (student / TEMPERATURE).log_softmax(dim=1)
            gap = kl_div(
                softened, teacher.log_softmax(dim=1), reduction="batchmean", log_target=True
            )
            yield (1 - DISTILLED) * batch.loss(student) + DISTILLED * TEMPERATURE**2 * gap
        embedding = self.combine(self.opinions(bag))
        loss = batch.loss(self.classifier(embedding) + batch.prior)
        if isinstance(self.classifier, Prototypes):
            loss = loss + ANCHOR * self.classifier.drift(embedding, batch.y)
        yield loss
