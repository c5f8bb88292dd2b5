"""serve, and the commands that feed or change a ledger."""

import getpass
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from fraudsieve.cli.flags import AddCommand, add_files, add_model, command

if TYPE_CHECKING:
    from fraudsieve.ledger.ledger import Ledger
    from fraudsieve.model.model import Model

_STORE = "PATH|postgresql://..."


def declare(add: AddCommand) -> None:
    parser = command(add, "serve", serve)
    add_model(parser)
    parser.add_argument(
        "--host", default="127.0.0.1", metavar="H", help="default: this machine only"
    )
    parser.add_argument("--port", type=int, default=8000, metavar="N")
    parser.add_argument("--store", metavar=_STORE, help="the ledger (default: MODEL_DIR.ledger)")
    parser.add_argument("--workers", type=int, default=1, metavar="N", help="processes")
    parser.add_argument("--observe", action="store_true", help="record decisions, but allow all")

    parser = command(add, "ingest", ingest)
    add_model(parser)
    add_files(parser)
    parser.add_argument("--store", metavar=_STORE, help="the ledger (default: MODEL_DIR.ledger)")

    parser = add_store(command(add, "labels", labels))
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--id", metavar="COL", help="the file's column of transaction ids")
    parser.add_argument("--as", dest="label", metavar="CLASS", help="give every row this label")

    add_model(add_store(command(add, "deploy", deploy)))
    add_store(command(add, "rollback", rollback))


def add_store(parser: ArgumentParser) -> ArgumentParser:
    parser.add_argument("--store", required=True, metavar=_STORE, help="the ledger")
    return parser


def store_of(given: Namespace) -> str:
    """Beside the model directory, so that copying or replacing a model leaves its ledger alone."""
    folder = given.model_dir if given.model_dir.name else given.model_dir.resolve()
    return str(given.store or f"{folder}.ledger")


def who() -> str:
    """Who a change from the command line is recorded as."""
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):
        return "command line"


def serve(given: Namespace) -> None:
    """Serve decisions over HTTP, and the console for analysts."""
    from fraudsieve.model.model import load
    from fraudsieve.service import server

    settings = server.Settings(
        store_of(given), given.host, given.port, given.workers, given.observe
    )
    server.serve(load(given.model_dir), settings, lambda line: print(line, flush=True))


def ingest(given: Namespace) -> None:
    """Add the traffic between the export and going live to a ledger, without deciding it."""
    from fraudsieve.cli import screen
    from fraudsieve.engine.changes import check_known
    from fraudsieve.engine.engine import Engine
    from fraudsieve.model.model import load
    from fraudsieve.tables import read

    model, store = load(given.model_dir), store_of(given)
    check_known(store, model)
    with Engine(model, store) as engine:
        table = read(given.files, engine.model.spec)
        added = engine.ingest(table)
    for note in table.notes:
        screen.say(note)
    for cause, count in table.causes().items():
        screen.say(f"Left out {count:,} unreadable: {cause}.", "yellow")
    known = table.faults.null_count() - added
    screen.say(f"Added {added:,} transactions; {known:,} were on record, or beyond the horizon.")


def labels(given: Namespace) -> None:
    """Record labels or outcomes from a file, such as chargebacks, or correct earlier ones."""
    from fraudsieve.cli import screen
    from fraudsieve.ledger.ledger import Ledger
    from fraudsieve.operations.chargebacks import record_file

    with Ledger(given.store) as ledger:
        receipt = record_file(ledger, given.file, id_column=given.id, label=given.label, who=who())
    screen.say(f"Recorded {receipt.recorded:,} labels and outcomes.")
    if unknown := receipt.unknown:
        some = ", ".join(unknown[:10]) + ", ..." * (len(unknown) > 10)
        screen.say(
            f"The ledger has no transaction for {len(unknown):,} of the ids: {some}", "yellow"
        )


def deploy(given: Namespace) -> None:
    """Switch the servers on a ledger to another model, without dropping a request."""
    from fraudsieve.model.model import load

    _stage(given.store, lambda ledger: load(given.model_dir))


def rollback(given: Namespace) -> None:
    """Switch the servers on a ledger back to the model before the present one."""
    from fraudsieve.engine.changes import previous_model

    _stage(given.store, previous_model)


def _stage(store: str, choose: "Callable[[Ledger], Model]") -> None:
    from fraudsieve.engine.changes import stage, takeover
    from fraudsieve.ledger.ledger import Ledger

    with Ledger(store) as ledger:
        stage(ledger, choose(ledger), who())
        print(takeover(ledger))
