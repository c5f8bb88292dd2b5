"""How much fraud a model finds on public data, by fixed protocols (see docs/benchmarks.md).

python -m benchmarks.quality --data DIR [--model NAME] [--only SET]... [--validation]
"""

import argparse
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import accuracy_score, average_precision_score, f1_score, roc_auc_score
from sklearn.model_selection import train_test_split

import fraudsieve
from fraudsieve.evaluation.metrics import card_precision
from fraudsieve.tables import read_raw

DAY_ZERO = datetime(2018, 4, 1)
VALIDATION_FOLDS, TEST_FOLDS = (80, 87, 94, 101), (115, 122, 129, 136)


def ranking(truth, scores):
    return {"AP": average_precision_score(truth, scores), "AUC": roc_auc_score(truth, scores)}


def classes(truth, predicted):
    return {
        "accuracy": accuracy_score(truth, predicted),
        "macro-F1": f1_score(truth, predicted, average="macro"),
    }


def handbook_fold(table, start):
    """The rows to train with, the rows to score, and which of those are tested.

    A customer with a fraud known by the test day is left out: that card is already blocked.
    """
    day = (pl.col("TX_DATETIME") - DAY_ZERO).dt.total_days()
    first_fraud = day.filter(pl.col("TX_FRAUD") == 1).min().over("CUSTOMER_ID")
    tested = (day >= start + 14) & (first_fraud > day - 8).fill_null(True)
    fold = table.filter(day.is_between(start, start + 20)).with_columns(day=day, tested=tested)
    later = fold.filter(pl.col("day") > start + 6)
    return (
        table.filter(day <= start + 6),
        later.drop("day", "tested"),
        later["tested"],
        later["day"],
    )


def handbook(data, validation, **flags):
    table, folds = pl.read_parquet(data / "handbook.parquet"), []
    for start in VALIDATION_FOLDS if validation else TEST_FOLDS:
        past, later, tested, days = handbook_fold(table, start)
        first_day = DAY_ZERO + timedelta(days=start)
        model = fraudsieve.train(past, label="TX_FRAUD", train_from=first_day, **flags)
        truth, scores, cards, days = (
            column.filter(tested).to_numpy()
            for column in (
                later["TX_FRAUD"],
                model.score(later)["score"],
                later["CUSTOMER_ID"],
                days,
            )
        )
        folds.append(
            ranking(truth, scores)
            | {"CP@100": card_precision(truth == 1, scores, cards, days).value}
        )
        print(f"  day {start}: {len(truth):,} rows, {truth.sum()} frauds, AP {folds[-1]['AP']:.3f}")
    return pl.DataFrame(folds).mean().row(0, named=True)


def ulb(data, validation, **flags):
    table = pl.read_parquet(data / "ulb_creditcard.parquet")
    past, test = table[:227_845], table[227_845:]
    if validation:
        past, test = past[:170_000], past[170_000:]
    return ranking(
        test["Class"], fraudsieve.train(past, label="Class", **flags).score(test)["score"]
    )


def unsw_split(data, validation):
    table = read_raw(data / "unsw_nb15.zip")
    fifth = pl.col("id").cast(pl.Int64) % 5
    if validation:
        return table.filter(fifth > 1), table.filter(fifth == 1)
    return table.filter(fifth != 0), table.filter(fifth == 0)


def unsw(data, validation, **flags):
    past, test = unsw_split(data, validation)
    scores = fraudsieve.train(past, label="label", **flags).score(test)["score"].to_numpy()
    truth = test["label"].cast(pl.Int64).to_numpy()
    return ranking(truth, scores) | classes(truth, scores > 0.5)


def unsw_ten_classes(data, validation, **flags):
    past, test = unsw_split(data, validation)
    scored = fraudsieve.train(past, label="attack_cat", **flags).score(test)
    truth, predicted = test["attack_cat"].str.to_lowercase(), scored["predicted"].str.to_lowercase()
    inputs = [name for name in test.columns if name not in ("id", "label", "attack_cat")]
    fresh = ~test.select(inputs).hash_rows().is_in(past.select(inputs).hash_rows().implode())
    unseen = classes(truth.filter(fresh), predicted.filter(fresh))
    return classes(truth, predicted) | {f"{name} on unseen rows": v for name, v in unseen.items()}


def metaverse(data, validation, **flags):
    table = pl.read_csv(data / "metaverse.csv.gz")
    rows, label = np.arange(len(table)), table["anomaly"].to_numpy()
    past, test = train_test_split(rows, test_size=0.15, stratify=label, random_state=0)
    if validation:
        past, test = train_test_split(
            past, test_size=len(test), stratify=label[past], random_state=0
        )
    scored = fraudsieve.train(table[past], label="anomaly", **flags).score(table[test])
    return classes(label[test], scored["predicted"])


PROTOCOLS = {job.__name__: job for job in (handbook, ulb, unsw, unsw_ten_classes, metaverse)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="boosted")
    parser.add_argument("--only", action="append", choices=PROTOCOLS)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--validation", action="store_true", help="leave the test rows untouched")
    given = parser.parse_args()
    settings = dict(setting.split("=") for setting in given.set)
    for name in given.only or PROTOCOLS:
        began = time.perf_counter()
        figures = PROTOCOLS[name](
            given.data, given.validation, model=given.model, settings=settings
        )
        listed = ", ".join(f"{figure} {value:.4f}" for figure, value in figures.items())
        print(f"{name}, {given.model}: {listed} ({time.perf_counter() - began:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
