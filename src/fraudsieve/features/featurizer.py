"""Records to the feature matrix: the plan, the encoder and the history working together."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from fraudsieve.features.encoding import Encoder
from fraudsieve.features.history import History
from fraudsieve.features.live import LiveHistory
from fraudsieve.features.phrases import Phrase, phrase_of, sequence_phrase
from fraudsieve.features.plan import Plan, describe
from fraudsieve.features.renewal import CHUNK, NO_AMENDMENTS
from fraudsieve.features.texts import Texts, text_phrase
from fraudsieve.features.wiring import wire
from fraudsieve.schema.arrays import Ints, Mask, Matrix, Records
from fraudsieve.schema.feature import Feature
from fraudsieve.schema.spec import Spec
from fraudsieve.schema.threads import in_slices

_BLOCK_CELLS = 12_000_000
_MOST_RESERVED = 8_000_000
"""Room made at once for a long table. Beyond it, the history drops old events as it goes."""


class Featurizer:
    """Computes a plan's features; with `wanted`, only those columns, and the rest stay zero."""

    def __init__(
        self, spec: Spec, plan: Plan, texts: Texts = (), wanted: Mask | None = None
    ) -> None:
        self.spec, self.plan, self.texts = spec, plan, texts
        edges = list(accumulate((len(text.features) for text in texts), initial=plan.width))
        self.width = edges[-1]
        wanted = np.ones(self.width, bool) if wanted is None else wanted
        self.wanted = wanted
        self.wiring = wire(spec, plan, wanted)
        self.encoder = Encoder(spec, plan, self.wiring)
        self.text_columns = [
            (text, slice(start, stop))
            for text, (start, stop) in zip(texts, pairwise(edges), strict=True)
            if wanted[start:stop].any()
        ]

    def only(self, wanted: Mask) -> "Featurizer":
        return Featurizer(self.spec, self.plan, self.texts, wanted)

    @cached_property
    def features(self) -> list[Feature]:
        of_text = [feature for text in self.texts for feature in text.features]
        return describe(self.spec, self.plan) + of_text

    @cached_property
    def phrases(self) -> list[Phrase]:
        phrases = [phrase_of(self.spec, self.plan, recipe) for recipe in self.plan.recipes]
        phrases += map(sequence_phrase, self.features[len(phrases) : self.plan.width])
        for text in self.texts:
            phrases += [text_phrase(self.spec, text, index) for index in range(len(text.features))]
        return phrases

    def history(self, events: int = 0, position: int = 0, *, live: bool = False) -> History:
        """An empty history that begins at a position, with room for about this many events."""
        kind = LiveHistory if live else History
        return kind(self.wiring, min(events, _MOST_RESERVED), position)

    def absorb(
        self, history: History, records: pl.DataFrame, amendments: Records = NO_AMENDMENTS
    ) -> None:
        """Add records to a history without working out their features."""
        for _ in self._add(history, records, amendments, None):
            pass

    def stream(
        self, history: History, records: pl.DataFrame, amendments: Records = NO_AMENDMENTS
    ) -> Iterator[tuple[slice, Matrix]]:
        """Add records in order, and yield their features by chunks that reuse one buffer."""
        buffer = np.zeros((min(CHUNK, len(records)), self.width), np.float32)
        for rows in self._add(history, records, amendments, buffer):
            out = buffer[: rows.stop - rows.start]
            self._add_texts(records[rows], out)
            yield rows, out

    def matrix(self, records: pl.DataFrame) -> Matrix:
        """The features of records in order, from an empty history."""
        out = np.zeros((len(records), self.width), np.float32)
        for rows in self._add(self.history(len(records)), records, NO_AMENDMENTS, out):
            self._add_texts(records[rows], out[rows])
        return out

    def matrices(self, records: pl.DataFrame, parts: Sequence[Ints]) -> list[Matrix]:
        """The same for each set of rising row numbers only, from one replay."""
        outs = [np.empty((len(part), self.width), np.float32) for part in parts]
        first = min((int(part[0]) for part in parts if len(part)), default=0)
        stop = max((int(part[-1]) + 1 for part in parts if len(part)), default=0)
        history = self.history(stop)
        self.absorb(history, records[:first])
        for rows, features in self.stream(history, records[first:stop]):
            for part, out in zip(parts, outs, strict=True):
                low, high = np.searchsorted(part, [first + rows.start, first + rows.stop])
                _copy_rows(features, part[low:high] - first - rows.start, out[low:high])
        return outs

    def _add_texts(self, records: pl.DataFrame, out: Matrix) -> None:
        for text, columns in self.text_columns:
            out[:, columns] = text.encode_many(records[text.column])

    def _add(
        self, history: History, records: pl.DataFrame, amendments: Records, buffer: Matrix | None
    ) -> Iterator[slice]:
        """Encode a block of records at a time, which spreads the cost of hashing their values.

        `buffer` has a row for every record, or is reused for each chunk.
        """
        block_rows, done = max(_BLOCK_CELLS // self.encoder.width // CHUNK, 1) * CHUNK, 0
        for block in records.iter_slices(block_rows):
            cells, arrivals = self.encoder.many(block, history.position)
            for start in range(0, len(block), CHUNK):
                chunk = cells[start : start + CHUNK]
                stop = history.position + len(chunk)
                own = np.searchsorted(arrivals["event"], stop)
                due = np.searchsorted(amendments["before"], stop, "right")
                history.expect(arrivals[:own])
                out = buffer[done % len(buffer) :] if buffer is not None else None
                history.add(chunk, out, amendments[:due])
                arrivals, amendments = arrivals[own:], amendments[due:]
                yield slice(done, done + len(chunk))
                done += len(chunk)
        history.amend(amendments)


def _copy_rows(source: Matrix, rows: Ints, out: Matrix) -> None:
    """In threads, because most of the time goes to first touching the pages of `out`."""
    in_slices(lambda part: source.take(rows[part], 0, out[part], "clip"), len(rows))
