"""The log as columns of numbers in memory, which a page can scan in milliseconds.

It is derived from the log and adds nothing to a decision's commit. It holds no text: entities are
hashes, and what a page shows of a transaction is read from the ledger by its seq.
"""

from array import array
from collections import Counter
from collections.abc import Sequence
from typing import Any, Final

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fraudsieve.console.accounts import NAME
from fraudsieve.engine.feedback import class_now
from fraudsieve.engine.replay import records_of
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import BACKFILLED, LABELLED, LAST_EVENT_KIND, REPEATED, Entry, Label
from fraudsieve.schema.arrays import Ints, Mask
from fraudsieve.schema.records import LABEL, REVIEW, TIME
from fraudsieve.schema.spec import Spec

UNDECIDED: Final = -1
"""The action of an event that was backfilled."""
NO_LABEL: Final = -2
BLANK: Final = 0
"""The hash of a blank entity."""
MOST_ROWS = 4_000_000
"""Past this many events the oldest quarter goes, apart from its open cases."""
STEP = 4000
"""Rows of the log taken in at once, which is as long as a page may have to wait."""

_TYPES = {
    **dict.fromkeys(("seq", "position", "time"), np.int64),
    **dict.fromkeys(("score", "certainty", "amount"), np.float64),
    **dict.fromkeys(("action", "label", "model"), np.int16),
}
_DECISIONS = """SELECT seq, action, score, amount, answer, rules FROM decisions
WHERE seq BETWEEN ? AND ? ORDER BY seq"""


class _Answer(msgspec.Struct, gc=False):
    probabilities: dict[str, float]
    model: str


_decode_answer = msgspec.json.Decoder(_Answer).decode
_decode_label = msgspec.json.Decoder(Label).decode


def entity_fields(spec: Spec) -> list[str]:
    """The columns that name someone or something, the payer first."""
    roles = [spec.sender, *(part for entity in spec.entity for part in spec.parts(entity))]
    usable = set(spec.of_kind("key", "category")) - set(spec.text)
    named = dict.fromkeys([*roles, spec.receiver, *spec.of_kind("key")])
    return [name for name in named if name and name in usable]


def hashes(values: pl.Series) -> NDArray[np.uint64]:
    return np.where(values.is_null().to_numpy(), np.uint64(BLANK), values.hash().to_numpy())


class Index:
    """A row for each event, in the log's order, up to `seq`.

    `time` is the transaction's own if the model has real times, and else the wall's. `amount` is
    absolute and in the main currency. `certainty` is the probability of the worst class, and
    `model` a place in `models`.
    """

    def __init__(self, spec: Spec) -> None:
        self.spec, self.entities = spec, entity_fields(spec)
        self.seq = self.size = 0
        self.models: dict[str, int] = {}
        self.verdicts = array("q")
        """The seqs of the labels that people gave in the console."""
        self.matches: Counter[str] = Counter()
        """How many decisions each rule has matched, by its name."""
        self._repeats: dict[str | None, int] = {}
        types = _TYPES | {f"@{name}": np.uint64 for name in self.entities}
        self._columns: dict[str, NDArray[Any]] = {n: np.empty(0, t) for n, t in types.items()}

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: self.size]

    def entity(self, field: str) -> NDArray[np.uint64]:
        return self[f"@{field}"]

    def having(self, field: str, value: str) -> Mask:
        return np.asarray(self.entity(field) == hashes(pl.Series([value]))[0])

    def open_cases(self) -> Mask:
        return np.asarray((self["action"] == REVIEW) & (self["label"] == NO_LABEL))

    def losses(self, rows: Ints) -> NDArray[np.float64]:
        """The expected loss of each row, with a typical amount standing in for a blank one."""
        amounts = self["amount"][rows]
        if (blank := np.isnan(amounts)).any():
            known = self["amount"][~np.isnan(self["amount"])][-1000:]
            amounts[blank] = np.median(known) if len(known) else 1.0
        return np.asarray(np.nan_to_num(self["score"][rows]) * amounts)

    def follow(self, ledger: Ledger) -> bool:
        """Take in the next rows of the log, and say whether more may be waiting."""
        entries = ledger.after(self.seq, STEP)
        if events := [entry for entry in entries if BACKFILLED <= entry.kind <= LAST_EVENT_KIND]:
            self._add(events, ledger.database.run(_DECISIONS, [events[0].seq, events[-1].seq]))
        if labels := [entry for entry in entries if entry.kind == LABELLED]:
            self._label(labels)
        self.seq = entries[-1].seq if entries else self.seq
        return len(entries) == STEP

    def _add(self, events: Sequence[Entry], decisions: list[tuple[Any, ...]]) -> None:
        records = records_of(events, self.spec)
        seqs, _, _, positions, _, walls, _ = zip(*events, strict=True)
        times = pl.Series(walls)
        new: dict[str, Any] = {
            "seq": seqs,
            "position": positions,
            "time": records[TIME].fill_null(times) if self.spec.timing == "clock" else times,
            "label": records[LABEL].fill_null(NO_LABEL),
            **dict.fromkeys(("action", "model"), UNDECIDED),
            **dict.fromkeys(("score", "certainty", "amount"), np.nan),
            **{f"@{name}": hashes(records[name]) for name in self.entities},
        }
        self._make_room(len(events))
        for name, values in new.items():
            self._columns[name][self.size : self.size + len(events)] = values
        self.size += len(events)
        self._repeats |= {event.id: event.seq for event in events if event.kind == REPEATED}
        if decisions:
            self._decide(*zip(*decisions, strict=True))

    def _decide(self, *columns: tuple[Any, ...]) -> None:
        seqs, actions, scores, amounts, texts, rules = columns
        rows, answers = np.searchsorted(self["seq"], seqs), list(map(_decode_answer, texts))
        self["action"][rows], self["score"][rows] = actions, scores
        self["amount"][rows] = np.abs(np.array(amounts, np.float64))
        self["certainty"][rows] = [answer.probabilities.popitem()[1] for answer in answers]
        self["model"][rows] = [self.models.setdefault(a.model, len(self.models)) for a in answers]
        for matched in filter(None, rules):
            self.matches.update(msgspec.json.decode(matched))

    def _label(self, entries: Sequence[Entry]) -> None:
        positions = self["position"]
        rows = np.searchsorted(positions, [entry.position or 0 for entry in entries]).tolist()
        for entry, row in zip(entries, rows, strict=True):
            label = _decode_label(entry.body)
            index = class_now(label, self.spec)
            if row < self.size and positions[row] == entry.position:
                self._columns["label"][row] = index
            if entry.id in self._repeats:  # the label points at the backfilled event
                self["label"][self.rows_of([self._repeats[entry.id]])] = index
            if NAME.fullmatch(label.who):
                self.verdicts.append(entry.seq)

    def rows_of(self, seqs: Sequence[int]) -> Ints:
        """The rows of those of these seqs that are held."""
        rows = np.searchsorted(self["seq"], seqs)
        held = rows < self.size
        return np.asarray(rows[held][self["seq"][rows[held]] == np.array(seqs, np.int64)[held]])

    def keep(self, kept: Mask, more: int = 0) -> None:
        """Forget the other rows, and have room for more."""
        size = int(kept.sum())
        room = max(min(2 * (size + more), MOST_ROWS), size + more + size // 8)
        for name, column in self._columns.items():
            self._columns[name] = np.empty(room, column.dtype)
            self._columns[name][:size] = column[: self.size][kept]
        self.size = size
        held = set(self["seq"][self.rows_of(list(self._repeats.values()))].tolist())
        self._repeats = {name: seq for name, seq in self._repeats.items() if seq in held}

    def _make_room(self, more: int) -> None:
        if self.size + more > len(self._columns["seq"]):
            kept = self.open_cases()
            kept[self.size // 4 if self.size + more > MOST_ROWS else 0 :] = True
            self.keep(kept, more)
