"""What commands print. Users' text is never read as markup or as terminal codes."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fraudsieve.schema.progress import Progress, silent
from fraudsieve.schema.spec import Spec

if TYPE_CHECKING:
    from fraudsieve.evaluation.assessment import Assessment
    from fraudsieve.model.model import Model

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def _plain(value: object, style: str = "") -> Text:
    return Text(_CONTROL.sub(" ", str(value)), style)


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else 160)


def say(line: str = "", style: str = "") -> None:
    _console().print(_plain(line, style), soft_wrap=True)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in headings:
        table.add_column(_plain(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(_plain, row))
    _console().print(table)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar on a terminal, gone when the work is done; nothing in a pipe or a log."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich.progress import BarColumn, SpinnerColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bar

    title = TextColumn("{task.description}", markup=False)
    columns = (SpinnerColumn(), title, BarColumn(), TimeElapsedColumn())
    with Bar(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda stage, share: bar.update(task, description=stage, completed=min(share, 0.999))


def show_roles(spec: Spec) -> None:
    by_role: dict[str, list[str]] = {}
    for role in (
        "label",
        "time",
        "label_time",
        "amount",
        "currency",
        "id",
        "status",
        "sender",
        "receiver",
    ):
        if name := getattr(spec, role):
            by_role[role.replace("_", " ")] = [name]
    by_role |= {"entity": list(spec.entity), "text": list(spec.text)}
    named = {name for names in by_role.values() for name in names}
    for kind in ("key", "category", "number", "time"):
        others = [name for name in spec.of_kind(kind) if name not in named]
        by_role["other time" if kind == "time" else kind] = others
    rows = [(role, ", ".join(names)) for role, names in by_role.items() if names]
    if spec.classes:
        order = " < " if spec.ordered else ", "
        rows.insert(
            1, ("classes", f"{spec.classes[0]} (normal){order}{order.join(spec.classes[1:])}")
        )
    rows += [("left out", f"{name}: {spec.columns[name].why}") for name in spec.of_kind("unused")]
    show_table(("role", "columns"), rows)


def show_assessment(assessment: "Assessment", stopped: "Assessment | None" = None) -> None:
    for line in assessment.verdict():
        say(line)
    headings = ["figure", "value (95% interval)"]
    rows = [[name, estimate or "undefined"] for name, estimate in assessment.figures()]
    if stopped:
        headings.append("if labels stopped coming")
        for row, (_, estimate) in zip(rows, stopped.figures(), strict=True):
            row.append(estimate or "undefined")
    show_table(headings, rows)


def show_training(model: "Model") -> None:
    card = model.card
    show_roles(model.spec)
    for name, evidence in card.doubts.items():
        say(f"Is {name} known at decision time? {evidence} If not, pass --drop.", "bold yellow")
    for cause, count in card.set_aside.items():
        say(f"Set aside {count:,} row{'s' * (count > 1)} in set_aside.csv: {cause}.", "yellow")
    for note in card.notes:
        say(note)
    say(f"Split: {card.split}")
    say(f"Policy: {card.policy}")
    if model.test:
        say(f"\nOn {model.test.rows:,} test rows", "bold")
        show_assessment(model.test, model.description.stopped)
