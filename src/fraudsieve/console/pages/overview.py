"""Traffic, actions, money stopped, the queue and latency."""

from typing import NamedTuple

import numpy as np

from fraudsieve.console.calls import Call
from fraudsieve.console.index import UNDECIDED
from fraudsieve.console.pages.queue import by_loss
from fraudsieve.console.visits import Reply
from fraudsieve.schema.records import ACTIONS, NORMAL
from fraudsieve.schema.times import DAY, HOUR


class Period(NamedTuple):
    title: str
    step: int
    steps: int
    ticks: int


PERIODS = {
    "day": Period("24 hours", HOUR, 24, 6),
    "week": Period("7 days", 4 * HOUR, 42, 7),
    "month": Period("30 days", DAY, 30, 6),
}
_TOP = 6


def show(call: Call) -> Reply:
    index, period = call.desk.index, call.choice("period", PERIODS, "week")
    start = (call.desk.clock() // period.step + 1 - period.steps) * period.step
    rows = (index["time"] >= start) & (index["action"] != UNDECIDED)
    actions, amounts = index["action"][rows], np.nan_to_num(index["amount"][rows], copy=False)
    steps = np.minimum((index["time"][rows] - start) // period.step, period.steps - 1)
    counts = np.bincount(steps * len(ACTIONS) + actions, minlength=period.steps * len(ACTIONS))
    counts = counts.reshape(period.steps, len(ACTIONS))
    frauds, waiting = index["label"][rows] > NORMAL, index.open_cases().nonzero()[0]
    latest = call.desk.transactions(rows.nonzero()[0][-1:])
    seconds = call.visit.latencies
    return call.page(
        "overview",
        observing=any(each.decision and each.decision.observed for each in latest),
        periods=PERIODS,
        period=period,
        times=range(start, start + period.step * period.steps, period.step),
        counts=counts.T.tolist(),
        totals=counts.sum(axis=0).tolist(),
        money=np.bincount(actions, amounts, len(ACTIONS)).tolist(),
        frauds=np.bincount(actions[frauds], minlength=len(ACTIONS)).tolist(),
        fraud_money=np.bincount(actions[frauds], amounts[frauds], len(ACTIONS)).tolist(),
        at_risk=float(index.losses(waiting).sum()),
        top=call.desk.transactions(by_loss(index, waiting, _TOP)),
        entity=next(iter(index.entities), None),
        milliseconds=(1000 * np.percentile(seconds, [50, 99])).tolist() if seconds else None,
        setup=call.desk.setup,
        policy=call.desk.setup.policy_of(call.desk.model),
    )
