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
from fraudsieve.schema.records import ACTIONS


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
    from fraudsieve.model import scoring
    from fraudsieve.model.model import load
    from fraudsieve.tables import check_output, read, write

    check_output(given.out)
    if given.out.resolve() in [Path(file).resolve() for file in given.files]:
        raise InputError(f"{given.out} is an input too, and would be lost; choose another --out.")
    with screen.progress_bar() as progress:
        model = load(given.model_dir)
        progress("Reading", 0)
        table = read(given.files, model.spec)
        scores = scoring.score(model, table, progress)
        write(scores, given.out)
    for note in table.notes:
        screen.say(note)
    for cause, count in table.causes().items():
        screen.say(
            f"Sent {count:,} unreadable row{'s' * (count > 1)} to review: {cause}.", "yellow"
        )
    counts = ", ".join(f"{(scores['action'] == action).sum():,} {action}" for action in ACTIONS)
    screen.say(f"Wrote {len(scores):,} rows to {given.out}: {counts}.")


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
