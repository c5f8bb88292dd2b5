"""Experiments on one model: what it leans on, what it withstands, and where it errs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

import numpy as np

from fraudsieve.evaluation.splits import Split
from fraudsieve.report.document import Document
from fraudsieve.schema.arrays import Ints
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.spec import make_spec
from fraudsieve.studies import output
from fraudsieve.studies.distributions import check_columns
from fraudsieve.studies.experiments import ablation, insight, mistakes, noise, sampling
from fraudsieve.studies.experiments.bench import Bench, Finding
from fraudsieve.studies.trials import Stage, left_out_notes, rare_class_notes, read_labelled
from fraudsieve.tables import Source
from fraudsieve.trainers.registry import find_trainer
from fraudsieve.training.dataset import Dataset
from fraudsieve.training.pipeline import choose_columns

EXPERIMENTS: Final[dict[str, Callable[[Bench], Finding]]] = {
    "learning": insight.learning,
    "parts": ablation.parts,
    "families": ablation.families,
    "noise": noise.noise,
    "imbalance": sampling.imbalance,
    "size": sampling.size,
    "oversampling": sampling.oversampling,
    "importance": insight.importance,
    "tsne": insight.tsne,
    "errors": mistakes.errors,
    "segments": mistakes.segments,
}
_FEWEST_ROWS = 1000


def study(
    table: Source,
    out: str | Path,
    *,
    only: Sequence[str] = (),
    rows: int = 60_000,
    segment: Sequence[str] = (),
    spec: str | Path | None = None,
    progress: Progress = silent,
    **flags: Any,
) -> Document:
    """Run EXPERIMENTS, or `only` some, on one model; write study.html and study.json in `out`.

    The split is the one that `fraudsieve.train` makes, and the other keywords are that function's.
    Each part is sampled down to `rows`. `segment` names columns to give error rates by.
    """
    out, given = Path(out), make_spec(spec, **flags)
    trainer = find_trainer(given.model)
    for name in only:
        if name not in EXPERIMENTS:
            raise InputError(f"There is no study {name!r}; choose from {', '.join(EXPERIMENTS)}.")
    if rows < _FEWEST_ROWS:
        raise InputError(f"--rows is {rows}; a study takes at least {_FEWEST_ROWS}.")
    output.check_folder(out)
    progress("Reading", 0)
    data = read_labelled(table, given, [trainer])
    check_columns(data.spec, segment, "--segment")
    whole = data.split(supervised=True)
    split = _sampled(data, whole, rows)
    featurizer, doubts = choose_columns(data, whole, trainer, progress, search=not given.columns)
    progress("Computing features", 0)
    trainer = replace(trainer, most_rows=min(trainer.most_rows, rows))
    stage = Stage.of(data, split, trainer, featurizer)

    doing = "Training"
    bench = Bench(given.model, split, stage, tuple(segment), lambda _, done: progress(doing, done))
    sections, gists = {"model": insight.baseline(bench)}, []
    for name, experiment in EXPERIMENTS.items():
        if name in only or not only:
            doing = f"Studying {name}"
            progress(doing, 0)
            finding = experiment(bench)
            sections[name] = finding.section
            gists += [finding.gist] if finding.gist else []
    notes = [f"Split: {split.how}", *_sampling_notes(whole, stage), *rare_class_notes(data)]
    document = Document(
        "Study of a model",
        output.byline(data, f"{given.model} model"),
        [*bench.test.verdict(), *gists],
        doubts,
        [*notes, *left_out_notes(data.spec, featurizer.spec), *output.reading_notes(data)],
        sections,
    )
    output.save(document, out, "study", progress)
    return document


def _sampled(data: Dataset, split: Split, most: int) -> Split:
    """Held-out rows are thinned class by class, which keeps the natural rate of each."""
    random = np.random.default_rng(data.spec.seed)

    def thinned(rows: Ints) -> Ints:
        labels, share = data.labels[rows], min(most / len(rows), 1)
        classes = (random.permutation(rows[labels == label]) for label in np.unique(labels))
        return np.sort(np.concatenate([own[: math.ceil(share * len(own))] for own in classes]))

    return replace(split, validation=thinned(split.validation), test=thinned(split.test))


def _sampling_notes(whole: Split, stage: Stage) -> list[str]:
    parts = {
        "training": (stage.train, whole.train),
        "validation": (stage.validation, whole.validation),
        "test": (stage.test, whole.test),
    }
    sampled = [
        f"{len(part.rows):,} of {len(rows):,} {name} rows"
        for name, (part, rows) in parts.items()
        if len(part.rows) < len(rows)
    ]
    note = (
        f"To save time this study uses {', '.join(sampled)}; --rows sets the limit. History comes "
        "from all rows, and the training sample favours the rare classes."
    )
    return [note] if sampled else []
