"""What a trainer is given and what it gives back. Each has a function `fit(Task) -> Fitted`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from fraudsieve.schema.arrays import Floats, Ints, Matrix
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.feature import Feature
from fraudsieve.schema.findings import Coefficient, Epoch
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.spec import Setting
from fraudsieve.scorers.contract import Scorer

Settings = TypeVar("Settings", bound=msgspec.Struct)


@dataclass(frozen=True)
class Rows:
    """Rows in time order. Normal rows may be a sample; `weight` restores the natural rate."""

    x: Matrix
    y: Ints
    weight: Floats


@dataclass(frozen=True)
class Fitted:
    """`settings` holds what was used and what validation chose, such as the number of rounds."""

    scorer: Scorer
    settings: dict[str, Setting]
    curve: list[Epoch] = field(default_factory=list)
    coefficients: list[Coefficient] = field(default_factory=list)


@dataclass(frozen=True)
class Task:
    """One fit. Class 0 is normal, and a rare class may be absent from either set of rows.

    Training fits twice. The first task has `validation` rows, to stop early and choose on. The
    refit has all rows as `train`, no validation, and the first result as `earlier`, whose choices
    it repeats. With neither, a trainer uses its defaults.
    """

    features: Sequence[Feature]
    classes: int
    train: Rows
    validation: Rows | None = None
    earlier: Fitted | None = None
    seed: int = 0
    settings: Mapping[str, Setting] = field(default_factory=dict)
    progress: Progress = silent

    def read_settings(self, kind: type[Settings]) -> Settings:
        """The user's settings as the trainer's own struct, which declares names and defaults."""
        for name in self.settings:
            if name not in kind.__struct_fields__:
                known = ", ".join(kind.__struct_fields__) or "none"
                raise InputError(f"This model has no setting {name!r}; it has {known}.")
        try:
            return msgspec.convert(dict(self.settings), kind, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"A setting of the model is wrong: {error}.") from None
