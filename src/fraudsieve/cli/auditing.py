"""audit and keys."""

from argparse import Namespace
from pathlib import Path

from fraudsieve.cli.flags import AddCommand, command
from fraudsieve.cli.serving import add_store
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.times import date_flag, to_datetime

_SHOWN = 20


def declare(add: AddCommand) -> None:
    parser = add_store(command(add, "audit", audit))
    parser.add_argument("--out", type=Path, metavar="FILE", help="also export the decisions")
    parser.add_argument("--since", metavar="DATE", help="export from this date on")
    parser.add_argument("--until", metavar="DATE", help="export up to, but without, this date")

    group = add("keys", help="Add, list and revoke API keys")
    add = group.add_subparsers(required=True, metavar="COMMAND").add_parser
    parser = add_store(command(add, "add", add_key))
    parser.add_argument("name", metavar="NAME")
    roles = "service (default) decides, labels and reads; labeller labels and reads; reader reads"
    parser.add_argument("--role", default="service", help=roles)
    add_store(command(add, "list", list_keys))
    add_store(command(add, "revoke", revoke_key)).add_argument("name", metavar="NAME")


def audit(given: Namespace) -> int:
    """Replay a ledger and confirm that every stored decision is reproduced.

    Exits with 1 if any differs. Those that lack erased or archived events are named apart.
    """
    from fraudsieve.cli import screen
    from fraudsieve.engine.changes import serving_model
    from fraudsieve.ledger.ledger import Ledger
    from fraudsieve.operations import audit, export
    from fraudsieve.tables import check_output

    if given.out:
        check_output(given.out)
    elif given.since or given.until:
        raise InputError("--since and --until choose what is exported; pass --out FILE too.")
    with Ledger(given.store) as ledger, screen.progress_bar() as progress:
        zone = serving_model(ledger).spec.timezone
        since, until = (
            date_flag(text, flag, zone) if text else None
            for text, flag in ((given.since, "--since"), (given.until, "--until"))
        )
        result = audit.audit(ledger, progress)
        if given.out:
            count = export.export(ledger, given.out, since, until, result.unverifiable)
    total = result.reproduced + result.different + len(result.unverifiable)
    screen.say(f"Reproduced {result.reproduced:,} of {total:,} decisions.")
    for identity, difference in list(result.differences.items())[:_SHOWN]:
        screen.say(f"  {identity}: {difference}", "red")
    if doubts := result.unverifiable:
        more = "" if given.out or len(doubts) <= _SHOWN else "; --out FILE names them all"
        screen.say(f"{len(doubts):,} cannot be verified, as events were erased or archived{more}:")
        for identity, doubt in list(doubts.items())[:_SHOWN]:
            screen.say(f"  {identity}: {doubt}", "yellow")
    if given.out:
        screen.say(f"Wrote {count:,} decisions to {given.out}.")
    return 1 if result.different else 0


def add_key(given: Namespace) -> None:
    """Make a key and print it. Only its hash is stored."""
    from fraudsieve.ledger import keys
    from fraudsieve.ledger.ledger import Ledger

    with Ledger(given.store) as ledger:
        print(keys.add_key(ledger, given.name, given.role))


def list_keys(given: Namespace) -> None:
    """Show each key's name and role."""
    from fraudsieve.cli import screen
    from fraudsieve.ledger import keys
    from fraudsieve.ledger.ledger import Ledger

    def day(time: int | None) -> str:
        return f"{to_datetime(time):%Y-%m-%d %H:%M} UTC" if time else ""

    with Ledger(given.store) as ledger:
        rows = [(k.name, k.role, day(k.created), day(k.revoked)) for k in keys.all_keys(ledger)]
    screen.show_table(("name", "role", "made", "revoked"), rows)


def revoke_key(given: Namespace) -> None:
    """Revoke a key. Running servers refuse it within two seconds."""
    from fraudsieve.ledger import keys
    from fraudsieve.ledger.ledger import Ledger

    with Ledger(given.store) as ledger:
        keys.revoke_key(ledger, given.name)
    print(f"Revoked the key {given.name}.")
