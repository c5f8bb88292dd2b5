import re

import pytest

from fraudsieve.schema.errors import InputError
from fraudsieve.tables import EventParser, mask_cards, read
from fraudsieve.tables.cards import TOKEN, is_card
from tests.tables.payments import VISA, changed, cycle, learned, payments

CARDS = cycle(VISA, "5555 5555 5555 4444", "378282246310005")


def test_every_spelling_of_a_card_gives_one_token():
    token = mask_cards(VISA)
    assert re.fullmatch(TOKEN, token)
    forms = [int(VISA), float(VISA), "4111 1111 1111 1111", "4111-1111-1111-1111", token]
    assert mask_cards(forms) == [token] * 5
    text = {"a": [{VISA: "ref 12 4111 1111 1111 1111 12 27."}]}
    assert mask_cards(text) == {"a": [{token: f"ref 12 {token} 12 27."}]}


@pytest.mark.parametrize(
    "value",
    ["4111111111111112", 1706709900009, f"0.{VISA}", f"0x{VISA}abcdefabcdefabcd", None, True, 1.5],
)
def test_other_values_are_left_alone(value):
    assert mask_cards(value) == value


def test_no_card_is_left_in_a_table():
    frame = payments(card=CARDS, note=cycle(f"paid by {VISA}", "other"))
    table = learned(changed(frame, 3, time=VISA + "x", transaction_id=VISA))
    assert table.spec.entity == ("customer_id", "card")
    assert table.records["card"].n_unique() == 3
    for part in (table.records, table.broken(), table.faults.to_frame(), table.ids.to_frame()):
        assert VISA not in part.write_csv()
    with pytest.raises(InputError) as refusal:
        learned(frame, time="note")
    assert VISA not in str(refusal.value)


def test_a_card_typed_as_an_amount_is_refused():
    table = learned(changed(payments(), 3, amount=VISA))
    assert table.causes() == {"amount is a card number": 1}
    assert table.records["amount"][3] is None
    with pytest.raises(InputError, match="amount 'card-1111-"):
        EventParser(table.spec).parse({"amount": int(VISA)})
    assert not learned(payments(amount=lambda row: int(VISA) + row)).causes()


def test_long_ordinary_ids_stay_fit_for_joining():
    frame = payments(transaction_id=lambda row: str(4500000000000000 + row))
    lucky = next(filter(is_card, frame["transaction_id"]))
    table = learned(frame)
    assert table.ids.equals(frame["transaction_id"])
    assert read(frame.filter(transaction_id=lucky), table.spec).ids[0] == lucky
    assert EventParser(table.spec).id(int(lucky)) == lucky
    assert table.spec.secret_fingerprint is None


def test_a_model_needs_its_own_secret(monkeypatch):
    frame = payments(card=CARDS)
    spec = learned(frame).spec
    monkeypatch.setenv("FRAUDSIEVE_SECRET", "another")
    with pytest.raises(InputError, match="FRAUDSIEVE_SECRET"):
        read(frame, spec)
    with pytest.raises(InputError, match="FRAUDSIEVE_SECRET"):
        EventParser(spec)


def test_the_secret_is_made_on_first_need_for_its_owner_only(monkeypatch, tmp_path):
    monkeypatch.delenv("FRAUDSIEVE_SECRET")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    learned(payments())
    assert not list(tmp_path.iterdir())
    token = mask_cards(VISA)
    [file] = (tmp_path / "fraudsieve").iterdir()
    assert file.stat().st_mode & 0o777 == 0o600
    monkeypatch.setenv("FRAUDSIEVE_SECRET", file.read_text())
    assert mask_cards(VISA) == token
