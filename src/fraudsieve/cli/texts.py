"""text normalize and text train."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from fraudsieve.cli.flags import AddCommand, command

if TYPE_CHECKING:
    import polars as pl


def declare(add: AddCommand) -> None:
    group = add("text", help="Normalise memos and descriptors")
    add = group.add_subparsers(required=True, metavar="COMMAND").add_parser
    normalizing, training = command(add, "normalize", normalize), command(add, "train", train)
    for parser, out in ((normalizing, "FILE"), (training, "DIR")):
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--column", required=True, metavar="COL", help="the column of text")
        parser.add_argument("--out", type=Path, required=True, metavar=out)
        parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    normalizing.add_argument("--text-model", type=Path, metavar="DIR", help="what text train wrote")
    normalizing.add_argument(
        "--date-order", choices=("dmy", "mdy"), default="dmy", help="how to read 03/02 (dmy)"
    )
    normalizing.add_argument(
        "--language", type=Path, action="append", metavar="FILE", help="a further language's rules"
    )
    training.add_argument("--encoder", metavar="NAME", help="the teacher's encoder, or its folder")
    training.add_argument("--seed", type=int, default=0, metavar="N")


def _read(given: Namespace) -> tuple["pl.DataFrame", "pl.Series"]:
    from fraudsieve.tables.names import matches, no_such_column
    from fraudsieve.tables.sources import read_to_rewrite

    table = read_to_rewrite(given.file, given.sheet)
    name = matches([given.column], table.columns).get(given.column)
    if name is None:
        raise no_such_column(str(given.file), given.column, table.columns, "for --column")
    return table, table[name].cast(str)


def normalize(given: Namespace) -> None:
    """Write the same table with one column's amounts, dates and abbreviations in one spelling."""
    from fraudsieve.tables import check_output, write
    from fraudsieve.text import Normalizer

    check_output(given.out)
    normalizer = Normalizer(
        given.text_model, date_order=given.date_order, languages=given.language or ()
    )
    table, texts = _read(given)
    written = texts.drop_nulls().unique()
    rewritten = texts.replace(written, [normalizer.normalize(text) for text in written])
    write(table.with_columns(rewritten), given.out)
    print(f"Wrote {len(table):,} rows to {given.out}; {(rewritten != texts).sum():,} changed.")


def train(given: Namespace) -> None:
    """Train a small tagger on your own unlabelled text, for use with --text-model."""
    from fraudsieve.cli import screen
    from fraudsieve.text import train_student

    texts = _read(given)[1].drop_nulls()
    chosen = {"encoder": given.encoder} if given.encoder else {}
    with screen.progress_bar() as progress:
        train_student(texts, given.out, seed=given.seed, progress=progress, **chosen)
    screen.say(f"Saved the text model in {given.out}.")
