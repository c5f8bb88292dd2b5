"""A decider that follows the log. A restart, a new model and a second replica all start one."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from fraudsieve.engine.decider import Decider, judge_under
from fraudsieve.engine.replay import GapError, absorb, replay_start
from fraudsieve.ledger.changes import Listed, Unlisted, decode_change
from fraudsieve.ledger.ledger import BLOCK, Ledger
from fraudsieve.ledger.records import CHANGE, Entry


class Follower:
    """It tallies all of the plan's features, not just the model's, so that a new rule can read any
    of them at once. `seq` and `at` are those of the last row that it has taken in."""

    def __init__(self, ledger: Ledger, version: str, *, observe: bool) -> None:
        model, (head, clock) = ledger.model(version), ledger.head()
        featurizer = model.judge.featurizer
        self.seq, position = replay_start(ledger, featurizer, clock)
        room = (head - self.seq) * 3 // 2
        self.decider = Decider(model, featurizer, observe=observe, events=room, position=position)
        self.decider.warm_up()
        self.used = model.judge.scorer.used().nonzero()[0]
        self.setup = ledger.setup()
        self.erased = self.setup.erased
        """The last erasure that came before its replay, and so left nothing in its memory."""
        self._configure()
        self.at = 0
        blocks = ledger.blocks(self.seq)
        with ThreadPoolExecutor(1) as reader:  # reads a block while the one before is replayed
            coming = reader.submit(next, blocks, None)
            while entries := coming.result():
                coming = reader.submit(next, blocks, None)
                self.take(entries)

    @property
    def serves(self) -> bool:
        """Whether its model is the one in force, and it remembers nothing that is forgotten."""
        setup = self.setup
        return setup.model == self.decider.model.version and self.erased >= setup.forgotten

    def catch_up(self, ledger: Ledger) -> None:
        while entries := self.unread(ledger, BLOCK):
            self.take(entries)

    def unread(self, ledger: Ledger, limit: int) -> list[Entry]:
        """The rows that come next. Raises GapError if the log no longer has its last row, as after
        a failover to a standby that was behind: memory then holds what the ledger lacks."""
        entries = ledger.after(self.seq - 1, limit + 1)
        if not entries or (entries[0].seq, entries[0].at) != (self.seq, self.at):
            raise GapError(f"The ledger has lost its row {self.seq}; try again.")
        return entries[1:]

    def take(self, entries: Sequence[Entry]) -> None:
        """Take in the rows that come next."""
        absorb(self.decider, entries)
        self.seq, self.at = entries[-1].seq, entries[-1].at
        only_lists = True  # the rulebook shares the setup's lists, and needs no telling of them
        for entry in entries:
            if entry.kind >= CHANGE and entry.seq > self.setup.seq:
                change = decode_change(entry.body)
                self.setup.apply(entry.seq, change)
                only_lists &= isinstance(change, Listed | Unlisted)
        if not only_lists:
            self._configure()

    def _configure(self) -> None:
        if self.serves:
            self.decider.judge, self.decider.rulebook = judge_under(self.decider.model, self.setup)
