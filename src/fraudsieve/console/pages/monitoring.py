"""Drift, precision and recall as labels mature, and alarms."""

from fraudsieve.console.calls import Call
from fraudsieve.console.visits import Reply
from fraudsieve.operations.drift import FEWEST
from fraudsieve.operations.monitor import monitor


def show(call: Call) -> Reply:
    return call.page("monitoring", job=call.desk.jobs.ask(monitor), fewest=FEWEST)
