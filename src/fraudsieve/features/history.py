"""The recent log and the state that the kernel derives from it."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from fraudsieve.features import memory
from fraudsieve.features.intake import take_in, wrongly_dated
from fraudsieve.features.kernel import rebuild, replay
from fraudsieve.features.layout import (
    AMENDMENT,
    CLOCK,
    CLOCK_EVENTS,
    EVENT,
    NEVER,
    TIME_CELL,
    Log,
)
from fraudsieve.features.renewal import CHUNK, NO_AMENDMENTS, Renewal, play
from fraudsieve.features.wiring import Wiring
from fraudsieve.schema.arrays import Floats, Ints, Matrix, Records

_LEAST_CAPACITY = 4096


@dataclass(frozen=True)
class Mark:
    """A point that a history can return to."""

    size: int
    clock: Records
    last_times: Ints


class History:
    """Gives encoded events their features, in order.

    An event's position counts every event ever added. When its capacity is used up, events beyond
    the horizon are dropped and the state is replayed from the rest, so memory follows the traffic
    within the horizon.
    """

    def __init__(self, wiring: Wiring, capacity: int = 0, position: int = 0) -> None:
        self.wiring = wiring
        self.dropped = position
        """The position of the oldest event still held."""
        self._size = 0
        self._headroom = 0
        self._expected = NO_AMENDMENTS
        self._marked = 0  # the size at the last mark, or -1 if there is no going back to it
        self._all_kinds = (0, len(wiring.kinds))
        clock = np.zeros(1, CLOCK)
        clock["now"] = clock["recent"] = NEVER
        room = self._reserved = ceil(max(capacity, _LEAST_CAPACITY) / memory.USUAL)
        tokens = np.zeros((room, len(wiring.tokens)), np.int64)
        trail = np.zeros((room, wiring.trail_width), np.float32)
        self._log = Log(wiring.rules, clock, np.zeros(room, EVENT), tokens, trail)
        self._state = memory.empty_state(wiring.kinds, wiring.columns, room)

    @property
    def position(self) -> int:
        """The position that the next event will get."""
        return self.dropped + self._size

    @property
    def clock(self) -> int:
        return int(self._log.clock["now"][0])

    def add(self, cells: Ints, out: Matrix | None, amendments: Records = NO_AMENDMENTS) -> None:
        """Append events, writing their features to `out` unless it is None.

        `amendments` hold positions, and are in order of `before`.
        """
        if len(self._expected) and len(cells):
            amendments = np.concatenate([amendments, self._arrived(cells)], dtype=AMENDMENT)
            amendments = amendments[np.argsort(amendments["before"], kind="stable")]
        while len(cells):
            count = min(len(cells), CHUNK)
            self.make_room(count)
            rows = np.empty((count, self.wiring.width), np.float32) if out is None else out[:count]
            chunk = cells[:count]
            count = take_in(self._log, self.wiring.own, chunk, chunk.view(np.float64), rows)
            if count == 0:
                self._redate(int(cells[0, TIME_CELL]))
                continue
            due = np.searchsorted(amendments["before"], self.position + count, "right")
            self._run(self._size, count, amendments[:due], None if out is None else rows)
            self._size += count
            self._headroom -= count
            cells, amendments = cells[count:], amendments[due:]
            out = None if out is None else out[count:]
        self.amend(amendments)

    def add_one(self, cells: Ints, numbers: Floats, out: Matrix) -> None:
        """`add` for a single event, without its overheads. `numbers` is `cells` as floats."""
        ready = self._headroom and not len(self._expected)
        if ready and take_in(self._log, self.wiring.own, cells, numbers, out):
            size = self._size
            self._size = size + 1
            self._headroom -= 1
            replay(self._log, self._state, self._all_kinds, (size, size + 1), NO_AMENDMENTS, out)
        else:
            self.add(cells, out)

    def amend(self, amendments: Records) -> None:
        """Apply labels and outcomes now. Their `before` must not be past `position`."""
        if len(amendments):
            self._run(self._size, 0, amendments, None)

    def expect(self, arrivals: Records) -> None:
        """Hold labels back until an event reaches their `before`, which here is a time.

        Their own events must be in the log already, or in the next call of `add`.
        """
        self._marked = -1 if len(arrivals) else self._marked
        expected = np.concatenate([self._expected, arrivals], dtype=AMENDMENT)
        self._expected = expected[np.argsort(expected["before"], kind="stable")]

    def mark(self) -> Mark:
        times = self._log.events["time"][max(self._size - CLOCK_EVENTS, 0) : self._size]
        self._marked = self._size
        return Mark(self._size, self._log.clock.copy(), times.copy())

    def return_to(self, mark: Mark) -> bool:
        """Forget the events since the last mark; False if more than those has changed."""
        if mark.size != self._marked:
            return False
        size, first = mark.size, mark.size - len(mark.last_times)
        self._log.events["time"][first:size] = mark.last_times
        for event in range(first, self._size):
            rebuild(self._log, self._state, event, size)
        self._log.clock[:] = mark.clock
        self._size = size
        return True

    def _arrived(self, cells: Ints) -> Records:
        """Take the expected labels that these events' times reach, and give them positions."""
        latest = np.maximum.accumulate(cells[:, TIME_CELL])
        count = np.searchsorted(self._expected["before"], latest[-1], "right")
        arrived, self._expected = self._expected[:count].copy(), self._expected[count:]
        reached = self.position + np.searchsorted(latest, arrived["before"])
        arrived["before"] = np.maximum(reached, arrived["event"] + 1)
        return arrived

    def _run(self, start: int, count: int, amendments: Records, out: Matrix | None) -> None:
        if len(amendments):
            amendments = amendments[amendments["event"] >= self.dropped]
            amendments["event"] -= self.dropped
            amendments["before"] -= self.dropped
            if (amendments["event"] < self._marked).any():
                self._marked = -1
        rows = np.empty((count, 0), np.float32) if out is None else out[:count]
        play(self._log, self._state, start, rows, amendments)

    def _redate(self, time: int) -> None:
        """Move an event that was dated in the future to the time of the one now arriving."""
        event = wrongly_dated(self._log, time)
        self._log.events["time"][event] = max(time, self.clock)
        rebuild(self._log, self._state, event, self._size)

    def make_room(self, count: int) -> None:
        """`add` does this itself. Calling it first moves the pause, if one is due, to now."""
        if self._headroom >= count:
            return
        if self._size + count > len(self._log.events) * memory.USUAL:
            renewal = self.renewal(count)
            del self._state  # before the new one fills its pages
            self._adopt(renewal)
        self._state = memory.with_room(self._state, count)
        self._headroom = self._usual_room()

    def renewal(self, coming: int) -> Renewal:
        state = self._state
        return Renewal(self._log, state.kinds.copy(), state.columns, coming, self._reserved)

    def _usual_room(self) -> int:
        events = int(len(self._log.events) * memory.USUAL) - self._size
        return min(memory.headroom(self._state), events)

    def _adopt(self, renewal: Renewal) -> None:
        if renewal.finish():
            self._log, self._state, self._headroom = renewal.log, renewal.state, 0
            self._marked = -1 if renewal.dropped else self._marked
            self.dropped += renewal.dropped
            self._size -= renewal.dropped
