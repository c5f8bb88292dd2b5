import pytest

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import FAILED, LABEL_TIME, TIME
from fraudsieve.schema.spec import make_spec
from fraudsieve.schema.times import HOUR
from fraudsieve.tables import learn
from tests.tables.payments import amount, cycle, learned, micros, moment, payments

BARE = dict.fromkeys(["transaction_id", "time", "customer_id", "amount", "town", "age"])


def when(layout):
    return lambda row: moment(row).strftime(layout)


def among(count, prefix=""):
    return lambda row: f"{prefix}{100 + row * 7 % count}"


def unique(prefix):
    return lambda row: f"{prefix}{1000 + 3 * row}"


EXPORTS = {
    "a gateway": (
        {
            "id": unique("ch_"),
            "Created (UTC)": when("%Y-%m-%d %H:%M"),
            "Amount Refunded": amount,
            "Amount": amount,
            "Converted Currency": cycle("usd"),
            "Currency": cycle("usd", "eur"),
            "Status": cycle("Paid", "Failed"),
            "Customer Email": lambda row: f"a{row % 20}@example.com",
            "Customer ID": among(20, "cus_"),
            "Card Brand": cycle("Visa", "Amex"),
            "Invoice ID": unique("in_"),
        },
        {
            "id": "id",
            "time": "Created (UTC)",
            "amount": "Amount",
            "currency": "Currency",
            "status": "Status",
            "failed": ("failed",),
            "entity": ("Customer ID", "Customer Email"),
        },
    ),
    "a wallet": (
        {
            "Date": when("%m/%d/%Y"),
            "Time": when("%H:%M:%S"),
            "TimeZone": cycle("PST"),
            "Fee": amount,
            "Gross": amount,
            "Net": amount,
        },
        {"time": "Date+Time+TimeZone", "amount": "Gross", "timing": "clock"},
    ),
    "transfers": (
        {"step": lambda row: row // 4, "nameOrig": unique("C"), "nameDest": among(20, "M")},
        {
            "time": "step",
            "timing": "order",
            "sender": "nameOrig",
            "receiver": "nameDest",
            "id": None,
        },
    ),
    "cards": (
        {
            "User": cycle(0, 1, 2),
            "Year": when("%Y"),
            "Month": when("%m"),
            "Day": when("%d"),
            "Time": when("%H:%M"),
            "Merchant Name": among(30, "-"),
            "card1": among(40),
            "card2": among(15),
        },
        {"time": "Year+Month+Day+Time", "entity": ("User", "card1", "Merchant Name")},
    ),
    "a shop": (
        {
            "user_id": unique(""),
            "signup_time": when("%Y-%m-%d %H:%M"),
            "purchase_time": when("%Y-%m-%d %H:%M"),
            "purchase_value": amount,
            "device_id": among(50, "D"),
            "source": cycle("Ads", "Direct"),
        },
        {"time": "purchase_time", "amount": "purchase_value", "entity": ("device_id",), "id": None},
    ),
    "a German bank": (
        {
            "Valutadatum": when("%d.%m.%y"),
            "Buchungstag": when("%d.%m.%y"),
            "Kundennummer": among(20),
            "Saldo": amount,
            "Umsatzbetrag": amount,
            "Währung": cycle("EUR"),
        },
        {
            "time": "Buchungstag",
            "amount": "Umsatzbetrag",
            "currency": "Währung",
            "entity": ("Kundennummer",),
        },
    ),
    "a French bank": (
        {
            "N° opération": unique(""),
            "Date de l'opération": when("%d/%m/%Y"),
            "Heure": when("%Hh%M"),
            "Montant (€)": amount,
            "N° de compte": among(20, "00"),
        },
        {
            "id": "N° opération",
            "time": "Date de l'opération+Heure",
            "amount": "Montant (€)",
            "entity": ("N° de compte",),
        },
    ),
    "codes": ({"amount": amount, "unit": cycle("EUR", "JPY")}, {"currency": "unit"}),
    "no time": ({"dob": when("%Y-%m-%d"), "hour": cycle(1, 2)}, {"time": None, "timing": "none"}),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_roles_of_made_up_exports(export):
    columns, roles = EXPORTS[export]
    table = learned(payments(**BARE | columns))
    assert {role: getattr(table.spec, role) for role in roles} == roles
    assert not table.causes()


def test_kinds_of_the_other_columns():
    columns = {
        "customer_age": (among(30), "number"),
        "num_cards": (cycle(1, 2, 3), "number"),
        "days_since_last": (unique(""), "number"),
        "tariff": (cycle("FT1", "FT2"), "category"),
        "ratio": (lambda row: row / 3 if row % 4 else float("inf"), "unused"),
        "mcc": (cycle(5411, 5812), "category"),
        "band": (cycle(*"1234567890", "U"), "category"),
        "opened": (when("%Y-%m-%d"), "time"),
        "memo": (unique("for "), "unused"),
        "branch": (cycle("main"), "unused"),
        "spare": (cycle(None), "unused"),
        "Unnamed: 0": (int, "unused"),
    }
    frame = payments(**{name: make for name, (make, _) in columns.items()})
    spec = learned(frame).spec
    assert {name: spec.columns[name].kind for name in columns} == {
        name: kind for name, (_, kind) in columns.items()
    }
    assert all(spec.columns[name].why for name in spec.of_kind("unused"))
    spec = learned(frame, keep="memo", drop="customer_id").spec
    assert "memo" in spec.fields
    assert "customer_id" not in spec.fields


def test_flags_are_obeyed():
    frame = payments(state=cycle("A", "B", None), seen=when("%Y-%m-%d"))
    flags = {
        "amount": "none",
        "entity": "Customer ID+TOWN",
        "status": "state",
        "label_time": "seen",
    }
    with pytest.raises(InputError, match="--failed"):
        learned(frame, **flags)
    table = learned(frame, **flags, failed="b")
    assert (table.spec.amount, table.spec.entity) == (None, ("customer_id+town",))
    assert table.spec.of_kind("key") == ["customer_id", "town"]
    assert table.records[FAILED][:3].to_list() == [False, True, None]
    assert table.records[LABEL_TIME][0] == micros(2024, 1, 2)


def test_a_unit_makes_a_counter_a_clock():
    table = learned(payments(time=int), time_unit="h")
    assert (table.spec.timing, table.records[TIME][5]) == ("clock", 5 * HOUR)


def test_a_wrong_name_gets_a_suggestion():
    with pytest.raises(InputError, match="no column 'amont' for --amount; did you mean 'amount'"):
        learned(payments(), amount="amont")


def test_a_label_is_inferred_only_if_obvious():
    assert learn(payments(), make_spec()).spec.label == "label"
    with pytest.raises(InputError, match="--label"):
        learn(payments(is_fraud=cycle(0, 1)), make_spec())
    spec = learn(payments(), make_spec(model="anomaly")).spec
    assert spec.label is None
    assert "label" not in spec.fields


def test_a_saved_spec_is_obeyed_with_its_edits_and_new_flags(tmp_path):
    frame = payments(amount=lambda row: f"{'$€'[row % 2]}{row}")
    first = learned(frame, id="none").spec
    path = tmp_path / "spec.toml"
    path.write_bytes(first.to_toml())
    assert learn(frame, make_spec(path)).spec == first
    edited = first.to_toml().replace(b'age]\nkind = "number"', b'age]\nkind = "category"')
    path.write_bytes(edited)
    spec = learn(frame.with_columns(new="age"), make_spec(path, drop="customer_id")).spec
    assert (spec.id, spec.entity, spec.columns["age"].kind) == (None, (), "category")
    assert spec.columns["new"].kind == "unused"
