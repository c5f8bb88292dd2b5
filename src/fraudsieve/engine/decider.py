"""One model with its history, deciding live events. It knows nothing of ledgers or retries."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from string import ascii_lowercase
from typing import Any

import numpy as np

from fraudsieve.engine.decision import Decision
from fraudsieve.engine.feedback import parser_of
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.features.layout import AMENDMENT, AMOUNT_CELL, BLOCKED
from fraudsieve.ledger.changes import Setup
from fraudsieve.ledger.records import now
from fraudsieve.model.fields import EventFields
from fraudsieve.model.judge import Conclusions, Judge
from fraudsieve.model.model import Model
from fraudsieve.policy.rules import Rulebook
from fraudsieve.schema.arrays import Floats, Ints, Matrix
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import ACTIONS, ALLOW, BLOCK, NORMAL, Event
from fraudsieve.schema.times import DAY

_AHEAD_OF_WALL, _AHEAD_OF_CLOCK = DAY, 30 * DAY


@dataclass(slots=True)
class Batch:
    decisions: list[Decision]
    conclusions: Conclusions
    features: Matrix
    amounts: Floats


def judge_under(model: Model, setup: Setup) -> tuple[Judge, Rulebook]:
    """A model with the thresholds, rules and lists in force."""
    judge = replace(model.judge, policy=setup.policy_of(model))
    return judge, model.rulebook(setup.rules.values(), setup.lists)


def _without_nan(sent: Mapping[str, Any]) -> dict[str, Any]:
    """A row from pandas, where NaN is a blank, as it is in a frame that is scored."""
    return {
        name: None if isinstance(value, float | np.floating) and np.isnan(value) else value
        for name, value in sent.items()
    }


class Decider:
    def __init__(
        self, model: Model, featurizer: Featurizer, *, observe: bool, events: int, position: int = 0
    ) -> None:
        self.model, self.featurizer, self.observe = model, featurizer, observe
        self.judge = model.judge
        self.rulebook: Rulebook | None = None
        self.history = featurizer.history(events, position, live=True)
        self.parser = parser_of(model.spec)
        self.fields = model.spec.fields
        self._version, self._classes = model.version, model.judge.classes
        self._pack = featurizer.encoder.packer()
        self._texts = [(t, self.fields.index(t.column), at) for t, at in featurizer.text_columns]
        self._reads_id = model.spec.id != "id" and "id" not in self.fields
        # Letters, since a long run of digits could pass for a card number when it is sent back.
        prefix = "".join(secrets.choice(ascii_lowercase) for _ in range(16))
        self._ids = map(f"{prefix}-{{}}".format, count())
        self._latest = -1 if model.spec.timing == "clock" else 2**63
        self._cells = np.zeros((1, featurizer.encoder.width), np.int64)
        self._buffer, self._numbers = self._cells.data, self._cells.view(np.float64)
        self._amount = self._numbers[0, AMOUNT_CELL : AMOUNT_CELL + 1]
        self._row = np.zeros((1, featurizer.width), np.float32)

    def warm_up(self) -> None:
        """Load, or compile, what a first decision would otherwise wait for."""
        blank = Event(None, 0, [None] * len(self.fields))
        self.featurizer.history().add(self.encode([blank], [0]), self._row)
        self._add_texts([blank], self._row)
        probabilities, actions = self.judge.decide(self._row, self._amount)
        self.judge.explain(
            self._row, probabilities, actions + BLOCK, EventFields([blank], self.fields)
        )

    def parse(self, sent: Mapping[str, Any]) -> Event:
        """The event, with an id: its id column's, else its field "id", else a new one."""
        try:
            event = self.parser.parse(sent)
        except InputError:
            if not hasattr(sent, "items"):
                raise
            event = self.parser.parse(sent := _without_nan(sent))
        if event.time is not None and event.time > self._latest:
            self.check_time(event.time)
        if event.id is None:
            given = sent.get("id") if self._reads_id else None
            event.id = next(self._ids) if given in (None, "") else self.parser.id(given)
        return event

    def check_time(self, time: int) -> None:
        """Traffic whose own clock is in the future already, such as a simulation, may go on."""
        wall, clock = now(), self.history.clock
        self._latest = max(wall + _AHEAD_OF_WALL, clock + _AHEAD_OF_CLOCK if clock > wall else 0)
        if time > self._latest:
            name = self.model.spec.time
            raise InputError(f"{name} is far in the future; check its date, unit and zone.", name)

    def encode(self, events: Sequence[Event], facts: Sequence[int]) -> Ints:
        cells = np.empty((len(events), self._cells.shape[1]), np.int64)
        buffer, size = cells.data, self._cells.nbytes
        for row, event in enumerate(events):
            self._pack(event, facts[row], buffer, row * size)
        return cells

    def decide_one(self, event: Event, facts: int = 0) -> Decision:
        """`decide` for one event and no rules. Most are plainly normal, and those skip the rest."""
        self._pack(event, facts, self._buffer, 0)
        self.history.add_one(self._cells, self._numbers, self._row)
        if self._texts:
            self._add_texts([event], self._row)
        probabilities, actions = self.judge.decide(self._row, self._amount)
        (chances,) = probabilities.tolist()
        if actions.item() != ALLOW or chances[NORMAL] < 0.5:
            found = self.judge.explain(
                self._row, probabilities, actions, EventFields([event], self.fields)
            )
            return self._finish([event], found)[0]
        return self._decision(event, chances, ALLOW, NORMAL, [])

    def decide(self, events: Sequence[Event], facts: Sequence[int]) -> Batch:
        """Decide events that span less than the label delay, so that a block among them cannot
        matter to the others."""
        cells = self.encode(events, facts)
        features = np.zeros((len(events), self.featurizer.width), np.float32)
        self.history.add(cells, features)
        self._add_texts(events, features)
        amounts = cells.view(np.float64)[:, AMOUNT_CELL].copy()
        found = self.judge.conclude(
            features, amounts, EventFields(events, self.fields), self.rulebook
        )
        return Batch(self._finish(events, found), found, features, amounts)

    def _finish(self, events: Sequence[Event], found: Conclusions) -> list[Decision]:
        actions, first = found.actions.tolist(), self.history.position - len(events)
        if BLOCK in actions and not self.observe:
            blocked = [
                (0, first + row, 0, BLOCKED, 0) for row, a in enumerate(actions) if a == BLOCK
            ]
            self.history.amend(np.array(blocked, AMENDMENT))
        rows = zip(
            events, found.probabilities.tolist(), actions, found.predicted.tolist(), strict=True
        )
        return [self._decision(*row, found.reasons.get(n) or []) for n, row in enumerate(rows)]

    def _decision(
        self, event: Event, chances: list[float], action: int, predicted: int, reasons: list[str]
    ) -> Decision:
        return Decision(
            event.id or "",
            ACTIONS[ALLOW if self.observe else action],
            1 - chances[NORMAL],
            dict(zip(self._classes, chances)),  # noqa: B905 - the keyword costs a tenth of a decision
            self._classes[predicted],
            reasons,
            self._version,
            ACTIONS[action] if self.observe else None,
        )

    def _add_texts(self, events: Sequence[Event], features: Matrix) -> None:
        for text, place, columns in self._texts:
            for row, event in enumerate(events):
                written = event.values[place]
                text.encode(None if written is None else str(written), features[row, columns])
