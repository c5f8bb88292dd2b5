"""Asking the processor for an event's memory a little before it is needed.

With many entities nearly every read of the kernel misses the cache, and each waits for the one
before it: the entity, its windows, the links that they point to, and the links after those. Run a
few events ahead, one stage each, the misses overlap instead. None of this changes a result.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fraudsieve.features.cells import home_of
from fraudsieve.features.layout import END, KNOWN_GOOD, NONE, WINDOWS, Lane
from fraudsieve.features.tallies import pair_key
from fraudsieve.schema.arrays import step

AHEAD = 6
"""Events between one stage and the next."""


def _typed(context: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte, whole = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, whole, whole, whole])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        for_reading, keep_near, is_data = whole(0), whole(3), whole(1)
        builder.call(
            prefetch, [builder.bitcast(arguments[0], byte), for_reading, keep_near, is_data]
        )
        return context.get_dummy_value()

    return types.void(record), emit


_fetch: Any = intrinsic(_typed)
"""Start loading a record."""


@step
def _fetch_link(lane: Lane, index: int) -> None:
    """NONE and END become the last link, since asking for unmapped memory is slow."""
    _fetch(lane.links[min(np.uint64(index), np.uint64(len(lane.links) - 1))])


@step
def fetch_entity(lane: Lane, slot: int) -> None:
    if slot != NONE:
        _fetch(lane.entities[slot])
        _fetch(lane.entities[slot + 1])  # an entity is longer than one line of the cache
        for number in range(KNOWN_GOOD + 1 if lane.kind.labelled else WINDOWS):
            _fetch(lane.windows[slot, number])
        if lane.kind.labelled:
            _fetch(lane.label_windows[slot, 0])


@step
def fetch_links(lane: Lane, slot: int, event: int) -> None:
    if slot != NONE:
        entity = lane.entities[slot]
        _fetch_link(lane, entity.newest)
        for number in range(WINDOWS):
            _fetch_link(lane, lane.windows[slot, number].tail)
            _fetch_link(lane, lane.windows[slot, number].top)
        _fetch_link(lane, entity.oldest)
        if lane.kind.labelled:
            _fetch_link(lane, entity.frontier)
            for number in range(WINDOWS):
                _fetch_link(lane, lane.label_windows[slot, number].tail)
        for pair in range(lane.kind.pair_count):
            key = pair_key(entity, pair, lane.tokens[event, lane.kind.pairs[pair]])
            _fetch(lane.cells[home_of(lane.cells, key)])


@step
def fetch_successors(lane: Lane, slot: int) -> None:
    if slot != NONE and lane.entities[slot].newest != NONE:
        links = lane.links
        _fetch_link(lane, links[lane.entities[slot].newest].below)
        for number in range(WINDOWS):
            if lane.windows[slot, number].tail != END:
                _fetch_link(lane, links[lane.windows[slot, number].tail].next)
