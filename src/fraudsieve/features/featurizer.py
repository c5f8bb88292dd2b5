"""Records to the feature matrix: the plan, the encoder and the history working together."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from fraudsieve.features.encoding import Encoder
from fraudsieve.features.history import CHUNK, History
from fraudsieve.features.phrases import Phrase, phrase_of, sequence_phrase
from fraudsieve.features.plan import Plan, describe
from fraudsieve.features.texts import Texts, text_phrase
from fraudsieve.features.wiring import wire
from fraudsieve.schema.arrays import Ints, Mask, Matrix
from fraudsieve.schema.feature import Feature
from fraudsieve.schema.spec import Spec

_BLOCK_CELLS = 4_000_000
_MOST_RESERVED = 4_000_000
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

    def history(self, events: int = 0) -> History:
        """An empty history, with room for about this many events."""
        return History(self.wiring, min(events, _MOST_RESERVED))

    def absorb(self, history: History, records: pl.DataFrame) -> None:
        """Add records to a history without working out their features."""
        for block in self._blocks(records):
            cells, arrivals = self.encoder.many(block, history.position)
            history.expect(arrivals)
            history.add(cells, None)

    def stream(self, history: History, records: pl.DataFrame) -> Iterator[tuple[slice, Matrix]]:
        """Add records in order, and yield their features by chunks that reuse one buffer."""
        buffer = np.zeros((min(CHUNK, len(records)), self.width), np.float32)
        done = 0
        for block in self._blocks(records):
            cells, arrivals = self.encoder.many(block, history.position)
            rows_of_arrivals = arrivals["event"] - history.position
            for start in range(0, len(block), CHUNK):
                chunk = cells[start : start + CHUNK]
                history.expect(arrivals[rows_of_arrivals // CHUNK == start // CHUNK])
                history.add(chunk, buffer[: len(chunk)])
                for text, columns in self.text_columns:
                    written = block[text.column][start : start + CHUNK]
                    buffer[: len(chunk), columns] = text.encode_many(written)
                yield slice(done, done + len(chunk)), buffer[: len(chunk)]
                done += len(chunk)

    def matrix(self, records: pl.DataFrame) -> Matrix:
        """The features of records in order, from an empty history."""
        return self.matrices(records, [np.arange(len(records))])[0]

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
                features.take(part[low:high] - first - rows.start, 0, out[low:high], "clip")
        return outs

    def _blocks(self, records: pl.DataFrame) -> Iterator[pl.DataFrame]:
        return records.iter_slices(max(_BLOCK_CELLS // self.encoder.width // CHUNK, 1) * CHUNK)
