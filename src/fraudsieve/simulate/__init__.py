"""Made-up traffic of a mobile wallet, labelled by the story behind each row."""

from fraudsieve.simulate.table import DEFAULT_STORIES, simulate

__all__ = ["DEFAULT_STORIES", "simulate"]
