"""The answer to one event."""

import msgspec


class Decision(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """`score` is the probability of anything but the normal class, and `model` the model's version.

    An engine that only observes answers "allow", and puts what it would have done in `observed`.
    """

    id: str
    action: str
    score: float
    probabilities: dict[str, float]
    predicted: str
    reasons: list[str]
    model: str
    observed: str | None = None
