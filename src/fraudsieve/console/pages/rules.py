"""Rules: writing one, trying it on past traffic, and putting it in shadow or in force."""

import re
from typing import Literal

from fraudsieve.console.calls import Call, redirect
from fraudsieve.console.rendering import link
from fraudsieve.console.visits import Reply
from fraudsieve.engine.changes import canonical_rule, submit
from fraudsieve.ledger.changes import RuleRemoved, RuleSet
from fraudsieve.operations.backtest import backtest
from fraudsieve.policy.conditions import FUNCTIONS
from fraudsieve.policy.rules import Rule
from fraudsieve.schema.errors import ConflictError
from fraudsieve.tables import mask_cards

_ACTIONS: dict[str, Literal["allow", "review", "block"]]
_ACTIONS = {"review": "review", "block": "block", "allow": "allow"}


def show(call: Call) -> Reply:
    desk, error = call.desk, call.error
    if edited := desk.setup.rules.get(call.text("edit")):
        call.form |= {"name": edited.name, "condition": edited.condition, "action": edited.action}
        call.form["replaces"] = edited.name
    mistake = re.search(r"at character (\d+)", str(error)) if error else None
    return call.page(
        "rules",
        rules=list(desk.setup.rules.values()),
        matches=desk.index.matches,
        actions=_ACTIONS,
        condition=mask_cards(_condition(call)),
        mistake=int(mistake[1]) - 1 if mistake else None,
        features=desk.model.judge.featurizer.features,
        functions=FUNCTIONS,
    )


def show_backtest(call: Call) -> Reply:
    rule = _written(call, shadow=False)
    return call.page("backtest", rule=rule, job=call.desk.jobs.ask(backtest, rule))


def save(call: Call) -> Reply:
    """The form posts even for a backtest, so that no card number typed in it reaches an address."""
    step = call.choice("do", {name: name for name in ("backtest", "shadow", "activate")})
    rule = _written(call, shadow=step == "shadow")
    if step == "backtest":
        fields = {"name": rule.name, "condition": rule.condition, "action": rule.action}
        return redirect(link("/rules/backtest", **fields, replaces=call.text("replaces")))
    submit(call.desk.ledger, RuleSet(rule, who=call.who))
    state = "runs in shadow" if rule.shadow else "acts from the next decision on"
    return redirect("/rules", f'The rule "{rule.name}" {state}.')


def remove(call: Call) -> Reply:
    submit(call.desk.ledger, RuleRemoved(call.text("rule"), who=call.who))
    return redirect("/rules", f'Removed the rule "{call.text("rule")}".')


def _condition(call: Call) -> str:
    return call.text("condition").replace("\r\n", "\n")


def _written(call: Call, *, shadow: bool) -> Rule:
    """The form's rule in canonical form. It takes another's name only if that one was opened."""
    rule = Rule(call.text("name"), _condition(call), call.choice("action", _ACTIONS), shadow)
    rule = canonical_rule(rule)
    call.desk.model.rulebook([rule], {})
    if rule.name in call.desk.setup.rules and rule.name != call.text("replaces"):
        raise ConflictError("A rule has this name; choose another, or edit that one.", "name")
    return rule
