"""A history that makes room on another thread, so that no decision waits for it."""

from threading import Thread

from fraudsieve.features import memory
from fraudsieve.features.history import History, Mark
from fraudsieve.features.renewal import Renewal

_LEAST_EVENTS = 4096
"""A shorter history has little to replay, and makes its room at once."""
_MOST_AT_ONCE = 2048
"""More than this is a replay or a backfill, which no caller is waiting on."""
_LOOK_EVERY = 64


class _Builder(Thread):
    def __init__(self, history: History) -> None:
        super().__init__(name="fraudsieve-renewal")
        self._history = history
        self.built: Renewal | None = None
        """It stays None in a process that was forked from under the thread."""
        self.start()

    def run(self) -> None:
        renewal = self._history.renewal(0)
        renewal.follow()
        self.built = renewal


class LiveHistory(History):
    """When its usual room is gone, it fills the reserve while a thread builds its renewal."""

    _builder: _Builder | None = None

    def return_to(self, mark: Mark) -> bool:
        self._await_builder()  # a renewal cannot give back events that it has taken
        return super().return_to(mark)

    def make_room(self, count: int) -> None:
        if self._headroom >= count:
            return
        left = min(memory.headroom(self._state, 1), len(self._log.events) - self._size)
        can_go_on = count <= min(left, _MOST_AT_ONCE) and self._size >= _LEAST_EVENTS
        if can_go_on and not self._builder and self._usual_room() < count:
            self._builder = _Builder(self)
        if can_go_on and self._builder and self._builder.is_alive():
            self._headroom = min(left, count + _LOOK_EVERY)
        else:
            self._await_builder()
            super().make_room(count)

    def _await_builder(self) -> None:
        builder, self._builder = self._builder, None
        if builder:
            builder.join()
            if builder.built:
                self._adopt(builder.built)
