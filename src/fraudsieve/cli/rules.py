"""rules and lists."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from fraudsieve.cli.flags import AddCommand, command
from fraudsieve.cli.serving import add_store, who
from fraudsieve.schema.records import ACTIONS
from fraudsieve.schema.times import to_datetime

if TYPE_CHECKING:
    from fraudsieve.ledger.changes import Change, Setup


def declare(add: AddCommand) -> None:
    rules = _group(add, "rules", "Add, list, backtest and remove rules")
    parser = add_store(command(rules, "add", add_rule))
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("condition", metavar="CONDITION", help='such as "amount > 5000"')
    parser.add_argument("--action", required=True, choices=ACTIONS)
    parser.add_argument("--shadow", action="store_true", help="record its matches, but do not act")
    add_store(command(rules, "list", list_rules))
    add_store(command(rules, "remove", remove_rule)).add_argument("name", metavar="NAME")
    parser = add_store(command(rules, "backtest", backtest))
    parser.add_argument("rule", metavar="NAME|CONDITION")
    parser.add_argument("--action", choices=ACTIONS, help="default: the rule's own, or block")
    parser.add_argument("--days", type=float, metavar="N", help="default: 30")
    parser.add_argument("--rows", type=int, metavar="N", help="at most this many (default: 50000)")
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")
    add_store(command(rules, "export", export))
    add_store(command(rules, "import", import_file)).add_argument("file", type=Path, metavar="FILE")

    lists = _group(add, "lists", "Put values on the allow list or the block list")
    parser = _add_value(add_store(command(lists, "add", add_listing)))
    parser.add_argument("--action", required=True, choices=("allow", "block"))
    parser.add_argument("--expires", metavar="30d|DATE", help="default: never")
    parser.add_argument("--note", default="", metavar="TEXT")
    add_store(command(lists, "list", list_listings))
    _add_value(add_store(command(lists, "remove", remove_listing)))


def _group(add: AddCommand, name: str, summary: str) -> AddCommand:
    return add(name, help=summary).add_subparsers(required=True, metavar="COMMAND").add_parser


def _add_value(parser: ArgumentParser) -> ArgumentParser:
    parser.add_argument("field", metavar="FIELD", help="a column, such as the card's")
    parser.add_argument("value", metavar="VALUE")
    return parser


def add_rule(given: Namespace) -> None:
    """Add a rule, or replace the one with this name. It applies from the next decision."""
    from fraudsieve.ledger.changes import RuleSet
    from fraudsieve.policy.rules import Rule

    rule = Rule(given.name, given.condition, given.action, given.shadow)
    _submit(given, RuleSet(rule, who=who()))
    print("The rule is in shadow." if given.shadow else "The rule is in force.")


def list_rules(given: Namespace) -> None:
    """Show the rules."""
    from fraudsieve.cli import screen

    rules = _setup(given).rules.values()
    rows = [(r.name, r.action + " (in shadow)" * r.shadow, r.condition) for r in rules]
    screen.show_table(("name", "action", "condition"), rows)


def remove_rule(given: Namespace) -> None:
    """Remove a rule."""
    from fraudsieve.ledger.changes import RuleRemoved

    _submit(given, RuleRemoved(given.name, who=who()))
    print("Removed the rule.")


def backtest(given: Namespace) -> None:
    """Show what a stored rule, or a condition, would have done on recent traffic."""
    from msgspec.structs import replace

    from fraudsieve.cli import screen
    from fraudsieve.ledger.ledger import Ledger
    from fraudsieve.ledger.records import to_json
    from fraudsieve.operations import backtest
    from fraudsieve.policy.rules import Rule

    limits = {name: n for name in ("days", "rows") if (n := getattr(given, name)) is not None}
    with Ledger(given.store) as ledger:
        stored = ledger.setup(lists=False).rules.get(given.rule)
        rule = stored or Rule("trial", given.rule, "block")
        rule = replace(rule, action=given.action or rule.action)
        found = backtest.backtest(ledger, rule, most_replayed=None, **limits)
    if given.json:
        print(to_json(found))
        return
    for line in found.sentences():
        screen.say(line)
    if found.examples:
        screen.say(f"The latest matches: {', '.join(example.id for example in found.examples)}")


def export(given: Namespace) -> None:
    """Print the rules and lists as TOML."""
    import sys

    from fraudsieve.operations.rulefile import to_toml

    sys.stdout.buffer.write(to_toml(_setup(given)))


def import_file(given: Namespace) -> None:
    """Add or replace the rules and listings that a TOML file has. Others stay."""
    from fraudsieve.ledger.ledger import Ledger
    from fraudsieve.operations import rulefile

    with Ledger(given.store) as ledger:
        count = rulefile.import_file(ledger, given.file, who())
    print(f"Added or changed {count:,} rules and listings.")


def add_listing(given: Namespace) -> None:
    """Always allow, or always block, the transactions that have a value in a field."""
    from fraudsieve.engine.changes import serving_model, submit
    from fraudsieve.ledger.changes import Listed
    from fraudsieve.ledger.ledger import Ledger
    from fraudsieve.operations.rulefile import expiry
    from fraudsieve.policy.rules import Listing

    with Ledger(given.store) as ledger:
        spec, clock = serving_model(ledger).spec, ledger.head()[1]
        expires = None if given.expires is None else expiry(given.expires, spec, clock)
        listing = Listing(given.field, given.value, given.action, expires, given.note)
        submit(ledger, Listed(listing, who=who()))
    print(f"It is on the {given.action} list{f' until {_moment(expires)}' if expires else ''}.")


def list_listings(given: Namespace) -> None:
    """Show both lists."""
    from fraudsieve.cli import screen

    rows = [
        (one.action, one.field, one.value, _moment(one.expires), one.note)
        for listings in _setup(given).lists.values()
        for one in listings.values()
    ]
    screen.show_table(("list", "field", "value", "expires", "note"), rows)


def remove_listing(given: Namespace) -> None:
    """Take a value off whichever list it is on."""
    from fraudsieve.ledger.changes import Unlisted

    _submit(given, Unlisted(given.field, given.value, who=who()))
    print("It is off the list.")


def _setup(given: Namespace) -> "Setup":
    from fraudsieve.ledger.ledger import Ledger

    with Ledger(given.store) as ledger:
        return ledger.setup()


def _submit(given: Namespace, change: "Change") -> None:
    from fraudsieve.engine.changes import submit
    from fraudsieve.ledger.ledger import Ledger

    with Ledger(given.store) as ledger:
        submit(ledger, change)


def _moment(time: int | None) -> str:
    return "never" if time is None else f"{to_datetime(time):%Y-%m-%d %H:%M} UTC"
