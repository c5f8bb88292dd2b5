"""The geometric algebra transformer: layers that commute with rotations, translations and mirrors.

Each item carries multivector channels x, (batch, items, channels, 16), and scalar channels s,
(batch, items, scalars). Attention runs over the items of one example, never across a batch.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, pad

from fraudsieve.trainers.networks import algebra

Items = tuple[Tensor, Tensor]

BASIS_VARIANCES = (1, 4, 6, 2, 0.5, 0.5, 1.5, 1.5, 0.5)
"""Initial variances of the weights of the nine basic maps, which give each slot a like variance."""


class Size(NamedTuple):
    channels: int
    scalars: int


class EquivariantLinear(nn.Module):
    """Scalars and the bias meet the multivectors in slot 0 alone, the only invariant one."""

    def __init__(self, given: Size, made: Size, gain: float = 1.0) -> None:
        super().__init__()
        self.made = made
        bound = gain * (torch.tensor(BASIS_VARIANCES) / given.channels).sqrt()
        bound[0] /= 2**0.5
        self.weight = nn.Parameter(bound * (2 * torch.rand(given.channels, made.channels, 9) - 1))
        self.to_channels = nn.Parameter(torch.empty(given.scalars, made.channels))
        bound_in = gain / (2 * given.scalars) ** 0.5
        nn.init.uniform_(self.to_channels, -bound_in, bound_in)
        self.bias = nn.Parameter(torch.zeros(made.channels))
        self.to_scalars = nn.Linear(given.channels + given.scalars, made.scalars)

    def forward(self, x: Tensor, s: Tensor) -> Items:
        # One dense matrix costs more multiplications than nine sparse maps, and far less time.
        dense = torch.einsum("coa,aij->cioj", self.weight, algebra.LINEAR_BASIS.to(x))
        into_slot_0 = pad(self.to_channels.unsqueeze(-1), (0, 15)).flatten(1)
        matrix = torch.cat([dense.flatten(2).flatten(0, 1), into_slot_0])
        bias = pad(self.bias.unsqueeze(-1), (0, 15)).flatten()
        y = torch.cat([x.flatten(-2), s], dim=-1) @ matrix + bias
        invariants = torch.cat([x[..., 0], s], dim=-1)
        return torch.unflatten(y, -1, (self.made.channels, 16)), self.to_scalars(invariants)


class GeometricAttention(nn.Module):
    """Distance-aware attention. The heads share one set of keys and values."""

    def __init__(self, size: Size, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.head = Size(max(size.channels // heads, 1), max(size.scalars // heads, 4))
        self.project = EquivariantLinear(size, Size(*(n * (heads + 2) for n in self.head)))
        self.log_closeness = nn.Parameter(torch.zeros(heads, self.head.channels, 1))
        self.out = EquivariantLinear(Size(*(n * heads for n in self.head)), size, gain=0.1)

    def forward(self, x: Tensor, s: Tensor) -> Items:
        x, s = self.project(x, s)
        parts = [self.heads, 1, 1]
        query_x, key_x, value_x = x.unflatten(2, (-1, self.head.channels)).split(parts, dim=2)
        query_s, key_s, value_s = s.unflatten(2, (-1, self.head.scalars)).split(parts, dim=2)
        query = _side_by_side(algebra.query_features(query_x, self.log_closeness.exp()), query_s)
        key = _side_by_side(algebra.key_features(key_x), key_s)
        weights = (query @ key.mT / key.shape[-1] ** 0.5).softmax(dim=-1)
        mixed = (weights @ _side_by_side(value_x, value_s)).unflatten(1, (-1, self.heads))
        x, s = mixed.split([16 * self.head.channels, self.head.scalars], dim=-1)
        output: Items = self.out(x.flatten(2).unflatten(2, (-1, 16)), s.flatten(2))
        return output


def _side_by_side(x: Tensor, s: Tensor) -> Tensor:
    """(batch, items, heads, channels, n) and its scalars as (batch, items * heads, width)."""
    return torch.cat([x.flatten(-2), s], dim=-1).flatten(1, 2)


class GeometricMLP(nn.Module):
    """Geometric products and joins of channels, then a gated linear layer."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        channels, scalars = size
        self.factors = EquivariantLinear(size, Size(4 * channels, scalars))
        with torch.no_grad():
            # The right-hand factor starts near 1, so that the product starts near the identity.
            right = slice(channels, 2 * channels)
            self.factors.weight[:, right] /= 2
            self.factors.to_channels[:, right] /= 2
            self.factors.bias[right] = 1
        wide = Size(2 * channels, 2 * scalars)
        self.hidden = EquivariantLinear(Size(2 * channels, scalars), wide)
        self.out = EquivariantLinear(wide, size)

    def forward(self, x: Tensor, s: Tensor, reference: Tensor) -> Items:
        x, s = self.factors(x, s)
        a, b, c, d = x.chunk(4, dim=-2)
        x = torch.cat([algebra.geometric_product(a, b), algebra.join(c, d, reference)], dim=-2)
        x, s = self.hidden(x, s)
        output: Items = self.out(algebra.gate(x), gelu(s))
        return output


class Block(nn.Module):
    def __init__(self, size: Size, heads: int) -> None:
        super().__init__()
        self.attention = GeometricAttention(size, heads)
        self.mlp = GeometricMLP(size)

    def forward(self, x: Tensor, s: Tensor, reference: Tensor) -> Items:
        dx, ds = self.attention(algebra.normalise(x), layer_norm(s, s.shape[-1:]))
        x, s = x + dx, s + ds
        dx, ds = self.mlp(algebra.normalise(x), layer_norm(s, s.shape[-1:]), reference)
        return x + dx, s + ds


class GeometricTransformer(nn.Module):
    def __init__(self, given: Size, hidden: Size, made: Size, heads: int, blocks: int) -> None:
        super().__init__()
        self.first = EquivariantLinear(given, hidden)
        self.blocks = nn.ModuleList(Block(hidden, heads) for _ in range(blocks))
        self.last = EquivariantLinear(hidden, made)

    def forward(self, x: Tensor, s: Tensor) -> Items:
        reference = x.mean(dim=(1, 2), keepdim=True)
        x, s = self.first(x, s)
        for block in self.blocks:
            x, s = block(x, s, reference)
        output: Items = self.last(x, s)
        return output
