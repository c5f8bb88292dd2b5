import numpy as np
import pytest

from fraudsieve import InputError
from fraudsieve.policy.choice import choose_policy
from fraudsieve.policy.thresholds import NO_REVIEWS, Policy
from fraudsieve.schema.records import ACTIONS, ALLOW, BLOCK, REVIEW
from fraudsieve.schema.spec import Spec


def calibrated(rows=40_000, sharpness=3.0):
    random = np.random.default_rng(0)
    chance = 1 / (1 + np.exp(7 - sharpness * random.normal(size=rows)))
    truth = (random.random(rows) < chance).astype(np.int64)
    return np.stack([1 - chance, chance], axis=1), truth, random.lognormal(4, 1, rows)


def actions_under(rows=None, **flags):
    probabilities, truth, amounts = rows or calibrated()
    policy = choose_policy(Spec(amount="amount", **flags), probabilities, truth, amounts)
    return policy.act(probabilities, amounts), truth, amounts


def test_without_costs_it_reviews_a_small_share_and_blocks_only_near_certainty():
    actions, truth, _ = actions_under(calibrated(sharpness=3.2))
    assert 0.01 <= np.mean(actions == REVIEW) < 0.015
    assert truth[actions == BLOCK].mean() >= 0.95


def test_a_weak_model_never_blocks():
    assert BLOCK not in actions_under(calibrated(sharpness=1.5))[0]


@pytest.mark.parametrize("costs", [{}, {"review_cost": 0.01}, {"false_block_cost": 50.0}])
@pytest.mark.parametrize("rate", [0.0, 0.002])
def test_the_review_rate_is_a_cap(costs, rate):
    assert np.mean(actions_under(review_rate=rate, **costs)[0] == REVIEW) == pytest.approx(rate)


def test_costs_beat_the_default_in_money():
    def cost(actions, truth, amounts):
        lost = amounts[(actions == ALLOW) & (truth == 1)].sum()
        return lost + 2 * np.sum(actions == REVIEW) + 30 * np.sum((actions == BLOCK) & (truth == 0))

    assert cost(*actions_under(review_cost=2.0, false_block_cost=30.0)) < 0.8 * cost(
        *actions_under()
    )


@pytest.mark.parametrize(
    ("chances", "amount", "action"),
    [
        ((0.99, 0, 0.01), 100, "allow"),
        ((0.99, 0, 0.01), -10_000, "review"),
        ((0.01, 0, 0.99), 10_000, "block"),
        ((0.01, 0, 0.99), np.nan, "block"),
        ((0.01, 0, 0.99), 0.1, "allow"),
        ((0, 1, 0), 10_000, "review"),
    ],
)
def test_the_cheapest_action_by_hand(chances, amount, action):
    policy = Policy(review_above=5, false_block_cost=40, typical_amount=50)
    assert ACTIONS[policy.act(np.array([chances], float), np.array([amount], float))[0]] == action


def test_suspicious_is_reviewed_but_an_attack_type_is_blocked():
    truth = np.repeat([0, 1, 2], [900, 50, 50])
    rows = (np.eye(3)[truth] * 0.997 + 0.001, truth, np.ones(1000))
    assert actions_under(rows)[0].tolist() == truth.tolist()
    assert set(actions_under(rows, ordered=False)[0][900:]) == {BLOCK}


def test_costs_need_an_amount():
    with pytest.raises(InputError, match="--amount"):
        choose_policy(Spec(review_cost=1.0), *calibrated(100))


def test_a_policy_is_described_as_it_is():
    assert "validation" in Policy(0.1).describe()
    assert Policy(NO_REVIEWS).describe(trained=False) == "Never review. Never block."
    assert Policy(5, 0.9, 40, 50).describe().lower().count("block") == 2
