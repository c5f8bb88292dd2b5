"""What each history feature means, written slowly and obviously."""

import math
import statistics
from dataclasses import dataclass, replace

from fraudsieve.schema.records import NORMAL, UNLABELLED
from fraudsieve.schema.times import DAY, SECOND

NAN = math.nan


@dataclass(frozen=True)
class Row:
    """`changes` lists (position, field, value): what the log learns just before that position."""

    time: int
    values: dict
    label: int | None = None
    failed: bool | None = None
    blocked: bool = False
    changes: tuple = ()


def seen_from(row, position):
    for before, field, value in row.changes:
        if before <= position:
            row = replace(row, **{field: value})
    return row


def dated(rows):
    """Each row's time as the log believes it once the last of them has arrived."""
    times, clock = [], -math.inf
    for position, row in enumerate(rows):
        for recent in range(max(position - 4, 0), position):
            if times[recent] > max(clock, row.time) + DAY:
                times[recent] = max(clock, row.time)
        last_nine = [-math.inf] * 9 + [earlier.time for earlier in rows[: position + 1]]
        clock = max(clock, statistics.median(last_nine[-9:]))
        times.append(max(row.time, clock - 7 * DAY))
    return times


def ratio(above, below):
    return above / below if below else NAN


def mean(amounts):
    return statistics.fmean(amounts) if amounts else NAN


def deviation(amounts):
    return statistics.pstdev(amounts) if amounts else NAN


def zscore(amount, amounts):
    return (amount - mean(amounts)) / max(deviation(amounts), 1) if len(amounts) > 1 else NAN


def verdict(row):
    if row.label == UNLABELLED or (row.label is None and (row.failed or row.blocked)):
        return None
    return "clean" if row.label in (None, NORMAL) else "fraud"


def units(spec, row):
    amount = row.values[spec.amount]
    if amount is None:
        return NAN
    return max(-spec.amount_cap, min(spec.amount_cap, round(amount * spec.amount_scale)))


def entity_past(spec, kind, side, rows):
    """The last row's time for its entity, and the (time, row, side) of what that entity did."""

    def key(row, of_side):
        parts = [kind.parts[of_side]] if kind.accounts else kind.parts
        return tuple(row.values[part] for part in parts)

    mine, position, times = key(rows[-1], side), len(rows) - 1, dated(rows)
    if None in mine:
        return None, None
    past, latest = [], -math.inf
    for row, time in zip(rows[:-1], times, strict=False):
        for of_side in range(2 if kind.accounts else 1):
            if key(row, of_side) == mine:
                latest = max(latest, time)
                past.append((latest, seen_from(row, position), of_side))
    now = max(latest, times[-1])
    return now, [entry for entry in past if entry[0] > now - spec.horizon_span]


def measures(spec, kind, side, rows):
    """Every measure of the last row, as {(measure, window or paired field): value}."""
    now, past = entity_past(spec, kind, side, rows)
    if past is None:
        return {}
    scale, amount = spec.amount_scale, units(spec, rows[-1])

    def amounts(entries):
        return [units(spec, row) for _, row, _ in entries if not math.isnan(units(spec, row))]

    def since(entries, place=-1):
        return (now - entries[place][0]) / SECOND if entries else NAN

    def last_amount(entries):
        return units(spec, entries[-1][1]) if entries else NAN

    matured = [entry for entry in past if entry[0] <= now - spec.delay and verdict(entry[1])]
    good = amounts(entry for entry in matured if verdict(entry[1]) == "clean")
    visible = past if spec.label_time else matured
    frauds = [entry for entry in visible if verdict(entry[1]) == "fraud"]
    letters = "".join(verdict(row)[0] for _, row, _ in matured)
    run = len(letters) - len(letters.rstrip("f"))
    moved = [entry for entry in past if not entry[1].failed]
    credits = [entry for entry in moved if entry[2] == 1]
    last_ten = amounts(past[-10:])
    plain = {
        "LAST_MEAN": mean(last_ten) / scale,
        "LAST_DEVIATION": deviation(last_ten) / scale,
        "OVER_LAST_MEAN": ratio(amount, mean(last_ten)),
        "OVER_PREVIOUS": ratio(amount, last_amount(past)),
        "SINCE_PREVIOUS": since(past),
        "AGE": since(past, 0),
        "EVENTS": len(past),
        "YOUNG_FRAUDS": sum(time > now - spec.delay for time, _, _ in frauds),
        "SINCE_FRAUD": since(frauds),
        "FRAUD_AMOUNT": last_amount(frauds) / scale,
        "RUN_LENGTH": run,
        "RUN_AGE": since(matured, -run) if run else NAN,
        "CLEAN_SINCE": len(letters) - len(letters.rstrip("c")),
        "SINCE_CLEAN": since([entry for entry in matured if verdict(entry[1]) == "clean"]),
        "OVER_GOOD": ratio(amount, mean(good)),
        "GOOD_ZSCORE": zscore(amount, good),
        "SINCE_CREDIT": since(credits),
        "OVER_CREDIT": ratio(amount, last_amount(credits)),
    }
    found = {(name, 0): value for name, value in plain.items()}
    for window, span in enumerate(spec.window_spans):
        inside = [entry for entry in past if entry[0] > now - span]
        sums = amounts(inside)
        outcomes = [row.failed for _, row, _ in inside if row.failed is not None]
        settled = [verdict(row) for time, row, _ in matured if time > now - spec.delay - span]
        inflow = sum(amounts(e for e in moved if e[0] > now - span and e[2] == 1))
        outflow = sum(amounts(e for e in moved if e[0] > now - span and e[2] == 0))
        windowed = {
            "COUNT": len(inside),
            "SUM": sum(sums) / scale,
            "MEAN": mean(sums) / scale,
            "DEVIATION": deviation(sums) / scale,
            "MAXIMUM": max(sums, default=NAN) / scale,
            "OVER_MEAN": ratio(amount, mean(sums)),
            "ZSCORE": zscore(amount, sums),
            "FAILURE_RATE": mean(outcomes),
            "KNOWN": len(settled),
            "FRAUDS": settled.count("fraud"),
            "FRAUD_RATE": ratio(settled.count("fraud"), len(settled)),
            "PEAK_OVER_GOOD": ratio(max(sums, default=NAN), mean(good)),
            "INFLOW": inflow / scale,
            "OUTFLOW": outflow / scale,
            "FLOW_RATIO": ratio(outflow + (0 if side else amount), inflow),
        }
        found |= {(name, window): value for name, value in windowed.items()}
    for field in kind.pairs:
        met, value = [row.values[field] for _, row, _ in past], rows[-1].values[field]
        found["NEW", field] = NAN if value is None else value not in met
        found["SEEN", field] = NAN if value is None else met.count(value)
        found["DISTINCT", field] = len(set(met) - {None})
    return found


def history_features(spec, plan, rows):
    """A list for each row, with a value for each recipe that has an entity."""
    matrix = []
    for stop in range(1, len(rows) + 1):
        found = {
            (number, side): measures(spec, kind, side, rows[:stop])
            for number, kind in enumerate(plan.kinds)
            for side in range(2 if kind.accounts else 1)
        }
        matrix.append(
            [
                found[r.kind, r.side][r.measure, r.field or r.window]
                if found[r.kind, r.side]
                else NAN
                for r in plan.recipes
                if r.kind is not None
            ]
        )
    return matrix
