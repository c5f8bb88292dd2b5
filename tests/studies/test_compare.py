import json

import numpy as np
import polars as pl
import pytest

from fraudsieve.cli import main
from fraudsieve.schema.errors import InputError
from fraudsieve.studies import compare
from tests.report.pages import Page
from tests.studies.tables import QUICK, payments, rows_of, with_history

MODELS = f"{QUICK},anomaly:trees=5"


@pytest.fixture(scope="module")
def table():
    return with_history(payments())


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("compare")


@pytest.fixture(scope="module")
def document(table, out):
    return compare(table, out, models=MODELS, folds=6, cards=2, label="label", entity="card_id")


def test_the_better_model_wins_on_folds_forward_in_time(document):
    assert document.verdict[0].startswith(f"Take {QUICK}: it beats")
    assert "Forward in time. A gap of the label delay (7d)" in document.notes[0]
    means = rows_of(document, "figures", "means")
    assert 0.7 < means["Average precision"][QUICK].value < 0.97
    assert means["Money saved"][QUICK].value > 0
    assert 0 < means["Card precision at 2"][QUICK].value < 1
    assert means["Log-loss"]["anomaly:trees=5"] is None


def test_a_leak_is_screened_out_and_named(document):
    assert any(note.startswith("verdict was left out") for note in document.notes)


def test_means_and_pooled_counts_follow_from_the_folds(document):
    *by_fold, _ = rows_of(document, "folds", f"{QUICK} folds")["ROC AUC"].values()
    assert rows_of(document, "figures", "means")["ROC AUC"][QUICK].value == np.mean(by_fold)
    frauds = sum(fold["Test frauds"] for fold in rows_of(document, "folds", "rows").values())
    assert sum(rows_of(document, "classes", f"{QUICK} confusion")["1"].values()) == frauds


def test_costs_are_measured(document):
    costs = rows_of(document, "costs", "costs")[QUICK]
    assert costs["Epochs or rounds"] == 8
    assert min(costs.values()) > 0
    assert costs["Memory (MB)"] > 10


def test_the_json_and_the_page_hold_the_same_figures(document, out):
    assert sorted(path.name for path in out.iterdir()) == ["compare.html", "compare.json"]
    saved = json.loads((out / "compare.json").read_text())
    words = " ".join(Page((out / "compare.html").read_text()).text.split())
    assert all(line in words for line in saved["verdict"])
    figure = saved["sections"]["figures"]["tables"]["means"]["rows"]["Recall"][QUICK]
    assert "Recall {value:.3f} {low:.3f} to {high:.3f}".format(**figure) in words


def interrupt(table, out, **options):
    def stop_at_the_last_fold(stage, share):
        if stage.startswith("Fold 3"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(table, out, progress=stop_at_the_last_fold, **options)


def test_an_interrupted_run_resumes_only_with_the_same_data_and_settings(tmp_path):
    table, options = payments(400), {"models": QUICK, "folds": 3, "label": "label"}
    changed = table.with_columns(table["idle"].scatter(0, 9.0))
    interrupt(table, tmp_path, **options)
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*")}
    interrupt(table, tmp_path, **options)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*")} == kept
    interrupt(changed, tmp_path, **options)
    interrupt(table, tmp_path, review_rate=0.2, **options)
    interrupt(table, tmp_path, **options | {"models": f"{QUICK}:l2=1"})
    assert len(list(tmp_path.glob("*/*"))) == 4 * len(kept) == 8

    resumed, fresh = compare(table, tmp_path, **options), compare(table, tmp_path, **options)
    assert set(resumed.notes) - set(fresh.notes) == {
        "Fits taken over from an interrupted run on the same data: 2."
    }
    assert resumed.sections["figures"] == fresh.sections["figures"]


def test_three_frauds_give_notes_and_no_figures_for_folds_without_any(tmp_path, capsys):
    table = payments(300).drop("verdict").with_columns(label=pl.int_range(300) % 100 == 5)
    table.write_csv(tmp_path / "few.csv")
    flags = ["--models", QUICK, "--folds", "4", "--label", "label", "--out", str(tmp_path)]
    assert main(["compare", str(tmp_path / "few.csv"), *flags]) == 0
    printed = capsys.readouterr().out
    assert "has only 3 usable rows" in printed
    assert "are all normal or all fraud" in printed
    tables = json.loads((tmp_path / "compare.json").read_text())["sections"]["folds"]["tables"]
    (blind,) = [name for name, fold in tables["rows"]["rows"].items() if not fold["Test frauds"]]
    assert {cells[blind] for cells in tables[f"{QUICK} folds"]["rows"].values()} == {None}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "boosted,magic"}, "no model 'magic'"),
        ({"models": "boosted:depth"}, "as in boosted:depth=4"),
        ({"models": "boosted:size=1"}, "boosted:size=1: This model has no setting"),
        ({"models": ""}, "names no model"),
        ({"by": "luck"}, "--by is 'luck'"),
        ({"by": "money", "amount": "none"}, "needs an amount"),
        ({"cards": 0}, "--cards"),
    ],
)
def test_a_wrong_option_is_named(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        compare(payments(200), tmp_path, label="label", **options)


def test_a_file_is_refused_as_the_folder(tmp_path):
    (tmp_path / "file").write_text("kept")
    with pytest.raises(InputError, match="cannot be written"):
        compare(payments(200), tmp_path / "file", label="label")
