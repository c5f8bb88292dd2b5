"""Deciding without a ledger. Ids are remembered in memory, for as long as their events are."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fraudsieve.engine.decider import Decider
from fraudsieve.engine.decision import Decision
from fraudsieve.engine.feedback import Feedback, amendment, read_feedback, unknown_id
from fraudsieve.engine.retries import conflict, repeats_backfill
from fraudsieve.features.layout import AMENDMENT, REPEAT
from fraudsieve.model.model import Model
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import ID, TIME, Event

_LEAST_REMEMBERED = 100_000


class Transient:
    def __init__(self, model: Model, *, observe: bool) -> None:
        self._stored = model.history
        featurizer = model.featurizer_for(None)
        self.decider = Decider(model, featurizer, observe=observe, events=2 * len(self._stored))
        self.decider.warm_up()
        featurizer.absorb(self.decider.history, self._stored)
        self._stored_until: int = self._stored[TIME][-1] if len(self._stored) else -(2**63)
        self._answered: OrderedDict[str | None, tuple[int, Event, Decision]] = OrderedDict()

    def decide(self, sent: Mapping[str, Any]) -> Decision:
        decider, answered = self.decider, self._answered
        event = decider.parse(sent)
        if event.id in answered:
            _, first, decision = answered[event.id]
            if (first.time, first.values) != (event.time, event.values):
                raise conflict(event)
            return decision
        position, facts = decider.history.position, 0
        if (event.time or 0) <= self._stored_until and (stored := self._repeats(event)) is not None:
            position, facts = stored, REPEAT
        decision = decider.decide_one(event, facts)
        answered[event.id] = (position, event, decision)
        if position % 1024 == 0:
            self._forget_old_ids()
        return decision

    def decide_many(self, many: Sequence[Mapping[str, Any]]) -> list[Decision | InputError]:
        answers: list[Decision | InputError] = []
        for sent in many:
            try:
                answers.append(self.decide(sent))
            except InputError as error:
                answers.append(error)
        return answers

    def record(self, many: Sequence[Feedback]) -> list[InputError | None]:
        errors: list[InputError | None] = []
        for read in read_feedback(self.decider.parser, self.decider.model.spec, many):
            if isinstance(read, InputError):
                errors.append(read)
                continue
            identity, news = read
            known = self._answered.get(identity)
            position = known[0] if known else self._stored_positions.get(identity)
            if position is not None:
                self.decider.history.amend(np.array([amendment(0, position, news)], AMENDMENT))
            errors.append(unknown_id(identity) if position is None else None)
        return errors

    def close(self) -> None:
        self._answered.clear()

    @cached_property
    def _stored_positions(self) -> dict[str | None, int]:
        return {identity: position for position, identity in enumerate(self._stored[ID])}

    def _repeats(self, event: Event) -> int | None:
        """The position of the stored record that this event is, if it is one."""
        position = self._stored_positions.get(event.id)
        if position is None:
            return None
        time, *values = (
            self._stored[position].select(pl.selectors.by_name(TIME, *self.decider.fields)).row(0)
        )
        return position if repeats_backfill(event, time, values) else None

    def _forget_old_ids(self) -> None:
        answered, dropped = self._answered, self.decider.history.dropped
        while len(answered) > _LEAST_REMEMBERED and next(iter(answered.values()))[0] < dropped:
            answered.popitem(last=False)
