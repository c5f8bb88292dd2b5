"""Files that go through the disk in small pieces must give what they give in memory."""

import gzip
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fraudsieve
from fraudsieve.model import streaming
from fraudsieve.model.streaming import score_files, stream_files
from fraudsieve.policy.rules import Rule
from fraudsieve.schema.errors import InputError
from tests.model.tables import ID, TIME, untidy

PIECE = 250


def both_ways(model, paths, out, rulebook=None, **options):
    """The streamed output, once it is known to equal the other."""
    held = out.with_name(f"held-{out.name}")
    expected = score_files(model, paths, held, rulebook)
    assert stream_files(model, paths, out, rulebook, piece_rows=PIECE, **options) == expected
    assert not list(out.parent.glob(".*"))
    if out.suffix == ".parquet":
        assert_frame_equal(pl.read_parquet(out), pl.read_parquet(held), check_exact=True)
        return pl.read_parquet(out)
    unpack = gzip.decompress if out.suffix == ".gz" else bytes
    assert unpack(out.read_bytes()).splitlines() == unpack(held.read_bytes()).splitlines()
    return pl.read_csv(unpack(out.read_bytes()))


def saved(table, path):
    table.write_parquet(path) if path.suffix == ".parquet" else table.write_csv(path)
    return [path]


@pytest.mark.parametrize(
    ("source", "out"), [("a.csv", "b.csv"), ("a.parquet", "b.parquet"), ("a.csv", "b.csv.gz")]
)
def test_a_file_in_order(model, future, tmp_path, source, out):
    scores = both_ways(model, saved(future, tmp_path / source), tmp_path / out)
    assert len(scores) == len(future)
    assert scores["action"].n_unique() == 3


def test_a_wide_table_is_scored_fewer_rows_at_a_time(wallet, tmp_path):
    noise = np.random.default_rng(0).normal(size=(130, 2000))
    table = wallet[:2000].with_columns(pl.Series(f"v{n}", v) for n, v in enumerate(noise))
    model = fraudsieve.train(table, label="label", settings={"rounds": 20})
    paths, steps = saved(table, tmp_path / "a.csv"), []
    both_ways(model, paths, tmp_path / "b.csv", progress=lambda step, _: steps.append(step))
    assert steps.count("Scoring") >= 4  # a narrow table of this length takes two or three


def test_a_history_that_has_to_drop_old_events(wallet, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "_HISTORY_BYTES", 0)
    (tmp_path / "spec.toml").write_text('horizon = "1d"\nwindows = ["1h", "2h", "1d", "2d"]')
    model = fraudsieve.train(
        wallet[:4000], label="label", settings={"rounds": 20}, spec=tmp_path / "spec.toml"
    )
    both_ways(model, saved(wallet, tmp_path / "a.parquet"), tmp_path / "b.parquet")


@pytest.mark.parametrize("order", ["reversed", "shuffled", "by the day"])
def test_any_order_and_ties(model, wallet, tmp_path, order):
    table = wallet[8000:]
    if order == "by the day":
        table = table.with_columns(pl.col(TIME).dt.truncate("1d"))
    table = (
        table.reverse() if order == "reversed" else table.sample(fraction=1, shuffle=True, seed=0)
    )
    both_ways(model, saved(table, tmp_path / "a.parquet"), tmp_path / "b.parquet")


def test_broken_rows_copies_clashes_and_rules(model, future, tmp_path):
    rulebook = model.rulebook([Rule("large", "amount > 50000", "block")], {})
    paths = saved(untidy(future), tmp_path / "a.csv")
    scores = both_ways(model, paths, tmp_path / "b.csv", rulebook)
    for words in ("is not a number", "is also the id of an earlier row", 'rule "large"'):
        assert scores["reasons"].str.contains(words).any()


def test_a_folder_of_overlapping_files_in_several_formats(model, future, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    future[:1100].write_parquet(folder / "1.parquet")
    future[1000:1700].drop("label").write_csv(folder / "2.csv.gz", compression="gzip")
    future[:0].write_csv(folder / "3.csv")
    future[1700:2400].write_ndjson(folder / "4.jsonl")
    (folder / "5.csv").write_text(future[2400:].write_csv(), encoding="utf-16")
    assert len(both_ways(model, [folder], tmp_path / "b.parquet")) == len(future) + 100


def test_titles_quotes_lines_within_cells_and_totals(model, future, tmp_path):
    notes = ['a 5" disk', '"two\nlines, and ""quotes"""', "plain"]
    lines = future.write_csv().splitlines()
    rows = [f"{line},{notes[number % 3]}" for number, line in enumerate(lines[1:])]
    text = "\r\n".join(["\ufeffExport", "", f"{lines[0]},note", *rows, "Total,,,3", ""])
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert len(both_ways(model, [tmp_path / "a.csv"], tmp_path / "b.csv")) == len(future)


def test_a_date_order_that_only_later_pieces_prove(model, future, tmp_path):
    start = future[TIME][0]
    moved = pl.col(TIME) + (start.replace(year=start.year + 1, month=2, day=1) - start)
    table = future.with_columns(moved.dt.to_string("%d/%m/%Y %H:%M:%S"))
    assert table[TIME][:PIECE].str.head(2).max() <= "12"
    both_ways(model, saved(table, tmp_path / "a.parquet"), tmp_path / "b.csv")

    other = future.with_columns(moved.dt.to_string("%m/%d/%Y %H:%M:%S"))
    paths = saved(pl.concat([table[:1800], other[1800:]]), tmp_path / "mixed.parquet")
    with pytest.raises(InputError, match="is written otherwise than in the rest"):
        stream_files(model, paths, tmp_path / "c.csv", piece_rows=PIECE)


@pytest.mark.parametrize("order", ["rising", "falling", "disturbed"])
def test_the_hour_that_repeats_in_autumn_across_pieces(past, future, tmp_path, order):
    model = fraudsieve.train(past[:3000], label="label", model="anomaly", timezone="Europe/Paris")
    start = datetime(2030, 10, 26, 22)
    moments = pl.Series([start + timedelta(seconds=10 * step) for step in range(2000)])
    local = moments.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Paris")
    table = future[:2000].with_columns(local.dt.replace_time_zone(None).alias(TIME))
    rows = np.arange(2000)
    rows[[30, 60]] = rows[[60, 30] if order == "disturbed" else [30, 60]]
    table = table[rows[::-1] if order == "falling" else rows]
    both_ways(model, saved(table, tmp_path / "a.parquet"), tmp_path / "b.parquet")


def test_a_table_without_time_or_ids(past, future, tmp_path):
    model = fraudsieve.train(past[:4000].drop(TIME, ID), label="label", settings={"rounds": 20})
    both_ways(model, saved(future, tmp_path / "a.parquet"), tmp_path / "b.parquet")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (pl.lit(None).alias("amount"), r"a.parquet, row 1: amount is blank, and too many rows"),
        (pl.lit("one").alias(ID), "is also the id of an earlier row .* make the ids distinct"),
    ],
)
def test_a_refusal_leaves_the_old_output_and_nothing_else(model, future, tmp_path, spoil, words):
    paths, out = saved(future.with_columns(spoil), tmp_path / "a.parquet"), tmp_path / "b.csv"
    out.write_text("old")
    with pytest.raises(InputError, match=words):
        stream_files(model, paths, out, piece_rows=PIECE)
    assert out.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [*paths, out]


def test_size_alone_decides_whether_to_stream(model, future, tmp_path, monkeypatch):
    paths = saved(future, tmp_path / "a.csv")
    for limit, streams in ((paths[0].stat().st_size + 1, False), (paths[0].stat().st_size, True)):
        monkeypatch.setattr(streaming, "STREAMED_FROM", limit)
        seen = []

        def look(stage, share, seen=seen):
            seen += tmp_path.glob(".fraudsieve-*")

        score_files(model, paths, tmp_path / "b.csv", progress=look)
        assert bool(seen) == streams
