"""profile, compare and study."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from fraudsieve.cli.flags import (
    AddCommand,
    Run,
    add_files,
    add_training_flags,
    command,
    training_flags,
)


def declare(add: AddCommand) -> None:
    parser = _declare(add, "profile", profile)
    parser.add_argument("--show", action="append", metavar="COL", help="draw this column first")

    parser = _declare(add, "compare", compare)
    parser.add_argument(
        "--models",
        metavar="A,B",
        help="each perhaps with settings, as in boosted:depth=4 (default: logistic,boosted,forest)",
    )
    parser.add_argument("--folds", type=int, metavar="N", help="how many folds (default: 10)")
    parser.add_argument(
        "--by",
        metavar="FIGURE",
        help="what decides: ap (default), auc, recall-at-fpr, accuracy, balanced-accuracy, f1, "
        "macro-f1 or money",
    )
    parser.add_argument(
        "--cards", type=int, metavar="K", help="cards checked a day, for card precision (100)"
    )

    parser = _declare(add, "study", study)
    parser.add_argument(
        "--only",
        action="append",
        metavar="NAME",
        help="run this study: learning, parts, families, noise, imbalance, size, oversampling, "
        "importance, tsne, errors or segments (default: all)",
    )
    parser.add_argument(
        "--rows", type=int, metavar="N", help="the most rows in each part of the split (60000)"
    )
    parser.add_argument(
        "--segment", action="append", metavar="COL", help="give error rates by this column"
    )


def profile(given: Namespace) -> None:
    """Describe a table: its classes, blanks, distributions, correlations and leaks."""
    _run("profile", given, show=given.show)


def compare(given: Namespace) -> None:
    """Compare models on the same folds, with tests of significance.

    If it is interrupted, run the same command again: it goes on where it stopped.
    """
    _run("compare", given, models=given.models, folds=given.folds, by=given.by, cards=given.cards)


def study(given: Namespace) -> None:
    """Take one model apart and stress it: ablation, noise, imbalance, importance and errors."""
    only = [name.strip() for names in given.only or () for name in names.split(",")]
    _run("study", given, only=only, rows=given.rows, segment=given.segment)


def _declare(add: AddCommand, name: str, run: Run) -> ArgumentParser:
    parser = command(add, name, run)
    parser.usage = "%(prog)s FILE... [--label COL] [flags] --out DIR"
    add_files(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help=f"for {name}.html and {name}.json"
    )
    add_training_flags(parser)
    return parser


def _run(job: str, given: Namespace, **options: Any) -> None:
    from fraudsieve import studies
    from fraudsieve.cli import screen

    options = {name: value for name, value in options.items() if value is not None}
    with screen.progress_bar() as progress:
        options |= training_flags(given) | {"spec": given.spec, "progress": progress}
        document = getattr(studies, job)(given.files, given.out, **options)
    for place, line in enumerate(document.verdict):
        screen.say(line, "" if place else "bold")
    for name, evidence in document.doubts.items():
        screen.say(f"Is {name} known at decision time? {evidence}", "bold yellow")
    sections = document.sections.values()
    for note in [*document.notes, *(note for section in sections for note in section.notes)]:
        screen.say(note)
    for table in (table for section in sections for table in section.tables.values()):
        if table.summary:
            screen.say(f"\n{table.title}", "bold")
            screen.show_table([table.corner, *table.headings], table.lines())
    screen.say(f"Wrote {given.out / job}.html, and the same figures in {job}.json beside it.")
