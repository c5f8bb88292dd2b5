"""The three things that happen to an entity: time passes, an event joins, a fact changes."""

from typing import Any

from fraudsieve.features.cells import cell_of, mix
from fraudsieve.features.layout import (
    BLANK,
    CREDIT,
    END,
    FAILED,
    FRAUD,
    KNOWN_GOOD,
    LAST_TEN,
    MOST_PAIRS,
    NONE,
    STATUS_FACTS,
    UNPRICED,
    WINDOWS,
    Lane,
)
from fraudsieve.features.verdicts import (
    extend_run,
    is_clean,
    is_fraud,
    recount_run,
    shorten_run,
    tally_verdict,
)
from fraudsieve.schema.arrays import step


@step
def start_entity(lane: Lane, slot: int) -> None:
    """Point an entity, whose tallies are all zero, at an empty chain."""
    entity = lane.entities[slot]
    entity.first = entity.oldest = entity.frontier = END
    entity.newest = entity.peak = entity.last_credit = NONE
    entity.newest_fraud = entity.last_fraud = entity.last_clean = NONE
    for window in range(WINDOWS + 1):
        lane.windows[slot, window].tail = lane.windows[slot, window].top = END
    for window in range(WINDOWS):
        lane.label_windows[slot, window].tail = END


@step
def pair_key(entity: Any, pair: int, token: int) -> int:
    return mix(entity.key + pair + MOST_PAIRS, token)


@step
def _tally(lane: Lane, window: Any, link: Any, sign: int) -> None:
    amount, facts = link.amount, link.facts
    window.count += sign
    window.priced += sign * (not facts & UNPRICED)
    window.total += sign * amount
    window.squares_high += sign * (amount * amount >> 32)
    window.squares_low += sign * (amount * amount & 0xFFFFFFFF)
    if facts & STATUS_FACTS:
        window.resolved += sign
        window.failures += sign * bool(facts & FAILED)
    if lane.kind.sides == 2:
        window.inflow += sign * amount * (facts & (CREDIT | FAILED) == CREDIT)
        window.outflow += sign * amount * (facts & (CREDIT | FAILED) == 0)


@step
def _tally_pairs(lane: Lane, entity: Any, index: int, sign: int) -> None:
    for pair in range(lane.kind.pair_count):
        token = lane.tokens[index, lane.kind.pairs[pair]]
        if token != BLANK:
            cell = cell_of(lane, pair_key(entity, pair, token))
            entity.distinct[pair] += (cell.value + sign > 0) - (cell.value > 0)
            cell.value += sign


@step
def _tally_matured(lane: Lane, slot: int, index: int, sign: int) -> None:
    link = lane.links[index]
    for window in range(WINDOWS):
        if index >= lane.label_windows[slot, window].tail:
            tally_verdict(lane.label_windows[slot, window], link, sign)
    if is_clean(link):
        _tally(lane, lane.windows[slot, KNOWN_GOOD], link, sign)


@step
def _drop_tail(lane: Lane, window: Any) -> None:
    link = lane.links[window.tail]
    _tally(lane, window, link, -1)
    window.top += (link.above - window.top) * (window.top == window.tail)  # with no branch to guess
    window.tail = link.next


@step
def _advance_labels(lane: Lane, slot: int, matured: int) -> None:
    entity, links = lane.entities[slot], lane.links
    while entity.frontier != END and links[entity.frontier].time <= matured:
        link = links[entity.frontier]
        entity.young_frauds -= is_fraud(link)
        _tally_matured(lane, slot, entity.frontier, 1)
        extend_run(entity, link, entity.frontier)
        entity.frontier = link.next
    for number in range(WINDOWS):
        window = lane.label_windows[slot, number]
        while window.tail != END and links[window.tail].time <= matured - lane.rules.spans[number]:
            tally_verdict(window, links[window.tail], -1)
            window.tail = links[window.tail].next


@step
def _forget_oldest(lane: Lane, slot: int) -> None:
    entity = lane.entities[slot]
    index = entity.oldest
    _tally_pairs(lane, entity, index, -1)
    if lane.windows[slot, LAST_TEN].tail == index:
        _drop_tail(lane, lane.windows[slot, LAST_TEN])
    if lane.kind.labelled:
        _tally_matured(lane, slot, index, -1)
        shorten_run(lane, entity, index)
        entity.clean_since = min(entity.clean_since, lane.windows[slot, KNOWN_GOOD].count)
    entity.events -= 1
    entity.oldest = lane.links[index].next


@step
def advance(lane: Lane, slot: int, time: int) -> None:
    """Bring an entity's windows forward to a time."""
    entity, links = lane.entities[slot], lane.links
    for number in range(WINDOWS):
        window = lane.windows[slot, number]
        while window.tail != END and links[window.tail].time <= time - lane.rules.spans[number]:
            _drop_tail(lane, window)
    if lane.kind.labelled:
        _advance_labels(lane, slot, time - lane.rules.delay)
    while entity.oldest != END and links[entity.oldest].time <= time - lane.rules.horizon:
        _forget_oldest(lane, slot)


@step
def _stack_amount(lane: Lane, entity: Any, index: int) -> None:
    links = lane.links
    below = entity.peak
    while below != NONE and links[below].amount <= links[index].amount:
        below = links[below].below
    if below != NONE:
        links[below].above = index
    links[index].below = below
    entity.peak = index


@step
def admit(lane: Lane, slot: int, index: int) -> None:
    """Append a link, whose time, amount and facts are set, to an entity."""
    entity, link = lane.entities[slot], lane.links[index]
    link.next = link.above = END
    link.previous = entity.newest
    if entity.newest != NONE:
        lane.links[entity.newest].next = index
    entity.newest = index
    entity.first = min(entity.first, index)
    entity.oldest = min(entity.oldest, index)
    entity.events += 1
    link.below = END
    if not link.facts & UNPRICED:
        _stack_amount(lane, entity, index)
    for number in range(WINDOWS + 1):
        if lane.kind.tracked[number]:
            window = lane.windows[slot, number]
            _tally(lane, window, link, 1)
            window.tail = min(window.tail, index)
            window.top += (index - window.top) * (window.top > link.below)
    if lane.windows[slot, LAST_TEN].count > 10:
        _drop_tail(lane, lane.windows[slot, LAST_TEN])
    if link.facts & (CREDIT | FAILED) == CREDIT:
        entity.last_credit = index
    _tally_pairs(lane, entity, index, 1)
    if lane.kind.labelled:
        entity.frontier = min(entity.frontier, index)
        for number in range(WINDOWS):
            label_window = lane.label_windows[slot, number]
            label_window.tail = min(label_window.tail, index)
        if is_fraud(link):
            entity.young_frauds += 1
            entity.newest_fraud = index


@step
def _tally_everywhere(lane: Lane, slot: int, index: int, sign: int) -> None:
    entity, link = lane.entities[slot], lane.links[index]
    for number in range(WINDOWS + 1):
        if index >= lane.windows[slot, number].tail:
            _tally(lane, lane.windows[slot, number], link, sign)
    if lane.kind.labelled and index >= entity.frontier:
        entity.young_frauds += sign * is_fraud(link)
    elif lane.kind.labelled:
        _tally_matured(lane, slot, index, sign)


@step
def _latest(lane: Lane, entity: Any, latest: int, changed: int, mask: int, facts: int) -> int:
    """The entity's last link with these facts, given what it was before one link changed."""
    index = max(latest, changed)
    if lane.links[index].facts & mask != facts and index != latest:
        return latest
    while index >= entity.oldest and lane.links[index].facts & mask != facts:
        index = lane.links[index].previous
    return index if index >= entity.oldest else NONE


@step
def amend(lane: Lane, slot: int, index: int, facts: int) -> None:
    """Give a link other facts: a label, a correction or an outcome."""
    entity, link = lane.entities[slot], lane.links[index]
    if index < entity.oldest:
        link.facts = facts
        return
    verdict = (is_fraud(link), is_clean(link))
    _tally_everywhere(lane, slot, index, -1)
    link.facts = facts
    _tally_everywhere(lane, slot, index, 1)
    entity.last_credit = _latest(lane, entity, entity.last_credit, index, CREDIT | FAILED, CREDIT)
    entity.newest_fraud = _latest(lane, entity, entity.newest_fraud, index, FRAUD, FRAUD)
    changed = verdict != (is_fraud(link), is_clean(link))
    if lane.kind.labelled and index < entity.frontier and changed:
        recount_run(lane, entity)
