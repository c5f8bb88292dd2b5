"""Window features of the Handbook on Spark, beside the same in Spark SQL; and the same results.

python -m benchmarks.spark --data DIR [--model MODEL_DIR] [--rounds 3]

Both read one Parquet file on a cluster of two executor processes, and write to no sink.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal
from pyspark.sql import Window
from pyspark.sql import functions as sql

import fraudsieve
from benchmarks.cluster import local_cluster
from benchmarks.timing import race
from fraudsieve import spark
from fraudsieve.model.timeline import ROW, after_stored, in_order
from fraudsieve.schema.times import SECOND
from fraudsieve.tables import read

ENTITIES = ("CUSTOMER_ID", "TERMINAL_ID")
MEASURES = {
    "count": sql.count,
    "sum": sql.sum,
    "mean": sql.avg,
    "deviation": sql.stddev_pop,
    "maximum": sql.max,
}


def in_sql(session, path, spec):
    """A range of seconds leaves out earlier rows of the same second, which are very few here."""
    table = session.read.parquet(str(path))
    seconds, columns = sql.col("TX_DATETIME").cast("timestamp").cast("long"), []
    for entity in ENTITIES:
        for window, span in zip(spec.windows, spec.window_spans, strict=True):
            earlier = Window.partitionBy(entity).orderBy("second")
            earlier = earlier.rangeBetween(1 - span // SECOND, -1)
            columns += [
                function("TX_AMOUNT").over(earlier).alias(f"{entity}_{measure}_{window}")
                for measure, function in MEASURES.items()
            ]
    return table.withColumn("second", seconds).select("TRANSACTION_ID", *columns)


def run(frame):
    frame.write.format("noop").mode("overwrite").save()


def fetched(frame, folder):
    frame.write.parquet(str(folder))
    return pl.scan_parquet(folder / "*.parquet")


def check(model, path, peer, scratch):
    """Every row's score, and every feature of one row in ten."""
    scores = fetched(spark.score(model, path), scratch / "scores").sort(ROW).drop(ROW).collect()
    assert_frame_equal(scores, model.score(path), check_exact=True)
    print(f"all {len(scores):,} scores, actions and reasons equal those of one process")

    tenth = spark.features(model, path).filter(sql.col(ROW) % 10 == 0)
    ours = fetched(tenth, scratch / "features").sort(ROW).drop(ROW).collect()
    records = after_stored(model.history, in_order(read(path, model.spec)), model.spec)
    rows = (records[ROW] % 10 == 0).arg_true()
    (expected,) = model.judge.featurizer.matrices(records, [rows.to_numpy().astype(np.int64)])
    expected = expected[records[ROW].gather(rows).arg_sort()]
    np.testing.assert_array_equal(ours.drop("TRANSACTION_ID").to_numpy(), expected)
    print(f"all {expected.shape[1]} features of {len(ours):,} rows equal those of one process")

    theirs = fetched(peer.filter(sql.col("TRANSACTION_ID") % 1000 == 0), scratch / "peer").collect()
    ours = theirs.select("TRANSACTION_ID").join(ours, "TRANSACTION_ID", maintain_order="left")
    cells = (frame[theirs.columns].fill_null(0).fill_nan(0).to_numpy() for frame in (ours, theirs))
    print(f"Spark SQL agrees on {np.isclose(*cells, atol=0.01).mean():.2%} of its values")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with handbook.parquet")
    parser.add_argument("--model", type=Path, help="a model of the Handbook, to save training one")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    table = pl.read_parquet(options.data / "handbook.parquet").drop("TX_FRAUD_SCENARIO")
    model = fraudsieve.load(options.model) if options.model else None
    model = model or fraudsieve.train(table[:300_000], label="TX_FRAUD", entity=ENTITIES)
    with tempfile.TemporaryDirectory() as scratch, local_cluster() as session:
        path = Path(scratch, "handbook.parquet")
        # Spark SQL cannot read nanoseconds.
        table = table.with_columns(pl.col("TX_DATETIME").dt.cast_time_unit("us"))
        table.write_parquet(path, row_group_size=100_000)
        # The default of 200 partitions would slow Spark SQL on so small a cluster.
        session.conf.set("spark.sql.shuffle.partitions", 8)
        peer = in_sql(session, path, model.spec)
        names = peer.columns[1:]
        seconds = race(
            options.rounds,
            peer=lambda: run(in_sql(session, path, model.spec)),
            ours=lambda: run(spark.features(model, path, names)),
        )
        print(f"{len(names)} window features of {len(table):,} rows")
        print(f"  Spark SQL   {seconds['peer']:5.1f} s")
        ratio = seconds["peer"] / seconds["ours"]
        print(f"  fraudsieve  {seconds['ours']:5.1f} s, {ratio:.1f} times as fast", flush=True)
        began = time.perf_counter()
        run(spark.score(model, path))
        print(f"scores with reasons {time.perf_counter() - began:.1f} s", flush=True)
        check(model, path, peer, Path(scratch))


if __name__ == "__main__":
    main()
