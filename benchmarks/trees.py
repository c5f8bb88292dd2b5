"""Tree scoring: our walk against ONNX Runtime for one row, and against XGBoost in bulk.

python -m benchmarks.trees

Each pair scores the very same 300 trees of depth 6, with equal threads.
"""

import numpy as np
import onnxmltools
import onnxruntime
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from scipy.special import expit

import fraudsieve
from benchmarks.timing import race, race_calls
from fraudsieve.schema.threads import CORES
from fraudsieve.scorers.trees import Trees
from fraudsieve.simulate import simulate
from fraudsieve.tables import read
from fraudsieve.trainers import boosted
from fraudsieve.trainers import xgboost as xgboost_trainer
from fraudsieve.trainers.contract import Rows, Task

SHAPE = {"rounds": 300, "depth": 6}


def wallet_features(rows):
    table = simulate(rows)
    model = fraudsieve.train(table[:20_000], label="label", settings={"rounds": 5})
    featurizer = model.judge.featurizer
    x = featurizer.matrix(read(table, model.spec).records)
    return featurizer.features, x, (table["label"] != "normal").to_numpy().astype(np.int64)


def one_row(features, x, y):
    task = Task(features, 2, Rows(x[:60_000], y[:60_000], np.ones(60_000)))
    settings = SHAPE | {"learning_rate": 0.03, "l2": 1, "leaf_weight": 0.01, "column_share": 0.5}
    booster, _ = boosted.grow(task, settings | {"least_gain": 0}, stop_early=False)
    ours = Trees.of(boosted.trees_of(booster), x.shape[1], 2)
    inputs = [("x", FloatTensorType([None, x.shape[1]]))]
    graph = onnxmltools.convert_lightgbm(booster, initial_types=inputs, zipmap=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    rows = [x[row : row + 1] for row in range(60_000, 80_000)]
    np.testing.assert_allclose(
        ours.margins(x[-999:])[:, 1], booster.predict(x[-999:], raw_score=True)
    )
    seconds = race_calls(
        10,
        fraudsieve=(ours.margins, rows),
        onnx=(lambda row: session.run(["probabilities"], {"x": row}), rows),
        lightgbm=(lambda row: booster.predict(row, num_threads=1), rows),
    )
    ours, onnx, lightgbm = (1e6 * taken for taken in seconds.values())
    print(
        f"one row: fraudsieve {ours:.1f} µs, ONNX Runtime {onnx:.1f} µs ({onnx / ours:.1f}x), "
        f"LightGBM {lightgbm:.1f} µs ({lightgbm / ours:.1f}x)"
    )


def in_bulk(x, y):
    settings = {"objective": "binary:logistic", "max_depth": 6, "eta": 0.03, "base_score": 0.5}
    settings |= {"nthread": CORES, "min_child_weight": 0.01, "colsample_bytree": 0.5}
    booster = xgboost.train(settings, xgboost.DMatrix(x[:60_000], y[:60_000]), SHAPE["rounds"])
    ours = Trees.of(xgboost_trainer.trees_of(booster, 2), x.shape[1], 2)
    np.testing.assert_allclose(
        expit(ours.margins(x[-999:])[:, 1]), booster.inplace_predict(x[-999:]), 1e-3
    )
    seconds = race(
        5, fraudsieve=lambda: ours.margins(x), xgboost=lambda: booster.inplace_predict(x)
    )
    ours, theirs = (len(x) / taken for taken in seconds.values())
    print(
        f"in bulk, {CORES} threads: fraudsieve {ours:,.0f} rows/s, "
        f"XGBoost {theirs:,.0f} rows/s ({ours / theirs:.1f}x)"
    )


if __name__ == "__main__":
    features, x, y = wallet_features(300_000)
    one_row(features, x, y)
    in_bulk(x, y)
