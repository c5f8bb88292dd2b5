"""Everything that is reported about a model's decisions on labelled rows.

"Fraud" here means any class but the normal one, and the score is the probability of that.
"""

from collections.abc import Sequence
from typing import Any, Final

import msgspec
import numpy as np
from numpy.typing import NDArray

from fraudsieve.evaluation.confusion import ClassFigures, class_figures, cross_table, macro_f1
from fraudsieve.evaluation.intervals import Estimate, mean_loss, proportion, weighted_proportion
from fraudsieve.evaluation.metrics import CalibrationBin, Curve, Ranking, calibration
from fraudsieve.schema.arrays import Floats, Ints, Mask
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import ACTIONS, ALLOW, NORMAL
from fraudsieve.scorers.calibration import predicted_class

FALSE_POSITIVE_RATE: Final = 0.01
FEW_FRAUDS: Final = 30
"""Under this many, the interval of a share of frauds spans about a third of its range."""


class Outcome(msgspec.Struct, frozen=True):
    """Rows, or money, by the action taken."""

    allowed: int | float
    reviewed: int | float
    blocked: int | float

    @property
    def stopped(self) -> float:
        return self.reviewed + self.blocked

    @property
    def total(self) -> float:
        return self.allowed + self.stopped


class Assessment(msgspec.Struct, frozen=True, kw_only=True):
    """A figure is None, and a curve None or empty, where the rows do not define it.

    `fraud` and `good` count rows, and `money` sums the amounts of frauds. A fraud is caught if it
    is blocked or reviewed. `confusion` has true classes down and predicted classes across.
    """

    rows: int
    frauds: int
    classes: list[str]
    ranked: bool

    fraud: Outcome
    good: Outcome
    money: Outcome | None
    fraud_caught: Estimate | None
    money_caught: Estimate | None
    good_stopped: Estimate | None
    review_load: Estimate | None

    average_precision: Estimate | None
    roc_auc: Estimate | None
    recall_at_1_percent: Estimate | None
    accuracy: Estimate | None
    macro_f1: Estimate | None
    log_loss: Estimate | None
    brier: Estimate | None

    confusion: list[list[int]]
    per_class: list[ClassFigures]
    roc: Curve | None
    precision_recall: Curve | None
    calibration: list[CalibrationBin]

    def verdict(self) -> list[str]:
        """What the decisions achieve and what they cost, in plain sentences."""
        fraud, good, money = self.fraud, self.good, self.money
        lines = []
        if self.fraud_caught:
            lines.append(
                f"Catches {fraud.stopped:,} of {self.frauds:,} frauds "
                f"({percent(self.fraud_caught.value)}): {fraud.blocked:,} blocked and "
                f"{fraud.reviewed:,} sent to review."
            )
        else:
            lines.append("These rows hold no fraud, so they cannot show how much is caught.")
        if money and self.money_caught:
            lines.append(
                f"Catches {percent(self.money_caught.value)} of the money in fraud: "
                f"{money_text(money.stopped)} of {money_text(money.total)}."
            )
        if self.good_stopped:
            lines.append(
                f"Stops {good.stopped:,} of {good.total:,} good transactions "
                f"({percent(self.good_stopped.value)}): {good.blocked:,} blocked and "
                f"{good.reviewed:,} sent to review."
            )
        if self.review_load:
            lines.append(
                f"Analysts review {fraud.reviewed + good.reviewed:,} of {self.rows:,} "
                f"transactions ({percent(self.review_load.value)})."
            )
        if len(self.classes) > 2:
            lines.append(f"Every class but {self.classes[NORMAL]} counts as fraud here.")
        if 0 < self.frauds < FEW_FRAUDS:
            lines.append("With so few frauds these figures are rough: read their intervals.")
        return lines

    def figures(self) -> list[tuple[str, Estimate | None]]:
        """The headline figures by name. A rank has no log-loss, and not every table has money."""
        figures = [
            ("Fraud caught", self.fraud_caught),
            *([("Money caught", self.money_caught)] if self.money else []),
            ("Average precision", self.average_precision),
            ("ROC AUC", self.roc_auc),
            (f"Recall at {FALSE_POSITIVE_RATE:.0%} false positives", self.recall_at_1_percent),
            ("Accuracy", self.accuracy),
            ("Macro-F1", self.macro_f1),
        ]
        losses = [("Log-loss", self.log_loss), ("Brier score", self.brier)]
        return figures if self.ranked else figures + losses


def assess(
    truth: NDArray[np.integer[Any]],
    probabilities: NDArray[np.floating[Any]],
    actions: NDArray[np.integer[Any]],
    amounts: NDArray[np.floating[Any]] | None,
    classes: Sequence[str],
    *,
    seed: int = 0,
    ranked: bool = False,
    emphasis: Sequence[float] = (),
) -> Assessment:
    """Measure decisions against the truth. Rows whose truth is UNLABELLED are left out.

    `probabilities` has shape (rows, classes), and `emphasis` is that of the calibration. With
    `ranked`, 1 - probabilities[:, 0] is only a rank: the classes become normal and the rest, and a
    row is predicted to be of the rest if it is not allowed.
    """
    known = truth >= NORMAL
    if not known.any():
        raise InputError("No row has a label to measure the model against; pass labelled rows.")
    actual, taken = truth[known].astype(np.int64), actions[known].astype(np.int64)
    chances = probabilities[known].astype(np.float64)
    is_fraud, stopped, scores = actual != NORMAL, taken != ALLOW, 1 - chances[:, NORMAL]

    names = list(classes)
    if ranked:
        names = names if len(names) == 2 else [names[NORMAL], f"not {names[NORMAL]}"]
        actual = is_fraud.astype(np.int64)
    predicted = stopped.astype(np.int64) if ranked else predicted_class(chances, emphasis)
    confusion = cross_table(actual, predicted, (len(names), len(names)))

    fraud, good = _outcome(taken[is_fraud]), _outcome(taken[~is_fraud])
    at_stake = _at_stake(amounts, known)[is_fraud]
    ranking = Ranking.of(is_fraud, scores)
    precision, auc = ranking.areas(seed) if ranking else (None, None)
    return Assessment(
        rows=len(actual),
        frauds=int(fraud.total),
        classes=names,
        ranked=ranked,
        fraud=fraud,
        good=good,
        money=_outcome(taken[is_fraud], at_stake) if at_stake.any() else None,
        fraud_caught=proportion(fraud.stopped, fraud.total),
        money_caught=weighted_proportion(stopped[is_fraud], at_stake),
        good_stopped=proportion(good.stopped, good.total),
        review_load=proportion(fraud.reviewed + good.reviewed, len(actual)),
        average_precision=precision,
        roc_auc=auc,
        recall_at_1_percent=ranking.recall_at(FALSE_POSITIVE_RATE) if ranking else None,
        accuracy=proportion(confusion.trace(), len(actual)),
        macro_f1=macro_f1(confusion, seed),
        log_loss=None if ranked else mean_loss(_log_losses(actual, chances)),
        brier=None if ranked else mean_loss(np.square(scores - is_fraud)),
        confusion=confusion.tolist(),
        per_class=class_figures(confusion, names),
        roc=ranking.roc() if ranking else None,
        precision_recall=ranking.precision_recall() if ranking else None,
        calibration=[] if ranked else calibration(is_fraud, scores),
    )


def percent(share: float) -> str:
    """A share with enough digits that a few rows are never rounded to none or to all."""
    margin = min(share, 1 - share)
    digits = max(1, 1 - int(np.floor(np.log10(100 * margin)))) if margin > 0 else 0
    return f"{share:.{min(digits, 5)}%}"


def money_text(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 1000 else f"{amount:,.2f}"


def _outcome(actions: Ints, amounts: Floats | None = None) -> Outcome:
    return Outcome(*np.bincount(actions, amounts, minlength=len(ACTIONS)).tolist())


def _at_stake(amounts: NDArray[np.floating[Any]] | None, known: Mask) -> Floats:
    """Absolute amounts of the labelled rows, with nothing at stake where there is no amount."""
    if amounts is None:
        return np.zeros(np.count_nonzero(known))
    return np.nan_to_num(np.abs(amounts[known].astype(np.float64)), posinf=0)


def _log_losses(actual: Ints, chances: Floats) -> Floats:
    given = chances[np.arange(len(actual)), actual]
    return np.asarray(-np.log(given.clip(np.finfo(np.float64).eps, 1)))
