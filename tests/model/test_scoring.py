from datetime import datetime

import polars as pl
from polars.testing import assert_frame_equal

import fraudsieve


def test_the_output_has_a_row_for_each_input_row_in_its_order(model, future):
    shuffled = future.unique("timestamp", maintain_order=True).sample(
        fraction=1, shuffle=True, seed=0
    )
    scored = model.score(shuffled)
    classes = ["p_normal", "p_suspicious", "p_fraud"]
    assert scored.columns == ["transaction_id", "score", *classes, "predicted", "action", "reasons"]
    assert scored["transaction_id"].equals(shuffled["transaction_id"])
    assert_frame_equal(scored.sort("transaction_id"), model.score(shuffled.sort("transaction_id")))
    assert ((scored["reasons"] != "") == (scored["action"] != "allow")).all()
    assert scored["reasons"].str.count_matches("; ").max() == 2


def test_scoring_starts_from_the_stored_history_and_counts_nothing_twice(model, wallet, future):
    whole = model.score(wallet)
    assert_frame_equal(model.score(future), whole[9000:])
    assert_frame_equal(model.score(wallet[8000:]), whole[8000:])
    assert_frame_equal(model.score(wallet[8990:8992]), whole[8990:8992])


def test_ties_at_the_edge_of_the_stored_history_without_ids(wallet):
    table = wallet[:5000].drop("transaction_id").with_columns(pl.col("timestamp").dt.truncate("1d"))
    model = fraudsieve.train(table[:4010], label="label", settings={"rounds": 30})
    whole = model.score(table)
    for start in (0, 3990, 4010):
        assert_frame_equal(model.score(table[start : start + 200]), whole[start : start + 200])


def test_a_wrong_date_in_the_past_hides_no_history(model, future):
    stray = future[:1].with_columns(
        timestamp=pl.lit(datetime(1999, 1, 1), future["timestamp"].dtype),
        transaction_id=pl.lit("x"),
    )
    assert_frame_equal(model.score(pl.concat([future, stray]))[:-1], model.score(future))


def test_labels_in_the_file_count_only_after_the_delay(model, future):
    all_fraud = future.with_columns(label=pl.lit("fraud"))
    same = model.score(all_fraud)["score"] == model.score(future)["score"]
    waited = future["timestamp"] - future["timestamp"][0] >= pl.Series([7 * 86_400_000]).cast(
        pl.Duration("ms")
    )
    assert same.filter(~waited).all()
    assert same.filter(waited).mean() < 0.5


def test_a_repeat_gets_the_same_answer_and_a_broken_row_keeps_its_place(model, future):
    rows = future[:300].with_columns(pl.col("amount").cast(pl.String))
    broken = rows[:1].with_columns(amount=pl.lit("many"), transaction_id=pl.lit("x"))
    scored = model.score(pl.concat([rows[:100], broken, rows[50:51], rows[100:]]))
    assert_frame_equal(pl.concat([scored[:100], scored[102:]]), model.score(rows))
    assert scored.row(101) == scored.row(50)
    assert (scored["score"][100], scored["action"][100]) == (None, "review")
    assert "many" in scored["reasons"][100]


def test_pandas_and_arrow_give_the_same_scores_and_are_not_changed(model, future):
    frame, before = future.to_pandas(), future.to_pandas()
    assert_frame_equal(model.score(frame), model.score(future))
    assert_frame_equal(model.score(future.to_arrow()), model.score(future))
    assert frame.equals(before)
