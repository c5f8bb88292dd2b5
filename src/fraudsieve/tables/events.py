"""Live events, parsed by the same definitions as the cells of a file."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, TypeVar

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import Event, Value
from fraudsieve.schema.spec import Column, Spec
from fraudsieve.tables.cards import check_secret
from fraudsieve.tables.cells import Unreadable, shown, spell
from fraudsieve.tables.columns import BLANK, other_currency
from fraudsieve.tables.json_lines import flatten
from fraudsieve.tables.keys import category, identifier, key, long_identifier, prose
from fraudsieve.tables.labels import Labeller
from fraudsieve.tables.moments import clock_for, join
from fraudsieve.tables.names import plain
from fraudsieve.tables.numbers import A_CARD, CARD_SIZED, currency_of, holds_card, number
from fraudsieve.tables.sides import either
from fraudsieve.tables.statuses import is_failure

Result = TypeVar("Result")

_REMEMBERED = 4_096
"""How many spellings of each category, and of fields' names, are kept with their meanings."""
_plain = lru_cache(_REMEMBERED)(plain)


class EventParser:
    """Reads events that use the training table's column names. Other fields are ignored."""

    def __init__(self, spec: Spec) -> None:
        check_secret(spec)
        self._spec = spec
        self._labeller = Labeller(spec)
        self._fails = lru_cache(_REMEMBERED)(partial(is_failure, spec))
        long_numbers = spec.id and spec.columns[spec.id].long_numbers
        self._identify = long_identifier if long_numbers else identifier
        self._moment = clock_for(spec, spec.time or "").moment
        self._time_parts = spec.parts(spec.time) if spec.time else []
        self._fields = [
            (spec.columns[name].within or name, self._reader(name, spec.columns[name]))
            for name in spec.fields
        ]
        self._sides = spec.columns[spec.amount].sides if spec.amount else ()
        wanted = [name for name, _ in self._fields] + self._time_parts + list(self._sides)
        wanted += [name for name in (spec.id, spec.status) if name]
        self._wanted = frozenset(wanted)
        self._known = self._wanted | set(spec.columns)
        self._by_plain = {plain(name): name for name in wanted}

    def parse(self, event: Mapping[str, Any]) -> Event:
        """Raises InputError, with `field` set, for a value that would break a row of a file."""
        if type(event) is not dict and not isinstance(event, Mapping):
            raise InputError("An event is an object with the training table's column names.")
        if not self._known.issuperset(event) and not event.keys() >= self._wanted:
            event = self._respelled(event)
        if self._sides and (amount := either(*map(event.get, self._sides))) is not None:
            event = {**event, self._spec.amount or "": amount}
        spec, get = self._spec, event.get
        name: str | None = None
        try:
            values = []
            for name, read in self._fields:
                values.append(read(get(name)))
            name = spec.id
            identity = self._identify(get(name)) if name else None
            name = spec.status
            status = category(get(name)) if name else None
            name = spec.time
            written = self._spread_time(event) if len(self._time_parts) > 1 else get(name or "")
        except Unreadable as error:
            raise _refusal(name or "", get(name or ""), error) from None
        time = self.time(written) if name else None
        return Event(identity, time, values, None if status is None else self._fails(status))

    def time(self, value: Any) -> int:
        try:
            if (time := self._moment(value)) is None:
                raise Unreadable(BLANK)
        except Unreadable as error:
            raise _refusal(self._spec.time or "time", value, error) from None
        return time

    def id(self, value: Any) -> str:
        return _needed("id", value, self._identify)

    def label(self, value: Any) -> int:
        """The index of a class, or UNLABELLED for a blank or the label that means unknown."""
        return _needed("label", value, self._labeller.index)

    def failed(self, value: Any) -> bool:
        return self._fails(_needed("status", value, category))

    def _spread_time(self, event: Mapping[str, Any]) -> str:
        texts = [_needed(part, event.get(part), _filled) for part in self._time_parts]
        return join(texts, [self._spec.columns[part].digits for part in self._time_parts])

    def _respelled(self, event: Mapping[str, Any]) -> dict[str, Any]:
        """The event with nested fields, and names in another case or spacing, as the spec's."""
        flat = flatten(event)
        loose = {
            self._by_plain.get(_plain(name), ""): value
            for name, value in flat.items()
            if name not in self._known and isinstance(name, str) and len(name) <= 200
        }
        return loose | flat | dict(event)

    def _reader(self, name: str, column: Column) -> Callable[[Any], Value]:
        if column.within:
            return currency_of
        if column.kind == "number":
            return _number_reader(column, name == self._spec.amount, bool(self._spec.currency))
        if column.kind == "time":
            return clock_for(self._spec, name).moment
        if name in self._spec.text:
            return _text_reader(prose)
        return _text_reader(key if column.kind == "key" else category)


def _number_reader(column: Column, is_amount: bool, any_currency: bool) -> Callable[[Any], Value]:
    required = is_amount and not column.optional
    currency = "" if any_currency else column.currency
    small = CARD_SIZED[0]

    def read(value: Any) -> Value:
        if (type(value) is float or type(value) is int) and -small < value < small:
            return float(value)
        found = number(value, column.decimal)
        if found is None and required:
            raise Unreadable(BLANK)
        if found and not column.long_numbers and holds_card(found):
            raise Unreadable(A_CARD)
        if currency and currency_of(value) not in (None, currency):
            raise Unreadable(other_currency(currency))
        return found

    def size(value: Any) -> Value:
        found = read(value)
        return abs(found) if isinstance(found, float) else found

    return size if column.sides else read


def _text_reader(canonical: Callable[[Any], str | None]) -> Callable[[Any], Value]:
    seen: dict[str, str] = {}

    def read(value: Any) -> Value:
        if type(value) is not str:
            return canonical(value)
        if (text := seen.get(value)) is None:
            text = canonical(value)
            # Only short values are kept, which no card number is.
            if text is not None and len(value) < 13 and len(seen) < _REMEMBERED:
                seen[value] = text
        return text

    return read


def _filled(value: Any) -> str | None:
    return spell(value).strip() or None


def _needed(name: str, value: Any, read: Callable[[Any], Result | None]) -> Result:
    try:
        if (found := read(value)) is None:
            raise Unreadable(BLANK)
    except Unreadable as error:
        raise _refusal(name, value, error) from None
    return found


def _refusal(name: str, value: Any, error: Unreadable) -> InputError:
    if value is None:
        return InputError(f"{name} is missing; send it with every request.", name)
    return InputError(f"{name} {shown(value)} {error}; correct it and send it again.", name)
