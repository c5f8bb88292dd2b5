"""Features to decisions. Files and live events both pass through here."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fraudsieve.features.featurizer import Featurizer
from fraudsieve.policy.thresholds import Policy
from fraudsieve.schema.arrays import Floats, Ints, Matrix
from fraudsieve.schema.records import ALLOW, NORMAL, Value
from fraudsieve.scorers.calibration import Calibration
from fraudsieve.scorers.contract import Scorer
from fraudsieve.scorers.reasons import Reasons

RANK_CLASSES = ("normal", "anomaly")


@dataclass(frozen=True, eq=False)
class Judge:
    featurizer: Featurizer
    scorer: Scorer
    calibration: Calibration
    policy: Policy

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return RANK_CLASSES if self.calibration.ranked else self.featurizer.spec.classes

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self.featurizer.features, self.featurizer.phrases)

    def decide(self, rows: Matrix, amounts: Floats) -> tuple[Floats, Ints]:
        """Each row's probabilities and action."""
        probabilities = self.calibration.apply(self.scorer.margins(rows))
        return probabilities, self.policy.act(probabilities, amounts)

    def predicted(self, probabilities: Floats, actions: Ints) -> Ints:
        """The likeliest class. A rank has none, so there an anomaly is whatever is not allowed."""
        if self.calibration.ranked:
            return np.asarray(actions != ALLOW, np.int64)
        return np.asarray(probabilities.argmax(axis=1))

    def contributions(self, rows: Matrix, probabilities: Floats) -> Floats:
        """How much each feature raised the likeliest class other than normal."""
        return self.scorer.contributions(rows, probabilities[:, NORMAL + 1 :].argmax(axis=1) + 1)

    def reasons(
        self, rows: Matrix, probabilities: Floats, values: Iterable[list[Value]]
    ) -> list[list[str]]:
        return self._reasons.of(rows, self.contributions(rows, probabilities), values)
