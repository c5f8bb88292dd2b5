from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fraudsieve.features import history as history_module
from fraudsieve.schema.records import FAILED, LABEL, LABEL_TIME, TIME, Event
from fraudsieve.schema.times import DAY, HOUR, SECOND
from tests.features.reference import Row, history_features
from tests.features.traffic import START, featurizer, frame, run, traffic

seeds = st.integers(0, 10**6)
quick = settings(max_examples=8, deadline=None, derandomize=True, database=None)


def assert_equals_reference(engine, rows, actual):
    columns = [i for i, recipe in enumerate(engine.plan.recipes) if recipe.kind is not None]
    expected = np.array(history_features(engine.spec, engine.plan, rows), float)
    for place, column in enumerate(columns):
        name = engine.features[column].name
        # A deviation comes from exact sums by one subtraction, which loses digits beside the cap.
        slack = 0.5 if "deviation" in name else 1e-6
        assert_allclose(actual[:, column], expected[:, place], 1e-6, slack, err_msg=name)


def column(engine, matrix, name):
    return matrix[:, [feature.name for feature in engine.features].index(name)]


def payment(time, amount=10.0, payer="a", **facts):
    return Row(START + time, {"payer": payer, "payee": "z", "city": "x", "amount": amount}, **facts)


@quick
@given(seeds, st.sampled_from(["0", "1d", "7d"]))
def test_a_file_equals_the_reference(seed, delay):
    engine, rows = featurizer(label_delay=delay), traffic(seed)
    assert_equals_reference(engine, rows, engine.matrix(frame(rows)))


@quick
@given(seeds, st.sampled_from([None, "arrived"]))
def test_live_disorder_and_corrections_equal_the_reference(seed, label_time):
    engine, rows = featurizer(label_time=label_time), traffic(seed, disorder=True, changes=True)
    assert_equals_reference(engine, rows, run(engine, rows))


@quick
@given(seeds)
def test_labels_count_from_their_arrival_time(seed):
    engine, rows = featurizer(label_time="arrived"), traffic(seed)
    waits = np.random.default_rng(seed).choice([0, HOUR, 3 * DAY, 20 * DAY], len(rows))
    arrivals = [row.time + int(wait) for row, wait in zip(rows, waits, strict=True)]
    actual = engine.matrix(frame(rows).with_columns(pl.Series(LABEL_TIME, arrivals)))
    for position, (row, arrival) in enumerate(zip(list(rows), arrivals, strict=True)):
        if row.label is not None and row.label >= 0:
            before = max(position + 1, sum(other.time < arrival for other in rows))
            rows[position] = replace(row, label=None, changes=((before, "label", row.label),))
    assert_equals_reference(engine, rows, actual)


@quick
@given(seeds, st.sets(st.integers(1, 119)))
def test_one_pass_equals_any_cutting_into_batches(seed, cuts):
    engine, rows = featurizer(steps=3), traffic(seed, disorder=True, changes=True)
    assert_array_equal(run(engine, rows), run(engine, rows, sorted(cuts)))


@quick
@given(seeds)
def test_one_event_at_a_time_equals_a_frame(seed):
    engine, rows = featurizer(steps=2, timezone="Europe/Paris"), traffic(seed, disorder=True)
    history, write = engine.history(), engine.encoder.packer()
    cells, out = np.zeros((1, engine.encoder.width), np.int64), np.zeros((1, engine.width), "f4")
    expected = engine.matrix(frame(rows).with_columns(pl.lit(None, pl.Int16).alias(LABEL)))
    for row, features in zip(rows, expected, strict=True):
        write(Event(None, row.time, list(row.values.values()), row.failed), 0, cells.data, 0)
        history.add_one(cells, cells.view(np.float64), out)
        assert_array_equal(out[0], features)


@quick
@given(seeds, st.integers(1, 119))
def test_later_rows_and_labels_not_yet_due_change_nothing(seed, cut):
    engine, rows = featurizer(steps=2), traffic(seed)
    now, last = rows[cut - 1].time, cut - 1
    changed = [replace(r, label=1) if r.time > now - 7 * DAY else r for r in rows[:cut]]
    changed[last] = replace(changed[last], failed=not changed[last].failed)
    changed += [replace(row, time=row.time - START + now) for row in traffic(seed + 1, 30)]
    assert_array_equal(engine.matrix(frame(rows))[:cut], engine.matrix(frame(changed))[:cut])


@quick
@given(seeds)
def test_a_replay_begun_one_horizon_earlier_is_the_same(seed):
    engine, rows = featurizer(steps=2), traffic(seed, 300)
    first = next(i for i, row in enumerate(rows) if row.time > rows[-30].time - 90 * DAY)
    assert first > 0
    assert_array_equal(engine.matrix(frame(rows))[-30:], engine.matrix(frame(rows[first:]))[-30:])


@quick
@given(seeds)
def test_dropping_old_events_changes_nothing(seed):
    engine, rows = featurizer(steps=2), traffic(seed, 400, disorder=True, changes=True)
    whole = run(engine, rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(history_module, "_LEAST_CAPACITY", 16)
        assert_array_equal(run(engine, rows, range(1, 400)), whole)


@quick
@given(seeds)
def test_returning_to_a_mark_forgets_what_came_after(seed):
    engine, rows = featurizer(steps=2), frame(traffic(seed, disorder=True))
    history = engine.history()
    engine.absorb(history, rows[:60])
    mark = history.mark()
    engine.absorb(history, frame(traffic(seed + 1, 200, disorder=True))[50:])
    assert history.return_to(mark)
    ((_, after),) = engine.stream(history, rows[60:])
    assert_array_equal(after, engine.matrix(rows)[60:])


@quick
@given(seeds)
def test_computing_only_some_features_gives_the_same_values(seed):
    engine, rows = featurizer(steps=2), frame(traffic(seed))
    wanted = np.random.default_rng(seed).random(engine.width) < 0.04
    assert_array_equal(engine.only(wanted).matrix(rows)[:, wanted], engine.matrix(rows)[:, wanted])


def test_a_huge_amount_leaves_no_trace_once_out_of_the_window():
    engine = featurizer()
    rows = [payment(0, 1e17), payment(1, 0.1), payment(2, 0.3), payment(HOUR, 1.0)]
    last = engine.matrix(frame(rows))[-1:]
    assert column(engine, last, "payer_sum_1h") == np.float32(0.4)
    assert column(engine, last, "payer_deviation_1h") == np.float32(0.1)


def test_one_wrong_time_neither_ages_history_nor_pins_the_entity():
    engine = featurizer()
    rows = [payment(minute * 60 * SECOND) for minute in range(12)]
    rows[10] = payment(5000 * DAY)
    rows.append(payment(2 * HOUR))
    out = run(engine, rows)
    assert column(engine, out, "payer_count_1h")[-2:].tolist() == [11, 0]
    assert column(engine, out, "payer_count_1d")[-1] == 12


def test_a_very_busy_entity_among_many_quiet_ones():
    count = 60_000
    random = np.random.default_rng(0)
    times = START + np.cumsum(random.integers(0, 600, count)) * SECOND
    amounts = random.integers(1, 10**6, count) / 100
    busy = random.random(count) < 0.7
    records = frame([payment(0)] * count).with_columns(
        pl.Series(TIME, times),
        pl.Series("amount", amounts),
        pl.Series("payer", np.where(busy, -1, np.arange(count))).cast(pl.String),
        pl.lit(False).alias(FAILED),
    )
    engine = featurizer()
    history = engine.history()
    out = np.concatenate([chunk.copy() for _, chunk in engine.stream(history, records)])
    assert history.dropped > 0
    for row in np.flatnonzero(busy)[100::2000]:
        inside = amounts[:row][busy[:row] & (times[:row] > times[row] - 30 * DAY)]
        expected = {"count": len(inside), "maximum": inside.max(), "deviation": inside.std()}
        for name, value in expected.items():
            assert column(engine, out, f"payer_{name}_30d")[row] == pytest.approx(value, rel=1e-6)


def test_the_row_itself_in_the_spec_zone():
    engine = featurizer(timezone="Asia/Kolkata")
    out = engine.matrix(frame([payment(20 * HOUR, -12.34)]))  # Friday 4 October 2024 in UTC
    own = {name: column(engine, out, name)[0] for name in ("hour", "weekday", "fraction_amount")}
    assert own == {"hour": 1, "weekday": 5, "fraction_amount": np.float32(0.34)}


def test_a_sequence_holds_earlier_events_own_fields_and_gaps():
    engine = featurizer(steps=3)
    rows = [
        payment(0, 1.0),
        payment(SECOND, 7.0, "b"),
        payment(2 * SECOND, 2.0),
        payment(HOUR, 3.0),
    ]
    last = engine.matrix(frame(rows))[-1:]
    back = [
        [column(engine, last, f"payer_back{n}_{f}")[0] for f in ("gap", "amount")]
        for n in (1, 2, 3)
    ]
    assert_array_equal(back, [[3598, 2], [3600, 1], [np.nan, np.nan]])


def test_every_feature_has_words_for_every_value():
    engine, records = featurizer(steps=1, label_time="arrived"), frame(traffic(5))
    values = records.select(engine.spec.fields).rows()
    for row, own in zip(engine.matrix(records).tolist(), values, strict=True):
        for phrase, value in zip(engine.phrases, row, strict=True):
            assert not {"nan", "None", "inf"} & set(phrase(value, list(own)).split())
    assert len({feature.name for feature in engine.features}) == engine.width
