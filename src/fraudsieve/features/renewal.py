"""A fresh log and state, made from the events of a log that features can still see."""

from functools import partial

import numpy as np

from fraudsieve.features import memory
from fraudsieve.features.kernel import record_facts, replay
from fraudsieve.features.layout import AMENDMENT, CLOCK_EVENTS, LATENESS, Log, State
from fraudsieve.schema.arrays import Matrix, Records
from fraudsieve.schema.threads import in_parallel

NO_AMENDMENTS = np.zeros(0, AMENDMENT)
CHUNK = 16_384
"""Events for one call of the kernel: enough to hide the call, few enough to stay in cache."""
_THREADED_FROM = 512


def play(
    log: Log, state: State, start: int, out: Matrix, amendments: Records, *, alone: bool = False
) -> None:
    """Run the kernel over an event for each row of `out`. `alone` keeps it to this thread."""
    events, kinds = (start, start + len(out)), len(state.kinds)
    run = partial(replay, log, state, events=events, amendments=amendments, out=out)
    if alone or len(out) < _THREADED_FROM:
        run(kinds=(0, kinds))
    else:
        in_parallel(lambda kind: run(kinds=(kind, kind + 1)), range(kinds))
    record_facts(log, amendments)


class Renewal:
    """The source may take events and amendments while this is made, and until `finish`.

    `dropped` counts the source's events that it leaves out. It has room for `coming` events, then
    for as many again as it holds, and for at least `reserved` in all. `like` are the kinds of the
    source's state, whose sizes it starts with.
    """

    def __init__(
        self, source: Log, like: Records, columns: Records, coming: int, reserved: int
    ) -> None:
        self._source, self._size = source, 0
        size = self._source_size()
        cutoff = source.clock["now"][0] - LATENESS - source.rules["horizon"][0]
        recent = source.events["time"][:size] > cutoff
        self.dropped = int(recent.argmax()) if len(like) and recent.any() else size
        capacity = max(2 * (size - self.dropped + coming), reserved)
        self.log = memory.empty_log(source, capacity)
        empty = memory.empty_state(like, columns, capacity)
        self.state = memory.with_room(empty, min(size, CHUNK), like)

    def follow(self) -> None:
        """Catch up on one thread, short of the events whose times may still be corrected."""
        # The source grows meanwhile, so what is taken is counted before it is checked to fit.
        while (behind := self._behind() - CLOCK_EVENTS) > 0 and self._fits():
            self._take(min(behind, CHUNK), alone=True)
            if behind < _THREADED_FROM:
                return

    def finish(self) -> bool:
        """Become equal to the source, which must be at rest. False if that has outgrown it."""
        if not self._fits():
            return False
        facts = self._source.events["facts"][self.dropped :][: self._size]
        held = self.log.events["facts"][: self._size]
        amended = np.flatnonzero(facts != held)
        news = np.zeros(len(amended), AMENDMENT)
        news["event"], news["clear"], news["set"] = amended, held[amended], facts[amended]
        play(self.log, self.state, self._size, np.empty((0, 0), np.float32), news)
        while behind := self._behind():
            self._take(min(behind, CHUNK), alone=False)
        self.log.clock[:] = self._source.clock
        self.log.clock["size"] = self._size
        return True

    def _source_size(self) -> int:
        return int(self._source.clock["size"][0])

    def _behind(self) -> int:
        return self._source_size() - self.dropped - self._size

    def _fits(self) -> bool:
        return self._size + self._behind() <= len(self.log.events)

    def _take(self, count: int, *, alone: bool) -> None:
        memory.copy_events(self._source, self.dropped + self._size, self.log, self._size, count)
        self.state = memory.with_room(self.state, count)
        nothing = np.empty((count, 0), np.float32)
        play(self.log, self.state, self._size, nothing, NO_AMENDMENTS, alone=alone)
        self._size += count
