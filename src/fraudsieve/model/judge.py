"""Features to decisions. Files and live events both pass through here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fraudsieve.features.featurizer import Featurizer
from fraudsieve.policy.rules import Fields, Rulebook, Rulings
from fraudsieve.policy.thresholds import Policy
from fraudsieve.schema.arrays import Floats, Ints, Matrix
from fraudsieve.schema.records import ALLOW, NORMAL
from fraudsieve.scorers.calibration import Calibration, predicted_class
from fraudsieve.scorers.contract import Scorer
from fraudsieve.scorers.reasons import MOST_REASONS, Reasons

RANK_CLASSES = ("normal", "anomaly")


@dataclass(slots=True)
class Conclusions:
    """`reasons`, and the names of the rules that `matched`, are by row, for rows that have any."""

    probabilities: Floats
    actions: Ints
    predicted: Ints
    reasons: dict[int, list[str]]
    matched: dict[int, list[str]]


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
        """A rank has no likeliest class, so there an anomaly is whatever is not allowed."""
        if self.calibration.ranked:
            return np.asarray(actions != ALLOW, np.int64)
        return predicted_class(probabilities, self.calibration.emphasis)

    def contributions(self, rows: Matrix, probabilities: Floats) -> Floats:
        """How much each feature raised the likeliest class other than normal."""
        return self.scorer.contributions(rows, probabilities[:, NORMAL + 1 :].argmax(axis=1) + 1)

    def conclude(
        self, rows: Matrix, amounts: Floats, fields: Fields, rulebook: Rulebook | None = None
    ) -> Conclusions:
        """The whole decision: the model, then rules and lists, then the reasons of both."""
        return self.explain(rows, *self.decide(rows, amounts), fields, rulebook)

    def explain(
        self,
        rows: Matrix,
        probabilities: Floats,
        actions: Ints,
        fields: Fields,
        rulebook: Rulebook | None = None,
    ) -> Conclusions:
        """All of `conclude` that comes after `decide`."""
        predicted = self.predicted(probabilities, actions)
        flagged = actions.nonzero()[0]
        rulings = (
            rulebook.apply(rows, 1 - probabilities[:, NORMAL], fields) if rulebook else Rulings()
        )
        reasons = rulings.reasons
        if rulings.actions:
            actions[list(rulings.actions)] = list(rulings.actions.values())
            flagged = flagged[actions[flagged] != ALLOW]
        if len(flagged):
            chosen = rows[flagged]
            shares = self.contributions(chosen, probabilities[flagged])
            said = self._reasons.of(chosen, shares, fields.rows(flagged))
            for row, sentences in zip(flagged.tolist(), said, strict=True):
                reasons[row] = reasons.get(row, []) + sentences
        reasons = {row: sentences[:MOST_REASONS] for row, sentences in reasons.items()}
        return Conclusions(probabilities, actions, predicted, reasons, rulings.matched)
