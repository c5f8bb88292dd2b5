"""Allocating the kernel's arrays, which it cannot do for itself."""

import numpy as np

from fraudsieve.features.cells import rehash
from fraudsieve.features.layout import (
    CELL,
    ENTITY,
    EVENT,
    KNOWN_GOOD,
    LABEL_WINDOW,
    LINK,
    WINDOW,
    WINDOWS,
    Log,
    State,
)
from fraudsieve.schema.arrays import Ints, Records
from fraudsieve.schema.threads import in_parallel

_LINE = 64
_FULLEST = 0.8
"""How full a table of cells may get before probing slows down."""
USUAL = 7 / 8
"""The share of any room that fills before more is made. The rest is a live history's reserve."""


def empty_log(like: Log, capacity: int) -> Log:
    def empty(old: Records) -> Records:
        return np.zeros((capacity, *old.shape[1:]), old.dtype)

    arrays = (empty(like.events), empty(like.tokens), empty(like.trail))
    return Log(like.rules, like.clock.copy(), *arrays)


def copy_events(source: Log, start: int, target: Log, first: int, count: int) -> None:
    for name in ("events", "tokens", "trail"):
        getattr(target, name)[first : first + count] = getattr(source, name)[start : start + count]


def empty_state(kinds: Records, columns: Records, capacity: int) -> State:
    """A state with links for `capacity` events, and no room for entities yet."""
    kinds = kinds.copy()
    kinds["first_link"] = _starts(kinds["sides"] * capacity)
    for name in ("entity_room", "entity_count", "cell_room", "cell_count"):
        kinds[name] = 0
    links = _aligned(int(kinds["sides"].sum()) * capacity, LINK)
    return State(kinds, columns, np.zeros(0, CELL), links, *_entity_arrays(0))


def event_bytes(kinds: Records, tokens: int, trail: int) -> int:
    """About what holding an event takes, if its entities are known and its pairs are new."""
    links, cells = kinds["sides"].sum() * LINK.itemsize, kinds["pair_count"].sum() * CELL.itemsize
    return int(EVENT.itemsize + 8 * tokens + 4 * trail + links + cells / _FULLEST / USUAL)


def headroom(state: State, share: float = USUAL) -> int:
    """How many more events are sure to fit, even if each brings new entities and pairs."""
    kinds = state.kinds
    entities = (kinds["entity_room"] * share - kinds["entity_count"]) // kinds["sides"]
    cells = (kinds["cell_room"] * _FULLEST * share - kinds["cell_count"]) // _cells_each(kinds)
    return int(np.minimum(entities, cells).min(initial=2**31))


def with_room(state: State, events: int, like: Records | None = None) -> State:
    """A state whose headroom is at least `events`, even once it holds as much as kinds `like`."""
    if like is None and headroom(state) >= events:
        return state
    old, new = state.kinds, state.kinds.copy()
    held = old if like is None else like
    new["entity_room"] = _room(old["entity_room"], held["entity_count"] + events * old["sides"])
    new["cell_room"] = _room(
        old["cell_room"], (held["cell_count"] + events * _cells_each(old)) / _FULLEST + 1
    )
    new["first_entity"], new["first_cell"] = _starts(new["entity_room"]), _starts(new["cell_room"])
    grown = state._replace(kinds=new)
    if (new["entity_room"] != old["entity_room"]).any():
        grown = _move_entities(state, grown)
    if (new["cell_room"] != old["cell_room"]).any():
        grown = _move_cells(state, grown)
    return grown


def _move_entities(old: State, new: State) -> State:
    arrays = _entity_arrays(int(new.kinds["entity_room"].sum()))

    def move(number: int) -> None:
        before, after = old.kinds[number], new.kinds[number]
        source, target, count = before["first_entity"], after["first_entity"], after["entity_count"]
        for kept, array in zip((old.entities, old.windows, old.label_windows), arrays, strict=True):
            _bytes(array[target : target + count])[:] = _bytes(kept[source : source + count])

    in_parallel(move, range(len(new.kinds)))
    return new._replace(entities=arrays[0], windows=arrays[1], label_windows=arrays[2])


def _move_cells(old: State, new: State) -> State:
    cells = np.zeros(int(new.kinds["cell_room"].sum()), CELL)

    def move(number: int) -> None:
        before, after = old.kinds[number], new.kinds[number]
        source = old.cells[before["first_cell"] :][: before["cell_room"]]
        target = cells[after["first_cell"] :][: after["cell_room"]]
        if len(source) == len(target):
            _bytes(target)[:] = _bytes(source)
        else:
            rehash(source, target)

    in_parallel(move, range(len(new.kinds)))
    return new._replace(cells=cells)


def _bytes(records: Records) -> Records:
    """NumPy copies structured arrays field by field, which is many times slower."""
    return records.reshape(-1).view(np.uint8)


def _aligned(count: int, dtype: np.dtype[np.void]) -> Records:
    """Zeros that begin on a line of the cache, so that no record needs two."""
    spare = np.zeros(count * dtype.itemsize + _LINE, np.uint8)
    return spare[-spare.ctypes.data % _LINE :][: count * dtype.itemsize].view(dtype)


def _entity_arrays(room: int) -> tuple[Records, Records, Records]:
    return (
        np.zeros(room, ENTITY),
        _aligned(room * (KNOWN_GOOD + 1), WINDOW).reshape(room, KNOWN_GOOD + 1),
        np.zeros((room, WINDOWS), LABEL_WINDOW),
    )


def _cells_each(kinds: Records) -> Ints:
    return np.asarray(kinds["sides"] + kinds["pair_count"])


def _room(room: Ints, needed: Records) -> Ints:
    """Powers of two. Kinds near their limit grow along, so that moves are rare."""
    enough = 2 ** np.ceil(np.log2(np.maximum(needed * 1.3 / USUAL, 1024))).astype(np.int64)
    return np.asarray(np.maximum(room, enough))


def _starts(sizes: Ints) -> Ints:
    return np.cumsum(sizes) - sizes
