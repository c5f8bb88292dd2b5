"""A trained model: everything needed to turn transactions into decisions."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec
import polars as pl

from fraudsieve.evaluation.assessment import Assessment
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.model import directory, scoring
from fraudsieve.model.description import Description
from fraudsieve.model.judge import Judge
from fraudsieve.policy.rules import Lists, Rule, Rulebook
from fraudsieve.schema.card import Card
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.spec import Spec
from fraudsieve.tables import Source, read


@dataclass(frozen=True, eq=False)
class Model:
    """Made by `fraudsieve.train` or `fraudsieve.load`. Scoring never changes it.

    `history` holds the training table's recent records, from which scoring and serving start.
    `report` gives the text of report.html, and `set_aside` has the rows that could not be read.
    """

    description: Description
    judge: Judge
    history: pl.DataFrame = field(repr=False)
    report: Callable[[], str] = field(repr=False)
    set_aside: pl.DataFrame | None = field(default=None, repr=False)

    @property
    def spec(self) -> Spec:
        return self.description.spec

    @property
    def card(self) -> Card:
        return self.description.card

    @property
    def test(self) -> Assessment | None:
        """The figures on the training table's test rows, if it had labels."""
        return self.description.test

    @cached_property
    def version(self) -> str:
        """Names this model in decisions and in the ledger; saving and loading keep it."""
        described = msgspec.json.encode(self.description)
        return self.description.version or hashlib.sha256(described).hexdigest()[:12]

    def rulebook(self, rules: Iterable[Rule], lists: Lists) -> Rulebook:
        return Rulebook(rules, lists, self.spec, self.judge.featurizer.features)

    def featurizer_for(self, rulebook: Rulebook | None) -> Featurizer:
        """Computes only the features that the scorer or a rule reads."""
        used = self.judge.scorer.used()
        return self.judge.featurizer.only(used | rulebook.wanted if rulebook else used)

    def __repr__(self) -> str:
        return f"<fraudsieve {self.card.model} model {self.version}>"

    def score(
        self, table: Source, *, rulebook: Rulebook | None = None, progress: Progress = silent
    ) -> pl.DataFrame:
        """A row for each row of the table, in its order: id, score, p_<class>, predicted, action
        and reasons. A row that cannot be read has no score, and is sent to review."""
        progress("Reading", 0)
        return scoring.score(self, read(table, self.spec), progress, rulebook)

    def evaluate(self, table: Source, *, progress: Progress = silent) -> Assessment:
        """Score a labelled table, and measure the decisions against its labels."""
        progress("Reading", 0)
        return scoring.evaluate(self, read(table, self.spec), progress)

    def save(self, folder: str | Path) -> None:
        """Write the model directory. An existing one is replaced only once the new one is whole."""
        directory.save(self, Path(folder))


def load(folder: str | Path) -> Model:
    """Open a model directory."""
    return Model(*directory.load(Path(folder)))
