"""Checking a change against the ledger's setup, and appending it. Engines take it from there."""

import re

from msgspec.structs import replace

from fraudsieve.engine.decider import judge_under
from fraudsieve.engine.feedback import LONGEST_NOTE, parser_of
from fraudsieve.ledger.changes import (
    Change,
    Listed,
    RuleRemoved,
    RuleSet,
    Setup,
    Shadowed,
    Staged,
    ThresholdsSet,
    Unlisted,
)
from fraudsieve.ledger.database import Store
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.model.model import Model
from fraudsieve.policy.rules import Listing, Rule
from fraudsieve.policy.thresholds import Policy
from fraudsieve.schema.errors import InputError, NotFoundError
from fraudsieve.schema.spec import Spec
from fraudsieve.tables import mask_cards
from fraudsieve.tables.cells import Unreadable
from fraudsieve.tables.keys import category, key


def submit(ledger: Ledger, change: Change) -> None:
    """Raises InputError, and appends nothing, for a change that an engine could not follow."""
    serving_model(ledger)  # opened before the lock is taken
    if isinstance(change, Staged | Shadowed) and change.model:
        ledger.model(change.model)
    lists = isinstance(change, Unlisted)
    setup = ledger.setup(lists=lists)
    with ledger.writing():
        for entry, later in ledger.changes(setup.seq, lists=lists):
            setup.apply(entry.seq, later)
        ledger.append_change(checked(ledger, setup, change))


def stage(ledger: Ledger, model: Model, who: str = "") -> None:
    """Have running engines switch to a model, each once it has replayed the log for it."""
    check_successor(serving_model(ledger), model, ledger.setup(lists=False))
    ledger.keep_model(model)
    submit(ledger, Staged(model.version, who=who))


def takeover(ledger: Ledger) -> str:
    """What follows from `stage`, in words."""
    setup = ledger.setup(lists=False)
    if not setup.staged:
        return f"The model {setup.model} is serving."
    return f"The model {setup.staged.model} takes over once a server has replayed the history."


def previous_model(ledger: Ledger) -> Model:
    """The model that rolling back returns to: while another is taking over, the serving one."""
    setup = ledger.setup(lists=False)
    if not (version := setup.model if setup.staged else setup.previous):
        raise NotFoundError("No other model has served from this ledger, so none can come back.")
    return ledger.model(version)


def check_known(store: Store, model: Model) -> None:
    """Refuse a model that an engine would deploy by opening this store with it."""
    with Ledger(store, create=True) as ledger:
        setup = ledger.setup(lists=False)
    if setup.deployed and not setup.knows(model.version):
        raise InputError(
            f"This ledger serves the model {setup.model}, not {model.version}; name that one, or "
            "switch with `fraudsieve deploy` first."
        )


def serving_model(ledger: Ledger) -> Model:
    setup = ledger.setup(lists=False)
    if not setup.deployed:
        raise NotFoundError(f"{ledger.database.name} has no model yet; serve one from it first.")
    return ledger.model(setup.model)


def checked(ledger: Ledger, setup: Setup, change: Change) -> Change:
    """The change in canonical form, with card numbers as tokens. `setup` is left changed by it."""
    serving = ledger.model(setup.model)
    match change:
        case Staged(version) | Shadowed(str(version)):
            check_successor(serving, ledger.model(version), setup)
        case ThresholdsSet(version, Policy() as policy):
            _check_policy(policy, ledger.model(version))
        case RuleSet(rule):
            change = replace(change, rule=canonical_rule(rule))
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


def canonical_rule(rule: Rule) -> Rule:
    if not re.fullmatch(r'[^\x00-\x1f";]{1,80}', rule.name.strip()):
        raise InputError(
            "A rule's name has up to 80 characters, with no quote or semicolon.", "name"
        )
    condition = re.sub(r"\b[0-9]{13,19}\b(?=(?:[^']*'[^']*')*[^']*$)", _quoted_card, rule.condition)
    return replace(rule, name=mask_cards(rule.name.strip()), condition=mask_cards(condition))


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
