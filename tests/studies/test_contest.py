import numpy as np

from fraudsieve.studies.comparison.candidates import BY_SIMPLICITY
from fraudsieve.studies.comparison.contest import Contest
from fraudsieve.trainers.registry import TRAINERS

FOLDS = np.linspace(0.6, 0.8, 10)
JITTER = np.array([3, -2, 1, -4, 5, -1.5, 2.5, -3.5, 4.5, -0.5]) / 1000


def verdict(**by_model):
    """The models are given simplest first."""
    return Contest.of("Average precision", by_model, 0.1).verdict(list(by_model))


def test_a_steady_winner_is_taken_however_complex():
    lines = verdict(simple=FOLDS, deep=FOLDS + 0.05 + JITTER)
    assert lines[0] == "Take deep: it beats every other model by more than chance."
    assert "wins 10 of 10 folds, which is significant (p = 0.002)" in lines[2]


def test_a_lead_within_chance_goes_to_the_simpler_model():
    lines = verdict(poor=FOLDS - 0.3, simple=FOLDS, deep=FOLDS + 0.003 + 3 * JITTER)
    assert lines[0] == "No real difference between deep and simple: take the simpler model, simple."


def test_a_certain_but_negligible_lead_does_too():
    assert verdict(simple=FOLDS, deep=FOLDS + 1e-4)[0].endswith("the simpler model, simple.")


def test_a_large_unproven_lead_is_not_called_no_difference():
    assert verdict(simple=FOLDS, deep=FOLDS + 0.1 + 60 * JITTER)[0].startswith("Take deep for now")


def test_with_too_few_folds_it_says_how_many_it_takes():
    lines = verdict(simple=FOLDS[:5], deep=FOLDS[:5] + 0.2 + JITTER[:5])
    assert lines[0].startswith("Too few folds")
    assert "--folds 6" in lines[-1]


def test_only_folds_that_define_the_figure_count():
    gappy = np.where(np.arange(10) < 9, np.nan, FOLDS)
    assert verdict(simple=FOLDS, deep=gappy)[0].startswith("No verdict")


def test_every_model_has_a_place_by_simplicity():
    assert sorted(BY_SIMPLICITY) == sorted(TRAINERS)
