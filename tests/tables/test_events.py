from datetime import UTC
from decimal import Decimal

import numpy as np
import pytest

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import UNLABELLED, Event
from fraudsieve.tables import EventParser
from tests.tables.payments import VISA, amount, cycle, learned, micros, moment, payments

EVENT = {"transaction_id": 7, "time": "2024-01-02T09:30:15Z", "customer_id": 12, "amount": 12.3}
PARSED = Event("7", micros(2024, 1, 2, 9, 30, 15), ["12", 12.3, None, None])


@pytest.fixture(scope="module")
def parser():
    return EventParser(learned(payments(status=cycle("paid", "Declined"))).spec)


def test_an_event_reads_as_its_row_did():
    frame = payments(
        date=lambda row: f"{moment(row):%d/%m/%Y}",
        time=lambda row: f"{moment(row):%H:%M}",
        amount=lambda row: f"{amount(row)} {'€£'[row % 2]}".replace(".", ","),
        card=cycle(VISA, "5555 5555 5555 4444", None),
        opened=cycle("1965-03-04", "n/a", "2001-02-03"),
        status=cycle("paid", "failed", None),
    )
    table = learned(frame, timezone="Europe/Paris")
    parse = EventParser(table.spec).parse
    for row, (*values, id, time, _, _, failed) in zip(
        frame.to_dicts(), table.records.rows(), strict=True
    ):
        assert parse(row) == Event(id, time, values, failed)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"town": None, "extra": [1], "label": {"not": "read"}},
        {"transaction_id": 7.0, "customer_id": " 12 ", "amount": "12.30"},
        {"amount": Decimal("12.3"), "time": moment(0).replace(tzinfo=UTC)},
        {"amount": np.float32(12.3), "customer_id": np.int64(12), "time": np.datetime64(moment(0))},
        {"time": 1704187815000},
    ],
)
def test_other_spellings_of_one_event(parser, change):
    assert parser.parse(EVENT | change) == PARSED


def test_names_match_loosely_and_through_nesting(parser):
    event = {"Transaction ID": 7, "TIME": EVENT["time"], "customer": {"id": 12}, "amount": 12.3}
    assert parser.parse(event) == PARSED


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(
            ("amount", value)
            for value in (None, float("nan"), float("inf"), True, "lots", [1], 10**400)
        ),
        *(("time", value) for value in (None, "soon", "0001-01-01T00:00:00", 5, {}, float("nan"))),
        *(("town", value) for value in (["a"], {"a": 1}, "x" * 5000, "\ud800")),
        ("age", False),
        ("customer_id", float("inf")),
        ("transaction_id", [1]),
        ("status", {}),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_a_bad_value_is_refused_by_its_field(parser, field, value):
    with pytest.raises(InputError) as refusal:
        parser.parse(EVENT | {field: value})
    assert refusal.value.field == field
    assert len(str(refusal.value).encode()) < 200


def test_labels_outcomes_and_ids(parser):
    labels = [1, True, "1.0", "fraud", 0, "No", None]
    assert list(map(parser.label, labels)) == [1, 1, 1, 1, 0, 0, UNLABELLED]
    assert [parser.failed(status) for status in ("DECLINED", "failed", "paid")] == [
        True,
        True,
        False,
    ]
    assert parser.id(7.0) == "7"
    for refuse, value in ((parser.label, "maybe"), (parser.id, " "), (parser.failed, None)):
        with pytest.raises(InputError):
            refuse(value)
