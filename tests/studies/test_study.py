import json

import numpy as np
import polars as pl
import pytest

import fraudsieve
from fraudsieve.cli import main
from fraudsieve.schema.errors import InputError
from fraudsieve.studies import study
from fraudsieve.studies.experiments import EXPERIMENTS
from fraudsieve.studies.experiments.ablation import PARTS
from tests.studies.tables import chart, payments, rows_of, with_history

QUICK = {"label": "label", "settings": {"rounds": 8, "depth": 3, "learning_rate": 0.5}}
AP = "Average precision"


@pytest.fixture(scope="module")
def table():
    return with_history(payments(1600))


@pytest.fixture(scope="module")
def document(table, tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    return study(table, out, entity="card_id", segment=["region", "signal"], **QUICK)


def test_the_unchanged_model_is_the_one_that_train_tests(document, table):
    test = fraudsieve.train(table, entity="card_id", **QUICK).test
    assert rows_of(document, "model", "figures")[AP]["boosted"] == test.average_precision
    assert list(document.sections) == ["model", *EXPERIMENTS]


def test_ablation_and_importance_find_where_the_signal_is(document):
    variants = rows_of(document, "families", "variants")
    assert variants["No fields of the row"][AP].high < variants["Whole model"][AP].low
    assert variants["No time windows"][AP].value > variants["Whole model"][AP].low
    first, second, *_ = rows_of(document, "importance", "features").items()
    assert first[0] == "signal"
    assert first[1][f"{AP} lost"].value > 5 * second[1][f"{AP} lost"].value


def test_noise_is_tested_at_every_level_and_hurts(document):
    levels = rows_of(document, "noise", "Plain training")
    assert len(levels) == 1 + 4 + 3 + 3 + 1
    assert levels["None"][AP] == rows_of(document, "model", "figures")[AP]["boosted"]
    assert levels["Gaussian 5 dB"][AP].value < levels["None"][AP].value
    dropped = [row["Balanced accuracy"].value for name, row in levels.items() if "Dropout" in name]
    means = rows_of(document, "noise", "as served")
    assert means["Dropout"]["Plain training"] == pytest.approx(np.mean(dropped))


def test_imbalance_reweighs_one_confusion_matrix(document):
    (good, false), (missed, caught) = map(
        dict.values, rows_of(document, "model", "boosted confusion").values()
    )
    recall, alarms = caught / (caught + missed), false / (false + good)
    tested = rows_of(document, "imbalance", "tested")
    assert tested["1:1"]["Accuracy"] == pytest.approx((recall + 1 - alarms) / 2)
    assert tested["1:200"]["Precision"] == pytest.approx(recall / (recall + 200 * alarms))
    assert rows_of(document, "imbalance", "trained")["1:20"]["Rows"] % 21 == 0
    assert "too few rows to train at 1:200" in document.sections["imbalance"].notes[0]


def test_smaller_and_oversampled_training_sets_are_other_fits(document):
    for section, name, fits in ("size", "training", 5), ("oversampling", "variants", 2):
        assert len({row[AP] for row in rows_of(document, section, name).values()}) == fits


def test_segments_and_error_histograms_account_for_every_test_row(document):
    tested = sum(cells["Rows"] for cells in rows_of(document, "model", "boosted classes").values())
    for column, count in ("region", 3), ("signal", 4):
        segments = rows_of(document, "segments", column)
        assert (len(segments), sum(row["Rows"] for row in segments.values())) == (count, tested)
    series = document.sections["errors"].charts[0].series
    assert sum(int(one.name.split("(")[1][:-1]) for one in series) == tested
    assert sum(len(one.x) for one in chart(document, "tsne", "After the model").series) == tested


def test_a_network_is_also_trained_with_noise_and_mapped_by_its_embedding(tmp_path):
    pytest.importorskip("torch")
    settings = {"epochs": 1, "width": 4, "batch": 32}
    only, table = ["noise", "tsne"], payments(400)
    document = study(table, tmp_path, only=only, label="label", model="rescnn", settings=settings)
    plain, noisy = (
        rows_of(document, "noise", way) for way in ("Plain training", "Trained with noise")
    )
    assert plain != noisy
    assert "hidden layer" in chart(document, "tsne", "After the model").reading


@pytest.mark.parametrize("model", PARTS)
def test_every_switch_of_a_network_is_ablated(model):
    pytest.importorskip("torch")
    settings = pytest.importorskip(f"fraudsieve.trainers.{model}").Settings()
    switches = {name for name in settings.__struct_fields__ if getattr(settings, name) is True}
    assert {name for off in PARTS[model].values() for name in off} == switches


def test_an_ensemble_loses_each_member_in_turn(tmp_path):
    flags = {"label": "label", "model": "ensemble", "settings": {"members": "boosted+svm"}}
    document = study(payments(200), tmp_path, only=["parts"], **flags)
    assert list(rows_of(document, "parts", "variants")) == ["Whole model", "No boosted", "No svm"]


def test_a_sample_and_a_class_of_three_rows_are_declared(tmp_path, capsys):
    rare = pl.when(pl.int_range(2000) < 3).then(2).otherwise("label")
    payments(2000).with_columns(label=rare).write_csv(tmp_path / "rare.csv")
    flags = ["--label", "label", "--classes", "0,1,2", "--set", "rounds=5", "--rows", "1000"]
    arguments = ["study", str(tmp_path / "rare.csv"), *flags, "--out", str(tmp_path)]
    assert main([*arguments, "--only", "families,parts", "--only", "learning"]) == 0
    printed = capsys.readouterr().out
    for note in "Class 2 has only 3", "uses 1,000 of 1,", "no parts", "one family":
        assert note in printed
    sections = json.loads((tmp_path / "study.json").read_text())["sections"]
    assert list(sections) == ["model", "learning", "parts", "families"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": ["magic"]}, "no study 'magic'"),
        ({"rows": 5}, "--rows"),
        ({"segment": ["card_id"]}, "no number or category"),
    ],
)
def test_a_wrong_option_is_named(options, message, table, tmp_path):
    with pytest.raises(InputError, match=message):
        study(table, tmp_path, label="label", entity="card_id", **options)


def test_text_is_also_tried_as_it_was_written(tmp_path):
    table = payments(300).drop("verdict")
    memo = pl.format("paid {} on 3 March for order {}", "amount", pl.int_range(300))
    document = study(table.with_columns(memo=memo), tmp_path, only=["parts"], text="memo", **QUICK)
    assert list(rows_of(document, "parts", "variants")) == ["Whole model", "No text normalisation"]
