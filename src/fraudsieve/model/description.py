"""The part of a model that is written as JSON."""

import msgspec

from fraudsieve.evaluation.assessment import Assessment
from fraudsieve.features.plan import Plan
from fraudsieve.model.baseline import Baseline
from fraudsieve.policy.thresholds import Policy
from fraudsieve.schema.card import Card
from fraudsieve.schema.spec import Spec
from fraudsieve.scorers.calibration import Calibration


class Description(msgspec.Struct, frozen=True, kw_only=True):
    """`stopped` is `test` as it would be if labels stopped coming when the test period began."""

    version: str = ""
    """Filled in when saved, so that it outlasts changes to these structs."""
    spec: Spec
    plan: Plan
    scorer: str
    calibration: Calibration
    policy: Policy
    card: Card
    test: Assessment | None = None
    stopped: Assessment | None = None
    baseline: Baseline | None = None
