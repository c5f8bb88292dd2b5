"""What each event of the log turned out to be, as far as the log knows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Final, Self

import polars as pl

from fraudsieve.engine.feedback import class_now, news_in
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import BLOCKED, LABELLED, RESOLVED, Entry, Label, now
from fraudsieve.schema.records import FAILED, ID, LABEL, LABEL_TIME, NORMAL, TIME, UNLABELLED
from fraudsieve.schema.spec import Spec

SEQ: Final = "@seq"
KIND: Final = "@kind"
MOMENT: Final = "@moment"
"""The event's own time, or when it was recorded if the model has no real times."""
MATURE: Final = "@mature"
"""Whether it is older than the label delay."""
TRUTH: Final = "@truth"
"""Its latest label. Without one: normal if it is mature and went through, else UNLABELLED."""
_POSITION, _NEW = "@position", " new"


def moment_of(entry: Entry, spec: Spec) -> int:
    """When a row was appended, in the time that the model's events have."""
    return entry.clock if spec.timing == "clock" else entry.at


@dataclass(frozen=True)
class Hindsight:
    """The last label and outcome of each event, by its position, and the log's present moment."""

    spec: Spec
    present: int
    labels: pl.DataFrame
    outcomes: pl.DataFrame

    @classmethod
    def between(cls, ledger: Ledger, spec: Spec, after: int, until: int) -> Self:
        """All that is known at `until` of the events after `after`."""
        sql = f"""SELECT * FROM log WHERE seq > ? AND seq <= ? AND kind IN ({LABELLED}, {RESOLVED})
            ORDER BY seq"""
        return cls.of(ledger, spec, map(Entry._make, ledger.database.run(sql, [after, until])))

    @classmethod
    def of(cls, ledger: Ledger, spec: Spec, entries: Iterable[Entry]) -> Self:
        """A label that only confirms an earlier one leaves the time of arrival as it was."""
        labels: dict[int | None, tuple[int | None, int, int]] = {}
        outcomes: dict[int | None, bool] = {}
        for entry in entries:
            if entry.kind not in (LABELLED, RESOLVED):
                continue
            if isinstance(news := news_in(entry), Label):
                _, was, arrived = labels.get(entry.position, (None, UNLABELLED, entry.clock))
                confirms = was == news.index or min(was, news.index) > NORMAL
                arrived = arrived if confirms else entry.clock
                labels[entry.position] = entry.position, class_now(news, spec), arrived
            else:
                outcomes[entry.position] = news.failed
        of_labels = {_POSITION: pl.Int64, LABEL + _NEW: pl.Int16, LABEL_TIME + _NEW: pl.Int64}
        of_outcomes = {_POSITION: pl.Int64, FAILED + _NEW: pl.Boolean}
        return cls(
            spec,
            ledger.head()[1] if spec.timing == "clock" else now(),
            pl.DataFrame(list(labels.values()), of_labels, orient="row"),
            pl.DataFrame(list(outcomes.items()), of_outcomes, orient="row"),
        )

    def settle(self, events: Sequence[Entry], records: pl.DataFrame) -> pl.DataFrame:
        """The events' records with their ids, their last labels and outcomes, and the columns
        named above."""
        recorded = pl.Series([event.at for event in events], dtype=pl.Int64)
        records = records.with_columns(
            pl.Series(SEQ, [event.seq for event in events], pl.Int64),
            pl.Series(KIND, [event.kind for event in events], pl.Int8),
            pl.Series(ID, [event.id for event in events], pl.String),
            pl.Series(_POSITION, [event.position for event in events], pl.Int64),
            (records[TIME] if self.spec.timing == "clock" else recorded).alias(MOMENT),
        )
        for news in (self.labels, self.outcomes):
            records = records.join(news, on=_POSITION, how="left", maintain_order="left")
        amended = (LABEL, LABEL_TIME, FAILED)
        records = records.with_columns(
            *(pl.coalesce(name + _NEW, name).alias(name) for name in amended),
            (pl.col(MOMENT) <= self.present - self.spec.delay).alias(MATURE),
        ).drop(_POSITION, *(name + _NEW for name in amended))
        stopped = pl.col(BLOCKED).fill_null(False) | pl.col(FAILED).fill_null(False)
        presumed = pl.when(pl.col(MATURE) & ~stopped).then(NORMAL).otherwise(UNLABELLED)
        return records.with_columns(pl.col(LABEL).fill_null(presumed).cast(pl.Int16).alias(TRUTH))
