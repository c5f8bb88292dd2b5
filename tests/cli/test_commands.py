import json
import os
import subprocess
import sys

import polars as pl
import pytest

import fraudsieve
from fraudsieve.cli import main
from tests.engine.events import events_of


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        status = main([*line.split(), *map(str, more)])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


def test_from_simulated_traffic_to_decisions(run, tmp_path):
    assert run("simulate --rows 4000 --out all.csv.gz")[0] == 0
    status, printed = run(
        "train all.csv.gz --label label --set rounds=20 --review-rate 0.02 --out m"
    )
    assert (status, "user_id" in printed, "Average precision" in printed) == (0, True, True)
    assert "Catches" in (tmp_path / "m" / "report.html").read_text()
    assert run("score m all.csv.gz --out scores.parquet")[0] == 0
    assert pl.read_parquet("scores.parquet").equals(fraudsieve.load("m").score("all.csv.gz"))
    assert "flatter" in run("evaluate m all.csv.gz")[1]
    assert json.loads(run("evaluate m all.csv.gz --json")[1])["rows"] == 4000


def test_broken_rows_are_set_aside_and_counted(run, past):
    table = past[:3000].with_columns(pl.col("timestamp").cast(pl.String))
    table[7, "timestamp"] = "soon"
    table.write_csv("past.csv")
    status, printed = run("train past.csv --label label --set rounds=5 --out m")
    assert (status, "Set aside 1 row" in printed) == (0, True)
    assert pl.read_csv("m/set_aside.csv").select("row", "timestamp").rows() == [(9, "soon")]


@pytest.mark.parametrize(
    ("content", "flags", "said"),
    [
        ("amount,y\n1,0\n2,1\n", "--label z", "'z'"),
        ("amount,y\n1,0\n2,0\n", "--label y", "one class"),
        ("", "--label y", "empty"),
        ("t,y\nnever,0\nsoon,1\n", "--label y --time t", "never"),
        ("amount,y\n1,0\n2,1\n", "--label y --seed many", "--seed"),
    ],
)
def test_bad_input_gets_one_sentence_and_leaves_the_model_whole(
    run, tmp_path, model, content, flags, said
):
    model.save("m")
    (tmp_path / "bad.csv").write_text(content)
    status, printed = run(f"train bad.csv {flags} --out m")
    assert (status, printed.count("\n"), said in printed) == (2, 1, True)
    assert fraudsieve.load("m").version == model.version


def test_a_failed_score_leaves_the_output_whole(run, tmp_path, model_dir, future):
    future.drop("amount").write_csv("new.csv")
    (tmp_path / "scores.csv").write_text("earlier")
    status, printed = run("score", model_dir, "new.csv", "--out", "scores.csv")
    assert (status, "'amount'" in printed, (tmp_path / "scores.csv").read_text()) == (
        2,
        True,
        "earlier",
    )
    assert "is an input too" in run("score", model_dir, "new.csv", "--out", "new.csv")[1]
    assert "part of a model" in run("score m new.csv --out", model_dir / "history.parquet")[1]


def test_a_ledger_from_ingest_to_export(run, model_dir, future, store):
    future[:500].write_csv("gap.csv")
    assert "Added 500" in run("ingest", model_dir, "gap.csv", "--store", store)[1]
    with fraudsieve.Engine(None, store) as engine:
        decisions = engine.decide_many(events_of(future[500:900]))
    pl.DataFrame({"Ref": [decisions[0].id, "nobody"]}).write_csv("chargebacks.csv")
    assert "--id" in run("labels chargebacks.csv --as fraud --store", store)[1]
    status, printed = run("labels chargebacks.csv --id ref --as fraud --store", store)
    assert (status, "Recorded 1 " in printed, "nobody" in printed) == (0, True, True)
    until = future["timestamp"][600].isoformat()
    status, printed = run(f"audit --out decisions.csv --until {until} --store", store)
    assert (status, "400 of 400" in printed) == (0, True)
    exported = pl.read_csv("decisions.csv")
    assert exported["score"].to_list() == [decision.score for decision in decisions[:100]]
    assert exported["label"].drop_nulls().to_list() == ["fraud"]
    assert run("keys add till --store", store)[1].startswith("fsk_")
    assert run("keys revoke till --store", store)[0] == 0
    assert "till" in run("keys list --store", store)[1]


def test_text_that_the_terminal_cannot_show_is_escaped(tmp_path):
    command = [sys.executable, "-m", "fraudsieve", "simulate", "--rows", "500", "--out", "é.csv"]
    narrow = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert rb"\xe9.csv" in subprocess.check_output(command, env=narrow, cwd=tmp_path)


def imported_by(code):
    listing = f"{code}; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())


def test_help_imports_nothing_heavy():
    assert not imported_by("from fraudsieve.cli import main; main([])") & {
        "numpy",
        "polars",
        "rich",
    }


def test_scoring_imports_no_trainer(model_dir):
    loaded = imported_by(f"import fraudsieve as f; f.Engine(f.load({str(model_dir)!r}))")
    assert not loaded & {"torch", "lightgbm", "sklearn", "matplotlib"}
