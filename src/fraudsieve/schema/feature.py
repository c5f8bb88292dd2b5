"""What trainers and reports know about a column of the feature matrix."""

from typing import Literal

import msgspec

Family = Literal["row", "windows", "recent", "labels", "pairs", "flow", "sequence", "text"]


class Feature(msgspec.Struct, frozen=True, omit_defaults=True):
    """One column of the feature matrix.

    A category has `levels`, and its column holds an index into them, or NaN for a blank, rare or
    unseen value. `group` gathers features about one thing: an entity's name, or "amount", "time"
    or "row". In the "sequence" family, `lag` counts the entity's events backwards from 1, and
    `source` is the name of the feature that is repeated from that event, or "gap" for the seconds
    between it and the current one. All features of a lag are NaN where there is no such event.
    """

    name: str
    title: str
    family: Family = "row"
    group: str = "row"
    levels: tuple[str, ...] | None = None
    source: str = ""
    lag: int = 0
    opaque: bool = False
    """Whether its value tells an analyst less than most."""
    theme: str = ""

    @property
    def topic(self) -> tuple[str, str]:
        """Features of one topic say much the same: those of a theme, or an entity's of a family."""
        if self.theme:
            return "theme", self.theme
        return self.family, self.name if self.family == "row" else self.group
