"""Metrics for Prometheus, and logs as lines of JSON. Neither holds a transaction's values."""

import logging
import sys
from collections import Counter as Tally
from collections import deque
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector

from fraudsieve.engine.decision import Decision
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import ACTIONS
from fraudsieve.tables import mask_cards

_SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.5, 2)
_STANDARD = set(vars(logging.makeLogRecord({}))) | {"message"}


class Metrics:
    """One process's figures. `latencies` has the seconds that its latest decisions took."""

    def __init__(self, waiting: Callable[[], float]) -> None:
        self.registry = registry = CollectorRegistry()
        self.latencies: deque[float] = deque(maxlen=10_000)
        ProcessCollector(registry=registry)
        named: dict[str, Any] = {"namespace": "fraudsieve", "registry": registry}
        self.model = Info("model", "The serving model", **named)
        self._decisions = Counter(
            "decisions", "Decisions, by what was decided", ["action"], **named
        )
        self.feedback = Counter("feedback", "Labels and outcomes taken", **named)
        self.refusals = Counter("refusals", "Refused requests and items", ["status"], **named)
        self._seconds = Histogram(
            "decision_seconds", "From request to answer", buckets=_SECONDS, **named
        )
        self._commits = Counter("commits", "Batches of decisions committed", **named)
        Gauge("waiting", "Items in the queue", **named).set_function(waiting)
        for action in ACTIONS:
            self._decisions.labels(action)

    def decided(self, answers: Sequence[Decision | InputError]) -> None:
        self._commits.inc()
        actions = Tally([a.observed or a.action for a in answers if isinstance(a, Decision)])
        for action, count in actions.items():
            self._decisions.labels(action).inc(count)

    def took(self, seconds: float) -> None:
        self.latencies.append(seconds)
        self._seconds.observe(seconds)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            "process": record.process,
        }
        line |= {name: str(value) for name, value in vars(record).items() if name not in _STANDARD}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return msgspec.json.encode(mask_cards(line)).decode()


def log_as_json() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("fraudsieve").setLevel(logging.INFO)
