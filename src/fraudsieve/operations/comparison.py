"""A candidate against the serving model, on the same rows."""

from dataclasses import dataclass
from typing import Final, Literal

import msgspec
import numpy as np

from fraudsieve.evaluation.assessment import Assessment, assess
from fraudsieve.evaluation.intervals import RESAMPLES, Estimate
from fraudsieve.evaluation.metrics import average_precision
from fraudsieve.schema.arrays import Floats, Ints, Mask
from fraudsieve.schema.records import NORMAL

FEWEST: Final = 10
"""Frauds, and normal rows, without which there is no verdict."""
MARGIN: Final = 0.02
"""A loss of average precision too small to keep a newer model out."""
_POOLS = 100

Verdict = Literal["better", "no worse", "unclear", "worse"]
_SAID: dict[Verdict, str] = {
    "better": "The candidate is better",
    "no worse": "The candidate is no worse",
    "unclear": "The candidate may be worse",
    "worse": "The candidate is worse",
}


@dataclass(frozen=True)
class Answers:
    """What a model said of some rows, under its thresholds and without rules."""

    probabilities: Floats
    actions: Ints
    ranked: bool


class Comparison(msgspec.Struct, frozen=True):
    """`gain` is the candidate's average precision less the serving model's."""

    verdict: Verdict
    gain: Estimate
    serving: Assessment
    candidate: Assessment

    @property
    def favours_candidate(self) -> bool:
        return self.verdict in ("better", "no worse")

    def sentences(self) -> list[str]:
        old, new, gain = self.serving, self.candidate, self.gain
        return [
            f"{_SAID[self.verdict]}: its average precision differs by {gain.value:+.3f} "
            f"({gain.low:+.3f} to {gain.high:+.3f}) on {old.rows:,} transactions.",
            f"Of {old.frauds:,} frauds it catches {new.fraud.stopped:,}, against "
            f"{old.fraud.stopped:,}. Of {old.good.total:,} good transactions it stops "
            f"{new.good.stopped:,}, against {old.good.stopped:,}.",
        ]


def compare(
    truth: Ints, amounts: Floats, serving: Answers, candidate: Answers
) -> Comparison | None:
    """None with too few labels. Every class but the normal one counts as fraud."""
    known = truth >= NORMAL
    is_fraud = truth[known] > NORMAL
    if min(is_fraud.sum(), (~is_fraud).sum()) < FEWEST:
        return None
    scores, assessments = [], []
    for answers in (serving, candidate):
        normal = answers.probabilities[known, NORMAL]
        scores.append(1 - normal)
        assessments.append(
            assess(
                is_fraud.astype(np.int64),
                np.column_stack([normal, 1 - normal]),
                answers.actions[known],
                amounts[known],
                ("normal", "fraud"),
                ranked=answers.ranked,
            )
        )
    gain = _gain(is_fraud, *scores)
    return Comparison(_verdict(gain), gain, *assessments)


def _verdict(gain: Estimate) -> Verdict:
    if gain.low > 0:
        return "better"
    if gain.high < 0:
        return "worse"
    return "no worse" if gain.value >= 0 or gain.low > -MARGIN else "unclear"


def _gain(is_fraud: Mask, old: Floats, new: Floats) -> Estimate:
    """A paired Bayesian bootstrap: both models get the same weights, so that luck in the rows
    cancels. Rows of like scores share a draw, which keeps the cost apart from their number."""

    def difference(fraud: Mask, before: Floats, after: Floats, weight: Floats | None) -> float:
        was, becomes = (average_precision(fraud, s, weight) or 0.0 for s in (before, after))
        return becomes - was

    shares = np.linspace(0, 1, _POOLS)
    pools = [
        np.searchsorted(np.quantile(s[is_fraud], shares, method="lower"), s, "right")
        for s in (old, new)
    ]
    cells, counts = np.unique(np.column_stack([is_fraud, *pools]), axis=0, return_counts=True)
    pooled = cells[:, 0] > 0, cells[:, 1], cells[:, 2]
    exact, random = difference(is_fraud, old, new, None), np.random.default_rng(0)
    draws = [difference(*pooled, random.standard_gamma(counts)) for _ in range(RESAMPLES)]
    low, high = (
        np.quantile(draws, [0.025, 0.975]) + exact - difference(*pooled, counts.astype(np.float64))
    )
    return Estimate.around(exact, low, high)
