"""Moving old events, with all that is kept about them, from a ledger to a Parquet file."""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from fraudsieve.engine.changes import serving_model
from fraudsieve.engine.replay import replay_start
from fraudsieve.features.layout import NEVER
from fraudsieve.ledger.changes import Archived, Setup
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import KINDS, Decided, Entry
from fraudsieve.schema.errors import ConflictError, InputError
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.records import ACTIONS
from fraudsieve.tables import check_output

_TYPES = dict.fromkeys(["id", "body", "rules", "answer", "sent"], pl.String) | {
    "score": pl.Float64,
    "amount": pl.Float64,
    "features": pl.Binary,
}
_COLUMNS = {name: _TYPES.get(name, pl.Int64) for name in Entry._fields + Decided._fields}
_OLD = "seq > ? AND seq <= ? AND position < ?"
"""A change has no position. A label has its event's, and so goes with it however late it came."""
_ROWS_AT_ONCE = 5000
"""Few enough that a server is not kept waiting while they are deleted."""

Block = tuple[int, int, int]
"""The parameters of `_OLD`."""


def archive(
    ledger: Ledger, before: int, out: Path, who: str = "", progress: Progress = silent
) -> int:
    """Archive the events from before a time that no replay needs, and return how many they were.

    Nothing is deleted until the file is on disk. The oldest rows go first, so an interruption
    leaves a sound ledger, whose next archive holds the rest again.
    """
    if out.suffix != ".parquet":
        raise InputError(f"{out} must end in .parquet.")
    check_output(out)
    if out.exists():
        raise ConflictError(f"{out} exists, and an archive is never replaced; name a new file.")
    clocked = serving_model(ledger).spec.timing == "clock"
    (head, clock), first = ledger.head(), ledger.first_event()
    versions = _in_use(ledger.setup(lists=False))
    until, position = min(
        ledger.start_before(before - 1, by_wall=not clocked),
        *(replay_start(ledger, ledger.model(v).judge.featurizer, clock) for v in versions),
    )
    if first is None or position == first.position:
        return 0
    _write(ledger, _blocks(ledger, head, position, progress, "Writing"), out)
    with ledger.writing():
        if _in_use(ledger.setup(lists=False)) - versions:
            out.unlink()
            raise ConflictError("Another model has come to this ledger meanwhile; run this again.")
        ledger.append_change(Archived(until, out.name, who=who))
    for block in _blocks(ledger, head, position, progress, "Deleting"):
        with ledger.writing():
            old = f"SELECT seq FROM log WHERE {_OLD}"
            ledger.database.run(f"DELETE FROM decisions WHERE seq IN ({old})", block)
            ledger.database.run(f"DELETE FROM log WHERE {_OLD}", block)
    return position - (first.position or 0)


def _in_use(setup: Setup) -> set[str]:
    """The models that serve, are about to, or would come back by a rollback."""
    versions = (setup.model, setup.previous, setup.shadow, setup.staged and setup.staged.model)
    return {version for version in versions if version}


def _blocks(
    ledger: Ledger, head: int, position: int, progress: Progress, doing: str
) -> Iterator[Block]:
    """Short ranges of seqs up to `head` that hold every row about an event before `position`."""
    sql, seq = f"SELECT seq FROM log WHERE {_OLD} ORDER BY seq LIMIT {_ROWS_AT_ONCE}", 0
    while rows := ledger.database.run(sql, [seq, head, position]):
        yield seq, rows[-1][0], position
        seq = rows[-1][0]
        progress(doing, seq / head)


def _write(ledger: Ledger, blocks: Iterator[Block], out: Path) -> None:
    """The file appears whole, readable by its owner only, and synced."""
    sql = f"SELECT * FROM log LEFT JOIN decisions USING (seq) WHERE {_OLD} ORDER BY seq"
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".archive-", dir=out.parent) as scratch:
            parts, draft = [], Path(scratch, "whole")
            for block in blocks:
                parts.append(Path(scratch, str(block[0])))
                rows = ledger.database.run(sql, block)
                pl.DataFrame(rows, _COLUMNS, orient="row").write_parquet(parts[-1])
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                _readable(pl.scan_parquet(parts, glob=False)).sink_parquet(file)
                file.flush()
                os.fsync(file.fileno())
            os.link(draft, out)  # unlike a rename, this cannot replace another archive
        if sys.platform != "win32":
            folder = os.open(out.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{out} cannot be written, so nothing was archived: {error}.") from None


def _readable(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.with_columns(
        pl.col("kind").replace_strict(KINDS, return_dtype=pl.String),
        pl.col("action").replace_strict(dict(enumerate(ACTIONS)), return_dtype=pl.String),
        pl.col("clock", "at", "time").cast(pl.Datetime("us", "UTC")),
    ).with_columns(clock=pl.when(pl.col("clock").cast(pl.Int64) > NEVER).then("clock"))
