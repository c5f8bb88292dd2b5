"""Choosing thresholds on validation rows, from costs and the analysts' capacity."""

import numpy as np
from msgspec.structs import replace

from fraudsieve.policy.thresholds import NO_REVIEWS, Policy
from fraudsieve.schema.arrays import Floats, Ints, Mask
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import NORMAL
from fraudsieve.schema.spec import Spec

DEFAULT_REVIEW_RATE = 0.01
_LEAST_CERTAINTY = 0.9
_LEAST_PRECISION = 0.95
_LEAST_BLOCKS = 16
"""Sixteen frauds out of sixteen are the fewest that put precision above 85% with 95% confidence."""


def is_priced(spec: Spec) -> bool:
    """Whether costs decide. They need an amount to weigh against."""
    priced = spec.review_cost is not None or spec.false_block_cost is not None
    if priced and spec.amount is None:
        raise InputError("Costs are weighed against an amount; name its column with --amount.")
    return priced


def choose_policy(spec: Spec, probabilities: Floats, truth: Ints, amounts: Floats) -> Policy:
    """The policy for calibrated probabilities on rows at the natural fraud rate."""
    worst = probabilities.shape[1] - 1
    certainty = probabilities[:, worst] if spec.ordered else 1 - probabilities[:, NORMAL]
    is_fraud = truth == worst if spec.ordered else truth != NORMAL
    stakes = np.abs(amounts[~np.isnan(amounts)])
    policy = Policy(
        review_above=0.0,
        block_from=_safe_block(certainty, is_fraud) if spec.false_block_cost is None else None,
        false_block_cost=spec.false_block_cost,
        typical_amount=(float(np.median(stakes)) if len(stakes) else 0.0)
        if is_priced(spec)
        else None,
        ordered=spec.ordered,
    )
    full = _capacity(policy.priorities(probabilities, amounts), spec)
    if spec.review_cost is not None:
        above = spec.review_cost if spec.review_rate is None else max(spec.review_cost, full)
    elif is_priced(spec):
        above = full
    else:
        # Capacity is a ceiling, not a quota: a row that is safer than average is never reviewed.
        above = max(full, min(float(np.mean(truth != NORMAL)), 0.5))
        if spec.review_rate is None:  # nor, unless a cap says so, is a probable fraud allowed
            above = min(above, 0.5)
    return replace(policy, review_above=NO_REVIEWS if spec.review_rate == 0 else above)


def rank_policy(spec: Spec) -> Policy:
    """The policy for ranks: review the most unusual rows, and never block."""
    if spec.review_cost is not None or spec.false_block_cost is not None:
        raise InputError("A rank cannot be weighed against costs; pass --review-rate instead.")
    return Policy(1 - _review_rate(spec), ranked=True)


def _review_rate(spec: Spec) -> float:
    return DEFAULT_REVIEW_RATE if spec.review_rate is None else spec.review_rate


def _capacity(priorities: Floats, spec: Spec) -> float:
    """The lowest threshold that keeps reviews within the rate, ties included."""
    reviews = int(_review_rate(spec) * len(priorities))
    return max(float(np.sort(priorities)[::-1][reviews]), 0.0) if reviews < len(priorities) else 0.0


def _safe_block(certainty: Floats, is_fraud: Mask) -> float | None:
    """The lowest certainty above which nearly all rows were fraud, if there is one."""
    order = np.argsort(-certainty)
    ranked, blocks = certainty[order], np.arange(1, len(order) + 1)
    precise = np.cumsum(is_fraud[order]) >= _LEAST_PRECISION * blocks
    ends_a_tie = np.append(ranked[1:] < ranked[:-1], True)
    safe = precise & ends_a_tie & (blocks >= _LEAST_BLOCKS) & (ranked >= _LEAST_CERTAINTY)
    if not safe.any():
        return None
    last = np.flatnonzero(safe)[-1]
    below = ranked[last + 1] if last + 1 < len(ranked) else 0.0
    return _LEAST_CERTAINTY if below < _LEAST_CERTAINTY else float(ranked[last])
