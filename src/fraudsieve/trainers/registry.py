"""The models that `--model` offers. Each one's module is imported when it is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec

from fraudsieve.schema.errors import InputError
from fraudsieve.trainers.contract import Fitted, Task


@dataclass(frozen=True)
class Trainer:
    """`steps` is how many of an entity's earlier events it reads. Beyond `most_rows`, training
    hands it a weighted sample. `needs` lists the packages that its `extra` installs. One that
    `continues` goes on from its first fit in the refit, so it needs the same features in both."""

    module: str
    supervised: bool = True
    steps: int = 0
    most_rows: int = 300_000
    continues: bool = False
    extra: str = ""
    needs: tuple[str, ...] = ()
    function: str = "fit"

    @property
    def fit(self) -> Callable[[Task], Fitted]:
        module = import_module(f"fraudsieve.trainers.{self.module}")
        fit: Callable[[Task], Fitted] = getattr(module, self.function)
        return fit


_DEEP = ("torch", "onnxscript", "onnxruntime")
_network = partial(Trainer, continues=True, extra="deep", needs=_DEEP)
_sequence = partial(_network, steps=5)

TRAINERS = {
    "boosted": Trainer("boosted"),
    "logistic": Trainer("logistic"),
    "anomaly": Trainer("anomaly", supervised=False),
    "rescnn": _sequence("rescnn"),
    "cmnnet": _network("cmnnet"),
    "lstm": _sequence("recurrent", function="fit_lstm"),
    "gru": _sequence("recurrent", function="fit_gru"),
    "bilstm": _sequence("recurrent", function="fit_bilstm"),
    "forest": Trainer("forest", most_rows=40_000),
    "svm": Trainer("svm", most_rows=40_000),
    "xgboost": Trainer("xgboost", extra="xgboost", needs=("xgboost",)),
    "ensemble": Trainer("ensemble"),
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
