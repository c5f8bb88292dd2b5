"""One decision in full, the verdict on it, and blocking its entity."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from fraudsieve.console import claims, entities
from fraudsieve.console.calls import Call, redirect
from fraudsieve.console.pages import lists
from fraudsieve.console.rendering import link
from fraudsieve.console.visits import Reply
from fraudsieve.engine.cases import Case, find_case, stored_features
from fraudsieve.engine.feedback import (
    LabelFeedback,
    append_feedback,
    label_classes,
    news_in,
    parser_of,
    read_feedback,
)
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import DECIDED, LABELLED, REPEATED, Decided, Entry
from fraudsieve.schema.errors import ConflictError, InputError
from fraudsieve.schema.records import ACTIONS, REVIEW

_TIMELINE_ROWS = 12


class Contribution(NamedTuple):
    name: str
    phrase: str
    weight: float


class _Filed(NamedTuple):
    """A case with its rows of the log. `values` are the model's fields, in canonical form."""

    case: Case
    decided: Decided
    values: dict[str, Any]
    labels: list[Entry]


def show(call: Call) -> Reply:
    """Opening a case that is waiting claims it."""
    desk, (case, decided, values, labels) = call.desk, _filed(call)
    waiting = decided.action == REVIEW and not labels
    known = [field for field in desk.index.entities if values.get(field) is not None]
    entity = call.text("by") if call.text("by") in known else next(iter(known), None)
    around = entities.timeline(desk, entity, values[entity], decided.seq) if entity else []
    earlier = [each for each in around if each.seq < decided.seq]
    return call.page(
        "case",
        case=case,
        decided=decided,
        action=ACTIONS[decided.action],
        values=values,
        labels=[(entry, news_in(entry)) for entry in reversed(labels)],
        classes=label_classes(desk.model.spec),
        holder=claims.claim(desk.ledger, decided.seq, call.who) if waiting else None,
        contributions=_contributions(desk.ledger, case, decided, values),
        known=known,
        entity=entity,
        listing=desk.setup.lists[entity].get(values[entity]) if entity else None,
        clock=desk.clock(),
        expiries=lists.expiries(desk.model.spec),
        time=decided.time if desk.model.spec.timing == "clock" else None,
        timeline=around[max(len(earlier) - _TIMELINE_ROWS, 0) :][::-1],
        earlier=len(earlier),
        habits=list(entities.habits(desk.model.spec, values, earlier, entity or "")),
        links=list(entities.links(desk, values, entity)) if entity else [],
    )


def give_verdict(call: Call) -> Reply:
    """It is refused if someone else holds the case, or labelled it since the page was drawn."""
    ledger, spec, filed = call.desk.ledger, call.desk.model.spec, _filed(call)
    identity = filed.case.decision.id
    label = call.choice("label", {name: name for name in label_classes(spec)})
    given = LabelFeedback(identity, label, call.text("note"), call.who)
    read = read_feedback(parser_of(spec), spec, [given])
    with ledger.writing():
        holder = claims.holders(ledger).get(filed.decided.seq, call.who)
        if holder != call.who:
            raise ConflictError(f"{holder} is working on this case; take the next one.")
        labels = [entry for entry in ledger.about([identity])[identity] if entry.kind == LABELLED]
        if str(len(labels)) != (call.text("seen") or "0"):
            raise ConflictError("This case has just been labelled; check that, and send it again.")
        if error := append_feedback(ledger, read)[0]:
            raise error
        claims.release(ledger, call.who)
    return redirect(link("/case", id=identity, by=call.text("by")), f"Recorded as {label}.")


def block(call: Call) -> Reply:
    filed, field = _filed(call), call.text("by")
    if field not in call.desk.index.entities or filed.values.get(field) is None:
        raise InputError("This transaction has no such entity to block.")
    identity = filed.case.decision.id
    notice = lists.put(call, field, filed.values[field], "block", f"From the case {identity}")
    return redirect(link("/case", id=identity, by=field), notice)


def _filed(call: Call) -> _Filed:
    ledger = call.desk.ledger
    case = find_case(ledger, call.desk.model, call.text("id"))
    entries = ledger.about([case.decision.id])[case.decision.id]
    event = [entry for entry in entries if entry.kind in (DECIDED, REPEATED)][-1]
    (decided,) = ledger.decisions(event.seq, event.seq)
    labels = [entry for entry in entries if entry.kind == LABELLED]
    return _Filed(case, decided, msgspec.json.decode(event.body), labels)


def _contributions(
    ledger: Ledger, case: Case, decided: Decided, values: dict[str, Any]
) -> list[Contribution]:
    """Those of the model that decided, the largest first."""
    model = ledger.model(case.decision.model)
    featurizer, row = model.judge.featurizer, stored_features(model, [decided])
    probabilities = np.array([list(case.decision.probabilities.values())])
    (weights,) = model.judge.contributions(row, probabilities)
    own = [values.get(name) for name in model.spec.fields]
    return [
        Contribution(
            featurizer.features[column].name,
            featurizer.phrases[column](row.item(column), own),
            weights.item(column),
        )
        for column in np.argsort(-np.abs(weights))[: np.count_nonzero(weights)].tolist()
    ]
