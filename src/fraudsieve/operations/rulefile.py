"""Rules and lists as a TOML file, for version control and for scoring without a ledger."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import Literal

import msgspec

from fraudsieve.engine.changes import canonical_listing, canonical_rule, checked, serving_model
from fraudsieve.engine.decider import judge_under
from fraudsieve.features.layout import NEVER
from fraudsieve.ledger.changes import Change, Listed, RuleSet, Setup
from fraudsieve.ledger.database import Store
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import now
from fraudsieve.model.model import Model
from fraudsieve.policy.rules import Listing, Rule, Rulebook
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.spec import Spec
from fraudsieve.schema.times import DAY, date_flag, duration, to_datetime
from fraudsieve.tables import mask_cards

_LARGEST = 64 * 2**20
_EARLIEST_DATE = 20 * 365 * DAY
_AT_ONCE = 200
"""Changes under one lock: few enough that a server is not kept waiting."""


class _Listing(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    field: str
    value: str | int
    action: Literal["allow", "block"]
    expires: object = None
    note: str = ""


class _File(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    rules: list[Rule] = []
    lists: list[_Listing] = []


def present(clock: int) -> int:
    """What a span counts from. The log's clock stands still without traffic, as before going
    live, so it is the wall's, unless times are offsets from a table's start."""
    return clock if NEVER < clock < _EARLIEST_DATE else max(now(), clock)


def expiry(text: str, spec: Spec, clock: int | None = None, name: str = "--expires") -> int:
    """A date, or with the log's clock also a span such as 30d, counted from now."""
    if spec.timing != "clock":
        raise InputError(f"{name} needs a model with real times; remove the listing instead.")
    if clock is not None and text[-1:].isalpha() and ":" not in text:
        return present(clock) + duration(text, name)
    return date_flag(text, name, spec.timezone)


def to_toml(setup: Setup) -> bytes:
    def written(listing: Listing) -> _Listing:
        expires = None if listing.expires is None else to_datetime(listing.expires)
        return _Listing(listing.field, listing.value, listing.action, expires, listing.note)

    lists = [written(one) for values in setup.lists.values() for one in values.values()]
    return msgspec.toml.encode(_File(list(setup.rules.values()), lists))


def read_setup(path: Path, model: Model) -> Setup:
    """A file's rules and lists, checked against a model."""
    file, setup = _decode(path), Setup()
    for rule in file.rules:
        with _place(path, f"rule {mask_cards(rule.name)!r}"):
            if (masked := canonical_rule(rule)).name in setup.rules:
                raise InputError("Another rule has this name; rename one.")
            model.rulebook([masked], {})
            setup.apply(0, RuleSet(masked))
    for number, one in enumerate(file.lists, 1):
        with _place(path, f"listing {number}"):
            text = one.expires.isoformat() if isinstance(one.expires, date) else None
            expires = None
            if one.expires is not None:
                expires = expiry(text or str(one.expires), model.spec, name="expires")
            listing = Listing(one.field, str(one.value), one.action, expires, one.note)
            setup.apply(0, Listed(canonical_listing(listing, model.spec)))
    return setup


def governed(model: Model, path: Path | None, store: Store | None) -> tuple[Model, Rulebook]:
    """A model as it would decide under a file's rules and lists, or else under a ledger's, which
    may hold thresholds for it too."""
    if path:
        setup = read_setup(path, model)
    else:
        with Ledger(store or "") as ledger:
            setup = ledger.setup()
    judge, rulebook = judge_under(model, setup)
    return dataclasses.replace(model, judge=judge), rulebook


def import_file(ledger: Ledger, path: Path, who: str = "") -> int:
    """Add or replace what a file has, and return how many changes that took. Others stay.

    If anything in the file is wrong, nothing is changed.
    """
    wanted, setup = read_setup(path, serving_model(ledger)), ledger.setup()
    changes: list[Change] = []
    trial = ledger.setup(lists=False)
    for rule in wanted.rules.values():
        with _place(path, f"rule {rule.name!r}"):
            change = checked(ledger, trial, RuleSet(rule, who=who))
        if setup.rules.get(rule.name) != rule:
            changes.append(change)
    for field, listings in wanted.lists.items():
        new = [one for value, one in listings.items() if setup.lists[field].get(value) != one]
        changes += [Listed(listing, who=who) for listing in new]
    rules = sum(isinstance(change, RuleSet) for change in changes)
    # Checking a rule compiles them all, so each takes the lock by itself.
    starts = [*range(rules), *range(rules, len(changes), _AT_ONCE)]
    for start, stop in pairwise([*starts, len(changes)]):
        with ledger.writing():
            for entry, later in ledger.changes(setup.seq):
                setup.apply(entry.seq, later)
            for change in changes[start:stop]:
                ledger.append_change(checked(ledger, setup, change))
    return len(changes)


def _decode(path: Path) -> _File:
    try:
        if path.stat().st_size > _LARGEST:
            raise InputError(f"{path} is over {_LARGEST >> 20} MB; split it.")
        return msgspec.toml.decode(path.read_bytes(), type=_File)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (UnicodeError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not a file of rules: {error}.") from None


@contextmanager
def _place(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}, {what}: {error}") from None
