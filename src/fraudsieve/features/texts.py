"""Text columns, whose features follow all others in the matrix."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fraudsieve import text
from fraudsieve.features.phrases import Phrase
from fraudsieve.features.plan import Plan
from fraudsieve.schema.records import Value
from fraudsieve.schema.spec import Spec

Texts = Sequence["text.TextFeatures"]


def fit_texts(spec: Spec, rows: pl.DataFrame) -> Texts:
    student = Path(spec.text_model) if spec.text_model else None
    normalize = False if spec.plain_text else None
    return [text.TextFeatures.fit(name, rows[name], student, normalize) for name in spec.text]


def save_texts(texts: Texts, folder: Path) -> None:
    for number, column in enumerate(texts):
        column.save(folder / str(number))


def load_texts(plan: Plan, folder: Path) -> Texts:
    return [text.TextFeatures.load(folder / str(number)) for number in range(plan.texts)]


def text_phrase(spec: Spec, column: "text.TextFeatures", index: int) -> Phrase:
    place, title = spec.fields.index(column.column), column.features[index].title

    def phrase(value: float, values: list[Value]) -> str:
        written = values[place]
        if not isinstance(written, str):
            return f"{column.column} is blank"
        words = column.quote(written, index)
        return f'{column.column} says "{words}"' if words else f"{title}: none"

    return phrase
