"""What banks' and gateways' exports have: two amounts, times in figures, and later outcomes."""

import pytest
from polars.testing import assert_frame_equal

from fraudsieve.schema.records import TIME, Event
from fraudsieve.schema.spec import make_spec
from fraudsieve.tables import EventParser, learn, read
from tests.tables.payments import ROWS, amount, changed, cycle, learned, micros, moment, payments


def statement(out=str, nothing=None, **columns):
    return payments(
        **{
            "amount": None,
            "Debit": lambda row: out(amount(row)) if row % 3 else nothing,
            "Credit": lambda row: nothing if row % 3 else str(amount(row)),
        }
        | columns
    )


def assert_events_agree(frame, table):
    parse = EventParser(table.spec).parse
    for row, (*values, id, time, _, _, failed) in zip(
        frame.to_dicts(), table.records.rows(), strict=True
    ):
        assert parse(row) == Event(id, time, values, failed)


@pytest.mark.parametrize(
    "frame", [statement(), statement(nothing="0.00"), statement("-{}".format, nothing="-")]
)
def test_debit_and_credit_are_one_amount(frame, tmp_path):
    table = learned(frame)
    assert table.spec.amount == "Debit or Credit"
    assert table.records["Debit or Credit"].to_list() == [amount(row) for row in range(ROWS)]
    assert_events_agree(frame, table)
    frame.write_csv(tmp_path / "statement.csv")
    (tmp_path / "spec.toml").write_bytes(table.spec.to_toml())
    assert_frame_equal(read(tmp_path / "statement.csv", table.spec).records, table.records)
    assert learn(frame, make_spec(tmp_path / "spec.toml")).spec == table.spec


def test_two_sides_by_flag_and_a_row_with_neither():
    frame = changed(statement(), 1, Debit=None).rename({"Debit": "a", "Credit": "b"})
    table = learned(frame, amount="A+B")
    assert table.records["a or b"][2:4].to_list() == [amount(2), amount(3)]
    assert table.causes() == {"a or b is blank": 1}


def test_an_amount_of_its_own_comes_before_two_sides():
    assert learned(statement(amount=amount)).spec.amount == "amount"
    assert learned(statement(Credit=amount)).spec.amount == "Debit"


@pytest.mark.parametrize(
    ("date", "clock", "second"), [("%Y%m%d", "%H%M%S", 15), ("%d/%m/%Y", "%H%M", 0)]
)
def test_a_time_of_day_in_figures(date, clock, second):
    frame = payments(
        time=None,
        TXN_DT=lambda row: moment(row).strftime(date),
        TXN_TM=lambda row: int(moment(row).strftime(clock)),
    )
    table = learned(frame)
    expected = [micros(*moment(row).timetuple()[:5], second) for row in range(ROWS)]
    assert table.records[TIME].to_list() == expected
    assert_events_agree(frame, table)
    just_after_midnight = changed(frame, 0, TXN_TM=5).head(1)
    five = micros(2024, 1, 2, 0, 0, 5) if second else micros(2024, 1, 2, 0, 5)
    assert read(just_after_midnight, table.spec).records[TIME][0] == five


def test_what_follows_the_decision_is_no_input():
    later = {
        "Disputed Amount": lambda row: amount(row) if row % 20 == 0 else None,
        "Amount Refunded": cycle(0, 0, 5),
        "updated_at": lambda row: str(moment(row + 3)),
        "Captured": cycle("true", "false"),
        "Type": cycle("Settled", "Refused"),
        "TRANSFER_STATUS": cycle("TS", "TF"),
    }
    earlier = {
        "prior_chargebacks": cycle(0, 1),
        "transaction_state": cycle("CA", "NY"),
        "password_updated_at": lambda row: str(moment(-row)),
    }
    frame = payments(**later, **earlier, Status=cycle("Paid", "Failed"))
    spec = learned(frame).spec
    assert (spec.status, spec.of_kind("unused")) == ("Status", list(later))
    assert "Amount Refunded" in learned(frame, keep="Amount Refunded").spec.fields


def test_a_response_code_other_than_zero_is_a_failure():
    spec = learned(payments(RESP_CD=cycle("00", "00", "00", "51", "05"))).spec
    assert (spec.status, spec.failed) == ("RESP_CD", ("05", "51"))


@pytest.mark.parametrize(
    ("counterparty", "parties"),
    [
        (lambda row: f"{(row + 1) % 12:03}", ("customer_id", "counterparty_id")),
        (lambda row: f"M{row % 12}", (None, None)),
    ],
)
def test_counterparties_who_also_pay_are_receivers(counterparty, parties):
    spec = learned(payments(counterparty_id=counterparty)).spec
    assert (spec.sender, spec.receiver) == parties
