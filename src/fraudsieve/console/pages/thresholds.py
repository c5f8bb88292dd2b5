"""The thresholds, and what others would have done with the serving model's decisions."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from fraudsieve.console.calls import Call, redirect
from fraudsieve.console.desk import Desk
from fraudsieve.console.index import NO_LABEL
from fraudsieve.console.visits import Reply
from fraudsieve.engine.changes import checked, submit
from fraudsieve.ledger.changes import ThresholdsSet
from fraudsieve.policy.thresholds import Policy
from fraudsieve.schema.errors import ConflictError, InputError
from fraudsieve.schema.records import ACTIONS, ALLOW, BLOCK, NORMAL, REVIEW

MOST_PREVIEWED = 500_000


class Effect(NamedTuple):
    """Counts and money by action: of all the rows, of the known frauds and of the good ones.

    `cost` is fraud let through, reviews and blocks of good customers, if the model has prices.
    """

    rows: list[int]
    frauds: list[int]
    good: list[int]
    fraud_money: list[float]
    cost: float | None


def show(call: Call) -> Reply:
    desk = call.desk
    present = desk.setup.policy_of(desk.model)
    proposed = _proposed(call) if "review_above" in call.form and not call.error else None
    return call.page(
        "thresholds",
        present=present,
        proposed=proposed,
        trained=desk.model.judge.policy,
        ranked=desk.model.judge.calibration.ranked,
        effects=effects(desk, [present, proposed] if proposed else [present]),
    )


def save(call: Call) -> Reply:
    version = call.desk.model.version
    if call.text("model") != version:
        raise ConflictError("Another model is serving now; preview the thresholds again.")
    policy = None if call.text("do") == "reset" else _proposed(call)
    submit(call.desk.ledger, ThresholdsSet(version, policy, who=call.who))
    return redirect("/thresholds", "The thresholds apply from the next decision on.")


def effects(desk: Desk, policies: list[Policy]) -> list[Effect]:
    """Each policy alone, without rules and lists, on the serving model's latest decisions."""
    index, spec = desk.index, desk.model.spec
    own = index["model"] == index.models.get(desk.model.version, len(index.models))
    rows = own.nonzero()[0][-MOST_PREVIEWED:]
    probabilities = np.column_stack([1 - index["score"][rows], index["certainty"][rows]])
    amounts, labels = index["amount"][rows], index["label"][rows]
    settled = (index["action"][rows] == ALLOW) & (index["time"][rows] < desk.clock() - spec.delay)
    frauds, good = labels > NORMAL, (labels == NORMAL) | (settled & (labels == NO_LABEL))

    def effect(policy: Policy) -> Effect:
        actions = policy.act(probabilities, amounts)
        every, bad, fine = (
            np.bincount(some, minlength=len(ACTIONS)).tolist()
            for some in (actions, actions[frauds], actions[good])
        )
        money = np.bincount(actions[frauds], np.nan_to_num(amounts[frauds]), len(ACTIONS)).tolist()
        cost = money[ALLOW] + every[REVIEW] * (spec.review_cost or 0)
        cost += fine[BLOCK] * (spec.false_block_cost or 0)
        return Effect(every, bad, fine, money, None if policy.typical_amount is None else cost)

    return list(map(effect, policies))


def _proposed(call: Call) -> Policy:
    desk = call.desk
    policy = desk.setup.policy_of(desk.model)
    review_above = call.number("review_above", "The review threshold")
    block_from = call.number("block_from", "The block threshold")
    priced = policy.typical_amount is not None
    if review_above is None or (review_above > 1 and not priced):
        unit = "an amount of money" if priced else "a score from 0 to 1"
        raise InputError(f"The review threshold is {unit}.", "review_above")
    if block_from is not None and not 0 < block_from <= 1:
        raise InputError("The block threshold is a probability above 0, up to 1.", "block_from")
    cost = call.number("false_block_cost", "The cost of a false block") if priced else None
    policy = replace(
        policy, review_above=review_above, block_from=block_from, false_block_cost=cost
    )
    checked(desk.ledger, desk.setup, ThresholdsSet(desk.model.version, policy))
    return policy
