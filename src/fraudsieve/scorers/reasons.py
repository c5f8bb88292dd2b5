"""The features that most raised a row's score, as sentences."""

from collections.abc import Iterable, Sequence

import numpy as np

from fraudsieve.features.phrases import Phrase
from fraudsieve.schema.arrays import Floats, Ints, Matrix, compiled
from fraudsieve.schema.feature import Feature
from fraudsieve.schema.records import Value

MOST_REASONS = 3
NO_SINGLE_REASON = "no single feature stands out; the overall risk is above the threshold"
_WORTH_SAYING = 0.05
"""A reason must weigh at least this share of the first."""
_OPAQUE_WEIGHT = 0.2
"""An opaque feature speaks for its topic only if it raised the score five times as much."""


class Reasons:
    """Topics compete with their summed contributions, and each speaks through its largest."""

    def __init__(self, features: Sequence[Feature], phrases: Sequence[Phrase]) -> None:
        self._phrases = phrases
        topics = [feature.topic for feature in features]
        numbers = {topic: number for number, topic in enumerate(dict.fromkeys(topics))}
        self._topics = np.array([numbers[topic] for topic in topics], np.int64)
        self._clarity = np.array([_OPAQUE_WEIGHT if f.opaque else 1.0 for f in features])
        self._topic_count = len(numbers)

    def of(
        self, rows: Matrix, contributions: Floats, values: Iterable[list[Value]]
    ) -> list[list[str]]:
        """Up to three sentences for each row. `values` gives each row's `Spec.fields`."""
        chosen = np.full((len(rows), MOST_REASONS), -1)
        _choose(contributions, self._topics, self._clarity, np.empty(self._topic_count), chosen)
        answers = []
        for row, columns, own in zip(rows, chosen.tolist(), values, strict=True):
            said = [
                self._phrases[column](row.item(column), own) for column in columns if column >= 0
            ]
            answers.append(list(dict.fromkeys(said)) or [NO_SINGLE_REASON])
        return answers


@compiled
def _choose(
    contributions: Floats, topics: Ints, clarity: Floats, weights: Floats, chosen: Ints
) -> None:
    for row in range(len(contributions)):
        shares = contributions[row]
        for topic in range(len(weights)):
            weights[topic] = 0.0
        for column in range(len(shares)):
            weights[topics[column]] += shares[column]
        least = 0.0
        for place in range(chosen.shape[1]):
            best = 0
            for topic in range(len(weights)):
                best = topic if weights[topic] > weights[best] else best
            if not weights[best] > least:
                break
            least = max(least, _WORTH_SAYING * weights[best])
            weights[best], largest = 0.0, 0.0
            for column in range(len(shares)):
                if topics[column] == best and shares[column] * clarity[column] > largest:
                    chosen[row, place], largest = column, shares[column] * clarity[column]
