"""Fitting a calibration on rows that the model did not see, at the natural fraud rate."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from fraudsieve.schema.arrays import Floats, Ints
from fraudsieve.scorers.calibration import Calibration
from fraudsieve.training.samples import sample

_SAMPLE = 50_000
_SLOPE_PRIOR, _BIAS_PRIOR = 4.0, 0.25
"""Precisions of normal priors about the identity, which keep a handful of frauds, or a validation
set that is perfectly separated, from driving the probabilities to extremes."""
_QUANTILES = 2001


def fit_calibration(margins: Floats, truth: Ints, *, ordered: bool) -> Calibration:
    """One slope, which keeps the order of scores, and a bias for each class.

    Kinds of attack that have no order are each emphasised by one over the root of their count.
    """
    rows, weight = sample(np.arange(len(truth)), truth, _SAMPLE, 0)
    centred = margins[rows] - margins[rows, :1]
    actual = np.eye(margins.shape[1])[truth[rows]]

    def loss(terms: Floats) -> tuple[float, Floats]:
        slope, biases = np.exp(terms[0]), terms[1:]
        logs = log_softmax(slope * centred + biases, axis=1)
        excess = weight[:, None] * (np.exp(logs) - actual)
        prior = np.append(_SLOPE_PRIOR * terms[0], _BIAS_PRIOR * biases)
        gradient = np.append(slope * np.sum(excess * centred), excess.sum(axis=0))
        return float(prior @ terms / 2 - weight @ (logs * actual).sum(axis=1)), gradient + prior

    terms = minimize(loss, np.zeros(margins.shape[1] + 1), jac=True, method="L-BFGS-B").x
    counts = np.bincount(truth, minlength=margins.shape[1])[1:]
    emphasis = () if ordered or len(counts) == 1 else tuple(((counts + 1) ** -0.5).tolist())
    return Calibration(float(np.exp(terms[0])), tuple(terms[1:].tolist()), emphasis=emphasis)


def fit_ranks(margins: Floats) -> Calibration:
    quantiles = np.quantile(margins[:, 1], np.linspace(0, 1, _QUANTILES))
    return Calibration(quantiles=tuple(quantiles.tolist()))
