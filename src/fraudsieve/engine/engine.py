"""The engine that programs call."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any, Self

from fraudsieve.engine import changes
from fraudsieve.engine.decision import Decision
from fraudsieve.engine.durable import Durable
from fraudsieve.engine.feedback import Feedback, LabelFeedback, OutcomeFeedback
from fraudsieve.engine.transient import Transient
from fraudsieve.ledger.database import Store
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.model.model import Model
from fraudsieve.model.timeline import in_order
from fraudsieve.schema.errors import InputError
from fraudsieve.tables import Source, Table, read


class Engine:
    """Decides events one after another, each with the history of those before it.

    It starts warm, from the model's recent records. With a `store` (a path, or a postgresql://
    address) every answer is first synced to that ledger, which a restart or another engine carries
    on from; `model` may then be None, for the ledger's own. With `observe` every answer is
    "allow". Threads may share an engine.
    """

    def __init__(
        self, model: Model | None, store: Store | None = None, *, observe: bool = False
    ) -> None:
        self._lock = threading.Lock()
        self._core: Transient | Durable
        if store is not None:
            self._core = Durable(model, store, observe=observe)
            self.maintain()
        elif isinstance(model, Model):
            self._core = Transient(model, observe=observe)
        else:
            raise InputError("An engine needs a model from fraudsieve.train or fraudsieve.load.")

    @property
    def model(self) -> Model:
        """The model that is deciding."""
        return self._core.decider.model

    def decide(self, event: Mapping[str, Any]) -> Decision:
        """Decide an event that has the training table's column names.

        The same id and body again gives the first answer. Bad input raises InputError and changes
        nothing.
        """
        with self._lock:
            return self._core.decide(event)

    def decide_many(self, events: Sequence[Mapping[str, Any]]) -> list[Decision | InputError]:
        """Decide events in order, with one commit. A bad one gets its error, and fails no other."""
        with self._lock:
            return self._core.decide_many(events)

    def label(self, id: object, label: object, *, note: str = "") -> None:
        """Say what an event turned out to be, or correct that. None means that it is unknown."""
        self._record_one(LabelFeedback(id, label, note))

    def outcome(self, id: object, status: object) -> None:
        """Say whether an event went through, by a value of the status column."""
        self._record_one(OutcomeFeedback(id, status))

    def record(self, feedback: Sequence[Feedback]) -> list[InputError | None]:
        """Take many labels and outcomes with one commit, and return each one's error, if any."""
        with self._lock:
            return self._core.record(feedback)

    def ingest(self, table: Source | Table) -> int:
        """Add past traffic to the history without deciding it. Returns how many rows were new."""
        durable = self._durable("ingest")
        if self.model.spec.timing != "clock":
            raise InputError("This model has no real times, and so no history to fill.")
        records = in_order(table if isinstance(table, Table) else read(table, self.model.spec))
        with self._lock:
            return durable.ingest(records)

    def deploy(self, model: Model, *, who: str = "") -> None:
        """Switch to another model. Other threads keep deciding while it replays the history."""
        with Ledger(self._durable("deploy").ledger.store) as ledger:
            changes.stage(ledger, model, who)
        self.maintain()

    def roll_back(self, *, who: str = "") -> None:
        """Switch to the model that served before this one."""
        with Ledger(self._durable("roll_back").ledger.store) as ledger:
            previous = changes.previous_model(ledger)
        self.deploy(previous, who=who)

    def maintain(self) -> None:
        """Catch up with the ledger, and deploy a model that is staged there. A server calls this
        every second."""
        if isinstance(durable := self._core, Durable):
            with self._lock:
                durable.refresh()
            if version := durable.staged:
                durable.prepare(version)
                with self._lock:
                    durable.deploy_staged(version)

    def close(self) -> None:
        with self._lock:
            self._core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _record_one(self, feedback: Feedback) -> None:
        if error := self.record([feedback])[0]:
            raise error

    def _durable(self, action: str) -> Durable:
        if not isinstance(self._core, Durable):
            raise InputError(f"{action} needs a ledger; make the engine with a store.")
        return self._core
