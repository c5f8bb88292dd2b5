"""Comparing models on the same folds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

from fraudsieve.evaluation import scorecard
from fraudsieve.evaluation.folds import can_train, has_both_kinds, make_folds
from fraudsieve.evaluation.splits import FEWEST, Split
from fraudsieve.report.document import Document
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.spec import make_spec
from fraudsieve.studies import output
from fraudsieve.studies.comparison import sections
from fraudsieve.studies.comparison.candidates import read_candidates, simplest_first
from fraudsieve.studies.comparison.checkpoints import Checkpoints
from fraudsieve.studies.comparison.contest import Contest
from fraudsieve.studies.comparison.results import MONEY, make_result
from fraudsieve.studies.comparison.running import run_folds
from fraudsieve.studies.comparison.significance import significance
from fraudsieve.studies.trials import rare_class_notes, read_labelled
from fraudsieve.tables import Source
from fraudsieve.training.dataset import Dataset

MODELS: Final = "logistic,boosted,forest"
DECIDING: Final = {
    "ap": scorecard.AP,
    "auc": scorecard.AUC,
    "recall-at-fpr": scorecard.RECALL_AT,
    "accuracy": scorecard.ACCURACY,
    "balanced-accuracy": scorecard.BALANCED,
    "f1": scorecard.F1,
    "macro-f1": scorecard.MACRO_F1,
    "money": MONEY,
}


def compare(
    table: Source,
    out: str | Path,
    *,
    models: str | Sequence[str] | None = None,
    folds: int = 10,
    by: str = "ap",
    cards: int = 100,
    spec: str | Path | None = None,
    progress: Progress = silent,
    **flags: Any,
) -> Document:
    """Train and test `models` on the same folds, and write compare.html and compare.json in `out`.

    `by` is a key of DECIDING, and `cards` is the k of card precision. The other keywords are
    `fraudsieve.train`'s. Fits that an interrupted call finished are not made again.
    """
    out, given = Path(out), make_spec(spec, **flags)
    candidates = read_candidates(flags.get("model") or MODELS if models is None else models)
    if by not in DECIDING:
        raise InputError(f"--by is {by!r}; choose from {', '.join(DECIDING)}.")
    if not 1 <= cards <= 1_000_000:
        raise InputError(f"--cards is {cards}; choose from 1 to 1000000.")
    output.check_folder(out)
    progress("Reading", 0)
    data = read_labelled(table, given, [candidate.trainer for candidate in candidates])
    if DECIDING[by] == MONEY and not data.spec.amount:
        raise InputError("--by money needs an amount; name its column with --amount.")
    splits, notes = _usable_folds(data, folds)
    search = not given.columns
    checkpoints = Checkpoints(out, data, search=search)
    runs, resumed = run_folds(data, splits, candidates, checkpoints, progress, search=search)
    if resumed:
        notes.append(f"Fits taken over from an interrupted run on the same data: {resumed}.")

    progress("Measuring", 0)
    simplest = simplest_first(candidates)
    results = {name: make_result(data, splits, runs[name], cards) for name in simplest}
    deciding = {name: result.figures[DECIDING[by]] for name, result in results.items()}
    contest = Contest.of(DECIDING[by], deciding, results[simplest[0]].overlap)
    results = {name: results[name] for name in contest.models}
    screened = runs[simplest[0]]
    left_out = dict.fromkeys(note for run in screened for note in run.notes)
    document = Document(
        "Comparison of models",
        output.byline(data, f"{len(splits)} folds"),
        contest.verdict(simplest),
        {name: evidence for run in screened for name, evidence in run.doubts.items()},
        [f"Folds: {splits[0].how}", *notes, *left_out, *output.reading_notes(data)],
        {
            "figures": sections.figures(results, contest.figure),
            "curves": sections.pooled_curves(results),
            "significance": significance(contest, results),
            "classes": sections.classes(results),
            "costs": sections.costs(results),
            "folds": sections.fold_details(data, splits, results),
        },
    )
    output.save(document, out, "compare", progress)
    checkpoints.clear()
    return document


def _usable_folds(data: Dataset, count: int) -> tuple[list[Split], list[str]]:
    """The folds that a model can be trained on, and notes on what they cannot show."""
    labels, notes = data.labels, rare_class_notes(data)
    made = make_folds(data.usable, data.times, labels, data.spec, count)
    folds = [fold for fold in made if can_train(fold, labels)]
    if not any(has_both_kinds(labels[fold.test]) for fold in folds):
        raise InputError(
            f"Column {data.spec.label!r} has too few usable rows to train, validate and test on; "
            f"bring at least {FEWEST} of the normal class and of one other."
        )
    if len(folds) < count:
        notes.append(
            f"Of {count} folds, {count - len(folds)} had one class only to train or validate on, "
            "and so could not be used."
        )
    blind = [str(n) for n, fold in enumerate(folds, 1) if not has_both_kinds(labels[fold.test])]
    if blind:
        notes.append(
            f"The test rows of fold{'s' * (len(blind) > 1)} {', '.join(blind)} are all normal or "
            "all fraud. Such a fold has no figures, and counts in no mean and no test."
        )
    return folds, notes
