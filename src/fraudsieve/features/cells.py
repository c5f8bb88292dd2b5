"""An open-addressing table from 64-bit keys to an entity's slot or a pair's count."""

from typing import Any

import numpy as np

from fraudsieve.features.layout import BLANK, Lane
from fraudsieve.schema.arrays import Ints, Records, compiled, step


@step
def mix(key: int, token: int) -> int:
    """Fold a token into a key. The result is never BLANK."""
    bits = (np.uint64(key) ^ np.uint64(token)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return int(np.int64((bits ^ (bits >> np.uint64(32))) | np.uint64(1)))


@step
def home_of(cells: Records, key: int) -> int:
    """Where the search for a key begins. The number of cells is a power of two."""
    return (key >> 1) & (len(cells) - 1)


@step
def _probe(cells: Records, key: int) -> Any:
    """The cell that holds a key, or the empty one where it belongs."""
    place = home_of(cells, key)
    while cells[place].key != key and cells[place].key != BLANK:
        place = (place + 1) & (len(cells) - 1)
    return cells[place]


@step
def cell_of(lane: Lane, key: int) -> Any:
    """A key's cell, made with the value 0 if the key is new."""
    cell = _probe(lane.cells, key)
    if cell.key == BLANK:
        cell.key = key
        lane.kind.cell_count += 1
    return cell


@compiled
def look_up(cells: Records, keys: Ints, results: Ints, out: Ints) -> None:
    """Give each key its result. `results` follow the order in which the keys first appear."""
    count = 0
    for index in range(len(keys)):
        cell = _probe(cells, keys[index])
        if cell.value == 0:
            count += 1
            cell.key, cell.value = keys[index], count
        out[index] = results[cell.value - 1]


@compiled
def rehash(old: Records, new: Records) -> None:
    for index in range(len(old)):
        if old[index].key != BLANK:
            cell = _probe(new, old[index].key)
            cell.key = old[index].key
            cell.value = old[index].value
