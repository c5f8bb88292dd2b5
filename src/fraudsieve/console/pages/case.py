"""One decision in full, the verdict on it, and blocking its entity."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from fraudsieve.console import claims, entities
from fraudsieve.console.calls import Call, redirect
from fraudsieve.console.pages import lists
from fraudsieve.console.rendering import link
from fraudsieve.console.visits import Reply
from fraudsieve.engine.cases import Case, Dossier, case_of, find_dossier, stored_features
from fraudsieve.engine.feedback import (
    LabelFeedback,
    append_feedback,
    label_classes,
    news_in,
    parser_of,
    read_feedback,
)
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import Decided
from fraudsieve.schema.errors import ConflictError, InputError
from fraudsieve.schema.records import ACTIONS, REVIEW

_TIMELINE_ROWS = 12


class Contribution(NamedTuple):
    name: str
    phrase: str
    weight: float


def show(call: Call) -> Reply:
    """Opening a case that is waiting claims it."""
    desk, dossier = call.desk, _dossier(call)
    case, decided, labels = case_of(desk.ledger, dossier), dossier.decided, dossier.labels
    values = msgspec.json.decode(dossier.event.body)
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
    ledger, spec, identity = call.desk.ledger, call.desk.model.spec, call.text("id")
    label = call.choice("label", {name: name for name in label_classes(spec)})
    given = LabelFeedback(identity, label, call.text("note"), call.who)
    read = read_feedback(parser_of(spec), spec, [given])
    with ledger.writing():
        dossier = _dossier(call)
        holder = claims.holders(ledger).get(dossier.event.seq, call.who)
        if holder != call.who:
            raise ConflictError(f"{holder} is working on this case; take the next one.")
        if str(len(dossier.labels)) != (call.text("seen") or "0"):
            raise ConflictError("This case has just been labelled; check that, and send it again.")
        if error := append_feedback(ledger, read)[0]:
            raise error
        claims.release(ledger, call.who)
    return redirect(link("/case", id=dossier.event.id, by=call.text("by")), f"Recorded as {label}.")


def block(call: Call) -> Reply:
    event, field = _dossier(call).event, call.text("by")
    value = msgspec.json.decode(event.body).get(field)
    if field not in call.desk.index.entities or value is None:
        raise InputError("This transaction has no such entity to block.")
    notice = lists.put(call, field, value, "block", f"From the case {event.id}")
    return redirect(link("/case", id=event.id, by=field), notice)


def _dossier(call: Call) -> Dossier:
    return find_dossier(call.desk.ledger, parser_of(call.desk.model.spec).id(call.text("id")))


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
