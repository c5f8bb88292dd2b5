"""Spark must give what one process gives."""

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from polars.testing import assert_frame_equal

import fraudsieve
from fraudsieve.features.featurizer import Featurizer
from fraudsieve.features.plan import EntityKind, make_plan
from fraudsieve.model.timeline import ROW, in_order
from fraudsieve.policy.rules import Rule
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import LABEL, NORMAL
from fraudsieve.schema.spec import make_spec
from fraudsieve.tables import learn
from fraudsieve.training.dataset import read_dataset
from tests.model.tables import ID, TIME, untidy

ROLES = {"label": "label", "sender": "user_id", "receiver": "counterparty_id"}

# Nothing here passes through pandas, whose version PySpark checks all the same.
pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")


def collected(frame):
    found = pl.DataFrame(frame.toArrow()).sort(ROW)
    assert found[ROW].to_list() == list(range(len(found)))
    return found.drop(ROW)


def as_folder(table, folder):
    """Files that grow in the order of their names, because Spark reads the largest first."""
    for name, rows in (("a 1", table[:400]), ("b/2", table[400:1300]), ("c", table[1300:])):
        (folder / name).parent.mkdir(exist_ok=True)
        rows.write_parquet(folder / f"{name}.parquet")
    return folder


def test_scores_of_an_untidy_folder_that_overlaps_the_stored_history(
    spark, model, wallet, tmp_path
):
    table = untidy(wallet[8500:])
    tied = pl.when(pl.col(TIME) > table[TIME][700]).then(pl.col(TIME).dt.truncate("6h"))
    folder = as_folder(table.with_columns(tied.otherwise(TIME)), tmp_path)
    rules = [Rule("large", "amount > 50000", "block")]
    expected = model.score(folder, rulebook=model.rulebook(rules, {}))
    found = collected(spark.score(model, folder, rules=rules, task_rows=1500))
    assert_frame_equal(found, expected, check_exact=True)


def test_named_features_of_a_data_frame(spark, session, model, wallet):
    table = wallet[:3000].reverse()
    featurizer = model.judge.featurizer
    columns = list(range(0, featurizer.width, 7))
    names = [featurizer.features[column].name for column in columns]
    found = collected(spark.features(model, session.createDataFrame(table.to_arrow()), names))
    assert found.columns == [ID, *names]
    records = in_order(learn(table, model.spec))
    np.testing.assert_array_equal(
        found.drop(ID)[records[ROW]].to_numpy(), featurizer.matrix(records)[:, columns]
    )


def test_every_feature_when_a_busy_account_is_split_by_time(spark, session, wallet):
    from fraudsieve.spark.blocks import read_blocks
    from fraudsieve.spark.lanes import lanes_of
    from fraudsieve.spark.sampling import draw
    from fraudsieve.spark.sources import open_source

    row = pl.int_range(pl.len())
    table = wallet[::3].with_columns(
        pl.when(row % 3 == 0).then(pl.lit("hub")).otherwise("user_id").alias("user_id"),
        pl.when(row % 5 < 3)
        .then(pl.lit("hub"))
        .otherwise("counterparty_id")
        .alias("counterparty_id"),
        reported=pl.col(TIME) + pl.duration(days=row % 11),
    )
    given = make_spec(**ROLES, label_time="reported", label_delay="2d")
    local = read_dataset(table, replace(given, windows=("1h", "1d", "2d", "5d"), horizon="9d"))
    kinds = [
        EntityKind(("counterparty_id",), ("user_id", "amount")),
        EntityKind(("user_id", "location")),
        EntityKind(("user_id", "counterparty_id"), accounts=True),
    ]
    featurizer = Featurizer(local.spec, make_plan(local.spec, kinds, {}, {}, steps=2))
    blocks = read_blocks(open_source(session.createDataFrame(table.to_arrow())), local.spec, 1400)
    cuts = [[len(entity.cuts) for entity in lane.busy] for lane in lanes_of(featurizer, blocks)]
    assert cuts == [[1], [], [2]]

    sample = draw(blocks, local.spec, "table", 1000, supervised=True, history=True)
    rows, everything = sample.records[ROW].to_numpy(), np.arange(len(sample.records))
    np.testing.assert_array_equal(
        sample.matrices(featurizer, [everything])[0], local.matrices(featurizer, [rows])[0]
    )
    assert_frame_equal(sample.history(), local.history())

    frauds = int((local.records[LABEL] > NORMAL).sum())
    assert np.sum(sample.labels > NORMAL) == frauds
    assert len(rows) < len(table) / 3
    assert sample.weights(everything).sum() == pytest.approx(len(table), rel=0.1)
    split = sample.split(supervised=True)
    assert sample.even[np.concatenate([split.validation, split.test])].all()
    assert not sample.even[split.train].all()


def test_training_on_every_row_gives_the_model_of_one_machine(spark, past, tmp_path):
    flags = ROLES | {"entity": "user_id", "settings": {"rounds": 20}}
    in_nanoseconds = past[:6000].with_columns(pl.col(TIME).dt.cast_time_unit("ns"))
    folder = as_folder(in_nanoseconds, tmp_path)
    expected, found = fraudsieve.train(folder, **flags), spark.train(folder, **flags)
    found.save(tmp_path / "model")
    later = past[6000:]
    assert_frame_equal(fraudsieve.load(tmp_path / "model").score(later), expected.score(later))
    assert (found.test, found.description.stopped) == (expected.test, expected.description.stopped)


def test_what_cannot_be_scored_is_refused_in_a_sentence(spark, session, model, future, tmp_path):
    future.with_columns(amount=pl.lit("much")).write_parquet(tmp_path / "broken.parquet")
    for table, words in (
        (tmp_path / "broken.parquet", "broken.parquet, row 1: amount 'much' is not a number"),
        (session.createDataFrame(future.drop("amount").to_arrow()), "has no column 'amount'"),
        (tmp_path / "nothing", "Spark cannot read"),
        (future, "is a Spark DataFrame or a path"),
    ):
        with pytest.raises(InputError, match=words):
            spark.score(model, table)
