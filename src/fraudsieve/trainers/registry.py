"""The models that `--model` offers. Each is the module of that name, imported when asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

from fraudsieve.schema.errors import InputError
from fraudsieve.trainers.contract import Fitted, Task


@dataclass(frozen=True)
class Trainer:
    """`steps` is how many of an entity's earlier events it reads. Beyond `most_rows`, training
    hands it a weighted sample. `needs` lists the packages that its `extra` installs."""

    module: str
    supervised: bool = True
    steps: int = 0
    most_rows: int = 300_000
    extra: str = ""
    needs: tuple[str, ...] = ()

    @property
    def fit(self) -> Callable[[Task], Fitted]:
        fit: Callable[[Task], Fitted] = import_module(f"fraudsieve.trainers.{self.module}").fit
        return fit


TRAINERS = {
    "boosted": Trainer("boosted"),
    "logistic": Trainer("logistic"),
    "anomaly": Trainer("anomaly", supervised=False),
}


def find_trainer(name: str) -> Trainer:
    if name not in TRAINERS:
        raise InputError(f"There is no model {name!r}; choose from {', '.join(TRAINERS)}.")
    trainer = TRAINERS[name]
    if not all(find_spec(package) for package in trainer.needs):
        raise InputError(
            f"The {name} model needs the {trainer.extra} extra; in the fraudsieve folder, "
            f'run: pip install ".[{trainer.extra}]"'
        )
    return trainer
