"""The kernel: take one kind's events in order, give each its features, and update the state.

Training, scoring and serving all get their history features from `replay`, and from nowhere else.
"""

from typing import Any

from fraudsieve.features.cells import cell_of, mix
from fraudsieve.features.layout import (
    BLANK,
    CREDIT,
    END,
    FOREVER,
    NONE,
    REPEAT,
    Lane,
    Log,
    State,
)
from fraudsieve.features.prefetching import AHEAD, fetch_entity, fetch_links, fetch_successors
from fraudsieve.features.readout import (
    Reading,
    amount_of,
    read_flow,
    read_labels,
    read_nobody,
    read_pairs,
    read_recent,
    read_sequence,
    read_windows,
)
from fraudsieve.features.tallies import admit, advance, amend, start_entity
from fraudsieve.schema.arrays import Matrix, Records, compiled, pasted, step


@pasted
def _lane(log: Log, state: State, number: int) -> Lane:
    kind = state.kinds[number]
    return Lane(
        log.rules[0],
        kind,
        log.events,
        log.tokens,
        state.cells[kind.first_cell : kind.first_cell + kind.cell_room],
        state.links[kind.first_link :],
        state.entities[kind.first_entity :],
        state.windows[kind.first_entity :],
        state.label_windows[kind.first_entity :],
    )


@step
def _slot(lane: Lane, event: int, side: int) -> int:
    """The slot of an event's entity, which is started if it is new; NONE if a part is blank."""
    kind, key = lane.kind, 1
    for part in range(kind.part_count):
        token = lane.tokens[event, kind.parts[side + part]]
        if token == BLANK:
            return NONE
        key = mix(key, token)
    cell = cell_of(lane, key)
    if cell.value == 0:
        start_entity(lane, kind.entity_count)
        lane.entities[kind.entity_count].key = key
        kind.entity_count += 1
        cell.value = kind.entity_count
    return int(cell.value - 1)


@step
def _arrive(lane: Lane, slot: int, event: int) -> int:
    """Advance an entity to an event. A late event happens at the entity's latest time."""
    time, newest = lane.events[event].time, lane.entities[slot].newest
    if newest != NONE:
        time = max(time, lane.links[newest].time)
    advance(lane, slot, time)
    return int(time)


@step
def _read(lane: Lane, reading: Reading, event: int, side: int, trail: Matrix) -> None:
    if reading.slot == NONE:
        read_nobody(lane, reading, side, trail.shape[1])
    elif lane.kind.sides == 2:
        read_flow(lane, reading, side)
    else:
        read_windows(lane, reading)
        read_recent(lane, reading)
        read_pairs(lane, reading, event)
        read_sequence(lane, reading, trail)
        if lane.kind.labelled:
            read_labels(lane, reading)


@step
def _amended(facts: int, amendment: Any) -> int:
    return facts if facts & amendment.unless else int(facts & ~amendment.clear | amendment.set)


@step
def _apply(lane: Lane, amendment: Any) -> None:
    for side in range(lane.kind.sides):
        slot, index = _slot(lane, amendment.event, side), amendment.event * lane.kind.sides + side
        if slot != NONE and not lane.events[amendment.event].facts & REPEAT:
            amend(lane, slot, index, _amended(lane.links[index].facts, amendment))


@step
def _play(lane: Lane, event: int, columns: Any, row: Matrix, trail: Matrix) -> None:
    """Both sides are read before either is admitted, so no event ever sees itself."""
    record, sides = lane.events[event], lane.kind.sides
    first = second = NONE
    for side in range(sides):
        link = lane.links[event * sides + side]
        slot = link.next
        first, second = (slot, NONE) if side == 0 else (first, slot)
        link.time = record.time if slot == NONE else _arrive(lane, slot, event)
        link.amount = record.amount
        link.facts = record.facts | CREDIT * side
        if len(row):
            reading = Reading(slot, link.time, amount_of(record), columns, row)
            _read(lane, reading, event, side, trail)
    for side in range(sides):
        slot = second if side else first
        if slot != NONE and not record.facts & REPEAT:
            admit(lane, slot, event * sides + side)


@step
def _fetch_ahead(lane: Lane, event: int) -> None:
    sides = lane.kind.sides
    for side in range(sides):
        fetch_entity(lane, lane.links[(event + 3 * AHEAD) * sides + side].next)
        fetch_links(lane, lane.links[(event + 2 * AHEAD) * sides + side].next, event + 2 * AHEAD)
        fetch_successors(lane, lane.links[(event + AHEAD) * sides + side].next)


@compiled
def replay(
    log: Log,
    state: State,
    kinds: tuple[int, int],
    events: tuple[int, int],
    amendments: Records,
    out: Matrix,
) -> None:
    """Run a range of kinds over a range of the log's events.

    `out` has a row for each of those events, or no columns when only the state is wanted.
    `amendments` are in order of `before`; those due at the end of the range are applied too.
    """
    start, stop = events
    for number in range(*kinds):
        lane, columns, due = _lane(log, state, number), state.columns[number], 0
        sides = lane.kind.sides
        for event in range(start, stop):  # until a link is admitted, `next` holds its slot
            for side in range(sides):
                lane.links[event * sides + side].next = _slot(lane, event, side)
        for event in range(start, stop + 1):
            if event + 3 * AHEAD < stop:
                _fetch_ahead(lane, event)
            while due < len(amendments) and amendments[due].before <= event:
                _apply(lane, amendments[due])
                due += 1
            if event < stop:
                _play(lane, event, columns, out[event - start], log.trail)


@compiled
def record_facts(log: Log, amendments: Records) -> None:
    """Keep amendments in the log itself, once every kind has applied them."""
    for place in range(len(amendments)):
        event = log.events[amendments[place].event]
        event.facts = _amended(event.facts, amendments[place])


@compiled
def rebuild(log: Log, state: State, event: int, size: int) -> None:
    """Work out an event's entities afresh from their events before `size`."""
    for number in range(len(state.kinds)):
        lane = _lane(log, state, number)
        sides = lane.kind.sides
        for side in range(sides):
            slot = _slot(lane, event, side)
            if slot == NONE:
                continue
            index = lane.entities[slot].first
            advance(lane, slot, FOREVER)  # everything ages out, which leaves every tally at zero
            start_entity(lane, slot)
            while index != END and index // sides < size:
                link = lane.links[index]
                following = link.next
                link.time = _arrive(lane, slot, index // sides)
                admit(lane, slot, index)
                index = following
