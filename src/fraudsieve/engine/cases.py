"""A stored decision with everything that was kept about it."""

from typing import Any

import msgspec
import numpy as np

from fraudsieve.engine.decision import Decision
from fraudsieve.engine.feedback import news_in, parser_of, unknown_id
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import DECIDED, LABELLED, REPEATED, RESOLVED, Decided, Label, Outcome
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


def stored_features(model: Model, decisions: list[Decided]) -> Matrix:
    """The feature matrix of one model's decisions. Columns that it does not use are zero."""
    used = model.judge.scorer.used()
    rows = np.zeros((len(decisions), len(used)), np.float32)
    stored = np.frombuffer(b"".join(decided.features for decided in decisions), "<f4")
    rows[:, used] = stored.reshape(len(decisions), used.sum())
    return rows


def find_case(ledger: Ledger, serving: Model, identity: str) -> Case:
    identity = parser_of(serving.spec).id(identity)
    entries = ledger.about([identity]).get(identity, [])
    events = [entry for entry in entries if entry.kind in (DECIDED, REPEATED)]
    if not events:
        raise unknown_id(identity)
    (decided,) = ledger.decisions(events[-1].seq, events[-1].seq)
    decision = msgspec.json.decode(decided.answer, type=Decision)
    model, setup = ledger.model(decision.model), ledger.setup(decided.setup)
    row, scorer = stored_features(model, [decided]), model.judge.scorer
    features = zip(model.judge.featurizer.features, row[0].tolist(), scorer.used(), strict=True)
    news = [news_in(entry) for entry in entries if entry.kind in (LABELLED, RESOLVED)][::-1]
    return Case(
        decision,
        to_datetime(events[-1].at).isoformat(),
        msgspec.json.decode(decided.sent),
        {feature.name: value for feature, value, used in features if used},
        setup.policy_of(model),
        msgspec.json.decode(decided.rules or "[]"),
        next((item for item in news if isinstance(item, Label)), None),
        next((item for item in news if isinstance(item, Outcome)), None),
        scorer.details(row)[0] if hasattr(scorer, "details") else None,
    )
