import pytest
import torch
from torch.testing import assert_close

from fraudsieve.trainers.networks import algebra
from fraudsieve.trainers.networks.transformer import (
    Block,
    EquivariantLinear,
    GeometricAttention,
    GeometricMLP,
    GeometricTransformer,
    Size,
)
from tests.trainers.networks.motions import act, normal, random_motion

SIZE = Size(4, 6)
X, S = normal(3, 5, 4, 16), normal(3, 5, 6, seed=1)


def shaken(layer):
    """With no weight left at a starting value of 0 or 1, which could hide a fault."""
    for number, weight in enumerate(layer.double().parameters()):
        weight.data = 0.3 * normal(*weight.shape, seed=number)
    return layer


def with_reference(layer):
    return lambda x, s: layer(x, s, x.mean(dim=(1, 2), keepdim=True))


NETWORK = shaken(GeometricTransformer(SIZE, Size(6, 8), Size(2, 3), heads=2, blocks=2))
LAYERS = {
    "gate": lambda x, s: (algebra.gate(x), s),
    "norm": lambda x, s: (algebra.normalise(x), s),
    "linear": shaken(EquivariantLinear(SIZE, Size(3, 2))),
    "attention": shaken(GeometricAttention(SIZE, heads=2)),
    "mlp": with_reference(shaken(GeometricMLP(SIZE))),
    "block": with_reference(shaken(Block(SIZE, heads=2))),
    "network": NETWORK,
}


def check_equivariance(layer, mirrors):
    motion, odd = random_motion(mirrors), mirrors % 2 == 1
    x, s = layer(X, S)
    assert_close(layer(act(motion, X, odd), S), (act(motion, x, odd), s), rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("mirrors", [1, 2, 3, 4])
@pytest.mark.parametrize("name", LAYERS)
def test_layers_are_equivariant(name, mirrors):
    check_equivariance(LAYERS[name], mirrors)


def test_a_bias_on_a_vector_slot_fails_the_check():
    def wrong(x, s):
        x, s = LAYERS["linear"](x, s)
        return x + 1e-3 * torch.eye(16)[2], s

    with pytest.raises(AssertionError):
        check_equivariance(wrong, 2)


def test_a_join_with_a_fixed_reference_fails_the_check_only_in_a_mirror():
    def fixed(x, s):
        return algebra.join(x, x.flip(-2), torch.ones(16)), s

    check_equivariance(fixed, 2)
    with pytest.raises(AssertionError):
        check_equivariance(fixed, 3)


def test_permuting_items_permutes_outputs():
    order = [3, 0, 4, 1, 2]
    assert_close(NETWORK(X[:, order], S[:, order]), [part[:, order] for part in NETWORK(X, S)])


def test_an_example_does_not_depend_on_its_batch():
    assert_close(NETWORK(X[1:2], S[1:2]), [part[1:2] for part in NETWORK(X, S)])


def test_the_invariant_outputs_see_the_geometry():
    moved = X.clone()
    moved[:, 0] = act(random_motion(2), X[:, 0])
    assert (NETWORK(moved, S)[1] - NETWORK(X, S)[1]).abs().max() > 1e-3
