from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudsieve.schema.records import TIME
from fraudsieve.schema.times import HOUR
from fraudsieve.tables.cells import Unreadable
from fraudsieve.tables.moments import Clock
from tests.tables.payments import learned, micros, payments

LAYOUTS = [
    "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S+05:30",
    "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%y", "%Y/%m/%d", "%d %b %Y", "%Y%m%d",
]  # fmt: skip


@pytest.mark.parametrize(
    "value",
    [
        "2024-01-31T14:05:00Z",
        "2024-01-31 15:05:00+01:00",
        "2024-01-31 09:05:00 -0500",
        "2024-01-31 06:05:00 PST",
        "31/01/2024 14:05",
        "1/31/24 2:05 PM",
        "31.01.2024, 14:05 Uhr",
        "31 janv. 2024 à 14h05",
        "31-JAN-24 02.05.00.000 PM",
        "31JAN2024:14:05:00",
        "January 31st, 2024 at 2:05 p.m.",
        "Wed, 31 Jan 2024 14:05:00 GMT",
        "Wed Jan 31 14:05:00 UTC 2024",
        "2024年1月31日 14:05",
        "20240131T140500",
        20240131140500,
        1706709900,
        "1706709900000",
        1706709900.0,
        1706709900000000000,
        datetime(2024, 1, 31, 14, 5),
    ],
)
def test_one_moment_in_many_forms(value):
    assert Clock().moment(value) == micros(2024, 1, 31, 14, 5)


@pytest.mark.parametrize(
    "value", ["soon", "2024-02-30", "01/02/2024", "9999-01-01T00:00:00", "12:30", 45, 1e25, True]
)
def test_what_is_no_time(value):
    with pytest.raises(Unreadable):
        Clock(bounded=True).moment(value)


def test_a_birth_may_precede_1970():
    assert Clock().moments(pl.Series(["1950-05-06"])).values[0] == micros(1950, 5, 6)


@pytest.mark.parametrize("step", [1, -1])
def test_a_sorted_table_passes_twice_through_the_repeated_hour(step):
    clocks = ["01:50", "02:10", "02:50", "02:10", "02:55", "03:10"][::step]
    frame = payments(6, time=lambda row: f"2024-10-27 {clocks[row]}")
    times = learned(frame, timezone="Europe/Paris").records[TIME][::step]
    midnight = micros(2024, 10, 27)
    assert [(time - midnight) * 60 // HOUR for time in times] == [-10, 10, 50, 70, 115, 130]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.datetimes(datetime(1960, 1, 1), datetime(2110, 1, 1))
        | st.sampled_from([datetime(2024, 10, 27, 2, 30), datetime(2024, 3, 31, 2, 30)]),
        min_size=1,
        max_size=4,
    ),
    st.lists(st.sampled_from(LAYOUTS), min_size=1, max_size=2),
    st.sampled_from(["dmy", "mdy", None]),
    st.sampled_from(["UTC", "Europe/Paris"]),
)
def test_a_column_reads_as_its_values_do(moments, layouts, order, zone):
    clock = Clock(zone, order, bounded=True)
    texts = [moment.strftime(layout) for moment in moments for layout in layouts]

    def alone(value):
        try:
            return clock.moment(value)
        except Unreadable:
            return None

    for values in (texts, moments, [(moment - moments[0]).total_seconds() for moment in moments]):
        padded = pl.Series(values + [None] * 20)
        assert clock.moments(padded).values[: len(values)].to_list() == list(map(alone, values))


def test_a_column_that_begins_in_the_year_00():
    times = Clock("UTC", "dmy", bounded=True).moments(pl.Series(["31/01/00", "01/02/00"])).values
    assert times.to_list() == [micros(2000, 1, 31), micros(2000, 2, 1)]
