"""Allow, review or block, from a row's probabilities and the money at stake."""

import math
from functools import cached_property

import msgspec
import numpy as np

from fraudsieve.schema.arrays import Floats, Ints, compiled
from fraudsieve.schema.records import ALLOW, BLOCK, NORMAL, REVIEW

NO_REVIEWS = 1e300
"""A `review_above` that nothing passes. JSON has no infinity."""
_TERMS = np.dtype(
    [(name, "f8") for name in ("review_above", "block_from", "false_block_cost", "typical_amount")]
    + [("ordered", "?")]
)


class Policy(msgspec.Struct, frozen=True, dict=True):
    """A row's certainty is the probability of the worst class if classes are `ordered`, so that
    "suspicious" never blocks, and otherwise its score. It is blocked from `block_from` on.

    Any other row is reviewed if its priority is above `review_above`. Without costs the priority
    is the score. With them (`typical_amount` is set, and stands in for a blank amount) it is the
    money that a review would save: the expected loss of allowing or of blocking, whichever is
    less. A row that is not worth a review then gets the cheaper of those two.
    """

    review_above: float
    block_from: float | None = None
    false_block_cost: float | None = None
    typical_amount: float | None = None
    ordered: bool = True
    ranked: bool = False
    """Whether the scores are ranks, and not probabilities."""

    @cached_property
    def _terms(self) -> np.ndarray:
        block_from, block_cost, typical = (
            math.inf if term is None else term
            for term in (self.block_from, self.false_block_cost, self.typical_amount)
        )
        return np.array(
            [(self.review_above, block_from, block_cost, typical, self.ordered)], _TERMS
        )

    def act(self, probabilities: Floats, amounts: Floats) -> Ints:
        """An index into ACTIONS for each row. Amounts are in the main currency, or NaN."""
        actions = np.empty(len(amounts), np.int64)
        _act(self._terms, probabilities, amounts, actions, None)
        return actions

    def priorities(self, probabilities: Floats, amounts: Floats) -> Floats:
        """What `review_above` is compared with; minus infinity for a certain block."""
        priorities = np.empty(len(amounts))
        _act(self._terms, probabilities, amounts, np.empty(len(amounts), np.int64), priorities)
        return priorities

    def describe(self, *, trained: bool = True) -> str:
        """Only a policy that was `trained` can give validation as its reason."""
        if self.review_above >= NO_REVIEWS:
            review = "Never review."
        elif self.typical_amount is None:
            review = f"Review scores above {self.review_above:.3g}."
        else:
            review = f"Review where that saves more than {self.review_above:,.2f}."
        blocks = []
        if self.block_from is not None:
            blocks.append(f"Block from a probability of fraud of {self.block_from:.3g}.")
        if self.false_block_cost is not None:
            blocks.append("Otherwise block where that is expected to cost less than allowing.")
        if self.ranked:
            blocks.append("Never block: the score is a rank of how unusual a row is.")
        why = ": validation showed no score that is nearly always fraud" * trained
        return " ".join([review, *(blocks or [f"Never block{why}."])])


@compiled
def _act(
    all_terms: np.ndarray,
    probabilities: Floats,
    amounts: Floats,
    actions: Ints,
    priorities: Floats | None,
) -> None:
    terms = all_terms[0]
    for row in range(len(amounts)):
        score = 1 - probabilities[row, NORMAL]
        certainty = probabilities[row, probabilities.shape[1] - 1] if terms.ordered else score
        priority, action = score, ALLOW
        if certainty >= terms.block_from:
            priority, action = -math.inf, BLOCK
        elif terms.typical_amount != math.inf:
            stake = terms.typical_amount if math.isnan(amounts[row]) else abs(amounts[row])
            may_block = terms.false_block_cost != math.inf and 2 * certainty >= score
            blocking = (1 - certainty) * terms.false_block_cost if may_block else math.inf
            priority = min(score * stake, blocking)
            action = BLOCK if blocking < score * stake else ALLOW
        actions[row] = REVIEW if priority > terms.review_above else action
        if priorities is not None:
            priorities[row] = priority
