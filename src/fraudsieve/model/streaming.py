"""Scoring files into a file. Long ones go through the disk, and give the very same output."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fraudsieve.features.memory import event_bytes
from fraudsieve.model import scoring
from fraudsieve.model.merge import Merge
from fraudsieve.model.model import Model
from fraudsieve.model.timeline import ROW, after_stored, by_time
from fraudsieve.policy.rules import Rulebook
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.records import ACTIONS
from fraudsieve.tables import read, write
from fraudsieve.tables.cutting import rows_at_once, size_as_text
from fraudsieve.tables.limits import PIECE_ROWS
from fraudsieve.tables.names import FAULT
from fraudsieve.tables.output import scratch_beside, write_pieces
from fraudsieve.tables.pieces import COUNTED, REPEATS, spread
from fraudsieve.tables.spilled import Spilled

STREAMED_FROM = 128 * 2**20
"""Bytes as text. Scoring in memory takes several times as much."""
_PIECES_IN_A_SLAB = 4
_HISTORY_BYTES = 5000
"""For each row of a piece, so 650 MB in all. A full history is replayed from its last horizon,
and grows only if that takes more than half of it."""


@dataclass(frozen=True)
class Outcome:
    """Rows by `actions`, and unreadable ones by `causes`. `notes` are whole sentences."""

    actions: dict[str, int]
    causes: dict[str, int]
    notes: list[str]


def score_files(
    model: Model,
    files: Sequence[str | Path],
    out: Path,
    rulebook: Rulebook | None = None,
    progress: Progress = silent,
) -> Outcome:
    """Write what `Model.score` gives, whole or not at all, in bounded memory if need be."""
    paths = list(map(Path, files))
    progress("Reading", 0)
    if size_as_text(paths) >= STREAMED_FROM:
        return stream_files(model, paths, out, rulebook, progress)
    table = read(paths, model.spec)
    scores = scoring.score(model, table, progress, rulebook)
    write(scores, out)
    return Outcome(_actions(scores), table.causes(), table.notes)


def stream_files(
    model: Model,
    paths: Sequence[Path],
    out: Path,
    rulebook: Rulebook | None = None,
    progress: Progress = silent,
    piece_rows: int = PIECE_ROWS,
) -> Outcome:
    """Parse to disk, score in order of time, and write in the files' order."""
    actions: Counter[str] = Counter()
    with scratch_beside(out) as scratch:
        table = Spilled(paths, model.spec, scratch, piece_rows)
        merge = Merge(
            (by_time(rows.filter(COUNTED).drop(FAULT, REPEATS)) for rows in table.pieces()),
            scratch,
            _PIECES_IN_A_SLAB * rows_at_once(len(model.spec.fields), piece_rows),
            whole_opening=not model.history.is_empty(),
        )
        copied = []
        for slab, answers in enumerate(_answers(model, merge, rulebook, piece_rows)):
            progress("Scoring", (slab + 1) / len(merge))
            merge.keep(slab, answers)
            copied.append(answers.filter(pl.col(ROW).is_in(table.originals.implode())))

        def finished(copied: pl.DataFrame) -> Iterator[pl.DataFrame]:
            for piece, rows in enumerate(table.pieces()):
                progress("Writing", rows[ROW][0] / table.survey.rows)
                earlier = rows[REPEATS].filter(rows[REPEATS] < rows[ROW][0]).implode()
                answers = pl.concat(
                    [copied.filter(pl.col(ROW).is_in(earlier)), merge.results(piece)]
                )
                answers = scoring.with_faults(spread(answers, rows), rows[FAULT])
                actions.update(_actions(answers))
                yield scoring.with_ids(answers, table.survey.ids(rows, model.spec))

        write_pieces(finished(pl.concat(copied)), out)
    return Outcome(dict(actions), table.causes, table.survey.notes)


def _answers(
    model: Model, merge: Merge, rulebook: Rulebook | None, piece_rows: int
) -> Iterator[pl.DataFrame]:
    featurizer = model.featurizer_for(rulebook)
    wiring = featurizer.wiring
    each = event_bytes(wiring.kinds, len(wiring.tokens), wiring.trail_width)
    history = featurizer.history(_HISTORY_BYTES * piece_rows // each)
    for slab, records in enumerate(merge.slabs()):
        if slab == 0:
            records = after_stored(model.history, records, model.spec)
        decided = scoring.replay(model, featurizer, history, records, rulebook)
        yield scoring.answers_of(decided, model.judge.classes).with_columns(decided.records[ROW])


def _actions(scores: pl.DataFrame) -> dict[str, int]:
    return {action: int((scores["action"] == action).sum()) for action in ACTIONS}
