"""Labels and outcomes: what is learned about an event after its decision."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from fraudsieve.features.encoding import STATUS_FACT, label_fact
from fraudsieve.features.layout import LABEL_FACTS, STATUS_FACTS
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import (
    BACKFILLED,
    DECIDED,
    LABELLED,
    RESOLVED,
    Entry,
    Label,
    Outcome,
    now,
    to_json,
)
from fraudsieve.schema.errors import InputError, NotFoundError
from fraudsieve.schema.records import NORMAL
from fraudsieve.schema.spec import Spec
from fraudsieve.tables import EventParser, mask_cards

LONGEST_NOTE = 2000


class LabelFeedback(msgspec.Struct, frozen=True):
    """A label as it was given. A blank one says that the class is unknown."""

    id: Any
    label: Any
    note: str = ""
    who: str = ""


class OutcomeFeedback(msgspec.Struct, frozen=True):
    id: Any
    status: Any
    who: str = ""


Feedback = LabelFeedback | OutcomeFeedback
News = Label | Outcome


def label_classes(spec: Spec) -> tuple[str, ...]:
    """A model that was trained without labels still takes them, for the model after it."""
    return spec.classes if len(spec.classes) > 1 else ("normal", "fraud")


def class_now(label: Label, spec: Spec) -> int:
    """A label's place among a model's classes, which need not be those that it was given under.
    A kind of fraud that this model lacks counts as its worst."""
    if label.index <= NORMAL:
        return label.index
    frauds = label_classes(spec)[1:]
    return frauds.index(label.name) + 1 if label.name in frauds else len(frauds)


def parser_of(spec: Spec) -> EventParser:
    return EventParser(msgspec.structs.replace(spec, classes=label_classes(spec)))


def unknown_id(identity: str) -> NotFoundError:
    return NotFoundError(f"No transaction with the id {identity!r} is on record.", "id")


def read_feedback(
    parser: EventParser, spec: Spec, many: Sequence[Feedback]
) -> list[tuple[str, News] | InputError]:
    """Each one's canonical id and meaning, or what is wrong with it."""

    def read(feedback: Feedback) -> tuple[str, News] | InputError:
        try:
            identity = parser.id(feedback.id)
            if isinstance(feedback, OutcomeFeedback):
                return identity, Outcome(parser.failed(feedback.status), feedback.who)
            if len(feedback.note) > LONGEST_NOTE:
                raise InputError(f"A note has at most {LONGEST_NOTE:,} characters.", "note")
            index = parser.label(feedback.label)
            name = label_classes(spec)[index] if index >= NORMAL else None
            return identity, Label(index, name, feedback.who, mask_cards(feedback.note))
        except InputError as error:
            return error

    return list(map(read, many))


def amendment(before: int, position: int, news: News) -> tuple[int, int, int, int, int]:
    """A row of the kernel's amendments."""
    if isinstance(news, Label):
        return before, position, LABEL_FACTS, label_fact(news.index), 0
    return before, position, STATUS_FACTS, STATUS_FACT[news.failed], 0


def news_in(entry: Entry) -> News:
    return msgspec.json.decode(entry.body, type=Label if entry.kind == LABELLED else Outcome)


def labelled_event(entries: Iterable[Entry]) -> Entry | None:
    """Among the rows with one id, the event that a label or outcome for that id is about."""
    return max((entry for entry in entries if entry.kind in (BACKFILLED, DECIDED)), default=None)


def append_feedback(
    ledger: Ledger, many: Sequence[tuple[str, News] | InputError]
) -> list[InputError | None]:
    """Append what `read_feedback` gave, inside `ledger.writing()`. Engines take it from there."""
    known = ledger.about({read[0] for read in many if not isinstance(read, InputError)})
    (seq, clock), at = ledger.head(), now()
    entries: list[Entry] = []

    def append(identity: str, news: News) -> InputError | None:
        if not (event := labelled_event(known.get(identity, ()))):
            return unknown_id(identity)
        kind, next_seq = LABELLED if isinstance(news, Label) else RESOLVED, seq + len(entries) + 1
        entries.append(Entry(next_seq, kind, identity, event.position, clock, at, to_json(news)))
        return None

    errors = [read if isinstance(read, InputError) else append(*read) for read in many]
    ledger.append(entries)
    return errors
