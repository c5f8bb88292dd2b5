"""Which statuses mean that a transaction failed."""

from fraudsieve.schema.spec import Spec
from fraudsieve.tables import vocabulary as known
from fraudsieve.tables.keys import category
from fraudsieve.tables.names import words


def says_failure(status: str) -> bool:
    found = set(words(status))
    return bool(found & (known.SUCCESS if found & known.NEGATIONS else known.FAILURE))


def is_failure(spec: Spec, status: str) -> bool:
    """For a canonical status. Unless failures were listed by hand, new words for them count too."""
    guessed = spec.columns[spec.status].guessed if spec.status else not spec.failed
    return status in map(category, spec.failed) or (guessed and says_failure(status))
