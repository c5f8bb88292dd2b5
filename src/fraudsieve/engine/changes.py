"""Checking a change against the ledger's setup, and appending it. Engines take it from there."""

import re

from msgspec.structs import replace

from fraudsieve.engine.decider import judge_under
from fraudsieve.engine.feedback import LONGEST_NOTE, parser_of
from fraudsieve.ledger.changes import (
    Change,
    Deployed,
    Listed,
    RuleRemoved,
    RuleSet,
    Setup,
    Shadowed,
    Staged,
    ThresholdsSet,
    Unlisted,
)
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.model.model import Model
from fraudsieve.policy.rules import Listing
from fraudsieve.policy.thresholds import Policy
from fraudsieve.schema.errors import InputError, NotFoundError
from fraudsieve.schema.spec import Spec
from fraudsieve.tables import mask_cards
from fraudsieve.tables.cells import Unreadable
from fraudsieve.tables.keys import category, key


def submit(ledger: Ledger, change: Change) -> None:
    """Raises InputError, and appends nothing, for a change that an engine could not follow."""
    serving_model(ledger)  # opened before the lock is taken
    if isinstance(change, Staged | Deployed | Shadowed) and change.model:
        ledger.model(change.model)
    setup = ledger.setup()
    with ledger.writing():
        for entry, later in ledger.changes(setup.seq):
            setup.apply(entry.seq, later)
        ledger.append_change(checked(ledger, setup, change))


def stage(ledger: Ledger, model: Model, who: str = "") -> None:
    """Have running engines switch to a model, each once it has replayed the log for it."""
    check_successor(serving_model(ledger), model, ledger.setup())
    ledger.keep_model(model)
    submit(ledger, Staged(model.version, who=who))


def previous_model(ledger: Ledger) -> Model:
    """The model that rolling back returns to."""
    setup = ledger.setup()
    versions = [version for version in setup.deployed if version != setup.model]
    if not versions:
        raise NotFoundError("No other model has served from this ledger, so none can come back.")
    return ledger.model(versions[-1])


def serving_model(ledger: Ledger) -> Model:
    setup = ledger.setup()
    if not setup.deployed:
        raise NotFoundError(f"{ledger.database.name} has no model yet; serve one from it first.")
    return ledger.model(setup.model)


def checked(ledger: Ledger, setup: Setup, change: Change) -> Change:
    """The change in canonical form, with card numbers as tokens. `setup` is left changed by it."""
    serving = ledger.model(setup.model)
    match change:
        case Staged(version) | Deployed(version) | Shadowed(str(version)):
            check_successor(serving, ledger.model(version), setup)
        case ThresholdsSet(version, Policy() as policy):
            _check_policy(policy, ledger.model(version))
        case RuleSet(rule):
            if not re.fullmatch(r'[^\x00-\x1f";]{1,80}', rule.name.strip()):
                raise InputError(
                    "A rule's name has up to 80 characters, with no quote or semicolon.", "name"
                )
            condition = re.sub(
                r"\b[0-9]{13,19}\b(?=(?:[^']*'[^']*')*[^']*$)", _quoted_card, rule.condition
            )
            rule = replace(
                rule, name=mask_cards(rule.name.strip()), condition=mask_cards(condition)
            )
            change = replace(change, rule=rule)
            setup.apply(setup.seq, change)
            judge_under(serving, setup)
            if setup.staged:
                judge_under(ledger.model(setup.staged.model), setup)
        case RuleRemoved(name) if name not in setup.rules:
            raise NotFoundError(f"There is no rule named {name!r}.", "name")
        case Listed(listing):
            change = replace(change, listing=canonical_listing(listing, serving.spec))
        case Unlisted(field, value):
            listing = canonical_listing(Listing(field, value, "allow"), serving.spec)
            if listing.value not in setup.lists[field]:
                raise NotFoundError(f"{field} {listing.value} is on no list.", "value")
            change = replace(change, value=listing.value)
    return change


def check_successor(serving: Model, model: Model, setup: Setup) -> None:
    """A model can take over a ledger if it reads the ledger's events as they were written."""
    old, new = serving.spec, model.spec
    another = "retrain with --spec from the serving model, or give this one another --store"
    parser_of(new)
    if (old.timing, old.time, old.amount) != (new.timing, new.time, new.amount):
        raise InputError(f"This model's time or amount is not that of the ledger; {another}.")
    for name in new.fields:
        kinds = {spec.columns[name].kind for spec in (old, new) if name in spec.fields}
        if len(kinds) > 1 and kinds != {"key", "category"}:
            raise InputError(f"The ledger holds {name} as a {old.columns[name].kind}; {another}.")
    for rule in setup.rules.values():
        try:
            model.rulebook([rule], {})
        except InputError as error:
            raise InputError(f"This model cannot run the rule {rule.name!r}. {error}") from None


def canonical_listing(listing: Listing, spec: Spec) -> Listing:
    fields = [name for name in spec.of_kind("key", "category") if name not in spec.text]
    if listing.field not in fields:
        raise InputError(f"A list's field is one of {', '.join(fields) or 'none'}.", "field")
    try:
        value = (key if spec.columns[listing.field].kind == "key" else category)(listing.value)
    except Unreadable as error:
        raise InputError(f"The value {error}.", "value") from None
    if value is None:
        raise InputError("The value is blank; name the one to list.", "value")
    return replace(listing, value=value, note=mask_cards(listing.note[:LONGEST_NOTE]))


def _check_policy(policy: Policy, model: Model) -> None:
    terms = (policy.review_above, policy.block_from, policy.false_block_cost, policy.typical_amount)
    if not all(term is None or 0 <= term < float("inf") for term in terms):
        raise InputError("A threshold is a number from zero up.")
    if model.judge.calibration.ranked and policy.block_from is not None:
        raise InputError("This model's score is a rank, which cannot justify a block.")


def _quoted_card(number: re.Match[str]) -> str:
    """A card number outside quotes needs them once it is a token."""
    masked = mask_cards(number[0])
    return number[0] if masked == number[0] else f"'{masked}'"
