import numpy as np
import pytest

from fraudsieve import InputError
from fraudsieve.evaluation.splits import split_rows
from fraudsieve.schema.spec import Spec
from fraudsieve.schema.times import DAY

ROWS = np.arange(4000)
SPEC = Spec(timing="clock", label="y", classes=("no", "yes"))


def gaps(days):
    times = ROWS * days // len(ROWS) * DAY
    split = split_rows(ROWS, times, (ROWS % 20 == 0).astype(int), SPEC)
    parts = [times[part] // DAY for part in (split.train, split.validation, split.test)]
    return parts[1][0] - parts[0][-1], parts[2][0] - parts[1][-1], split.how


def test_the_gaps_shrink_with_the_table_and_the_split_says_so():
    assert gaps(100) == (8, 8, "By time, with the label delay (7d) as a gap twice.")
    assert gaps(40)[:2] == (1, 8)
    assert gaps(10)[:2] == (1, 1)
    assert "may flatter" in gaps(10)[2]


def test_frauds_in_one_period_only_force_a_stratified_split():
    labels = (ROWS < 100).astype(int)
    split = split_rows(ROWS, ROWS * DAY, labels, SPEC)
    assert [labels[part].sum() for part in (split.train, split.validation, split.test)] == [
        70,
        15,
        15,
    ]
    assert sorted([*split.train, *split.validation, *split.test]) == ROWS.tolist()
    assert split.how.startswith("At random")


def test_too_few_frauds_are_refused():
    with pytest.raises(InputError, match="2 usable rows of class 'yes'"):
        split_rows(ROWS, ROWS, (ROWS < 2).astype(int), SPEC)
