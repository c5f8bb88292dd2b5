"""move, archive and erase."""

from argparse import Namespace
from pathlib import Path

from fraudsieve.cli.flags import AddCommand, command
from fraudsieve.cli.serving import add_store, who
from fraudsieve.schema.times import date_flag


def declare(add: AddCommand) -> None:
    parser = add_store(command(add, "move", move))
    parser.add_argument("--to", required=True, metavar="postgresql://...", help="an empty database")

    parser = add_store(command(add, "archive", archive))
    parser.add_argument("--before", required=True, metavar="DATE", help="keep this date and later")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE.parquet")

    parser = add_store(command(add, "erase", erase))
    parser.add_argument("field", metavar="COL", help="the column that names customers")
    parser.add_argument("value", metavar="VALUE", help="the customer")
    parser.add_argument("--dry-run", action="store_true", help="only count what would be erased")


def move(given: Namespace) -> None:
    """Move a SQLite ledger to PostgreSQL. The file can only be read afterwards."""
    from fraudsieve.cli import screen
    from fraudsieve.operations.move import move

    with screen.progress_bar() as progress:
        counts = move(given.store, given.to, progress)
    screen.say(
        f"Moved {sum(counts.values()):,} rows in {len(counts)} tables. Serve with the new --store, "
        f"and delete {given.store} when you no longer need it."
    )


def archive(given: Namespace) -> None:
    """Move old transactions from a ledger to a Parquet file, but none that a model still needs."""
    from fraudsieve.cli import screen
    from fraudsieve.engine.changes import serving_model
    from fraudsieve.ledger.ledger import Ledger
    from fraudsieve.operations.archive import archive

    with Ledger(given.store) as ledger, screen.progress_bar() as progress:
        before = date_flag(given.before, "--before", serving_model(ledger).spec.timezone)
        count = archive(ledger, before, given.out, who(), progress)
    screen.say(
        f"Archived {count:,} transactions to {given.out}. Any that a model still needs were kept."
        if count
        else f"Nothing was archived: no transaction is both from before {given.before} and too "
        "old for the models to need."
    )


def erase(given: Namespace) -> None:
    """Erase one customer's transactions, decisions, labels and places on lists, for good."""
    from fraudsieve.cli import screen
    from fraudsieve.ledger.ledger import Ledger
    from fraudsieve.operations.erase import erase

    with Ledger(given.store) as ledger, screen.progress_bar() as progress:
        found = erase(ledger, given.field, given.value, who(), progress, dry_run=given.dry_run)
    screen.say(
        f"{'Would erase' if given.dry_run else 'Erased'} {found.events:,} transactions and "
        f"{found.listings:,} changes of lists. Model directories, archives and backups are not "
        "touched."
    )
    for name in found.rules:
        screen.say(f'The rule "{name}" has this value in its text, which stays.', "yellow")
