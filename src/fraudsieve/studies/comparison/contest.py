"""Which model wins on the deciding figure, and whether that is more than chance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Final

import numpy as np

from fraudsieve.evaluation import statistics
from fraudsieve.evaluation.intervals import Estimate
from fraudsieve.evaluation.statistics import ALPHA
from fraudsieve.report.document import estimate_parts, written
from fraudsieve.schema.arrays import Floats

NEGLIGIBLE, SMALL = 0.002, 0.03
"""Gaps, as shares of the leader's figure. The first is not worth a more complex model even when
it is certain; the second is not while it may be chance."""
_IN_A_SENTENCE: Final = {"ROC AUC": "ROC AUC", "F1": "F1", "Macro-F1": "macro-F1"}


@dataclass(frozen=True)
class Duel:
    """Two models fold by fold. `gap` is the first's figure less the second's."""

    gap: Estimate | None
    wins: int
    wilcoxon: statistics.Result | None
    holm: float


@dataclass(frozen=True)
class Contest:
    """`values` is (folds, models) of `figure`, on the folds that define it for every model."""

    figure: str
    models: Sequence[str]
    values: Floats
    overlap: float

    @classmethod
    def of(cls, figure: str, by_model: Mapping[str, Floats], overlap: float) -> "Contest":
        """The models come out best first. Those that are level keep their order."""
        values = np.column_stack(list(by_model.values()))
        values = values[~np.isnan(values).any(axis=1)]
        order = np.argsort(-values.sum(axis=0), kind="stable")
        return cls(figure, [list(by_model)[place] for place in order], values[:, order], overlap)

    @cached_property
    def duels(self) -> dict[tuple[str, str], Duel]:
        """Every pair, the better first. The leader was picked after the fact, so Holm's
        adjustment is over all pairs and not over the leader's alone."""
        gaps = [first - second for first, second in combinations(self.values.T, 2)]
        tests = [statistics.wilcoxon(gap) for gap in gaps]
        adjusted = statistics.holm([test.p if test else 1.0 for test in tests])
        return {
            pair: Duel(statistics.fold_mean(gap, self.overlap), int(np.sum(gap > 0)), test, p)
            for pair, gap, test, p in zip(
                combinations(self.models, 2), gaps, tests, adjusted, strict=True
            )
        }

    def verdict(self, simplest_first: Sequence[str]) -> list[str]:
        """The advice, and then the evidence for it."""
        leader, folds = self.models[0], len(self.values)
        figure = _IN_A_SENTENCE.get(self.figure, self.figure.lower())
        if folds < 2:
            return [f"No verdict: fewer than two folds define the {figure} of every model."]
        best = float(self.values[:, 0].mean())
        if len(self.models) == 1:
            return [f"The mean {figure} of {leader} over {folds} folds is {written(best)}."]
        rivals = {second: duel for (first, second), duel in self.duels.items() if first == leader}
        level = [name for name, duel in rivals.items() if _is_level(duel, abs(best))]
        choice = min([leader, *level], key=simplest_first.index)
        needed = statistics.folds_needed(len(self.duels))
        if folds < needed:
            advice = f"Too few folds to tell: {leader} leads, but that may be chance."
        elif level:
            group = _listed([leader, *level])
            simpler = "simpler" if len(level) == 1 else "simplest"
            advice = f"No real difference between {group}: take the {simpler} model, {choice}."
        elif all(duel.holm < ALPHA for duel in rivals.values()):
            advice = f"Take {leader}: it beats every other model by more than chance."
        else:
            advice = f"Take {leader} for now: it leads, but the folds do not prove it best."
        lines = [advice, f"The best mean {figure} is {written(best)}, by {leader}."]
        lines += [_evidence(name, duel, folds) for name, duel in rivals.items()]
        if folds < needed:
            lines.append(
                f"With {folds} folds that count, no difference among {len(self.models)} models can "
                f"be significant, however large; that takes at least {needed} (--folds {needed})."
            )
        return lines


def _is_level(duel: Duel, scale: float) -> bool:
    """A large gap that is not significant is unproven, which is not the same as absent."""
    gap = duel.gap
    if gap is None or gap.value <= NEGLIGIBLE * scale:
        return True
    return duel.holm >= ALPHA and gap.low <= 0 and gap.value <= SMALL * scale


def _evidence(name: str, duel: Duel, folds: int) -> str:
    if duel.gap is None or not (duel.gap.low or duel.gap.high):
        return f"It is level with {name} on every fold."
    gap, low, high = estimate_parts(duel.gap)
    finding = "significant" if duel.holm < ALPHA else "not significant"
    return (
        f"It is ahead of {name} by {gap} (95% interval {low} to {high}) and wins {duel.wins} of "
        f"{folds} folds, which is {finding} (p = {written(duel.holm)})."
    )


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"
