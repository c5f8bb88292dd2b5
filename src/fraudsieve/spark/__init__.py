"""Features, scores and training for tables on Spark, by the same code as on one machine."""

from importlib.util import find_spec

from fraudsieve.schema.errors import InputError

if not all(map(find_spec, ("pyspark", "pyarrow", "pandas"))):
    raise InputError(
        'Spark needs the spark extra; in the fraudsieve folder, run: pip install ".[spark]"'
    )

from fraudsieve.spark.scoring import features, score
from fraudsieve.spark.training import train

__all__ = ["features", "score", "train"]
