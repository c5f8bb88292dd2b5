"""How long jobs tell whoever called them what they are doing."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the name of a stage and the share of it that is done, from 0 to 1."""


def silent(stage: str, share: float) -> None:
    """The progress of a job that nobody is watching."""
