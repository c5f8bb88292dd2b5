"""Changes of model, thresholds, rules and lists, and the setup that they add up to."""

from collections import defaultdict
from dataclasses import dataclass, field

import msgspec

from fraudsieve.model.model import Model
from fraudsieve.policy.rules import Listing, Rule
from fraudsieve.policy.thresholds import Policy


class _Change(msgspec.Struct, frozen=True, kw_only=True, tag=True, tag_field="change"):
    who: str = ""


class Staged(_Change, frozen=True):
    """Engines get this model ready beside the serving one, and the first that has deploys it.
    Staging the serving model calls that off."""

    model: str


class Deployed(_Change, frozen=True):
    model: str


class Shadowed(_Change, frozen=True):
    """A candidate to compare with the serving model on the traffic from here on, or none."""

    model: str | None


class ThresholdsSet(_Change, frozen=True):
    """Thresholds belong to a model's scores. Without a policy, its own apply again."""

    model: str
    policy: Policy | None


class RuleSet(_Change, frozen=True):
    rule: Rule


class RuleRemoved(_Change, frozen=True):
    name: str


class Listed(_Change, frozen=True):
    listing: Listing


class Unlisted(_Change, frozen=True):
    field: str
    value: str


class Archived(_Change, frozen=True):
    """The events up to the seq `until`, with their decisions, labels and outcomes, have gone to a
    file. They leave the ledger just after this change, the oldest first."""

    until: int
    file: str


class Erased(_Change, frozen=True):
    """A customer's events have become rows of the kind ERASED, and their decisions, labels and
    outcomes are gone. So are the changes of lists at the seqs `listings`. Whatever was derived
    from any of those must go too. The customer is not named."""

    field: str
    events: int
    listings: tuple[int, ...] = ()


class Forgotten(_Change, frozen=True):
    """From here on no engine decides with a memory of what was erased. The first engine that has
    replayed the log without it says so."""


class Redacted(_Change, frozen=True):
    """What is left of a change of a list that named an erased customer."""


Change = (
    Staged
    | Deployed
    | Shadowed
    | ThresholdsSet
    | RuleSet
    | RuleRemoved
    | Listed
    | Unlisted
    | Archived
    | Erased
    | Forgotten
    | Redacted
)
decode_change = msgspec.json.Decoder(Change).decode


@dataclass
class Setup:
    """What is in force after the change at `seq`. `deployed` ends with the serving model."""

    seq: int = 0
    deployed: list[str] = field(default_factory=list)
    staged: Staged | None = None
    shadow: str | None = None
    policies: dict[str, Policy | None] = field(default_factory=dict)
    rules: dict[str, Rule] = field(default_factory=dict)
    lists: defaultdict[str, dict[str, Listing]] = field(default_factory=lambda: defaultdict(dict))
    erased: int = 0
    """The seq of the last erasure."""
    forgotten: int = 0
    """The seq of the last erasure that every deciding engine has forgotten."""
    _listed: dict[int, Listing] = field(default_factory=dict)

    @property
    def model(self) -> str:
        return self.deployed[-1]

    @property
    def previous(self) -> str | None:
        """The model that served before this one."""
        return next((old for old in reversed(self.deployed) if old != self.model), None)

    def knows(self, version: str) -> bool:
        """Whether a model has served, or is about to."""
        return version in (*self.deployed, self.staged and self.staged.model)

    def policy_of(self, model: Model) -> Policy:
        return self.policies.get(model.version) or model.judge.policy

    def apply(self, seq: int, change: Change) -> None:
        self.seq = seq
        match change:
            case Staged(model):
                self.staged = None if model == self.model else change
            case Deployed(model):
                self.deployed.append(model)
                self.staged = None
                self.shadow = None if self.shadow == model else self.shadow
            case Shadowed(model):
                self.shadow = model
            case ThresholdsSet(model, policy):
                self.policies[model] = policy
            case RuleSet(rule):
                self.rules[rule.name] = rule
            case RuleRemoved(name):
                self.rules.pop(name, None)
            case Listed(listing):
                self.lists[listing.field][listing.value] = self._listed[seq] = listing
            case Unlisted(name, value):
                self.lists[name].pop(value, None)
            case Erased():
                self.erased = seq
                for listed in self._listed.keys() & change.listings:
                    listing = self._listed.pop(listed)
                    self.lists[listing.field].pop(listing.value, None)
            case Forgotten():
                self.forgotten = self.erased
