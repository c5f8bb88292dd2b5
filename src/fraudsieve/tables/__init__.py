"""Users' files, frames and events, turned into typed records."""

from fraudsieve.tables.cards import mask_cards
from fraudsieve.tables.events import EventParser
from fraudsieve.tables.output import check_output, write
from fraudsieve.tables.reading import learn, read
from fraudsieve.tables.sources import Source, read_raw
from fraudsieve.tables.table import Table

__all__ = [
    "EventParser",
    "Source",
    "Table",
    "check_output",
    "learn",
    "mask_cards",
    "read",
    "read_raw",
    "write",
]
