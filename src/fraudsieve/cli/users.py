"""users: the console's logins."""

import getpass
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fraudsieve.cli.flags import AddCommand, command
from fraudsieve.cli.serving import add_store, who
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.times import to_datetime

if TYPE_CHECKING:
    from fraudsieve.console.accounts import Accounts


def declare(add: AddCommand) -> None:
    group = add("users", help="Add, list and remove the console's users")
    add = group.add_subparsers(required=True, metavar="COMMAND").add_parser
    adding = add_store(command(add, "add", add_user))
    adding.add_argument("--role", default="analyst", help="analyst (default) or admin")
    add_store(command(add, "list", list_users))
    removing = add_store(command(add, "remove", remove_user))
    resetting = add_store(command(add, "password", set_password))
    for parser in (adding, removing, resetting):
        parser.add_argument("name", metavar="NAME")
    for parser in (adding, resetting):
        parser.add_argument(
            "--ask", action="store_true", help="read the password from the keyboard or a pipe"
        )


def add_user(given: Namespace) -> None:
    """Add a user, and print a new password. Only its hash is stored."""
    with _accounts(given) as accounts:
        accounts.add(given.name, given.role, password := _password(given), who())
    print(f"Added {given.name}." if given.ask else password)


def list_users(given: Namespace) -> None:
    """Show each user's name and role."""
    from fraudsieve.cli import screen

    with _accounts(given) as accounts:
        rows = [
            (user.name, user.role, f"{to_datetime(user.created):%Y-%m-%d %H:%M} UTC")
            for user in accounts.users()
        ]
    screen.show_table(("name", "role", "added"), rows)


def remove_user(given: Namespace) -> None:
    """Remove a user, who is logged out at once."""
    with _accounts(given) as accounts:
        accounts.remove(given.name, who())
    print(f"Removed {given.name}.")


def set_password(given: Namespace) -> None:
    """Log a user out, and print a new password."""
    with _accounts(given) as accounts:
        accounts.set_password(given.name, password := _password(given), who())
    print(f"Changed the password of {given.name}." if given.ask else password)


@contextmanager
def _accounts(given: Namespace) -> Iterator["Accounts"]:
    from fraudsieve.console.accounts import Accounts
    from fraudsieve.ledger.ledger import Ledger

    with Ledger(given.store) as ledger:
        yield Accounts(ledger)


def _password(given: Namespace) -> str:
    from fraudsieve.console.accounts import new_password

    if not given.ask:
        return new_password()
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    if (password := getpass.getpass()) != getpass.getpass("Again: "):
        raise InputError("The two passwords differ; try again.")
    return password
