"""A stored decision with everything that was kept about it."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from fraudsieve.engine.decision import Decision
from fraudsieve.engine.feedback import labelled_event, parser_of, unknown_id
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import (
    DECIDED,
    LABELLED,
    REPEATED,
    RESOLVED,
    Decided,
    Entry,
    Label,
    Outcome,
)
from fraudsieve.model.model import Model
from fraudsieve.policy.thresholds import Policy
from fraudsieve.schema.arrays import Matrix
from fraudsieve.schema.times import to_datetime


class Case(msgspec.Struct, frozen=True):
    """`event` is as it was sent, with card numbers as tokens. `rules` names those that matched, in
    shadow too. A network adds `details`: its attention weights and distances to prototypes."""

    decision: Decision
    decided_at: str
    event: dict[str, Any]
    features: dict[str, float]
    thresholds: Policy
    rules: list[str]
    label: Label | None
    outcome: Outcome | None
    details: dict[str, Any] | None


class Dossier(NamedTuple):
    """The rows of the ledger about one decision, the oldest first."""

    event: Entry
    decided: Decided
    labels: list[Entry]
    outcomes: list[Entry]


def stored_features(model: Model, decisions: list[Decided]) -> Matrix:
    """The feature matrix of one model's decisions. Columns that it does not use are zero."""
    used = model.judge.scorer.used()
    rows = np.zeros((len(decisions), len(used)), np.float32)
    stored = np.frombuffer(b"".join(decided.features for decided in decisions), "<f4")
    rows[:, used] = stored.reshape(len(decisions), used.sum())
    return rows


def find_dossier(ledger: Ledger, identity: str) -> Dossier:
    """By a canonical id. An older event that had the same id keeps its labels to itself."""
    entries = ledger.about([identity]).get(identity, [])
    events = [entry for entry in entries if entry.kind in (DECIDED, REPEATED)]
    if not events:
        raise unknown_id(identity)
    (decided,) = ledger.decisions(events[-1].seq, events[-1].seq)
    position = (labelled_event(e for e in entries if e.seq <= decided.seq) or events[-1]).position
    labels, outcomes = (
        [entry for entry in entries if (entry.kind, entry.position) == (kind, position)]
        for kind in (LABELLED, RESOLVED)
    )
    return Dossier(events[-1], decided, labels, outcomes)


def find_case(ledger: Ledger, serving: Model, identity: str) -> Case:
    return case_of(ledger, find_dossier(ledger, parser_of(serving.spec).id(identity)))


def case_of(ledger: Ledger, dossier: Dossier) -> Case:
    event, decided, labels, outcomes = dossier
    decision = msgspec.json.decode(decided.answer, type=Decision)
    model, setup = ledger.model(decision.model), ledger.setup(decided.setup, lists=False)
    row, scorer = stored_features(model, [decided]), model.judge.scorer
    features = zip(model.judge.featurizer.features, row[0].tolist(), scorer.used(), strict=True)
    return Case(
        decision,
        to_datetime(event.at).isoformat(),
        msgspec.json.decode(decided.sent),
        {feature.name: value for feature, value, used in features if used},
        setup.policy_of(model),
        msgspec.json.decode(decided.rules or "[]"),
        msgspec.json.decode(labels[-1].body, type=Label) if labels else None,
        msgspec.json.decode(outcomes[-1].body, type=Outcome) if outcomes else None,
        scorer.details(row)[0] if hasattr(scorer, "details") else None,
    )
