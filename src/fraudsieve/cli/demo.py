"""demo and simulate."""

from argparse import Namespace
from pathlib import Path

from fraudsieve.cli.flags import AddCommand, command

_ROWS, _NEW_ROWS, _SHOWN = 60_000, 6_000, 8


def declare(add: AddCommand) -> None:
    parser = command(add, "demo", demo)
    parser.add_argument("--out", type=Path, default=Path("fraudsieve-demo"), metavar="DIR")
    parser.add_argument("--serve", action="store_true", help="serve the console on live traffic")
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="with --serve")

    parser = command(add, "simulate", simulate)
    parser.add_argument("--rows", type=int, required=True, metavar="N")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=".csv or .parquet")
    parser.add_argument("--days", type=int, default=120, metavar="N")
    parser.add_argument("--seed", type=int, default=0, metavar="N")


def demo(given: Namespace) -> None:
    """Train on a simulated mobile wallet, and show decisions on its new traffic."""
    if given.serve:
        _serve(given.port)
    else:
        _score(given.out)


def _serve(port: int) -> None:
    import tempfile

    from fraudsieve.cli import screen
    from fraudsieve.console import demo
    from fraudsieve.service.server import Settings, serve

    screen.say("Simulating a mobile wallet, training on its past, and deciding its last weeks.")
    with tempfile.TemporaryDirectory(prefix="fraudsieve-demo-") as folder:
        store = str(Path(folder, "ledger"))
        with screen.progress_bar() as progress:
            model, key, rehearsal = demo.prepare(store, progress)
        screen.say(f"Simulated traffic keeps coming. Ctrl-C stops it, and deletes {store}.")
        screen.say(f"An API key: {key}")
        with rehearsal.sending(port, key):
            serve(model, Settings(store, port=port), lambda line: screen.say(line, "bold"))


def _score(out: Path) -> None:
    import polars as pl

    from fraudsieve import simulate, train
    from fraudsieve.cli import screen
    from fraudsieve.tables import write

    past_file, new_file, model_dir = (out / name for name in ("past.csv", "new.csv", "model"))
    screen.say(
        f"Simulating {_ROWS:,} wallet transactions, and training on the earlier ones.", "bold"
    )
    traffic = simulate.simulate(_ROWS)
    new = traffic.tail(_NEW_ROWS)
    write(traffic.head(-_NEW_ROWS), past_file)
    write(new.drop("label"), new_file)
    with screen.progress_bar() as progress:
        model = train(past_file, label="label", progress=progress)
        model.save(model_dir)
        scores = model.score(new_file, progress=progress)
    write(scores, out / "scores.csv")
    screen.show_training(model)

    flagged = scores.with_columns(new["amount"], new["label"]).filter(pl.col("action") != "allow")
    screen.say(f"Flagged {len(flagged):,} of {_NEW_ROWS:,} new transactions. Some of them:", "bold")
    some = flagged.sort("score", descending=True).gather_every(len(flagged) // _SHOWN + 1)
    screen.show_table(
        ("id", "amount", "score", "action", "truth", "reasons"),
        (
            (identity, f"{amount:,}", f"{score:.2f}", action, truth, reasons.replace("; ", "\n"))
            for identity, amount, score, action, truth, reasons in some.select(
                "transaction_id", "amount", "score", "action", "label", "reasons"
            ).rows()
        ),
    )
    screen.say(f"The report is {model_dir / 'report.html'}. The same steps, for your own table:")
    screen.say(f"  fraudsieve train {past_file} --label label --out {model_dir}")
    screen.say(f"  fraudsieve score {model_dir} {new_file} --out scores.csv")


def simulate(given: Namespace) -> None:
    """Write simulated mobile-wallet transactions, labelled normal, suspicious or fraud."""
    from fraudsieve import simulate
    from fraudsieve.tables import check_output, write

    check_output(given.out)
    write(simulate.simulate(given.rows, given.seed, days=given.days), given.out)
    print(f"Wrote {given.rows:,} simulated transactions to {given.out}.")
