"""The statistical tests of a comparison, as a section."""

from collections.abc import Mapping
from typing import Final

from fraudsieve.evaluation import scorecard, statistics
from fraudsieve.evaluation.intervals import Estimate
from fraudsieve.evaluation.statistics import ALPHA
from fraudsieve.report.document import Cell, Section, Table
from fraudsieve.report.plots import Axis, Bars
from fraudsieve.studies.comparison.contest import Contest
from fraudsieve.studies.comparison.results import Result, defined

BAR: Final = 0.9
"""The level that each model's figures are tested against."""


def significance(contest: Contest, results: Mapping[str, Result]) -> Section:
    tables = {f"{name} steadiness": _steadiness(name, own) for name, own in results.items()}
    tables["regression"] = Table(
        "The outcome regressed on the score",
        "A straight line from score to outcome (1 for fraud), over all test rows. R² is the share "
        "of the outcome's variance that the score explains, and a calibrated score has slope 1. "
        "With many rows, p is tiny for any model better than chance.",
        "Model",
        {name: own.regression for name, own in results.items() if own.regression},
        folded=True,
    )
    folds, models = contest.values.shape
    lead = (
        f"{contest.figure}, on the {folds} folds that define it. A p-value under {ALPHA} "
        "is significant. Folds share training rows, so p-values here lean to the small side."
    )
    if min(folds, models) < 2:
        note = "Tests between models take at least two models and two such folds."
        return Section("Significance", lead, tables, notes=[note])
    ranks = dict(zip(contest.models, statistics.mean_ranks(contest.values).tolist(), strict=True))
    between = {"overall": _overall(contest), "pairs": _pairs(contest, ranks)}
    between["ranks"] = _ranks(contest, ranks)
    return Section("Significance", lead, between | tables, [_rank_chart(folds, ranks)])


def _overall(contest: Contest) -> Table:
    tests = {
        "Friedman (χ²)": statistics.friedman(contest.values),
        "ANOVA with folds as blocks (F)": statistics.anova(contest.values),
    }
    return Table(
        "Do the models differ at all?",
        "Friedman's test compares places within each fold, and takes three models. ANOVA compares "
        "the figures themselves. Neither is defined where the models are level on every fold.",
        "Test",
        {name: _cells(test, "Statistic", "p") for name, test in tests.items()},
    )


def _pairs(contest: Contest, ranks: Mapping[str, float]) -> Table:
    rows: dict[str, dict[str, Cell]] = {}
    for (first, second), duel in contest.duels.items():
        _, nemenyi = statistics.rank_gap(ranks[first] - ranks[second], *contest.values.shape)
        rows[f"{first} over {second}"] = {
            "Mean gap": duel.gap,
            "Folds won": duel.wins,
            **_cells(duel.wilcoxon, "Wilcoxon W", "Wilcoxon p"),
            "Holm p": duel.holm,
            "Nemenyi p": nemenyi,
        }
    return Table(
        "Each pair",
        "Holm's p is Wilcoxon's, adjusted for the number of pairs, and the verdict rests on it. "
        "Nemenyi's test compares mean places instead.",
        "Pair",
        rows,
        folded=len(rows) > 10,
    )


def _ranks(contest: Contest, ranks: Mapping[str, float]) -> Table:
    first, *others = sorted(ranks, key=ranks.__getitem__)
    gaps = (ranks[name] - ranks[first] for name in others)
    adjusted = statistics.holm([statistics.rank_gap(gap, *contest.values.shape)[0] for gap in gaps])
    rows: dict[str, dict[str, Cell]] = {first: {"Mean place": ranks[first]}}
    for name, p in zip(others, adjusted, strict=True):
        rows[name] = {"Mean place": ranks[name], f"Holm p against {first}": p}
    return Table(
        "Mean places",
        "The follow-up to Friedman's test: the first model against each other one, by a normal "
        "approximation that is rough with few folds.",
        "Model",
        rows,
    )


def _rank_chart(folds: int, ranks: Mapping[str, float]) -> Bars:
    half = statistics.critical_difference(folds, len(ranks)) / 2
    return Bars(
        "Mean place over the folds",
        "Shorter is better. Two models differ by Nemenyi's test if their black lines do not "
        f"overlap, which takes a gap of {2 * half:.2f} places.",
        Axis("Mean place (1 is best)", limits=(0, None)),
        "Model",
        list(ranks),
        {"Place": [Estimate(rank, rank - half, rank + half) for rank in ranks.values()]},
    )


def _steadiness(model: str, result: Result) -> Table:
    rows: dict[str, dict[str, Cell]] = {}
    for figure in scorecard.AT_A_GLANCE:
        values = defined(result.figures[figure])
        rows[figure] = {
            **_cells(statistics.shapiro_wilk(values), "Shapiro-Wilk W", "Shapiro-Wilk p"),
            f"Folds above {BAR}": f"{(values > BAR).sum()} of {len(values)}",
            **_cells(statistics.wilcoxon(values - BAR), "Wilcoxon W", "Wilcoxon p"),
        }
    return Table(
        f"Normality of {model}'s figures, and their distance from {BAR}",
        "A small Shapiro-Wilk p says that the folds' values are not normal, so trust ranks over "
        f"ANOVA. A small Wilcoxon p says that they lie to one side of {BAR}, above or below; "
        f"that takes at least {statistics.folds_needed(1)} folds.",
        "Figure",
        rows,
        folded=True,
    )


def _cells(test: statistics.Result | None, statistic: str, p: str) -> dict[str, Cell]:
    return {statistic: test.statistic if test else None, p: test.p if test else None}
