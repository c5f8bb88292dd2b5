"""The networks' speed beside eager PyTorch, and the residual CNN under noise.

python -m benchmarks.networks [--only speed|noise] [--data DIR]

Speed is measured on simulated traffic. Noise needs the metaverse table in DIR.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import balanced_accuracy_score

import fraudsieve
from benchmarks.timing import median_call, race, race_calls
from fraudsieve.evaluation.splits import split_rows
from fraudsieve.schema.spec import make_spec
from fraudsieve.simulate import simulate
from fraudsieve.trainers.noise import LEVELS, Noise
from fraudsieve.trainers.registry import find_trainer
from fraudsieve.training.dataset import read_dataset
from fraudsieve.training.fitting import fit_featurizer, make_task, parts_of
from tests.engine.events import events_of

PAST, FUTURE, LIVE = 40_000, 100_000, 4_000


def first_fit(table, spec):
    """A network fitted on the training part, with its task and the test part's rows and labels."""
    data, trainer = read_dataset(table, spec), find_trainer(spec.model)
    split = split_rows(data.usable, data.times, data.labels, data.spec)
    featurizer = fit_featurizer(data, split.train, trainer)
    train, validation, test = parts_of(
        data, featurizer, trainer, split.train, split.validation, split.test
    )
    task = make_task(data, featurizer, trainer, train, validation)
    return trainer.fit(task), task, test.x, data.labels[test.rows]


def speed(name, table):
    # How long it trained makes no difference to how fast it runs.
    model = fraudsieve.train(table[:PAST], label="label", model=name, settings={"epochs": 4})
    fitted, _, x, _ = first_fit(table[:PAST], model.spec)
    scorer, rows = fitted.scorer, [x[row : row + 1] for row in range(2000)]
    ready = [torch.tensor(scorer.inputs.encode(row)) for row in rows]
    with torch.inference_mode():
        one = race_calls(10, ours=(scorer.margins, rows), eager=(fitted.network, ready))
    print(
        f"{name}, one row: {1e6 * one['ours']:.0f} µs with its encoding, eager PyTorch "
        f"{1e6 * one['eager']:.0f} µs without ({one['eager'] / one['ours']:.1f}x)"
    )
    engine = fraudsieve.Engine(model)
    decision = median_call(engine.decide, events_of(table[PAST : PAST + LIVE]))
    reasons = median_call(lambda row: scorer.contributions(row, np.ones(1, np.int64)), rows[:500])
    print(f"  a whole decision: {1e6 * decision:.0f} µs; reasons add {1e6 * reasons:.0f} µs")
    bulk = race(3, network=lambda: scorer.margins(x), whole=lambda: model.score(table[PAST:]))
    print(
        f"  in bulk: {len(x) / bulk['network']:,.0f} rows/s for the network, "
        f"{FUTURE / bulk['whole']:,.0f} for a whole score with features and reasons"
    )


def under_noise(path, share):
    """Balanced accuracy weighs the classes equally, so the prediction does too."""
    spec = make_spec(label="anomaly", model="rescnn", settings={"noise": share})
    fitted, task, x, truth = first_fit(path, spec)
    noise, random = Noise.measure(task.features, task.train.x), np.random.default_rng(0)
    prior = np.log(np.bincount(task.train.y, task.train.weight))
    print(f"rescnn with noise={share}: balanced accuracy with equal priors (with the natural ones)")
    cases = {"clean": [x]} | {
        kind: [noise.corrupt(x, kind, level, random) for level in levels]
        for kind, levels in LEVELS.items()
    }
    for kind, matrices in cases.items():
        equal, natural = np.mean(
            [
                [balanced_accuracy_score(truth, (margins - p).argmax(axis=1)) for p in (prior, 0)]
                for margins in map(fitted.scorer.margins, matrices)
            ],
            axis=0,
        )
        print(f"  {kind}: {equal:.4f} ({natural:.4f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["speed", "noise"])
    parser.add_argument("--data", type=Path)
    given = parser.parse_args()
    if given.only == "noise" and not given.data:
        parser.error("noise needs --data")
    if given.only != "noise":
        table = simulate(PAST + FUTURE, days=300)
        for name in ("rescnn", "cmnnet"):
            speed(name, table)
    if given.only != "speed" and given.data:
        for share in (0, 0.7):
            under_noise(given.data / "metaverse.csv.gz", share)


if __name__ == "__main__":
    main()
