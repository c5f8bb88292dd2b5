import json

import numpy as np
import polars as pl
import pytest

from fraudsieve.cli import main
from fraudsieve.studies import profile
from fraudsieve.studies.distributions import Scale, grouped
from tests.report.pages import Page
from tests.studies.tables import chart, payments, rows_of, with_history


@pytest.fixture(scope="module")
def table():
    blank = pl.when(pl.int_range(pl.len()) % 4 > 0).then("idle")
    return with_history(payments()).with_columns(idle=blank)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("profile")


@pytest.fixture(scope="module")
def document(table, out):
    return profile(table, out, label="label")


def test_classes_blanks_and_the_leak_are_reported(document, table):
    assert document.verdict[0].startswith(f"{table['label'].sum()} of 1,200 labelled rows")
    assert "Suspected leaks: verdict." in document.verdict
    assert "reproduces the label" in rows_of(document, "leaks", "left out")["verdict"]["Why"]
    assert rows_of(document, "columns", "columns")["idle"]["Blank"] == 300


def test_correlations_are_pearsons_over_the_known_rows(document, table):
    matrix, bars = (
        rows_of(document, "relations", "matrix"),
        document.sections["relations"].charts[0],
    )
    expected = table.drop_nulls().select(pl.corr("signal", "idle")).item()
    assert matrix["signal"]["idle"] == pytest.approx(expected, abs=5e-4)
    assert bars.names[:2] == ["verdict", "signal"]
    assert bars.series["Correlation"][1] == pytest.approx(
        table.select(pl.corr("signal", "label")).item()
    )


def test_charts_hold_the_tables_own_figures(document, table):
    volume = chart(document, "time", "Volume").series[0].y
    (shares,) = chart(document, "time", "Class balance").series
    assert (sum(volume), round(np.dot(volume, shares.y))) == (len(table), table["label"].sum())
    histogram = chart(document, "numbers", "Histogram of amount")
    assert histogram.x.log
    assert [sum(series.y) for series in histogram.series] == pytest.approx([1, 1])
    north = table.filter(region="north")
    assert (
        rows_of(document, "categories", "region")["north"]["Fraud rate"].value
        == north["label"].mean()
    )
    fraud = chart(document, "numbers", "Spread of signal").spreads[1]
    assert fraud.percentiles[2] == pytest.approx(table.filter(label=1)["signal"].median())


def test_the_page_is_private_names_no_card_and_keeps_text_as_text(document, out):
    html = (out / "profile.html").read_text()
    assert "<b>west</b>" in Page(html).text
    assert "c00" not in Page(html).text.lower()
    assert {path.stat().st_mode & 0o777 for path in out.iterdir()} == {0o600}


def test_a_table_without_labels_or_time_is_profiled(tmp_path, capsys):
    payments(200).select("amount", "region").write_csv(tmp_path / "plain.csv")
    assert main(["profile", str(tmp_path / "plain.csv"), "--out", str(tmp_path)]) == 0
    assert "200 rows without labels" in capsys.readouterr().out
    assert "classes" not in json.loads((tmp_path / "profile.json").read_text())["sections"]


@pytest.mark.parametrize(
    "values", [[0, 0, 0, 1], [-1e30, 1e30], [0, 1e-3, 5, 1e9], [0.1] * 999 + [7], [np.nan, 1, 2]]
)
def test_every_value_falls_in_a_bin(values):
    known = np.array([value for value in values if value == value], float)
    assert Scale.of("x", np.array(values, float)).shares(known).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "values", [["(blank)", None, *"abcdefghijkl"], [*map(float, range(40)), None], [1.0, 1.0, 2.5]]
)
def test_every_row_falls_in_one_group(values):
    assert sum(grouped(pl.Series(values)).values()).tolist() == [1] * len(values)
