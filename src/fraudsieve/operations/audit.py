"""Replaying the ledger to confirm that every stored decision follows from what came before it."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from fraudsieve.engine.cases import stored_features
from fraudsieve.engine.decider import judge_under
from fraudsieve.engine.decision import Decision
from fraudsieve.engine.replay import Stretch, reach, stretches
from fraudsieve.features.encoding import stakes
from fraudsieve.ledger.changes import Archived, Erased, Forgotten, Listed, Setup, Unlisted
from fraudsieve.ledger.ledger import LAST_SEQ, Ledger
from fraudsieve.ledger.records import BACKFILLED, ERASED, WAS_DECIDED, Decided, Entry
from fraudsieve.model.fields import FrameFields
from fraudsieve.model.model import Model
from fraudsieve.schema.arrays import Matrix
from fraudsieve.schema.errors import UnavailableError
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.records import ACTIONS, NORMAL

_TOLERANCE = 1e-5
"""A network's float32 sums differ in their last bits with the size of the batch."""
_MOST_NAMED = 1000
_decode = msgspec.json.Decoder(Decision).decode


class Finding(NamedTuple):
    """What differs from a stored decision, or else why it cannot be verified, or neither."""

    id: str
    difference: str = ""
    doubt: str = ""


@dataclass
class Audit:
    """`differences` says what differs for the first thousand ids that were not reproduced.
    `unverifiable` has every id that cannot be checked for want of events, with the reason."""

    reproduced: int = 0
    different: int = 0
    differences: dict[str, str] = field(default_factory=dict)
    unverifiable: dict[str, str] = field(default_factory=dict)

    def count(self, finding: Finding) -> None:
        if finding.difference:
            self.different += 1
            if len(self.differences) < _MOST_NAMED:
                self.differences[finding.id] = finding.difference
        elif finding.doubt:
            self.unverifiable[finding.id] = finding.doubt
        else:
            self.reproduced += 1


def audit(ledger: Ledger, progress: Progress = silent) -> Audit:
    """Work out features, scores, actions and reasons again, under each decision's own setup."""
    result, head, losses = Audit(), ledger.head()[0], _Losses(ledger)
    for (start, version), (stop, _) in pairwise([*ledger.deployments(head), (head, "")]):
        checker = _Checker(ledger, ledger.model(version), start, stop, losses)
        for stretch in stretches(ledger, checker.model.judge.featurizer, start, stop):
            progress("Replaying", stretch.entries[-1].seq / head)
            for finding in checker.check(stretch):
                result.count(finding)
    if result.different and any(isinstance(c, Archived | Erased) for _, c in ledger.changes(head)):
        raise UnavailableError("Events were archived or erased during the audit; run it again.")
    return result


class _Losses:
    """Where the log lacks events that it had when decisions were made."""

    def __init__(self, ledger: Ledger) -> None:
        self._forgotten, archived = 0, False
        for entry, change in ledger.changes(lists=False):
            archived |= isinstance(change, Archived)
            if isinstance(change, Erased | Forgotten):
                self._forgotten = entry.seq if isinstance(change, Forgotten) else LAST_SEQ
        self._first = ledger.first_event() if archived else None
        sql = f"SELECT seq, clock FROM log WHERE kind = {ERASED} ORDER BY seq"
        self._erased = ledger.database.run(sql)

    def doubt(self, event: Entry, since: int) -> str:
        """What an event's history, which reaches back to a time, may have lost, if anything."""
        if self._first and since < self._first.clock:
            return "its history held archived events"
        earlier = bisect_left(self._erased, (event.seq,))
        if earlier and event.seq < self._forgotten and since <= self._erased[earlier - 1][1]:
            return "its history held erased events"
        return ""


class _Checker:
    """Checks the decisions of one model's time in service, following the changes made in it."""

    def __init__(
        self, ledger: Ledger, model: Model, start: int, stop: int, losses: _Losses
    ) -> None:
        self.model, self._ledger, self._losses = model, ledger, losses
        self._setup: Setup = ledger.setup(start)
        self._changes = ledger.changes(start, stop)
        self._change_seqs = [entry.seq for entry, _ in self._changes]
        self._applied = 0
        self._judge, self._rulebook = judge_under(model, self._setup)
        self._used = model.judge.scorer.used()
        featurizer = model.judge.featurizer
        self._reach = reach(featurizer)
        self._of_history = np.arange(featurizer.width) < featurizer.plan.width
        self._of_history[featurizer.wiring.own["column"]] = False

    def check(self, stretch: Stretch) -> Iterator[Finding]:
        entries, decided = stretch.entries, []
        stored = {d.seq: d for d in self._ledger.decisions(entries[0].seq, entries[-1].seq)}
        for row, entry in enumerate(entries):
            if entry.kind == ERASED:
                if msgspec.json.decode(entry.body)[WAS_DECIDED]:
                    yield Finding(entry.id or "", doubt="it was erased")
            elif entry.seq in stored:
                decided.append(row)
            elif entry.kind != BACKFILLED:
                yield Finding(entry.id or "", "the stored decision is missing")
        due = np.searchsorted(self._change_seqs, [entry.seq for entry in entries]).tolist()
        for changes, group in groupby(decided, due.__getitem__):
            self._apply_changes(changes)
            rows = list(group)
            events = [entries[row] for row in rows]
            kept = [stored[event.seq] for event in events]
            yield from self._compare(events, kept, stretch.records[rows], stretch.features[rows])

    def _apply_changes(self, count: int) -> None:
        due = self._changes[self._applied : count]
        for entry, change in due:
            self._setup.apply(entry.seq, change)
        if not all(isinstance(change, Listed | Unlisted) for _, change in due):
            self._judge, self._rulebook = judge_under(self.model, self._setup)
        self._applied = count

    def _compare(
        self, events: list[Entry], kept: list[Decided], records: pl.DataFrame, features: Matrix
    ) -> Iterator[Finding]:
        """A decision whose history is no longer whole must still follow from its own event and
        the history features that were stored with it."""
        faults, doubts = self._faults(events, kept, records, features), {}
        for row, (event, decided) in enumerate(zip(events, kept, strict=True)):
            if faults[row] and len(decided.features) == 4 * self._used.sum():
                since = min(event.clock, decided.time or event.clock) - self._reach
                if doubt := self._losses.doubt(event, since):
                    doubts[row] = doubt
        if rows := list(doubts):
            some, borrowed = [kept[row] for row in rows], self._used & self._of_history
            mended = np.where(borrowed, stored_features(self.model, some), features[rows])
            left = self._faults([events[row] for row in rows], some, records[rows], mended)
            # A rule may have read history that the model does not use, and so was not stored.
            unstored = (self._rulebook.wanted & self._of_history & ~self._used).any()
            for row, names in zip(rows, left, strict=True):
                faults[row] = [n for n in names if not (unstored and n in ("action", "reasons"))]
        for row, (event, names) in enumerate(zip(events, faults, strict=True)):
            difference = f"differs in {', '.join(names)}" if names else ""
            yield Finding(event.id or "", difference, doubts.get(row, ""))

    def _faults(
        self, events: list[Entry], kept: list[Decided], records: pl.DataFrame, features: Matrix
    ) -> list[list[str]]:
        """The parts of each stored decision that do not follow from these features."""
        spec = self.model.spec
        amounts = stakes(spec, self.model.description.plan.rates, records).to_numpy(writable=True)
        fields = FrameFields(records, spec.fields)
        found = self._judge.conclude(features, amounts, fields, self._rulebook)
        used, faults = features.compress(self._used, axis=1), []
        actions, scores = found.actions.tolist(), (1 - found.probabilities[:, NORMAL]).tolist()
        for row, (event, decided) in enumerate(zip(events, kept, strict=True)):
            answer, action, score = _decode(decided.answer), ACTIONS[actions[row]], scores[row]
            same = {
                "id": answer.id == event.id,
                "setup": (answer.model, decided.setup) == (self.model.version, self._setup.seq),
                "features": decided.features == used[row].tobytes()
                or np.array_equal(np.frombuffer(decided.features, "<f4"), used[row], True),
                "score": max(abs(answer.score - score), abs(decided.score - score)) <= _TOLERANCE,
                "action": (answer.observed or answer.action) == ACTIONS[decided.action] == action,
                "reasons": answer.reasons == found.reasons.get(row, []),
            }
            faults.append([name for name, agrees in same.items() if not agrees])
        return faults
