"""What the console holds while it runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from fraudsieve.console.accounts import Accounts
from fraudsieve.console.index import NO_LABEL, UNDECIDED, Index, entity_fields
from fraudsieve.console.jobs import Jobs
from fraudsieve.console.sessions import Sessions
from fraudsieve.engine.changes import serving_model
from fraudsieve.engine.decision import Decision
from fraudsieve.engine.feedback import label_classes
from fraudsieve.features.layout import NEVER
from fraudsieve.ledger.changes import Archived, Deployed, Erased, Shadowed
from fraudsieve.ledger.database import marks
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import ERASED, now
from fraudsieve.model.description import Description
from fraudsieve.model.model import Model
from fraudsieve.schema.arrays import Ints
from fraudsieve.schema.records import ACTIONS, NORMAL

_AT_ONCE = 500


class Transaction(NamedTuple):
    """`values` are the model's fields. A backfilled one has no `action` and no `decision`."""

    seq: int
    id: str
    time: int
    values: dict[str, Any]
    action: str | None
    decision: Decision | None
    label: str | None
    is_fraud: bool


class Desk:
    """For one thread."""

    def __init__(self, store: str) -> None:
        self.ledger = Ledger(store)
        self.accounts = Accounts(self.ledger)
        self.sessions = Sessions(self.ledger, self.accounts)
        self.jobs = Jobs(store)
        self.setup = self.ledger.setup()
        self.model: Model = serving_model(self.ledger)
        self.index = Index(self.model.spec)
        self._descriptions: dict[str, Description] = {}

    def close(self) -> None:
        self.jobs.forget()
        self.ledger.close()

    def keep_up(self) -> bool:
        """Do a small step of what is due, and say whether more is."""
        self.jobs.poll()
        for entry, change in self.ledger.changes(self.setup.seq):
            if isinstance(change, Archived | Erased):
                self._forget(change)
            if isinstance(change, Archived | Erased | Deployed | Shadowed):
                self.jobs.forget()
            self.setup.apply(entry.seq, change)
        if self.setup.model != self.model.version:
            self.model = self.ledger.model(self.setup.model)
            spec, index = self.model.spec, self.index
            if (entity_fields(spec), spec.classes) != (index.entities, index.spec.classes):
                self.index = Index(spec)
        return self.index.follow(self.ledger)

    def clock(self) -> int:
        """The present, in the times of the index."""
        clock = self.ledger.head()[1] if self.model.spec.timing == "clock" else NEVER
        return now() if clock == NEVER else clock

    def models(self) -> dict[str, Description]:
        """Every model in the ledger, by version."""
        self._descriptions = {
            version: self._descriptions.get(version) or self.ledger.model(version).description
            for (version,) in self.ledger.database.run("SELECT version FROM models")
        }
        return self._descriptions

    def transactions(self, rows: Ints) -> list[Transaction]:
        """Rows of the index in full, in the order given."""
        index, names = self.index, dict(enumerate(label_classes(self.model.spec)))
        names[NO_LABEL] = ""
        columns = [index[name][rows].tolist() for name in ("seq", "time", "action", "label")]
        stored, found = self._stored(columns[0]), []
        for seq, time, action, label in zip(*columns, strict=True):
            if seq in stored:
                identity, body, answer = stored[seq]
                found.append(
                    Transaction(
                        seq,
                        identity,
                        time,
                        msgspec.json.decode(body),
                        None if action == UNDECIDED else ACTIONS[action],
                        answer and msgspec.json.decode(answer, type=Decision),
                        names.get(label, "unknown") or None,
                        label > NORMAL,
                    )
                )
        return found

    def _forget(self, change: Archived | Erased) -> None:
        seqs = self.index["seq"]
        if isinstance(change, Archived):
            self.index.keep(seqs > change.until)
            self.index.seq = max(self.index.seq, change.until)
        elif len(seqs):
            sql = f"SELECT seq FROM log WHERE seq >= ? AND kind = {ERASED}"
            erased = [seq for (seq,) in self.ledger.database.run(sql, [int(seqs[0])])]
            self.index.keep(~np.isin(seqs, erased))

    def _stored(self, seqs: Sequence[int]) -> dict[int, list[Any]]:
        stored: dict[int, list[Any]] = {}
        for start in range(0, len(seqs), _AT_ONCE):
            some = seqs[start : start + _AT_ONCE]
            sql = (
                "SELECT e.seq, e.id, e.body, d.answer FROM log e LEFT JOIN decisions d "
                f"ON d.seq = e.seq WHERE e.kind > {ERASED} AND e.seq IN ({marks(len(some))})"
            )
            stored |= {seq: rest for seq, *rest in self.ledger.database.run(sql, some)}
        return stored
