"""Completing a spec: flags are obeyed, and what they leave out is guessed from the table."""

from functools import cache
from typing import Any

from msgspec.structs import replace

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.spec import Column, Kind, Spec
from fraudsieve.tables import roles
from fraudsieve.tables.kinds import guess_entities, guess_kind, guess_parties
from fraudsieve.tables.limits import tolerated
from fraudsieve.tables.names import matches, no_such_column
from fraudsieve.tables.shapes import Shape
from fraudsieve.tables.sources import Raw

NONE = "none"
"""Given for a role, says that no column has it."""
DROPPED = "it was dropped with --drop"

_SINGLE: dict[str, Kind] = {
    "label": "role",
    "time": "role",
    "label_time": "role",
    "id": "role",
    "status": "role",
    "amount": "number",
    "currency": "category",
    "sender": "key",
    "receiver": "key",
}


def complete(spec: Spec, raw: Raw) -> Spec:
    """The spec with its roles and the kind of every column. A saved spec is not guessed again."""
    shapes = {cells.name: Shape(cells) for cells in raw.cells}
    given = _given(spec, raw)
    if not spec.columns:
        _guess(given, shapes, raw, needs_label=spec.model != "anomaly")
    chosen = {
        role: None if name == NONE and NONE not in shapes else name for role, name in given.items()
    }
    if chosen["label"] is None and spec.model != "anomaly":
        raise InputError(
            f"{raw.name}: it is not clear which column says what is fraud; pass --label COLUMN, "
            "or --model anomaly if none does."
        )
    parties = [name for name in (chosen["sender"], chosen["receiver"]) if name]
    chosen["entity"] = tuple(dict.fromkeys([*(chosen["entity"] or ()), *parties]))
    files = len(raw.sources)
    done = replace(spec, **chosen, columns=dict.fromkeys(shapes, Column("unused")) | spec.columns)
    done = replace(done, columns=_columns(done, spec.columns, shapes, files))

    was = spec.columns.get(done.id or "")
    if done.id in shapes and (was is None or was.kind != "role"):
        done = replace(done, id_is_row_number=roles.is_row_number(shapes[done.id], files))
    if done.status and not done.failed:
        status = {done.status: replace(done.columns[done.status], guessed=True)}
        failed = roles.failures(shapes[done.status])
        done = replace(done, failed=failed, columns=done.columns | status)
        if not done.failed:
            raise InputError(
                f"It is not clear which values of {done.status} mean failure; pass --failed VALUE.",
                done.status,
            )
    return replace(done, timing=_timing(done, shapes))


def _given(spec: Spec, raw: Raw) -> dict[str, Any]:
    """The flags that name columns, under the names that the table uses."""
    present = raw.cells.columns + [name for name, column in spec.columns.items() if column.within]

    def find(name: str, role: str) -> str:
        found = matches([name], present)
        if found and (name in present or "+" not in name):
            return found[name]
        if name.casefold() == NONE:
            return NONE
        if role in ("drop", "keep") and name in spec.columns:
            return name
        if role in ("time", "entity") and "+" in name:
            return "+".join(find(part, role) for part in name.split("+"))
        raise no_such_column(raw.name, name, present, f"for --{role.replace('_', '-')}")

    given: dict[str, Any] = {
        role: tuple(find(name, role) for name in getattr(spec, role))
        for role in ("entity", "text", "drop", "keep")
    }
    given["drop"] = tuple(name for name in given["drop"] if name not in given["keep"])
    given["text"] = tuple(
        dict.fromkeys(n for n in given["text"] if n not in (NONE, *given["drop"]))
    )
    for role in _SINGLE:
        name = getattr(spec, role)
        given[role] = find(name, role) if name else None
        if given[role] in given["drop"]:
            given[role] = NONE
    kept = [name for name in given["entity"] if set(spec.parts(name)).isdisjoint(given["drop"])]
    given["entity"] = tuple(name for name in kept if name != NONE) if spec.entity else None
    return given


def _guess(given: dict[str, Any], shapes: dict[str, Shape], raw: Raw, needs_label: bool) -> None:
    """Fill the roles that are None, each from the columns that are still free."""

    def free(*also: str) -> list[Shape]:
        names = [given[role] for role in _SINGLE if role not in also and given[role]]
        names += given["drop"] + given["text"] + (given["entity"] or ())
        taken = {part for name in names for part in ([name] if name in shapes else name.split("+"))}
        return [shape for name, shape in shapes.items() if name not in taken]

    def unkept() -> list[Shape]:
        return [shape for shape in free() if shape.name not in given["keep"]]

    if needs_label:
        given["label"] = given["label"] or roles.guess_label(free())
    given["time"] = given["time"] or roles.guess_time(free())
    if given["label"] and given["time"] not in (None, NONE):
        given["label_time"] = given["label_time"] or roles.guess_label_time(unkept())
    given["amount"] = given["amount"] or roles.guess_amount(free())
    if given["amount"] not in (None, NONE):
        given["currency"] = given["currency"] or roles.guess_currency(free(), given["amount"])
    given["status"] = given["status"] or roles.guess_status(unkept())
    distinct_rows = cache(raw.cells.n_unique)
    given["id"] = given["id"] or roles.guess_id(unkept(), distinct_rows, len(raw.sources))
    if given["sender"] is None and given["receiver"] is None:
        named = [shapes[name] for name in given["entity"] or () if name in shapes]
        given["sender"], given["receiver"] = guess_parties(
            named if given["entity"] is not None else free()
        )
    if given["entity"] is None:
        parties = [given[role] for role in ("sender", "receiver") if given[role] in shapes]
        given["entity"] = guess_entities(free("sender", "receiver"), parties)


def _columns(
    spec: Spec, saved: dict[str, Column], shapes: dict[str, Shape], files: int
) -> dict[str, Column]:
    kinds: dict[str, Kind] = {part: "key" for name in spec.entity for part in spec.parts(name)}
    holders = dict.fromkeys(spec.text, "text")
    kinds |= dict.fromkeys(spec.text, "category")
    for role, kind in _SINGLE.items():
        for name in spec.parts(getattr(spec, role)) if getattr(spec, role) else ():
            other = holders.get(name) or ("entity" if kind == "role" and name in kinds else "")
            if other:
                flags = f"--{other} and --{role}".replace("_", "-")
                raise InputError(f"{name} is given for both {flags}; it can be only one.", name)
            holders[name], kinds[name] = role, kind
    unasked = None if saved or spec.label else roles.guess_label(list(shapes.values()))

    columns = {}
    for name in spec.columns:
        before = saved.get(name)
        keep = name in spec.keep
        if name in kinds:
            columns[name] = replace(before or Column("unused"), kind=kinds[name], why="")
        elif name in spec.drop:
            columns[name] = Column("unused", DROPPED)
        elif before and before.kind != "role" and not (keep and before.kind == "unused"):
            columns[name] = before
        elif name not in shapes or (saved and not before and not keep):
            columns[name] = Column("unused", "the saved spec does not use it")
        elif name == unasked and not keep:
            columns[name] = Column("unused", "it looks like a label")
        else:
            columns[name] = guess_kind(shapes[name], files, keep)
    for name, column in columns.items():
        if column.kind == "number" and name in shapes and shapes[name].often_card_sized:
            columns[name] = replace(column, long_numbers=True)
    for name in spec.parts(spec.time)[1:] if spec.time else ():
        digits = columns[name].digits or shapes[name].clock_digits
        columns[name] = replace(columns[name], digits=digits)
    if spec.amount in shapes:
        amounts = shapes[spec.amount]
        if tolerated(len(amounts.cells)) < amounts.blanks < len(amounts.cells):
            columns[spec.amount] = replace(columns[spec.amount], optional=True)
    return columns


def _timing(spec: Spec, shapes: dict[str, Shape]) -> str:
    if spec.time is None:
        return "none"
    shape = shapes.get(spec.time)
    if shape is None or shape.type != "number" or spec.time_unit or shape.dated or shape.epochs:
        return "clock"
    return "order"
