import math

import pytest
import torch
from torch.testing import assert_close

from fraudsieve.trainers.networks import algebra
from fraudsieve.trainers.networks.algebra import embed_point, geometric_product, join
from tests.trainers.networks.motions import act, normal

NAMES = ["e" + "".join(map(str, blade)) for blade in algebra.BLADES]


def vector(**parts):
    """A multivector from its blades; `e` is the scalar."""
    return torch.tensor([parts.get(name, 0) for name in NAMES], dtype=torch.float64)


def point(*position):
    return embed_point(torch.tensor(position, dtype=torch.float64))


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("e1", "e2", {"e12": 1}),
        ("e2", "e1", {"e12": -1}),
        ("e12", "e12", {"e": -1}),
        ("e01", "e01", {}),
        ("e123", "e123", {"e": -1}),
        ("e01", "e123", {"e023": 1}),
    ],
)
def test_products_of_blades(left, right, expected):
    assert_close(geometric_product(vector(**{left: 1}), vector(**{right: 1})), vector(**expected))


def test_the_tables_have_the_known_number_of_entries():
    assert (algebra.GEOMETRIC.count_nonzero(), algebra.OUTER.count_nonzero()) == (192, 81)


def test_the_dual_is_the_signed_complement():
    signs = [1, 1, -1, 1, -1, 1, -1, 1, 1, -1, 1, 1, -1, 1, -1, 1]
    assert algebra.DUAL.flip(1).diagonal().tolist() == signs


def test_the_product_is_associative():
    x, y, z = normal(3, 16)
    left = geometric_product(geometric_product(x, y), z)
    assert_close(left, geometric_product(x, geometric_product(y, z)))


def test_a_point_has_the_standard_slots():
    assert_close(point(1, 2, 3), vector(e123=1, e023=-1, e013=2, e012=-3))


def test_a_translation_moves_points_and_planes():
    translation = vector(e=1, e01=-1.5)
    assert_close(act(translation, point(0, 0, 0)), point(3, 0, 0))
    assert_close(act(translation, vector(e1=1)), vector(e1=1, e0=-3))


def test_a_quarter_turn_takes_e1_to_e2():
    turn = vector(e=math.sqrt(0.5), e12=-math.sqrt(0.5))
    assert_close(act(turn, vector(e1=1)), vector(e2=1))


def test_a_mirror_negates_the_mirrored_point():
    assert_close(act(vector(e1=1), point(1, 2, 3), odd=True), -point(-1, 2, 3))


def test_the_join_of_two_points_is_their_line_and_as_long_as_their_distance():
    origin = point(0, 0, 0)
    assert_close(join(origin, point(1, 0, 0), origin), vector(e23=1))
    line = join(point(1, 1, 1), point(4, 5, 1), origin)
    assert algebra.inner_product(line, line).item() == pytest.approx(25)


def test_attention_scores_two_points_by_minus_their_squared_distance():
    query = algebra.query_features(point(1, 1, 1), torch.ones(1))
    score = query @ algebra.key_features(point(4, 5, 1))
    assert score.item() == pytest.approx(-25 / 1.001**4)
