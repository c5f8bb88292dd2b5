"""Replaying the ledger to confirm that every stored decision follows from what came before it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import msgspec
import numpy as np

from fraudsieve.engine.decider import judge_under
from fraudsieve.engine.decision import Decision
from fraudsieve.engine.replay import Stretch, stretches
from fraudsieve.features.encoding import stakes
from fraudsieve.ledger.changes import Deployed, Listed, Setup, Unlisted
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import BACKFILLED, Decided
from fraudsieve.model.fields import FrameFields
from fraudsieve.model.model import Model
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.records import ACTIONS, NORMAL

_TOLERANCE = 1e-5
"""A network's float32 sums differ in their last bits with the size of the batch."""
_MOST_NAMED = 1000
_decode = msgspec.json.Decoder(Decision).decode


@dataclass
class Audit:
    """`differences` says what differs for the first thousand ids that were not reproduced."""

    reproduced: int = 0
    different: int = 0
    differences: dict[str, str] = field(default_factory=dict)

    def count(self, identity: str, difference: str) -> None:
        self.reproduced += not difference
        self.different += bool(difference)
        if difference and len(self.differences) < _MOST_NAMED:
            self.differences[identity] = difference


def audit(ledger: Ledger, progress: Progress = silent) -> Audit:
    """Work out features, scores, actions and reasons again, under each decision's own setup."""
    result, head = Audit(), ledger.head()[0]
    deployments = [(e.seq, c.model) for e, c in ledger.changes(0, head) if isinstance(c, Deployed)]
    for (start, version), (stop, _) in pairwise([*deployments, (head, "")]):
        checker = _Checker(ledger, ledger.model(version), start, stop)
        for stretch in stretches(ledger, checker.model.judge.featurizer, start, stop):
            progress("Replaying", stretch.entries[-1].seq / head)
            for identity, difference in checker.check(stretch):
                result.count(identity, difference)
    return result


class _Checker:
    """Checks the decisions of one model's time in service, following the changes made in it."""

    def __init__(self, ledger: Ledger, model: Model, start: int, stop: int) -> None:
        self.model, self._ledger = model, ledger
        self._setup: Setup = ledger.setup(start)
        self._changes = ledger.changes(start, stop)
        self._change_seqs = [entry.seq for entry, _ in self._changes]
        self._applied = 0
        self._judge, self._rulebook = judge_under(model, self._setup)
        self._used = model.judge.scorer.used()

    def check(self, stretch: Stretch) -> Iterator[tuple[str, str]]:
        """Each decided event's id, and what differs from its stored decision, if anything does."""
        entries = stretch.entries
        stored = {d.seq: d for d in self._ledger.decisions(entries[0].seq, entries[-1].seq)}
        decided = [row for row, entry in enumerate(entries) if entry.kind != BACKFILLED]
        due = np.searchsorted(self._change_seqs, [entry.seq for entry in entries]).tolist()
        for changes, rows in groupby(decided, due.__getitem__):
            self._apply_changes(changes)
            yield from self._compare(stretch, list(rows), stored)

    def _apply_changes(self, count: int) -> None:
        due = self._changes[self._applied : count]
        for entry, change in due:
            self._setup.apply(entry.seq, change)
        if not all(isinstance(change, Listed | Unlisted) for _, change in due):
            self._judge, self._rulebook = judge_under(self.model, self._setup)
        self._applied = count

    def _compare(
        self, stretch: Stretch, rows: list[int], stored: dict[int, Decided]
    ) -> Iterator[tuple[str, str]]:
        spec, records, features = self.model.spec, stretch.records[rows], stretch.features[rows]
        amounts = stakes(spec, self.model.description.plan.rates, records).to_numpy(writable=True)
        fields = FrameFields(records, spec.fields)
        found = self._judge.conclude(features, amounts, fields, self._rulebook)
        used = features[:, self._used]
        for place, row in enumerate(rows):
            entry = stretch.entries[row]
            if entry.seq not in stored:
                yield entry.id or "", "the stored decision is missing"
                continue
            kept, score = stored[entry.seq], 1 - found.probabilities[place, NORMAL]
            answer, action = _decode(kept.answer), ACTIONS[found.actions[place]]
            same = {
                "id": answer.id == entry.id,
                "setup": (answer.model, kept.setup) == (self.model.version, self._setup.seq),
                "features": kept.features == used[place].tobytes()
                or np.array_equal(np.frombuffer(kept.features, "<f4"), used[place], equal_nan=True),
                "score": max(abs(answer.score - score), abs(kept.score - score)) <= _TOLERANCE,
                "action": (answer.observed or answer.action) == ACTIONS[kept.action] == action,
                "reasons": answer.reasons == found.reasons.get(place, []),
            }
            wrong = ", ".join(name for name, agrees in same.items() if not agrees)
            yield entry.id or "", wrong and f"differs in {wrong}"
