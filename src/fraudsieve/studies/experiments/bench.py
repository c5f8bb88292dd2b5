"""One model on one split, which each experiment changes in one way."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np

from fraudsieve.evaluation import scorecard
from fraudsieve.evaluation.assessment import Assessment
from fraudsieve.evaluation.intervals import Estimate
from fraudsieve.evaluation.scorecard import AP
from fraudsieve.evaluation.splits import Split
from fraudsieve.report.document import Section, Table
from fraudsieve.report.plots import Axis, Bars
from fraudsieve.schema.arrays import Ints
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.progress import Progress
from fraudsieve.schema.spec import Setting
from fraudsieve.studies.trials import Stage, Trial
from fraudsieve.training.fitting import Part, assess_part

SHOWN: Final = (
    *(AP, scorecard.AUC, scorecard.ACCURACY, scorecard.BALANCED),
    *(scorecard.PRECISION, scorecard.RECALL, scorecard.F1),
)
ONE_FIT: Final = (
    "Each row is one fit, measured on the same test rows with 95% intervals. A difference well "
    "inside the intervals may be chance."
)

Figure = Estimate | float | None
Row = dict[str, Figure]


@dataclass(frozen=True)
class Finding:
    """An experiment's section, and its gist for the verdict if it has one."""

    section: Section
    gist: str = ""


@dataclass(frozen=True)
class Bench:
    """`segments` are the columns that the user asked to see error rates by."""

    model: str
    split: Split
    stage: Stage
    segments: tuple[str, ...]
    progress: Progress

    @cached_property
    def trial(self) -> Trial:
        return self.stage.fit({}, self.progress)

    @cached_property
    def test(self) -> Assessment:
        return self.assess(self.trial, self.stage.test)

    @cached_property
    def unchanged(self) -> Row:
        return self._row(self.trial, self.stage)

    @property
    def truth(self) -> Ints:
        return self.stage.data.labels[self.stage.test.rows]

    @property
    def is_network(self) -> bool:
        return "noise" in self.trial.fitted.settings

    def random(self) -> np.random.Generator:
        """A fresh one, so that an experiment gives the same figures alone as among the others."""
        return np.random.default_rng(self.stage.data.spec.seed)

    def assess(self, trial: Trial, part: Part) -> Assessment:
        test = assess_part(self.stage.data, trial.judge, part)
        if test is None:
            raise InputError("No test row has a label; pass --label COLUMN.")
        return test

    def vary(self, stage: Stage | None = None, **settings: Setting) -> Row:
        """The figures of the model when it is trained on another stage or with other settings."""
        stage = stage or self.stage
        return self._row(stage.fit(settings, self.progress), stage)

    def _row(self, trial: Trial, stage: Stage) -> Row:
        costs = {"Training (s)": trial.seconds, "One row (µs)": trial.latency(stage.test.x)}
        return {**shown(self.assess(trial, stage.test)), **costs}


def shown(test: Assessment) -> Row:
    card = scorecard.scorecard(test)
    return {figure: card[figure] for figure in SHOWN}


def taken(part: Part, places: Ints) -> Part:
    """Some rows of a part, each standing for itself. A place may repeat."""
    places = np.sort(places)
    return Part(part.rows[places], part.x[places], np.ones(len(places)))


def variants(title: str, corner: str, rows: Mapping[str, Row]) -> tuple[Table, Bars]:
    bars = Bars(
        f"{AP} of each",
        "Longer is better, and the black lines are 95% intervals.",
        Axis(AP, limits=(0, 1.02)),
        corner,
        list(rows),
        {AP: [row[AP] for row in rows.values()]},
    )
    return Table(title, ONE_FIT, corner, rows, summary=True), bars


def value(cell: Figure) -> float:
    """NaN where there is no figure."""
    if isinstance(cell, Estimate):
        return cell.value
    return math.nan if cell is None else float(cell)
