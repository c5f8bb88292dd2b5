import numpy as np

from fraudsieve.scorers.inputs import SUSPECTS, Inputs
from fraudsieve.scorers.terms import TERM, VALUE


def plain_inputs(slopes):
    """Each feature is its own term, and is typically 0."""
    terms = np.array([(n, VALUE, 1, -99, 99, 0, 0, 1) for n in range(len(slopes))], TERM)
    both = np.array([np.zeros(len(slopes)), slopes], np.float32)
    return Inputs(terms, len(slopes), np.zeros(len(slopes), np.float32), both)


def shares(inputs, rows, odds):
    def margins(encoded):
        return np.column_stack([np.ones(len(encoded)), 1 + odds(encoded)])

    return inputs.contributions(np.array(rows, np.float32), np.ones(len(rows), np.int64), margins)


def test_the_largest_shares_of_a_sum_are_found_exactly():
    random = np.random.default_rng(0)
    slopes, rows = random.normal(size=20), random.normal(size=(700, 20))
    exact = rows * slopes
    among_largest = exact >= np.sort(exact)[:, [-SUSPECTS]]
    found = shares(plain_inputs(slopes), rows, lambda x: x @ slopes)
    np.testing.assert_allclose(found, exact * among_largest, atol=1e-5)


def test_features_that_need_or_replace_each_other_share_the_credit():
    inputs = plain_inputs([3, 2, 1])
    assert shares(inputs, [[1, 1, 1]], lambda x: x[:, 0] * x[:, 1]).tolist() == [[0.5, 0.5, 0]]
    assert shares(inputs, [[1, 1, 1]], lambda x: x[:, 1:].max(axis=1)).tolist() == [[0, 0.5, 0.5]]
