"""train, score and evaluate."""

from argparse import Namespace
from pathlib import Path

from fraudsieve.cli.flags import (
    AddCommand,
    add_files,
    add_model,
    add_training_flags,
    command,
    training_flags,
)
from fraudsieve.schema.errors import InputError


def declare(add: AddCommand) -> None:
    parser = command(add, "train", train)
    parser.usage = "%(prog)s FILE... --label COL [flags] --out MODEL_DIR"
    add_files(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL_DIR")
    add_training_flags(parser)

    parser = command(add, "score", score)
    add_model(parser)
    add_files(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=".csv or .parquet")
    rules = parser.add_mutually_exclusive_group()
    rules.add_argument("--rules", type=Path, metavar="FILE", help="apply its rules and lists")
    rules.add_argument("--store", metavar="LEDGER", help="apply its rules, lists and thresholds")

    parser = command(add, "evaluate", evaluate)
    add_model(parser)
    add_files(parser)
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")


def train(given: Namespace) -> None:
    """Train a model on past transactions.

    Most tables need only --label. Other roles are inferred, printed, and saved in
    MODEL_DIR/spec.toml; `none` says that no column has a role.
    """
    from fraudsieve.cli import screen
    from fraudsieve.model.directory import REPORT, check_destination
    from fraudsieve.training import pipeline

    check_destination(given.out)
    with screen.progress_bar() as progress:
        flags = training_flags(given)
        model = pipeline.train(given.files, spec=given.spec, progress=progress, **flags)
        progress("Saving", 0)
        model.save(given.out)
    screen.show_training(model)
    screen.say(f"Saved the model in {given.out}. Its report is {given.out / REPORT}.")


def score(given: Namespace) -> None:
    """Write a score, an action and reasons for each row."""
    from fraudsieve.cli import screen
    from fraudsieve.model.directory import is_model_file
    from fraudsieve.model.model import load
    from fraudsieve.model.streaming import score_files
    from fraudsieve.tables import check_output

    check_output(given.out)
    if given.out.resolve() in [Path(file).resolve() for file in given.files]:
        raise InputError(f"{given.out} is an input too, and would be lost; choose another --out.")
    if is_model_file(given.out):
        raise InputError(f"{given.out} is a part of a model; choose another --out.")
    with screen.progress_bar() as progress:
        model, rulebook = load(given.model_dir), None
        if given.rules or given.store:
            from fraudsieve.operations.rulefile import governed

            model, rulebook = governed(model, given.rules, given.store)
        outcome = score_files(model, given.files, given.out, rulebook, progress)
    for note in outcome.notes:
        screen.say(note)
    for cause, count in outcome.causes.items():
        screen.say(
            f"Sent {count:,} unreadable row{'s' * (count > 1)} to review: {cause}.", "yellow"
        )
    counts = ", ".join(f"{rows:,} {action}" for action, rows in outcome.actions.items())
    screen.say(f"Wrote {sum(outcome.actions.values()):,} rows to {given.out}: {counts}.")


def evaluate(given: Namespace) -> None:
    """Measure a model on labelled rows."""
    import msgspec

    from fraudsieve.cli import screen
    from fraudsieve.model import scoring
    from fraudsieve.model.model import load
    from fraudsieve.tables import read

    with screen.progress_bar() as progress:
        model = load(given.model_dir)
        table = read(given.files, model.spec)
        assessment = scoring.evaluate(model, table, progress)
    if given.json:
        print(msgspec.json.encode(assessment).decode())
        return
    for note in scoring.caveats(model, table):
        screen.say(note, "yellow")
    screen.show_assessment(assessment)
