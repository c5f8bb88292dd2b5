"""The logistic model and the two networks as scikit-learn classifiers, for use in a Pipeline.

They take a numeric matrix, with NaN for what is missing, and know nothing of time, entities or
thresholds: for those, use `fraudsieve.train`.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fraudsieve.schema.arrays import Floats, Ints, Mask
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.feature import Feature
from fraudsieve.schema.spec import Setting
from fraudsieve.trainers.contract import Rows, Task
from fraudsieve.trainers.registry import find_trainer

_MATRIX = {"dtype": np.float32, "order": "C", "ensure_all_finite": "allow-nan"}


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`settings` are the model's own, as for `fraudsieve.train`. `validation_fraction` of each
    class is held out at random to stop on, and then learned too. `classes_[0]` counts as normal.

    After `fit`, `settings_` has what was chosen, `curve_` the learning curve, and `coefficients_`
    the logistic model's table.
    """

    _model: ClassVar[str]

    def __init__(
        self,
        settings: Mapping[str, Setting] | None = None,
        validation_fraction: float = 0.15,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.settings = settings
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if not 0 <= self.validation_fraction < 1:
            raise InputError("validation_fraction is a share from 0 to below 1, such as 0.15.")
        x, labels = validate_data(self, X, y, **_MATRIX)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("The labels have one class; give rows of at least two.")
        names = getattr(self, "feature_names_in_", [f"x{n}" for n in range(x.shape[1])])
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        fit = find_trainer(self._model).fit

        def rows(mask: Mask) -> Rows:
            return Rows(x[mask], codes[mask], np.ones(mask.sum()))

        features = [Feature(name, name) for name in names]
        everything = rows(np.ones(len(x), bool))
        task = Task(
            features, len(self.classes_), everything, seed=seed, settings=self.settings or {}
        )
        held = _held_out(codes, self.validation_fraction, seed)
        first = fit(replace(task, train=rows(~held), validation=rows(held))) if held.any() else None
        final = fit(replace(task, earlier=first))
        self.scorer_, self.settings_ = final.scorer, final.settings
        self.curve_, self.coefficients_ = (first or final).curve, final.coefficients
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, **_MATRIX)
        chances: Floats = softmax(self.scorer_.margins(x), axis=1)
        return chances

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _held_out(codes: Ints, share: float, seed: int) -> Mask:
    """A class with too few rows to spare one stays whole."""
    held, random = np.zeros(len(codes), bool), np.random.default_rng(seed)
    for label in np.unique(codes):
        members = np.flatnonzero(codes == label)
        held[random.choice(members, int(share * len(members)), replace=False)] = True
    return held


class LogisticClassifier(_Classifier):
    """Multinomial regression on a few chosen terms."""

    _model = "logistic"


class ResCNNClassifier(_Classifier):
    """The residual CNN with attention, over the row. It needs the `deep` extra."""

    _model = "rescnn"


class CMNNetClassifier(_Classifier):
    """M-CMNNet-NRO. It needs the `deep` extra."""

    _model = "cmnnet"
