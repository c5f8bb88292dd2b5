"""The command line. Each module declares its commands, and imports its work only when run."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from fraudsieve.cli import (
    auditing,
    demo,
    modelling,
    operating,
    rules,
    serving,
    studies,
    texts,
    upkeep,
    users,
)
from fraudsieve.schema.errors import InputError

_MODULES = (demo, modelling, studies, serving, rules, operating, auditing, users, upkeep, texts)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}; see `{self.prog} --help`.")


def main(arguments: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # collecting garbage at exit takes a quarter of a short run
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' text may not fit the locale
    parser = _Parser(
        prog="fraudsieve",
        description="From a table of past transactions to allow, review and block decisions.",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in _MODULES:
        module.declare(commands.add_parser)
    try:
        given = parser.parse_args(arguments)
        if "run" in given:
            return given.run(given) or 0
        print(_version() if given.version else parser.format_help())
    except InputError as error:
        print(f"fraudsieve: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


def _version() -> str:
    from importlib.metadata import version

    return f"fraudsieve {version('fraudsieve')}"
