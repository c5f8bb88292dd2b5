import msgspec
import pytest

from fraudsieve.evaluation.intervals import Estimate
from fraudsieve.report import document_report
from fraudsieve.report.document import Document, Section, Table, written
from fraudsieve.report.plots import Axis, Bars, Lines, Pairs, Radar, Series, Spread, Spreads
from tests.report.pages import Page

NAME = "_<script>$x^$ 詐欺</script>"


@pytest.fixture(scope="module")
def document():
    axis, share = Axis(NAME), Estimate(0.5, 0.25, 0.75)
    charts = [
        Lines(NAME, NAME, axis, Axis("y"), [Series(NAME, [1, 2], [3, 4]), Series("none", [], [])]),
        Bars(NAME, NAME, axis, "y", [NAME, "b"], {NAME: [share, None], "other": [1, 2]}),
        Spreads(NAME, NAME, axis, "y", [Spread(NAME, [1, 2, 3, 4, 5], [1, 5], [1, 0.5])]),
        Radar(NAME, NAME, ["a", "b", "c"], {NAME: [0.1, 0.5, 1]}),
        Pairs(NAME, NAME, [Axis("x"), Axis("y")], {NAME: [[1, 2], [None, 3]]}),
    ]
    rows = {NAME: {NAME: NAME, "figure": share}, "other": {"figure": None, "count": 1234}}
    tables = {NAME: Table(NAME, NAME, NAME, rows, shade="value")}
    section = Section(NAME, NAME, tables, charts, [NAME])
    return Document("Title", NAME, [NAME, NAME], {NAME: NAME}, [NAME], {"all": section})


@pytest.fixture(scope="module")
def page(document):
    return Page(document_report(document))


def test_users_text_stays_text_in_every_kind_of_chart(page):
    assert page.tags["script"] == 0
    assert page.tags["svg"] == page.tags["figcaption"] == 5


def test_the_page_is_self_contained(page):
    ids = page.values("id")
    assert len(ids) == len(set(ids))
    assert set(page.values("href", "xlink:href", "src")) <= {f"#{name}" for name in ids}


def test_cells_show_their_figures_or_that_there_is_none(page):
    assert "0.500 0.250 to 0.750" in " ".join(page.text.split())
    assert "n/a 1,234" in " ".join(page.text.split())


def test_json_names_each_kind_of_chart(document):
    charts = msgspec.json.decode(msgspec.json.encode(document))["sections"]["all"]["charts"]
    assert [chart["kind"] for chart in charts] == ["lines", "bars", "spreads", "radar", "pairs"]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (0.99991, "0.99991"),
        (3e-7, "3e-07"),
        (12.34, "12.3"),
        (-1234.5678, "-1,235"),
        (0.0, "0.000"),
    ],
)
def test_a_number_is_never_rounded_to_nothing_or_to_all(cell, text):
    assert written(cell) == text
