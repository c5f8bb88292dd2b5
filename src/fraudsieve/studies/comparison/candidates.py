"""The models of a comparison, as `--models` lists them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.spec import Setting
from fraudsieve.trainers.registry import Trainer, find_trainer

BY_SIMPLICITY: Final = (
    *("logistic", "anomaly", "boosted", "xgboost", "forest", "svm"),
    *("gru", "lstm", "bilstm", "rescnn", "cmnnet", "ensemble"),
)
"""From the easiest to explain, train and serve, to the hardest."""


@dataclass(frozen=True)
class Candidate:
    """`name` is as the user wrote it: `rescnn`, or with settings `rescnn:noise=0.5:width=16`."""

    name: str
    model: str
    trainer: Trainer
    settings: Mapping[str, Setting]


def read_candidates(models: str | Sequence[str]) -> list[Candidate]:
    listed = models.split(",") if isinstance(models, str) else models
    names = dict.fromkeys(name.strip() for name in listed if name.strip())
    if not names:
        raise InputError("--models names no model; list some, as in logistic,boosted.")
    return [_candidate(name) for name in names]


def simplest_first(candidates: Sequence[Candidate]) -> list[str]:
    def complexity(candidate: Candidate) -> tuple[int, int]:
        return BY_SIMPLICITY.index(candidate.model), len(candidate.settings)

    return [candidate.name for candidate in sorted(candidates, key=complexity)]


def _candidate(name: str) -> Candidate:
    model, *pairs = name.split(":")
    if not all("=" in pair for pair in pairs):
        raise InputError(f"--models has {name!r}; write a model's settings as in boosted:depth=4.")
    settings = dict(pair.split("=", 1) for pair in pairs)
    return Candidate(name, model, find_trainer(model), settings)
