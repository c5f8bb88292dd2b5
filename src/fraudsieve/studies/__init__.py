"""Evidence for a choice of model. Each job returns a document, and writes it to a folder."""

from fraudsieve.studies.comparison import compare
from fraudsieve.studies.experiments import study
from fraudsieve.studies.profiling import profile

__all__ = ["compare", "profile", "study"]
