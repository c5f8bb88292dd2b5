"""The model without each of its parts, and without each family of features."""

from dataclasses import replace
from typing import Final

import numpy as np
from msgspec import structs

from fraudsieve.evaluation.scorecard import AP
from fraudsieve.report.document import Section, written
from fraudsieve.schema.arrays import Mask
from fraudsieve.schema.feature import Family
from fraudsieve.schema.spec import Setting
from fraudsieve.studies.experiments.bench import Bench, Finding, Row, value, variants
from fraudsieve.studies.trials import Stage
from fraudsieve.training.fitting import fit_featurizer

WHOLE: Final = "Whole model"
PARTS: Final = {
    "rescnn": {
        "No residual block": ("residual",),
        "No attention": ("attention",),
        "Convolutions only": ("residual", "attention"),
    },
    "cmnnet": {
        "No geometric transformer": ("transformer",),
        "No instance attention": ("attention",),
        "No coupled modules": ("coupled",),
        "No prototypes": ("prototypes",),
        "No NRBO": ("nrbo",),
        "No transformer, no NRBO": ("transformer", "nrbo"),
    },
}
"""For each variant of a model, the settings that it switches off."""
FAMILIES: Final[dict[Family, str]] = {
    "row": "fields of the row",
    "windows": "time windows",
    "recent": "recent behaviour",
    "labels": "matured labels",
    "pairs": "pairs",
    "flow": "money flow",
    "sequence": "earlier events",
    "text": "text",
}


def parts(bench: Bench) -> Finding:
    heading, data = "Parts of the model", bench.stage.data
    rows = {name: bench.vary(None, **off) for name, off in _without_parts(bench).items()}
    if data.spec.text and not data.spec.plain_text:
        plain = replace(data, spec=structs.replace(data.spec, plain_text=True, text_model=None))
        split, trainer = bench.split, bench.stage.trainer
        stage = Stage.of(plain, split, trainer, fit_featurizer(plain, split.train, trainer))
        rows["No text normalisation"] = bench.vary(stage)
    if not rows:
        note = f"The {bench.model} model has no parts to take out; rescnn, cmnnet and ensemble do."
        return Finding(Section(heading, notes=[note]))
    return _finding(bench, heading, "The model is trained afresh without each part.", rows)


def families(bench: Bench) -> Finding:
    heading = "Families of features"
    of_column = np.array([feature.family for feature in bench.stage.featurizer.features])
    present = [family for family in FAMILIES if family in of_column]
    if len(present) < 2:
        note = "This table has one family of features only. History takes a time and an entity."
        return Finding(Section(heading, notes=[note]))
    hidden = {f"No {FAMILIES[family]}": of_column == family for family in present}
    if "row" in present and len(present) > 2:
        hidden["Fields of the row only"] = of_column != "row"
    rows = {name: bench.vary(_blanked(bench.stage, columns)) for name, columns in hidden.items()}
    lead = (
        "The model is trained afresh with each family blank. One family often covers for another."
    )
    return _finding(bench, heading, lead, rows)


def _without_parts(bench: Bench) -> dict[str, dict[str, Setting]]:
    if bench.model == "ensemble":
        members = [name.strip() for name in str(bench.trial.fitted.settings["members"]).split("+")]
        return {
            f"No {name}": {"members": others}
            for name in members
            if (others := "+".join(other for other in members if other != name))
        }
    return {name: dict.fromkeys(off, False) for name, off in PARTS.get(bench.model, {}).items()}


def _blanked(stage: Stage, columns: Mask) -> Stage:
    train, validation, test = (
        replace(part, x=np.where(columns, np.float32(np.nan), part.x))
        for part in (stage.train, stage.validation, stage.test)
    )
    return replace(stage, train=train, validation=validation, test=test)


def _finding(bench: Bench, heading: str, lead: str, rows: dict[str, Row]) -> Finding:
    table, bars = variants(
        f"Figures without {heading.lower()}", "Variant", {WHOLE: bench.unchanged} | rows
    )
    worst = min(rows, key=lambda name: value(rows[name][AP]))
    gist = (
        f'{heading}: the weakest variant is "{worst}", with average precision '
        f"{written(rows[worst][AP])} against {written(bench.unchanged[AP])} for the whole model."
    )
    return Finding(Section(heading, lead, {"variants": table}, [bars]), gist)
