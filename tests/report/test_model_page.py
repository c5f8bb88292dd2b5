import numpy as np
import pytest

from fraudsieve.evaluation.assessment import assess
from fraudsieve.report import curves, model_report
from fraudsieve.report.charts import draw
from fraudsieve.schema.findings import Epoch
from fraudsieve.schema.spec import Spec
from tests.evaluation.samples import assessment
from tests.report.pages import MARKUP, Page
from tests.report.samples import full_card, full_spec

CLASSES = ["normal", "suspicious", "fraud"]


@pytest.fixture(scope="module")
def test():
    return assessment(CLASSES)


@pytest.fixture(scope="module")
def stopped():
    return assessment(CLASSES, skill=1)


@pytest.fixture(scope="module")
def page(test, stopped):
    return Page(model_report(full_spec(CLASSES), full_card(), test, stopped))


def test_doubts_come_first_and_then_the_verdict(page, test):
    order = ["Is this known at decision time?", *test.verdict(), "Confusion matrix"]
    places = [page.text.index(text) for text in order]
    assert places == sorted(places)


def test_each_figure_stands_beside_the_one_without_a_label_feed(page, test, stopped):
    words = " ".join(page.text.split())
    for (name, fed), (_, unfed) in zip(test.figures(), stopped.figures(), strict=True):
        assert f"{name} {fed} {unfed}".replace("(", "").replace(")", "") in words


def test_the_card_and_the_charts_are_shown(page):
    card = full_card()
    facts = [card.fingerprint, card.split, card.policy, *card.notes, *card.left_out.values()]
    facts += ["It is free text.", "1,234", "2025-04-30 23:59 UTC", "1.64 to 2.43", "user+device"]
    assert [fact for fact in facts if fact not in page.text] == []
    assert page.tags["svg"] == 4
    assert page.tags["figure"] == page.tags["figcaption"]


def test_the_page_is_self_contained(page):
    ids = page.values("id")
    assert len(ids) == len(set(ids))
    assert set(page.values("href", "xlink:href", "src")) <= {f"#{name}" for name in ids}
    assert not page.tags.keys() & {"script", "link", "img", "iframe"}


def test_users_text_stays_text():
    classes = ["normal", *(f"{MARKUP}{number}" for number in range(11))]
    test = assessment(classes, fraud_rate=0.5)
    page = Page(model_report(full_spec(classes, MARKUP), full_card(MARKUP), test, None))
    assert page.tags["script"] == 0
    assert all(name in page.text for name in classes)
    assert f"{MARKUP}.csv" in page.text


def test_users_text_stays_text_in_a_chart(test):
    chart = Page(draw(curves.roc_chart({MARKUP: test})).svg)
    assert chart.tags["script"] == 0
    assert MARKUP in chart.text


def test_a_model_without_labels_claims_nothing():
    empty = {"importance": [], "coefficients": [], "curve": [], "doubts": {}, "sources": []}
    page = Page(model_report(Spec(model="anomaly"), full_card(**empty), None, None))
    assert "No labelled rows were tested" in page.text
    assert "decision time" not in page.text
    assert page.tags["svg"] == 0


def test_a_rank_has_no_calibration():
    test = assessment(CLASSES, ranked=True)
    page = Page(model_report(full_spec(CLASSES), full_card(), test, None))
    assert "ROC curve" in page.text
    assert "Calibration" not in page.text
    assert "Log-loss" not in page.text


@pytest.mark.parametrize("truth", [[0], [1, 1], [0, 1]])
def test_a_tiny_test_shows_what_it_cannot_define(truth):
    truth = np.array(truth)
    test = assess(truth, np.full((len(truth), 3), 1 / 3), 0 * truth, None, CLASSES)
    card = full_card(curve=[Epoch(1, 0.5, None)])
    page = Page(model_report(full_spec(CLASSES), card, test, test))
    assert "n/a" in page.text
    assert ("ROC curve" in page.text) == (len(set(truth)) == 2)
