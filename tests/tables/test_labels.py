import pytest

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import LABEL, UNLABELLED
from tests.tables.payments import changed, cycle, learned, payments


@pytest.mark.parametrize(
    ("labels", "classes", "ordered"),
    [
        (["Yes", "Yes", "No"], ("No", "Yes"), True),
        ([True, False], ("false", "true"), True),
        ([1.0, 0.0], ("0", "1"), True),
        (["ja", "nein"], ("nein", "ja"), True),
        (["Fraud", "Not Fraud"], ("Not Fraud", "Fraud"), True),
        (["Frauduleux", "Légitime"], ("Légitime", "Frauduleux"), True),
        (["fraud", "suspicious", "normal"], ("normal", "suspicious", "fraud"), True),
        (["high_risk", "low_risk", "mid_risk"], ("low_risk", "mid_risk", "high_risk"), True),
        ([2, 1, 0], ("0", "1", "2"), True),
        (["Worm", "DoS", "DoS", "Normal"], ("Normal", "DoS", "Worm"), False),
        (["none", "takeover", "card fraud"], ("none", "card fraud", "takeover"), False),
        (["kawaida"] * 9 + ["udanganyifu"], ("kawaida", "udanganyifu"), True),
        ([-1] + [1] * 9, ("1", "-1"), True),
        ([1] + [-1] * 9, ("-1", "1"), True),
        ([1] * 9 + [2], ("1", "2"), True),
    ],
)
def test_the_meaning_of_labels(labels, classes, ordered):
    table = learned(payments(label=cycle(*labels)))
    assert (table.spec.classes, table.spec.ordered) == (classes, ordered)
    assert table.records[LABEL].n_unique() == len(classes)
    assert not table.causes()


def test_spellings_of_one_class_are_gathered():
    table = learned(payments(label=cycle("no", "no", " NO", "0", "Yes", "Yes", "y", "", "unknown")))
    assert table.spec.classes == ("no", "Yes")
    assert table.records[LABEL][:9].to_list() == [0] * 4 + [1] * 3 + [UNLABELLED] * 2


def test_a_slip_is_a_broken_row_and_not_a_class():
    table = learned(changed(payments(200), 7, label="o0"))
    assert table.causes() == {"label is not one of the classes 0, 1": 1}


def test_yes_is_normal_where_the_column_asks_so():
    frame = payments(label=None, is_legit=cycle(1, 1, 0))
    assert learned(frame, label="is_legit").spec.classes == ("1", "0")


def test_flags_settle_what_words_do_not():
    frame = payments(label=cycle("A", "B", "C"))
    with pytest.raises(InputError, match=r"--classes .*--normal"):
        learned(frame)
    assert learned(frame, classes="c,a,b").records[LABEL][:3].to_list() == [1, 2, 0]
    spec = learned(frame, normal="b").spec
    assert (spec.classes, spec.ordered) == (("B", "A", "C"), False)
    assert learned(frame, classes="a,b,c", unlabelled="c").spec.classes == ("a", "b")
    table = learned(frame, normal="b", unlabelled="c")
    assert table.records[LABEL][:3].to_list() == [1, 0, UNLABELLED]


def test_one_class_is_refused_unless_the_model_needs_no_labels():
    frame = payments(label=cycle(1))
    with pytest.raises(InputError, match="only one class, '1'"):
        learned(frame)
    assert (learned(frame, model="anomaly").records[LABEL] == 1).all()
