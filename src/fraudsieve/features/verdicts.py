"""An entity's tallies of labels: fraud rates, and its current run of frauds."""

from typing import Any

from fraudsieve.features.layout import (
    BLOCKED,
    CLEAN,
    END,
    FAILED,
    FRAUD,
    NONE,
    UNKNOWN,
    Lane,
)
from fraudsieve.schema.arrays import step


@step
def is_fraud(link: Any) -> bool:
    return bool(link.facts & FRAUD)


@step
def is_clean(link: Any) -> bool:
    """Labelled normal, or without a label although it went through."""
    return bool(link.facts & CLEAN) or not link.facts & (FRAUD | UNKNOWN | FAILED | BLOCKED)


@step
def tally_verdict(label_window: Any, link: Any, sign: int) -> None:
    label_window.known += sign * (is_fraud(link) or is_clean(link))
    label_window.frauds += sign * is_fraud(link)


@step
def extend_run(entity: Any, link: Any, index: int) -> None:
    """Take in the verdict of the link that has just passed the label delay."""
    if is_fraud(link):
        if entity.run_length == 0:
            entity.run_first = index
        entity.run_length += 1
        entity.last_fraud = index
        entity.clean_since = 0
    elif is_clean(link):
        entity.run_length = 0
        entity.clean_since += 1
        entity.last_clean = index


@step
def shorten_run(lane: Lane, entity: Any, index: int) -> None:
    """Forget a link that leaves the horizon, if the current run began with it."""
    if entity.run_length > 0 and index == entity.run_first:
        entity.run_length -= 1
        if entity.run_length > 0:
            entity.run_first = lane.links[index].next
            while not is_fraud(lane.links[entity.run_first]):
                entity.run_first = lane.links[entity.run_first].next


@step
def recount_run(lane: Lane, entity: Any) -> None:
    """Go back to before the last run of frauds and take the verdicts in again."""
    links = lane.links
    index = entity.newest if entity.frontier == END else links[entity.frontier].previous
    start, met_fraud = END, False
    while index >= entity.oldest and not (met_fraud and is_clean(links[index])):
        met_fraud = met_fraud or is_fraud(links[index])
        start = index
        index = links[index].previous
    entity.run_length = entity.clean_since = 0
    entity.last_fraud = NONE
    entity.last_clean = index
    while start < entity.frontier:
        extend_run(entity, links[start], start)
        start = links[start].next
