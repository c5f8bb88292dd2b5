import pytest

from fraudsieve import InputError
from fraudsieve.policy.conditions import Conditions

TYPES = {"amount": False, "city": True, "Shop id": True}
ROWS = {"amount": [5.0, 50.0, None], "city": ["bouaké", "o'hare", None], "Shop id": ["7", "8", "9"]}


def matches(*conditions, repeat=1):
    compiled = Conditions(conditions, TYPES)
    return compiled.match([ROWS[name] * repeat for name in compiled.names], 3 * repeat).T.tolist()


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("amount > 10", [0, 1, 0]),
        ("NOT (AMOUNT > 10)", [1, 0, 0]),
        ("amount IS NULL", [0, 0, 1]),
        ("city = 'BOUAKÉ'", [1, 0, 0]),
        ("city LIKE 'O''%'", [0, 1, 0]),
        ('"shop id" IN (7, 9)', [1, 0, 1]),
        ("coalesce(amount, 0) between 0 and 1 / 2", [0, 0, 1]),
        ("mod(amount + 0.5, 5) = 0.5", [1, 1, 0]),
        ("mod(amount, 0) IS NULL AND amount = '5'", [1, 0, 0]),
        ("true", [1, 1, 1]),
    ],
)
def test_what_conditions_mean(condition, expected):
    assert matches(condition) == [expected]


def test_many_conditions_over_many_rows():
    found = matches(*(f"amount > {limit}" for limit in range(130)), repeat=50)
    assert found == [[limit < 5, limit < 50, False] * 50 for limit in range(130)]


@pytest.mark.parametrize(
    ("condition", "place"),
    [
        ("amount > > 5", 10),
        ("amount >", 9),
        ("city = Paris", 8),
        ('city = "Paris"', 8),
        ("city = 'Paris", 8),
        ("amount = NULL", 10),
        ("amount % 1 = 0", 8),
        ("amount < '5,000'", 10),
        ("city = 'a' AND '2024-01-01' > amount", 16),
        ("(amount > 5", 12),
        ("1) OR (1", 2),
        ("amount > 5; DROP TABLE log", 11),
        ("amount > 5 -- why", 12),
        ("amount IN (SELECT 1)", 12),
        ("load_extension('x')", 1),
    ],
)
def test_a_mistake_is_refused_with_its_place(condition, place):
    with pytest.raises(InputError, match=f"at character {place}\\b"):
        Conditions([condition], TYPES)
