"""Training's flags, made from their one declaration in the spec."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.spec import MODEL, Spec

AddCommand = Callable[..., argparse.ArgumentParser]
Run = Callable[[argparse.Namespace], int | None]

_FLAGS = {
    name: (hint.__origin__, hint.__metadata__[0])
    for name, hint in get_type_hints(Spec, include_extras=True).items()
    if hasattr(hint, "__metadata__")
}


def command(add: AddCommand, name: str, run: Run) -> argparse.ArgumentParser:
    """Declare a command. Its docstring is its help, and the first line of that its summary."""
    text = run.__doc__ or ""
    parser = add(
        name, help=text.partition("\n")[0].rstrip("."), description=text, allow_abbrev=False
    )
    parser.set_defaults(run=run)
    return parser


def add_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="CSV, Parquet, Excel or JSON Lines; or a folder"
    )


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model_dir", type=Path, metavar="MODEL_DIR", help="what train wrote")


def add_training_flags(parser: argparse.ArgumentParser) -> None:
    titles = dict.fromkeys(meta.extra["group"] for _, meta in _FLAGS.values())
    groups = {title: parser.add_argument_group(title) for title in titles}
    for name, (hint, meta) in _FLAGS.items():
        options: dict[str, Any] = {"metavar": meta.extra["metavar"]}
        if hint is bool:
            options = {"action": "store_true", "default": None}
        elif get_origin(hint) in (tuple, dict) and name != "classes":
            options["action"] = "append"
        elif hint is int or float in get_args(hint):
            options["type"] = int if hint is int else float
        flag = "--set" if name == "settings" else f"--{name.replace('_', '-')}"
        groups[meta.extra["group"]].add_argument(flag, dest=name, help=meta.description, **options)
    groups[MODEL].add_argument("--spec", metavar="FILE", help="a saved spec.toml to start from")


def training_flags(given: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `make_spec`, apart from the spec file."""
    flags = {name: getattr(given, name) for name in _FLAGS}
    if flags["settings"]:
        if not all("=" in setting for setting in flags["settings"]):
            raise InputError("--set takes NAME=VALUE, as in --set rounds=200.")
        flags["settings"] = dict(setting.split("=", 1) for setting in flags["settings"])
    return flags
