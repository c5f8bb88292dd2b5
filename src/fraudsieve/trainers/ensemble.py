"""Several models, with their margins blended by weights that validation rows choose."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np
from scipy.optimize import minimize

from fraudsieve.schema.arrays import Floats
from fraudsieve.schema.errors import InputError
from fraudsieve.scorers.blend import Blend
from fraudsieve.trainers.contract import Fitted, Rows, Task
from fraudsieve.trainers.registry import TRAINERS, find_trainer
from fraudsieve.trainers.rows import log_loss, thinned

PULL = 5.0
"""How firmly, in log-likelihood, the weights are drawn towards equal. It tells with few frauds."""
MOST_VALIDATION_ROWS = 50_000


class Settings(msgspec.Struct, frozen=True):
    members: str = "boosted+logistic+forest"


@dataclass(frozen=True, kw_only=True)
class FittedEnsemble(Fitted):
    """Keeps each member's own result for its refit."""

    members: dict[str, Fitted]


def fit(task: Task) -> Fitted:
    listed = task.read_settings(Settings).members
    offered = [name for name, one in TRAINERS.items() if one.supervised and name != "ensemble"]
    names = [name.strip() for name in listed.split("+")]
    if not set(names) <= set(offered):
        raise InputError(f"The members are {listed!r}; join some of {', '.join(offered)} with +.")
    trainers = {name: find_trainer(name) for name in names}
    earlier = task.earlier.members if isinstance(task.earlier, FittedEnsemble) else {}
    members = {}
    for name, trainer in trainers.items():
        train = thinned(task.train, trainer.most_rows, task.seed)
        own = replace(task, train=train, earlier=earlier.get(name), settings={})
        members[name] = trainer.fit(own)
    scorers = [member.scorer for member in members.values()]
    if task.earlier:
        weights = [float(task.earlier.settings[f"weight of {name}"]) for name in members]
    elif task.validation:
        held = thinned(task.validation, MOST_VALIDATION_ROWS, task.seed)
        weights = blend_weights(np.stack([one.margins(held.x) for one in scorers], axis=-1), held)
    else:
        weights = [1 / len(members)] * len(members)
    chosen = {f"weight of {name}": weight for name, weight in zip(members, weights, strict=True)}
    blend = Blend(list(zip(scorers, weights, strict=True)))
    return FittedEnsemble(blend, {"members": listed, **chosen}, members=members)


def blend_weights(margins: Floats, rows: Rows) -> list[float]:
    """Weights of zero or more for `margins`, which is (rows, classes, members)."""
    equal = np.full(margins.shape[-1], 1 / margins.shape[-1])

    def loss(weights: Floats) -> float:
        misfit = log_loss(margins @ weights, rows) * rows.weight.sum()
        return float(misfit + PULL * np.square(weights - equal).sum())

    weights: list[float] = minimize(loss, equal, bounds=[(0, None)] * len(equal)).x.tolist()
    return weights
