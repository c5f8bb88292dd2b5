"""The figures that models are compared on, by name, from an assessment."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from fraudsieve.evaluation.assessment import FALSE_POSITIVE_RATE, Assessment
from fraudsieve.evaluation.confusion import ClassFigures, class_figures
from fraudsieve.evaluation.intervals import Estimate
from fraudsieve.schema.records import NORMAL

Scorecard = dict[str, Estimate | None]

AP, AUC, ACCURACY, BALANCED = "Average precision", "ROC AUC", "Accuracy", "Balanced accuracy"
RECALL_AT: Final = f"Recall at {FALSE_POSITIVE_RATE:.0%} false positives"
PRECISION, RECALL, F1, MACRO_F1 = "Precision", "Recall", "F1", "Macro-F1"
SPECIFICITY, LOG_LOSS = "Specificity", "Log-loss"
CAUGHT, GOOD_STOPPED = "Fraud caught", "Good stopped"
ERROR_RATE, MACRO_PRECISION = "Error rate", "Macro precision"
OF_EVERY_CLASS: Final = (ACCURACY, ERROR_RATE, BALANCED, MACRO_PRECISION, MACRO_F1)
AT_A_GLANCE: Final = (AP, AUC, ACCURACY, PRECISION, RECALL, SPECIFICITY, F1)


def scorecard(test: Assessment) -> Scorecard:
    """Precision, recall, specificity and F1 are of the likeliest class, as fraud against normal.

    Rows of one kind alone define nothing here: even their accuracy would only restate one rate.
    """
    by_kind = np.add.reduceat(np.add.reduceat(test.confusion, [NORMAL, 1], 0), [NORMAL, 1], 1)
    _, fraud = class_figures(by_kind, ("normal", "fraud"))
    card = {
        AP: test.average_precision,
        AUC: test.roc_auc,
        RECALL_AT: test.recall_at_1_percent,
        LOG_LOSS: test.log_loss,
        ACCURACY: test.accuracy,
        ERROR_RATE: _complement(test.accuracy),
        BALANCED: balanced_accuracy(test.per_class),
        PRECISION: fraud.precision,
        RECALL: fraud.recall,
        SPECIFICITY: fraud.specificity,
        "False-positive rate": _complement(fraud.specificity),
        F1: fraud.f1,
        MACRO_PRECISION: _mean([figures.precision for figures in test.per_class if figures.rows]),
        MACRO_F1: test.macro_f1,
        CAUGHT: test.fraud_caught,
        GOOD_STOPPED: test.good_stopped,
    }
    return card if 0 < test.frauds < test.rows else dict.fromkeys(card)


def balanced_accuracy(per_class: Sequence[ClassFigures]) -> Estimate | None:
    """The mean recall of the classes that occur."""
    return _mean([figures.recall for figures in per_class if figures.rows])


def money_saved(test: Assessment, review_cost: float, false_block_cost: float) -> float:
    """The money in frauds that were stopped, less the cost of reviews and of wrong blocks."""
    reviews = test.fraud.reviewed + test.good.reviewed
    stopped = test.money.stopped if test.money else 0.0
    return float(stopped - review_cost * reviews - false_block_cost * test.good.blocked)


def _complement(share: Estimate | None) -> Estimate | None:
    return share and Estimate(1 - share.value, 1 - share.high, 1 - share.low)


def _mean(shares: Sequence[Estimate | None]) -> Estimate | None:
    """The mean of shares of separate rows, whose errors add in squares. None unless all exist."""
    if not all(shares):
        return None
    value, low, high = np.array([(s.value, s.low, s.high) for s in shares if s]).T
    below, above = (np.linalg.norm(end - value) / len(value) for end in (low, high))
    return Estimate.around(value.mean(), value.mean() - below, value.mean() + above)
