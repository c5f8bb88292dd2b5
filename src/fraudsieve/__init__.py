"""A transaction risk engine: allow, review or block, with reasons.

The names are imported on first use, so that the command line starts at once and serving never
loads a trainer.
"""

from typing import TYPE_CHECKING

from fraudsieve.schema.lazy import lazy_names

if TYPE_CHECKING:
    from fraudsieve.engine.decision import Decision
    from fraudsieve.engine.engine import Engine
    from fraudsieve.model.model import Model, load
    from fraudsieve.schema.errors import InputError
    from fraudsieve.training.pipeline import train

__all__ = ["Decision", "Engine", "InputError", "Model", "load", "train"]

_MODULES = {
    "Decision": "engine.decision",
    "Engine": "engine.engine",
    "InputError": "schema.errors",
    "Model": "model.model",
    "load": "model.model",
    "train": "training.pipeline",
}

__getattr__ = lazy_names(__name__, _MODULES)
