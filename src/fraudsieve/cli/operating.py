"""monitor, retrain, shadow and promote."""

import os
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from fraudsieve.cli.flags import AddCommand, command
from fraudsieve.cli.serving import add_store, who
from fraudsieve.schema.times import to_datetime

if TYPE_CHECKING:
    from fraudsieve.operations.monitor import Monitoring

_SHIFTS_SHOWN, _NICENESS = 8, 10


def declare(add: AddCommand) -> None:
    parser = add_store(command(add, "monitor", monitor))
    parser.add_argument("--days", type=float, metavar="N", help="for drift (default: 7)")
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")

    parser = add_store(command(add, "retrain", retrain))
    parser.add_argument("files", nargs="*", metavar="FILE", help="the original history")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL_DIR")
    parser.add_argument("--model", metavar="NAME", help="default: the serving model's kind")
    parser.add_argument("--promote", action="store_true", help="have it serve if it is no worse")

    parser = add_store(command(add, "shadow", shadow))
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("model_dir", nargs="?", type=Path, metavar="MODEL_DIR")
    choice.add_argument("--stop", action="store_true", help="take the model out of shadow")
    choice.add_argument("--json", action="store_true", help="print every figure as JSON")

    add_store(command(add, "promote", promote))


def monitor(given: Namespace) -> int:
    """Report drift, precision and recall; exit 1 if there is an alarm."""
    from fraudsieve.ledger.ledger import Ledger
    from fraudsieve.ledger.records import to_json
    from fraudsieve.operations import monitor

    with Ledger(given.store) as ledger:
        found = monitor.monitor(ledger, days=monitor.DAYS if given.days is None else given.days)
    if given.json:
        print(to_json(found))
    else:
        _show_monitoring(found)
    return 1 if found.alarms else 0


def _show_monitoring(found: "Monitoring") -> None:
    from fraudsieve.cli import screen
    from fraudsieve.operations.drift import FEWEST

    if drift := found.drift:
        screen.say(f"Drift of {drift.rows:,} decisions of the model {found.model}", "bold")
        shifts = [
            (one.title, f"{one.index:.3f}", "none" if one.limit is None else f"{one.limit:.3f}")
            for one in (drift.score, *drift.features[:_SHIFTS_SHOWN])
        ]
        screen.show_table(("feature", "stability index", "alarm above"), shifts)
    else:
        screen.say(f"Drift is measured once the model {found.model} has made {FEWEST} decisions.")
    periods = [
        (
            f"{to_datetime(p.start):%Y-%m-%d} to {to_datetime(p.end):%Y-%m-%d}",
            *(f"{count:,}" for count in (p.decisions, p.caught, p.missed, p.good, p.unknown)),
            p.precision or "undefined",
            p.recall or ("undefined" if p.mature else "too early"),
        )
        for p in found.periods
    ]
    if periods:
        counts = ("decisions", "caught", "missed", "good stopped", "no verdict")
        screen.show_table(("period", *counts, "precision", "recall"), periods)
    for alarm in found.alarms:
        screen.say(alarm.message, "bold red")
    if not found.alarms:
        screen.say("No alarm.")


def retrain(given: Namespace) -> int:
    """Train the next model on the ledger, compare it with the serving one, and put it in shadow.

    With --promote it serves instead if it is no worse; if not, the exit status is 1.
    """
    if hasattr(os, "nice"):
        os.nice(_NICENESS)  # before any library starts its threads, which inherit it
    from fraudsieve.cli import screen
    from fraudsieve.engine.changes import takeover
    from fraudsieve.ledger.ledger import Ledger
    from fraudsieve.model.directory import check_destination
    from fraudsieve.operations import retrain

    check_destination(given.out)
    with Ledger(given.store) as ledger:
        with screen.progress_bar() as progress:
            files = given.files or None
            done = retrain.retrain(ledger, files, kind=given.model, progress=progress)
            done.model.save(given.out)
        for line in done.model.card.notes:
            screen.say(line)
        for line in done.sentences():
            screen.say(line, "bold")
        screen.say(f"Saved the model {done.model.version} in {given.out}.")
        if retrain.install(ledger, done, promote=given.promote, who=who()):
            screen.say(takeover(ledger))
            return 0
    screen.say(
        "It is in shadow: `fraudsieve shadow` compares it on new traffic, and "
        "`fraudsieve promote` has it serve."
    )
    return 1 if given.promote else 0


def shadow(given: Namespace) -> None:
    """Compare the model in shadow with the serving one, or put MODEL_DIR in shadow."""
    from fraudsieve.cli import screen
    from fraudsieve.ledger.ledger import Ledger
    from fraudsieve.ledger.records import to_json
    from fraudsieve.model.model import load
    from fraudsieve.operations import shadow

    with Ledger(given.store) as ledger:
        if given.model_dir:
            model = load(given.model_dir)
            shadow.start(ledger, model, who())
            print(f"The model {model.version} is in shadow.")
        elif given.stop:
            shadow.stop(ledger, who())
            print("No model is in shadow now.")
        elif given.json:
            print(to_json(shadow.shadow(ledger, most_replayed=None)))
        else:
            screen.say("\n".join(shadow.shadow(ledger, most_replayed=None).sentences()))


def promote(given: Namespace) -> None:
    """Switch the servers on a ledger to the model in shadow, without dropping a request."""
    from fraudsieve.engine.changes import stage, takeover
    from fraudsieve.ledger.ledger import Ledger
    from fraudsieve.operations.shadow import candidate

    with Ledger(given.store) as ledger:
        stage(ledger, candidate(ledger), who())
        print(takeover(ledger))
