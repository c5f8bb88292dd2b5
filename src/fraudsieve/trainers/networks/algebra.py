"""The projective geometric algebra G(3,0,1), in which e0 squares to 0 and e1, e2, e3 to 1.

A multivector is the last axis of a tensor: 16 numbers in the order of `BLADES`. Nothing here has
weights, and every function keeps the precision and device of its arguments.
"""

from itertools import combinations, product

import torch
from torch import Tensor

BLADES = [blade for grade in range(5) for blade in combinations(range(4), grade)]
"""1 | e0 e1 e2 e3 | e01 e02 e03 e12 e13 e23 | e012 e013 e023 e123 | e0123."""
E123 = BLADES.index((1, 2, 3))
GRADES = torch.tensor([len(blade) for blade in BLADES])
EUCLIDEAN = torch.tensor([0 not in blade for blade in BLADES], dtype=torch.float64)
"""1 for the blades without e0: the only ones that have a length."""


def _table(vanishing: set[int]) -> Tensor:
    """(16, 16, 16): each product of two blades. It is 0 if they share a `vanishing` generator."""
    table = torch.zeros(16, 16, 16, dtype=torch.float64)
    for (i, left), (j, right) in product(enumerate(BLADES), repeat=2):
        if not vanishing & set(left) & set(right):
            swaps = sum(a > b for a in left for b in right)
            table[i, j, BLADES.index(tuple(sorted(set(left) ^ set(right))))] = (-1) ** swaps
    return table


GEOMETRIC = _table({0})
OUTER = _table({0, 1, 2, 3})
DUAL = OUTER[:, :, -1]
"""(16, 16): row i is the blade whose outer product with blade i is e0123."""
JOIN = torch.einsum("ia,jb,abc,ck->ijk", DUAL, DUAL, OUTER, DUAL)


def _linear_basis() -> Tensor:
    keep = [torch.diag(GRADES.eq(grade).double()) for grade in range(5)]
    maps = torch.stack(keep + [one @ GEOMETRIC[BLADES.index((0,))] for one in keep[:4]])
    return maps / maps.square().sum(dim=(1, 2), keepdim=True).sqrt()


LINEAR_BASIS = _linear_basis()
"""(9, 16 in, 16 out): all equivariant linear maps. Five keep a grade; four also multiply by e0."""


def _bilinear(table: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return (x.unsqueeze(-1) * y.unsqueeze(-2)).flatten(-2) @ table.flatten(0, 1).to(x)


def geometric_product(x: Tensor, y: Tensor) -> Tensor:
    return _bilinear(GEOMETRIC, x, y)


def join(x: Tensor, y: Tensor, reference: Tensor) -> Tensor:
    """dual(dual(x) ^ dual(y)), such as the line through two points.

    The reference's e123 part changes sign in a mirror, which makes the result equivariant there.
    """
    return reference[..., E123 : E123 + 1] * _bilinear(JOIN, x, y)


def inner_product(x: Tensor, y: Tensor) -> Tensor:
    """(..., 1): unchanged by any rotation, translation or mirror of both."""
    return (x * y) @ EUCLIDEAN.to(x)[:, None]


def embed_point(position: Tensor) -> Tensor:
    """(..., 3) to (..., 16): e123 - x e023 + y e013 - z e012."""
    # Without e0, each axis's dual is that signed blade; the dual of e0 is the origin.
    return position @ DUAL[2:5].to(position) + DUAL[1].to(position)


def gate(x: Tensor) -> Tensor:
    """The nonlinearity: each multivector times the GELU of its scalar part."""
    return torch.nn.functional.gelu(x[..., :1], approximate="tanh") * x


def normalise(x: Tensor) -> Tensor:
    """(..., channels, 16) to a mean square of 1. The floor spares those with hardly any length."""
    return x * inner_product(x, x).mean(dim=-2, keepdim=True).clamp(min=0.01).rsqrt()


def query_features(x: Tensor, closeness: Tensor) -> Tensor:
    """(..., 12), whose dot product with `key_features` is the attention score of two multivectors.

    That is their inner product without e123, less `closeness` times the squared distance between
    their point parts, which the inner product cannot see.
    """
    flat, square, weight, moment = _attention_parts(x)
    return torch.cat([flat, closeness * torch.cat([square, weight, moment], dim=-1)], dim=-1)


def key_features(x: Tensor) -> Tensor:
    flat, square, weight, moment = _attention_parts(x)
    return torch.cat([flat, -weight, -square, 2 * moment], dim=-1)


_FLAT = torch.diag(EUCLIDEAN)[:, :E123][:, EUCLIDEAN[:E123] > 0]


def _attention_parts(x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    mass = x[..., E123 : E123 + 1]
    # A soft 1 / mass, which stays below 16 for a multivector that is hardly a point.
    inverse = mass / (mass * mass + 1e-3)
    place, mass = inverse * x[..., E123 - 3 : E123], inverse * mass
    return x @ _FLAT.to(x), (place * place).sum(dim=-1, keepdim=True), mass * mass, mass * place
