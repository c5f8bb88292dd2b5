"""Trying composite entities, such as card+address, and keeping those that help on validation."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from msgspec.structs import replace
from scipy.special import log_softmax

from fraudsieve.evaluation.splits import Split
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.features.plan import EntityKind, make_plan
from fraudsieve.schema.arrays import Floats, Matrix
from fraudsieve.schema.feature import Feature
from fraudsieve.schema.progress import Progress
from fraudsieve.schema.records import NORMAL
from fraudsieve.schema.spec import Spec
from fraudsieve.trainers import boosted
from fraudsieve.trainers.contract import Rows, Task
from fraudsieve.training.dataset import Dataset
from fraudsieve.training.samples import sample

_MOST_TRIED, _MOST_KEPT = 6, 3
_FEWEST_FRAUDS = 100
"""With fewer in validation, a gain cannot be told from chance."""
_SAMPLE = 24_000
_QUICK = {"rounds": 60, "learning_rate": 0.2, "depth": 5}
_BASE_COLUMNS = 40
_LEAST_GAIN, _LEAST_ERRORS = 0.02, 2.5
"""A composite must cut the log-loss by this share, and by this many standard errors."""


def with_composites(data: Dataset, split: Split, base: Featurizer, progress: Progress) -> Spec:
    """The spec with the composites that lower a quick model's loss on validation rows."""
    spec = data.spec
    candidates = list(islice(_candidates(data, split, base), _MOST_TRIED))
    if not candidates or np.sum(data.labels[split.validation] != NORMAL) < _FEWEST_FRAUDS:
        return spec
    is_fraud = np.asarray(data.labels > NORMAL, np.int64)
    parts = [
        sample(rows, is_fraud, _SAMPLE, spec.seed)[0] for rows in (split.train, split.validation)
    ]

    def losses(matrices: list[Matrix]) -> tuple[Floats, Floats]:
        """Each validation row's loss, and how much each column moves the scores."""
        train, held = (
            Rows(x, is_fraud[p], np.ones(len(p))) for x, p in zip(matrices, parts, strict=True)
        )
        features = [Feature("", "")] * train.x.shape[1]
        scorer = boosted.fit(Task(features, 2, train, seed=spec.seed, settings=_QUICK)).scorer
        some = train.x[:: len(train.x) // 2000 + 1].copy()
        movement = np.abs(scorer.contributions(some, np.ones(len(some), np.int64))).sum(axis=0)
        return -log_softmax(scorer.margins(held.x), axis=1)[
            np.arange(len(held.y)), held.y
        ], movement

    matrices = data.matrices(base, parts)
    strongest = np.argsort(-losses(matrices)[1])[:_BASE_COLUMNS]
    matrices = [np.ascontiguousarray(x[:, strongest]) for x in matrices]
    best, kept = losses(matrices)[0], []
    for number, kind in enumerate(candidates):
        progress("Trying composite entities", number / len(candidates))
        plan = make_plan(replace(spec, text=()), [kind], {}, base.plan.rates)
        plan = replace(plan, recipes=tuple(r for r in plan.recipes if r.kind is not None))
        more = data.matrices(Featurizer(spec, plan), parts)
        wider = [np.hstack(pair) for pair in zip(matrices, more, strict=True)]
        loss = losses(wider)[0]
        gains = best - loss
        error = gains.std() / np.sqrt(len(gains))
        if gains.mean() > max(_LEAST_GAIN * best.mean(), _LEAST_ERRORS * error):
            best, matrices = loss, wider
            kept.append("+".join(kind.parts))
            if len(kept) == _MOST_KEPT:
                break
    return replace(spec, entity=(*spec.entity, *kept))


def _candidates(data: Dataset, split: Split, base: Featurizer) -> Iterator[EntityKind]:
    """The first entities with their paired columns, where the two together recur often enough to
    have a history, and still tell apart much more than the entity does alone."""
    rows = data.records[split.train[-100_000:]]
    kinds = [kind for kind in base.plan.kinds if len(kind.parts) == 1][:2]
    tried = {frozenset(kind.parts) for kind in base.plan.kinds if not kind.accounts}
    for kind in kinds:
        alone = rows.select(kind.parts).n_unique()
        for field in kind.pairs[:4]:
            parts = (*kind.parts, field)
            together = rows.select(parts).n_unique()
            joinable = not any("+" in part for part in parts)
            if (
                joinable
                and frozenset(parts) not in tried
                and 1.2 * alone < together < 0.85 * len(rows)
            ):
                tried.add(frozenset(parts))
                yield EntityKind(parts)
