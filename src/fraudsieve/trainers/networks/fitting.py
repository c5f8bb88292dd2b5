"""From a task to a served network: choose inputs, train or continue, refine, export."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import TypeVar, cast

import msgspec
import torch

from fraudsieve.schema.feature import Feature
from fraudsieve.schema.spec import Setting
from fraudsieve.scorers.onnx import Onnx
from fraudsieve.trainers.contract import Fitted, Task
from fraudsieve.trainers.inputs import Layout, choose_layout, explained_inputs
from fraudsieve.trainers.networks.export import export
from fraudsieve.trainers.networks.loop import Loop, best_epoch
from fraudsieve.trainers.networks.network import Network, NetworkSettings

Kind = TypeVar("Kind", bound=Network)
Settings = TypeVar("Settings", bound=NetworkSettings)

CONTINUATION = 4
"""A refit goes on from the first fit for this many times fewer epochs, at a rate as much lower."""


@dataclass(frozen=True, kw_only=True)
class FittedNetwork(Fitted):
    """Keeps what a refit goes on from."""

    network: Network
    layout: Layout
    features: Sequence[Feature]


def fit_network(
    task: Task,
    settings: Settings,
    build: Callable[[Task, Settings, Layout], Kind],
    refine: Callable[[Kind, Loop], dict[str, Setting]] | None = None,
) -> FittedNetwork:
    """`refine` may change the trained network, and returns the choices that it made."""
    earlier = task.earlier
    chosen = int(earlier.settings["epochs"]) if earlier else settings.epochs
    epochs, rate = chosen, settings.rate
    if isinstance(earlier, FittedNetwork) and earlier.features == list(task.features):
        layout, network = earlier.layout, cast(Kind, deepcopy(earlier.network))
        epochs, rate = -(-epochs // CONTINUATION), rate / CONTINUATION
    else:
        layout = choose_layout(task, settings.features)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(task.seed)
            network = build(task, settings, layout)
    loop = Loop(network, layout.terms, task, settings)
    curve = loop.run(epochs, rate)
    choices = refine(network, loop) if refine else {}
    choices["epochs"] = chosen if earlier else best_epoch(curve)
    inputs = explained_inputs(task, layout.terms, loop.margins)
    scorer = Onnx(export(network, loop.prior, len(layout.terms)), inputs, network.attended)
    task.progress("Fitting", 1.0)
    return FittedNetwork(
        scorer,
        msgspec.structs.asdict(settings) | choices,
        curve,
        network=network,
        layout=layout,
        features=list(task.features),
    )
