import polars as pl
import pytest

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import ID, LABEL, TIME, UNLABELLED
from fraudsieve.tables import read
from tests.tables.payments import ROWS, amount, changed, cycle, learned, micros, moment, payments


def test_broken_rows_keep_their_place_and_say_why(tmp_path):
    frame = changed(changed(payments(), 2, amount="twelve"), 4, time=None)
    lines = changed(frame, 6, age="x" * 5000).write_csv().splitlines()
    lines[9] = lines[9].replace(".", ",")
    lines[11] = lines[11][:31]
    path = tmp_path / "a.csv"
    path.write_text("\n".join(["Title", *lines]), encoding="utf-8")
    table = learned(path)
    assert len(table.records) == ROWS
    assert table.faults.is_not_null().arg_true().to_list() == [2, 4, 6, 8, 10]
    assert table.faults[2] == "amount 'twelve' is not a number"
    assert table.causes() == {
        "amount is not a number": 1,
        "time is blank": 1,
        "age is longer than 4,096 characters": 1,
        "the row has more cells than the header": 1,
        "the row has fewer cells than the header": 1,
    }
    broken = table.broken()
    assert broken.select("file", "row", "amount").row(0) == (str(path), 5, "twelve")


def test_a_short_row_is_seen_even_if_it_lacks_only_an_optional_cell(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(payments().write_csv().removesuffix(",0\n"), encoding="utf-8")
    assert learned(path).causes() == {"the row has fewer cells than the header": 1}


@pytest.mark.parametrize("column", ["time", "amount"])
def test_many_broken_rows_stop_the_file(column):
    with pytest.raises(InputError, match=f"row 1: {column} 'x0' is not a .*--{column}") as refusal:
        learned(payments(**{column: lambda row: f"x{row}"}))
    assert refusal.value.field == column


def test_a_lone_broken_row_stops_the_file():
    with pytest.raises(InputError, match="amount is blank"):
        read(changed(payments(1), 0, amount=None), learned(payments()).spec)


def test_an_amount_that_is_commonly_blank_is_no_fault():
    table = learned(payments(amount=lambda row: None if row % 3 == 0 else amount(row)))
    assert not table.causes()
    assert not read(changed(payments(1), 0, amount=None), table.spec).causes()


def test_copies_repeat_and_other_values_under_one_id_are_faults():
    frame = payments()
    table = learned(pl.concat([frame, frame[3], changed(frame[5], 0, amount="1")]))
    assert table.repeats.to_list() == [None] * ROWS + [3, None]
    assert table.faults.drop_nulls().to_list() == [
        "transaction_id 'T0005' is also the id of an earlier row with other values"
    ]


def test_overlapping_exports_repeat_but_row_numbers_never_do():
    frame = payments()
    assert learned([frame[:40], frame[20:]]).repeats.drop_nulls().to_list() == list(range(20, 40))
    numbered = payments(transaction_id=None, id=lambda row: row % 30)
    table = learned([numbered[:30], numbered[30:]])
    assert table.spec.id_is_row_number
    assert table.repeats.is_null().all()
    assert not table.causes()


def test_an_id_is_the_same_with_or_without_a_point():
    frame = payments(customer_id=lambda row: 120 + row % 12)
    table = learned([frame[:30], frame[30:].cast({"customer_id": pl.Float64})])
    assert table.records["customer_id"].equals(frame["customer_id"].cast(pl.String))


def test_dates_in_doubt_need_a_flag_or_what_training_saw():
    frame = payments(time=lambda row: f"{moment(row):%d/%m/%Y}")
    with pytest.raises(InputError, match=r"row 1: time '02/01/2024' could be .*--date-order"):
        learned(frame[:12])
    assert learned(frame[:12], date_order="mdy").records[TIME][0] == micros(2024, 2, 1)
    spec = learned(frame).spec
    assert read(frame[:1], spec).records[TIME][0] == micros(2024, 1, 2)
    american = payments(time=lambda row: f"{moment(row):%m/%d/%Y}")
    assert read(american, spec).records[TIME][0] == micros(2024, 1, 2)


def test_numbers_in_doubt_need_a_flag_or_what_training_saw():
    doubtful = payments(amount=lambda row: f"{row + 1},250")
    with pytest.raises(InputError, match=r"amount '1,250' could .*--decimal"):
        learned(doubtful)
    assert learned(doubtful, decimal=".").records["amount"][0] == 1250
    commas = learned(payments(amount=lambda row: f"{row},5")).spec
    assert read(doubtful, commas).records["amount"][0] == 1.25
    assert read(payments(amount=cycle("1.250", "3.5")), commas).records["amount"][0] == 1.25


def test_mixed_signs_become_a_currency_column():
    table = learned(payments(amount=lambda row: f"{'$€'[row % 2]}{row}"))
    assert table.records[table.spec.currency][:2].to_list() == ["usd", "eur"]
    later = read(payments(1, amount=cycle("5 EUR")), table.spec)
    assert later.records.select("amount", table.spec.currency).row(0) == (5, "eur")


def test_a_currency_that_training_never_saw_is_a_fault():
    frame = payments(amount=lambda row: f"${row}")
    table = read(changed(frame, 1, amount="¥900"), learned(frame).spec)
    assert table.causes() == {"amount is not in USD like the other amounts": 1}


def test_only_inputs_must_be_there():
    spec = learned(payments(note=str, status=cycle("ok", "failed")), drop="note").spec
    table = read(payments(label=None, transaction_id=None), spec)
    assert table.ids is None
    assert table.records[LABEL].is_null().all()
    assert table.records[ID].is_null().all()
    for source in (payments(age=None), [payments(), payments(age=None)]):
        with pytest.raises(InputError, match="no column 'age'"):
            read(source, spec)


def test_labels_never_stop_scoring():
    spec = learned(payments()).spec
    table = read(payments(label=cycle("yes", "what?", None, "0")), spec)
    assert table.records[LABEL][:4].to_list() == [1, UNLABELLED, UNLABELLED, 0]
    assert not table.causes()
    assert "'what?'" in table.notes[0]
    assert read(payments(label=cycle(" ")), spec).records[LABEL].is_null().all()
