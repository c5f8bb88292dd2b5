import numpy as np
import pytest

from fraudsieve.scorers.terms import ABOVE, BLANK, LEVEL, LOG, TERM, VALUE, term_values

ROWS = np.array([[-np.inf], [-2], [2], [6], [1e30], [np.nan]], np.float32)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        (VALUE, [-3, -1, 1, 3, 7, 0]),
        (LOG, [-2, -1, 1, 2, 3, 0]),
        (ABOVE, [0, 0, 0, 1, 1, 0]),
        (LEVEL, [0, 0, 1, 0, 0, 0]),
        (BLANK, [0, 0, 0, 0, 0, 1]),
    ],
)
def test_each_form_on_outliers_ties_and_blanks(form, expected):
    term = np.array([(0, form, 2, -6, 14, 0, 0.5, 4)], TERM)
    np.testing.assert_allclose(term_values(term, ROWS)[:, 0], (np.array(expected) - 0.5) * 4)
