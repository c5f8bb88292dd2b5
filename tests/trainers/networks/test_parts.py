from functools import partial

import numpy as np
import pytest
import torch
from torch.nn.functional import conv1d, cross_entropy
from torch.testing import assert_close

from fraudsieve.schema.feature import Feature
from fraudsieve.scorers.terms import single_term_values
from fraudsieve.trainers import cmnnet, rescnn
from fraudsieve.trainers.contract import Task
from fraudsieve.trainers.inputs import choose_layout
from fraudsieve.trainers.networks.coupled import EMBEDDING, Prototypes
from fraudsieve.trainers.networks.network import Batch
from fraudsieve.trainers.networks.residual import Convolution
from fraudsieve.trainers.networks.tokens import EventTokens, GroupTokens, field_groups
from tests.trainers.tasks import rows_of, toy_task

TASK = toy_task()
LAYOUT = choose_layout(TASK, 48)
INPUTS = torch.tensor(single_term_values(LAYOUT.terms, TASK.train.x[:64]))
Y = torch.tensor(TASK.train.y[:64])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_convolution_is_pytorchs():
    layer, steps = Convolution(5).eval(), torch.randn(2, 7, 5)
    kernel = layer.filters.weight.view(5, 3, 5).mT
    assert_close(layer(steps), layer.norm(conv1d(steps.mT, kernel, padding=1)).mT)


def test_even_attention_and_a_zeroed_residual_branch_change_nothing():
    network = rescnn.build(TASK, rescnn.Settings(), LAYOUT).eval()
    for weight in [*network.attention.parameters(), *network.residual.parameters()]:
        weight.data.zero_()
    full = network(INPUTS)["margins"]
    network.attention = network.residual = None
    assert_close(network(INPUTS)["margins"], full)


@pytest.mark.parametrize("count", [1, 2, 3, 5, 20])
def test_field_groups_share_out_every_column_once(count):
    features = [Feature(f"x{n}", "", group=group) for n, group in enumerate("aabaacaaa")]
    groups = field_groups(features, range(9), count)
    assert len(groups) == min(count, 9)
    assert sorted(column for group in groups.values() for column in group) == list(range(9))


def test_a_group_token_reads_only_its_own_fields():
    tokens = GroupTokens(TASK.features, LAYOUT, 4, 8)
    changed = INPUTS + torch.tensor(LAYOUT.terms["column"] == 0)
    moved = (tokens(changed)[0] - tokens(INPUTS)[0]).abs().sum(dim=(0, 2)) > 0
    assert moved.tolist() == [name == "amount" for name in tokens.names]


def test_events_run_oldest_first_and_missing_ones_are_padding():
    features = [Feature("amount", "")] + [
        Feature(f"{source} {lag}", "", "sequence", source=source, lag=lag)
        for lag in (1, 2, 3)
        for source in ("amount", "gap")
    ]
    x = np.random.default_rng(0).normal(size=(200, 7)).astype(np.float32)
    x[0, 5:] = x[1, 1:] = np.nan
    layout = choose_layout(Task(features, 2, rows_of(x, x[:, 0] > 1)), 48)
    tokens, real = EventTokens(layout, 4)(torch.tensor(single_term_values(layout.terms, x[:3])))
    assert real[..., 0].tolist() == [[0, 1, 1, 1], [0, 0, 0, 1], [1, 1, 1, 1]]
    assert_close(tokens.abs().sum(dim=-1) > 0, real[..., 0] > 0)


def test_one_module_at_a_time_is_distilled_and_then_everything_is_trained():
    network = cmnnet.build(TASK, cmnnet.Settings(), LAYOUT)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    parts = [*network.branches, network.shared, network.geometry]
    for number in range(4):
        batch = Batch(number, INPUTS, Y, torch.zeros(3), partial(cross_entropy, target=Y))
        moved = []
        for loss in network.losses(batch):
            before = [next(part.parameters()).clone() for part in parts]
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            after = [next(part.parameters()) for part in parts]
            moved.append([not old.equal(new) for old, new in zip(before, after, strict=True)])
        assert moved == [[module == number % 3 for module in range(3)] + [True, False], [True] * 5]


def test_prototypes_drift_least_at_the_means_of_the_classes_present():
    prototypes, embedding = Prototypes(4), torch.randn(64, EMBEDDING)
    assert prototypes.drift(embedding, Y) > 0.1
    for label in range(3):
        prototypes.centres.data[label] = embedding[label == Y].mean(dim=0)
    assert prototypes.drift(embedding, Y) < 1e-10
