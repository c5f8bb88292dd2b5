"""The three papers' headline figures beside ours (see docs/papers.md).

python -m benchmarks.papers --data DIR [--only NAME]... [--out DIR]

With --out, each run's page and JSON are kept there.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.quality import handbook_fold
from fraudsieve.evaluation.confusion import class_figures
from fraudsieve.report.document import written
from fraudsieve.simulate import simulate
from fraudsieve.studies import compare, profile, study
from fraudsieve.tables import read_raw

FIVE_INPUTS = ["state", "spkts", "dpkts", "sbytes", "dbytes"]
WALLET_CONFUSION = np.array([[21, 25, 7], [18, 89, 12], [9, 31, 55]])
"""As the wallet paper's text gives it: normal, suspicious and fraud, with true classes down."""
ON_ULB = {"Accuracy": "0.9379", "Recall": "0.9255", "Specificity": "0.9504", "Precision": "0.9497"}
ON_ULB |= {"F1": "0.9374", "ROC AUC": "-", "Average precision": "-"}
ON_ATTACKS = {"Accuracy": "0.9945", "Precision": "0.9920", "Recall": "0.9960", "F1": "0.9940"}
ON_ATTACKS |= {"ROC AUC": "0.9990", "False-positive rate": "0.0055"}


def show(title, ours, theirs):
    print(title)
    for name, published in theirs.items():
        print(f"  {name:20} paper {published:8} ours {written(ours[name], interval=True)}")


def figures(document):
    """By name, the figures of a study's model."""
    rows = document.sections["model"].tables["figures"].rows
    return {name: next(iter(cells.values())) for name, cells in rows.items()}


def tested(table, out, **flags):
    """One fit on the split that `train` makes. Its learning curve costs nothing more."""
    return figures(study(table, out, only=["learning"], **flags))


def metaverse(data, out):
    table = data / "metaverse.csv.gz"
    document = study(table, out, only=["noise"], label="anomaly", model="rescnn")
    perfect = dict.fromkeys(["Accuracy", "Macro precision", "Balanced accuracy", "Macro-F1"], "1")
    show("metaverse, rescnn", figures(document), perfect)
    published = {
        "None": "1",
        "Gaussian": "0.5504",
        "Salt and pepper": "0.7749",
        "Dropout": "0.8899",
    }
    for odds in ("even odds", "as served"):
        rows = document.sections["noise"].tables[odds].rows
        for training in ("Plain training", "Trained with noise"):
            ours = {noise: cells[training] for noise, cells in rows.items()}
            show(f"balanced accuracy, {training.lower()}, {odds}", ours, published)


def beside_boosted(title, network, table, label, published, out):
    for model in (network, "boosted"):
        show(f"{title}, {model}", tested(table, out / model, label=label, model=model), published)


def ulb_oversampled_first(data, out):
    """The leak: copies of each fraud are made before the split, so they land on both sides."""
    table = pl.read_parquet(data / "ulb_creditcard.parquet").drop("Time")
    normal, frauds = (table.filter(pl.col("Class") == label) for label in (0, 1))
    copies = frauds.sample(len(normal), with_replacement=True, seed=0)
    mixed = pl.concat([normal, copies]).sample(fraction=1, shuffle=True, seed=0)
    beside_boosted("ULB, oversampled before the split", "rescnn", mixed, "Class", ON_ULB, out)


def ulb_honest(data, out):
    table = data / "ulb_creditcard.parquet"
    beside_boosted("ULB, split by time", "rescnn", table, "Class", ON_ULB, out)


def unsw_five_inputs(data, out):
    table = read_raw(data / "unsw_nb15.zip").select(*FIVE_INPUTS, "label")
    beside_boosted("UNSW-NB15, five inputs", "cmnnet", table, "label", ON_ATTACKS, out)


def unsw_all_inputs(data, out):
    table = read_raw(data / "unsw_nb15.zip").drop("attack_cat")
    beside_boosted("UNSW-NB15, all inputs", "cmnnet", table, "label", ON_ATTACKS, out)


def wallet(data, out):
    classes = class_figures(WALLET_CONFUSION, ["normal", "suspicious", "fraud"])
    for one, published in zip(classes, (0.42, 0.67, 0.65), strict=True):
        show(f"the paper's own matrix, {one.name}", {"F1": one.f1}, {"F1": str(published)})
    accuracy = WALLET_CONFUSION.trace() / WALLET_CONFUSION.sum()
    show("the paper's own matrix", {"Accuracy": float(accuracy)}, {"Accuracy": "0.165"})
    published = {"Accuracy": "0.165", "Macro precision": "0.596", "Balanced accuracy": "0.576"}
    published |= {"Macro-F1": "0.580", "Average precision": "0.89", "Log-loss": "0.42"}
    document = study(simulate(50_000), out, only=["learning"], model="logistic")
    classes = document.sections["model"].tables["logistic classes"].rows
    ours = figures(document) | {f"F1, {name}": cells["F1"] for name, cells in classes.items()}
    published |= {"F1, normal": "0.42", "F1, suspicious": "0.67", "F1, fraud": "0.65"}
    show("simulated wallet, logistic", ours, published)


def handbook(data, out):
    """The protocol's published row counts, and the time that a profile takes."""
    table = pl.read_parquet(data / "handbook.parquet")
    past, later, is_tested, _ = handbook_fold(table, 115)
    trained = past.filter(pl.col("TX_DATETIME") >= pl.datetime(2018, 7, 25))
    counts = [(len(rows), rows["TX_FRAUD"].sum()) for rows in (trained, later.filter(is_tested))]
    print(f"Handbook, fold at day 115, (rows, frauds) in training and test: {counts}")
    if counts != [(67_240, 598), (58_264, 385)]:
        raise SystemExit("These are not the Handbook's counts.")
    began = time.perf_counter()
    document = profile(data / "handbook.parquet", out, label="TX_FRAUD")
    print(f"profile took {time.perf_counter() - began:.0f} s:", *document.verdict, sep="\n  ")


def ulb_comparison(data, out):
    document = compare(data / "ulb_creditcard.parquet", out, label="Class")
    print("ULB, ten folds", *document.verdict, sep="\n  ")
    for table in (
        document.sections["figures"].tables["means"],
        document.sections["costs"].tables["costs"],
    ):
        for line in [table.corner, *table.headings], *table.lines():
            print(" ", *line, sep=" | ")


JOBS = {
    job.__name__: job
    for job in (
        metaverse,
        ulb_oversampled_first,
        ulb_honest,
        ulb_comparison,
        unsw_five_inputs,
        unsw_all_inputs,
        wallet,
        handbook,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", action="append", choices=JOBS)
    parser.add_argument("--out", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.only or JOBS:
            began = time.perf_counter()
            JOBS[name](given.data, (given.out or Path(scratch)) / name)
            print(f"({name} took {time.perf_counter() - began:.0f} s)\n", flush=True)


if __name__ == "__main__":
    main()
