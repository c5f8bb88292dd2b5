"""The parts of M-CMNNet after its transformer: bag pooling, coupled modules and prototypes."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import kl_div, one_hot, relu

from fraudsieve.trainers.networks import algebra
from fraudsieve.trainers.networks.network import Batch, Network, in_blocks
from fraudsieve.trainers.networks.tokens import GroupTokens
from fraudsieve.trainers.networks.transformer import GeometricTransformer, Size

EMBEDDING = 16
HEADS = 2
DISTILLED = 0.5
"""The share of a module's loss that comes from the whole network instead of the labels."""
TEMPERATURE = 3.0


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
    """Evidence for a class is minus the squared distance to the mean embedding of its rows."""

    centres: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(classes, EMBEDDING))

    def forward(self, embedding: Tensor) -> Tensor:
        return _closeness(embedding, self.centres)

    def episode(self, embedding: Tensor, y: Tensor) -> Tensor:
        """Evidence in training: each half of the batch is the support of the other's queries."""
        (left, right), (left_y, right_y) = embedding.tensor_split(2), y.tensor_split(2)
        for_left, for_right = self.means(right, right_y), self.means(left, left_y)
        return torch.cat([_closeness(left, for_left), _closeness(right, for_right)])

    def means(self, embedding: Tensor, y: Tensor) -> Tensor:
        """The stored centre counts as one more row, so that a class may be absent."""
        members = one_hot(y, len(self.centres)).to(embedding).T
        return (members @ embedding + self.centres) / (members.sum(dim=1, keepdim=True) + 1)


def _closeness(embedding: Tensor, centres: Tensor) -> Tensor:
    return -(embedding[:, None] - centres).square().sum(dim=-1)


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
            found["distances"] = (-margins).sqrt()
        return {"margins": margins, "embedding": embedding} | found

    def losses(self, batch: Batch) -> Iterator[Tensor]:
        """First one module, in rotation, learns from the whole; then the whole from the labels."""
        bag, _ = self.instances(batch.inputs)
        if len(self.branches) > 1:
            opinions = self.opinions(bag.detach())
            with torch.no_grad():
                teacher = self._logits(self.combine(opinions), batch) / TEMPERATURE
            student = self._logits(opinions[batch.number % len(opinions)], batch)
            softened = (student / TEMPERATURE).log_softmax(dim=1)
            gap = kl_div(
                softened, teacher.log_softmax(dim=1), reduction="batchmean", log_target=True
            )
            yield (1 - DISTILLED) * batch.loss(student) + DISTILLED * TEMPERATURE**2 * gap
        embedding = self.combine(self.opinions(bag))
        yield batch.loss(self._logits(embedding, batch))
        if isinstance(self.classifier, Prototypes):
            self.classifier.centres.lerp_(self.classifier.means(embedding.detach(), batch.y), 0.2)

    def settle(self, inputs: Tensor, y: Tensor) -> None:
        if isinstance(self.classifier, Prototypes):
            embedding = in_blocks(lambda block: self(block)["embedding"], inputs)
            self.classifier.centres.copy_(self.classifier.means(embedding, y))

    def _logits(self, embedding: Tensor, batch: Batch) -> Tensor:
        if isinstance(self.classifier, Prototypes):
            return self.classifier.episode(embedding, batch.y) + batch.prior
        evidence: Tensor = self.classifier(embedding)
        return evidence + batch.prior
