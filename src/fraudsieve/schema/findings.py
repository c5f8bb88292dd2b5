"""What a fit leaves behind for people to read."""

import msgspec


class Epoch(msgspec.Struct, frozen=True):
    """A point on a learning curve: one pass over the data, or one round of boosting."""

    number: int
    train_loss: float | None
    validation_loss: float | None
    train_accuracy: float | None = None
    validation_accuracy: float | None = None


class Coefficient(msgspec.Struct, frozen=True):
    """A row of a logistic model's table: a term's effect on the odds of `label` against normal.

    `label` is the index of a class. `per` says what one unit of the term is, and `low` and `high`
    bound the 95% interval of the odds ratio. `inflation` is the variance inflation factor.
    """

    label: int
    term: str
    per: str
    coefficient: float
    error: float
    odds_ratio: float
    low: float
    high: float
    p_value: float
    inflation: float
