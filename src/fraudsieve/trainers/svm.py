"""A support vector machine with a Gaussian kernel, one class against the rest.

The kernel is approximated on landmark rows (Nyström), and the hinge loss is squared, so that the
cost grows only in step with the rows. Its margins are not log-odds until they are calibrated.
"""

from functools import partial
from typing import Annotated

import msgspec
import numpy as np
from sklearn.svm import LinearSVC

from fraudsieve.scorers.kernel import Kernel, kernel_margins, likeness
from fraudsieve.scorers.terms import single_term_values
from fraudsieve.trainers.contract import Fitted, Task
from fraudsieve.trainers.inputs import choose_layout, explained_inputs
from fraudsieve.trainers.rows import thinned

NEVER = -100.0
"""The margin of a class that training did not see."""


class Settings(msgspec.Struct, frozen=True):
    features: Annotated[int, msgspec.Meta(ge=1)] = 48
    landmarks: Annotated[int, msgspec.Meta(ge=100, le=5000)] = 300
    cost: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 1.0


def fit(task: Task) -> Fitted:
    settings, rows = task.read_settings(Settings), task.train
    task.progress("Fitting", 0)
    terms = choose_layout(task, settings.features).terms
    encoded = single_term_values(terms, rows.x)
    chosen = thinned(rows, settings.landmarks, task.seed)
    landmarks = single_term_values(terms, chosen.x).astype(np.float64)
    # The kernel's width is the mean squared distance between two landmarks.
    gamma = 0.5 / max(float(landmarks.var(axis=0).sum()), 1e-6)
    strengths, axes = np.linalg.eigh(likeness(landmarks.astype(np.float32), landmarks, gamma))
    whiten = axes[:, strengths > 1e-4] / np.sqrt(strengths[strengths > 1e-4])
    mapped = likeness(encoded, landmarks, gamma) @ whiten

    weights = np.zeros((1 + len(landmarks), task.classes))
    weights[0] = NEVER
    present = np.unique(rows.y)
    weights[0, present] = 0
    # Two classes need one machine, and the first stays at zero.
    for label in present if len(present) > 2 else present[1:]:
        machine = LinearSVC(C=settings.cost, dual=False, tol=1e-3)
        machine.fit(mapped, rows.y == label, sample_weight=rows.weight)
        weights[:, label] = np.concatenate([machine.intercept_, whiten @ machine.coef_[0]])
        task.progress("Fitting", label / present[-1])
    margins = partial(kernel_margins, landmarks=landmarks, gamma=gamma, weights=weights)
    scorer = Kernel(explained_inputs(task, terms, margins), landmarks, gamma, weights)
    return Fitted(scorer, msgspec.structs.asdict(settings))
