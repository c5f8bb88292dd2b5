from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax

from fraudsieve.trainers import cmnnet, rescnn
from fraudsieve.trainers.contract import Task
from fraudsieve.trainers.inputs import choose_layout
from fraudsieve.trainers.networks.imbalance import Imbalance
from fraudsieve.trainers.networks.loop import Loop, best_epoch
from fraudsieve.trainers.networks.network import NetworkSettings
from fraudsieve.trainers.noise import Noise
from fraudsieve.trainers.rows import accuracy, log_loss, thinned
from tests.trainers.tasks import numbers, rows_of, toy_task


def trained(model, task, **settings):
    settings = model.Settings(**{"epochs": 2, "batch": 64, "width": 16, "rate": 0.01} | settings)
    layout = choose_layout(task, settings.features)
    torch.manual_seed(0)
    loop = Loop(model.build(task, settings, layout), layout.terms, task, settings)
    return loop, loop.run(settings.epochs, settings.rate)


@pytest.mark.parametrize(
    ("model", "part"),
    [(rescnn, part) for part in ("residual", "attention")]
    + [(cmnnet, part) for part in ("transformer", "attention", "coupled", "prototypes")],
)
def test_a_network_still_learns_with_a_part_switched_off(model, part):
    task = toy_task()
    loop, curve = trained(model, task, **{part: False})
    whole = model.build(task, model.Settings(width=16), choose_layout(task, 48))
    assert whole.state_dict().keys() - loop.network.state_dict().keys()
    assert curve[-1].validation_accuracy > 0.95


@pytest.mark.parametrize("imbalance", ["oversample", "weights", "none"])
def test_margins_are_at_the_natural_rate_however_the_classes_were_balanced(imbalance):
    random = np.random.default_rng(0)
    x = random.normal(size=(30_000, 2))
    rows = rows_of(x, random.random(30_000) < expit(x[:, 0] - 3.5))
    task = Task(numbers(2), 2, thinned(rows, 6000, 0))
    loop, _ = trained(rescnn, task, imbalance=imbalance, balance=1, batch=128)
    chances = softmax(loop.margins(loop.sample(rows, 30_000).x), axis=1)[:, 1]
    assert chances.mean() == pytest.approx(rows.y.mean(), rel=0.2)


def test_full_oversampling_shows_each_class_equally():
    rows = rows_of(np.zeros((1000, 1)), np.arange(1000) < 10)
    picked = Imbalance(rows, 2, NetworkSettings(balance=1)).epoch(np.random.default_rng(0))
    assert rows.y[picked].mean() == pytest.approx(0.5, abs=0.001)
    assert len(np.unique(picked)) == 1000


def test_the_focal_loss_discounts_easy_rows():
    focal = Imbalance(toy_task().train, 3, NetworkSettings(imbalance="focal"))
    loss = focal.loss(torch.tensor([[0.9, 0.1]]).log(), torch.tensor([0]), torch.ones(1))
    assert loss.item() == pytest.approx(-(0.1**2) * np.log(0.9), rel=1e-4)


def test_it_stops_early_and_goes_back_to_the_best_epoch():
    task = toy_task()
    misleading = replace(task.validation, y=task.validation.y[::-1].copy())
    loop, curve = trained(rescnn, replace(task, validation=misleading), epochs=20, patience=2)
    assert len(curve) == best_epoch(curve) + 2 < 20
    kept = log_loss(loop.margins(loop.unseen.x), loop.unseen)
    assert kept == pytest.approx(min(point.validation_loss for point in curve))


def test_training_with_noise_teaches_a_network_to_use_a_backup():
    random = np.random.default_rng(0)
    y = random.random(3000) < 0.5
    rows = rows_of(np.column_stack([y, y[:, None] + random.normal(0, 0.6, (3000, 3))]), y)
    task = Task(numbers(4), 2, rows)
    hit = Noise.measure(task.features, rows.x).corrupt(rows.x, "dropout", 0.5, random)
    clean, _ = trained(rescnn, task)
    hardened, _ = trained(rescnn, task, noise=1)
    noisy = clean.sample(replace(rows, x=hit), 3000)
    assert accuracy(hardened.margins(noisy.x), noisy) > accuracy(clean.margins(noisy.x), noisy)


def test_nrbo_repairs_a_displaced_prototype_and_each_module_classifies_alone():
    loop, _ = trained(cmnnet, toy_task(), transformer=False, epochs=3)
    network, unseen = loop.network, loop.unseen
    with torch.no_grad():
        for opinion in network.opinions(network.instances(loop.tensor(unseen.x))[0]):
            assert accuracy(network.classifier(opinion).numpy() + loop.prior, unseen) > 0.9
        network.classifier.centres[1] += 0.5
    before = log_loss(loop.margins(unseen.x), unseen)
    assert cmnnet.refine(network, loop) == {"nrbo": True}
    assert log_loss(loop.margins(unseen.x), unseen) < 0.8 * before
