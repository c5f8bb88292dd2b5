"""What the labels mean: which class is normal, and whether the others rise in risk."""

from collections import Counter
from typing import Any

import polars as pl

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import NORMAL, UNLABELLED
from fraudsieve.schema.spec import Spec
from fraudsieve.tables import vocabulary as known
from fraudsieve.tables.cells import Parsed, Unreadable, blank, patch, shown
from fraudsieve.tables.keys import category, readable
from fraudsieve.tables.limits import MOST_CLASSES
from fraudsieve.tables.names import plain, unaccented, words

RARE_SHARE = 0.3
"""Of two classes whose names say nothing, one with less than this share is taken as the fraud."""

_MOST_SPELLINGS = 100 * MOST_CLASSES
_FRAUD = len(known.LEVELS)
_RISK_WORDS = frozenset().union(*known.LEVELS)
_RISK_FILLERS = {"risk", "risque", "risiko", "riesgo", "risco", "confirmed"} | known.TRANSACTION


class Labeller:
    """Finds a label among a spec's classes. `yes`, `1` and `fraud` stand for one another."""

    def __init__(self, spec: Spec) -> None:
        self._classes = spec.classes
        self._indexes = {category(name): index for index, name in enumerate(spec.classes)}
        self._indexes |= {None: UNLABELLED, category(spec.unlabelled): UNLABELLED}
        self._spellings = {_spelling(name): index for index, name in enumerate(spec.classes)}
        self._inverted = _asks_if_normal(spec.label or "")
        self._worst = len(spec.classes) - 1 if spec.ordered or len(spec.classes) == 2 else None
        # Where 1 or "yes" is itself the normal class, a synonym would be read backwards.
        self._by_meaning = not spec.classes or not _risk(spec.classes[0], self._inverted)

    def index(self, value: Any) -> int:
        text = category(value)
        if text is None or text in self._indexes:
            return self._indexes[text]
        if text in known.UNKNOWN:
            return UNLABELLED
        if _spelling(text) in self._spellings:
            return self._spellings[_spelling(text)]
        risk = _risk(text, self._inverted) if self._by_meaning else None
        if risk == 0:
            return NORMAL
        if risk == _FRAUD and self._worst and (self._worst == 1 or text not in known.YES):
            return self._worst
        raise Unreadable(f"is not one of the classes {', '.join(self._classes)}")

    def indexes(self, cells: pl.Series) -> Parsed:
        """Unreadable labels are UNLABELLED, and have a cause."""
        if not cells.dtype.is_numeric():
            cells = cells.cast(pl.String)
        fast = blank(pl.Int16, len(cells))
        for value in cells.unique().drop_nulls().head(4):
            try:
                index = pl.lit(self.index(value), pl.Int16)
            except Unreadable:
                continue
            fast = pl.select(pl.when(cells == value).then(index).otherwise(fast)).to_series()
        parsed = patch(cells, fast, self.index)
        return Parsed(parsed.values.fill_null(UNLABELLED), parsed.causes)


def learn_classes(spec: Spec, cells: pl.Series) -> tuple[tuple[str, ...], bool, list[str]]:
    """The classes with the normal one first, whether they are ordered, and notes on any guess."""
    counts = _count(spec, cells)
    if spec.classes:
        classes = [name for name in spec.classes if category(name) != category(spec.unlabelled)]
        ordered = spec.ordered
        if len({category(name) for name in classes} - {None}) < max(len(classes), 2):
            raise InputError("--classes needs two or more different names, as in normal,fraud.")
        if spec.normal is None:
            return tuple(classes), ordered, []
    else:
        classes, ordered = sorted(counts, key=str.casefold), False
    if spec.normal is not None:
        normal = [name for name in classes if category(name) == category(spec.normal)]
        if not normal:
            raise InputError(
                f"--normal {spec.normal!r} is not among the labels {', '.join(classes)}.",
                spec.label,
            )
        ordered = len(classes) == 2 or (ordered and normal[0] == classes[0])
        return (normal[0], *(name for name in classes if name != normal[0])), ordered, []
    return _by_meaning(spec.label or "", counts)


def _count(spec: Spec, cells: pl.Series) -> Counter[str]:
    """Rows for each class, under its commonest spelling."""
    if cells.head(100_000).n_unique() > _MOST_SPELLINGS:
        cells = cells.head(100_000)
    written = cells.drop_nulls().alias("label").value_counts().sort("count", "label")[::-1]
    skipped = {None, category(spec.unlabelled)} | (known.UNKNOWN - {category(spec.normal)})
    counts: Counter[str] = Counter()
    names: dict[object, str] = {}
    for value, count in written.head(_MOST_SPELLINGS).iter_rows():
        try:
            text = category(value)
        except Unreadable:
            continue
        if text is not None and text not in skipped:
            counts[names.setdefault(_spelling(text), readable(value))] += count
    if len(counts) > MOST_CLASSES:
        raise InputError(
            f"{spec.label} has more than the limit of {MOST_CLASSES} classes; "
            "pass --label with the column that says which rows are fraud.",
            spec.label,
        )
    return counts


def _by_meaning(label: str, counts: Counter[str]) -> tuple[tuple[str, ...], bool, list[str]]:
    risks = {name: _risk(name, _asks_if_normal(label)) for name in counts}
    names = [name for name, _ in counts.most_common()]
    normal = [name for name in names if risks[name] == 0]
    frauds = [name for name in names if risks[name] == _FRAUD]
    others = [name for name in names if name not in normal + frauds]
    strays = sum(counts[name] for name in others if risks[name] is None)
    if normal and frauds and all(risks[name] is None for name in others):
        # A slip of the pen among yes and no is a broken row, not a third class.
        flags = all(unaccented(name).casefold() in known.YES for name in frauds[1:])
        if flags and strays <= min(2, counts.total() // 100):
            return (normal[0], frauds[0]), True, []
    if len(names) < 2:
        return (("normal", *frauds) if frauds else (*(names or ["normal"]), "fraud")), True, []
    if "0" in names and all(name.isdigit() for name in names):
        names.sort(key=int)
        ordered = names == ["0", "1", "2"] or len(names) == 2
        meaning = "rising in risk" if ordered else "kinds of fraud"
        note = (
            f"{label} was read as 0 for normal and {', '.join(names[1:])} {meaning}; "
            "if one means unknown, pass --unlabelled."
        )
        return tuple(names), ordered, [note] * (len(names) > 2)
    normal = normal or [name for name in names if risks[name] == 1]
    risky = [name for name in names if name not in normal]
    if normal and risky and "-1" not in risky:
        ranks = [risks[name] for name in risky]
        ordered = len(risky) == 1 or (None not in ranks and len(set(ranks)) == len(ranks))
        risky.sort(key=lambda name: (risks[name] if ordered else 0, name.casefold()))
        return (normal[0], *risky), ordered, []
    if len(names) == 2:
        worse = [name for name in names if risks[name]]
        if worse and not all(name.lstrip("-").isdigit() for name in names):
            return tuple(sorted(names, key=lambda name: risks[name] or 0)), True, []
        if counts[names[1]] < RARE_SHARE * counts.total():
            note = (
                f"{label} {shown(names[1])} is the rarer label and was taken to mean fraud; "
                "pass --classes if it does not."
            )
            return tuple(names), True, [note]
    raise InputError(
        f"It is not clear which of {', '.join(names)} in {label} is normal; pass --classes with "
        "them by rising risk, or --normal (and --unlabelled if one means unknown).",
        label,
    )


def _spelling(text: str) -> str:
    """`High risk` and `high_risk` are one class, but -1 and 1 are two."""
    return plain(text.casefold()) if text[:1].isalpha() and text[-1:].isalnum() else text.casefold()


def _asks_if_normal(label: str) -> bool:
    """In a column such as `is_legit`, yes is the normal class."""
    return _risk(" ".join(word for word in words(label) if word not in known.FILLERS), False) == 0


def _risk(name: str, inverted: bool) -> int | None:
    """0 for normal, then up through the LEVELS; None for a name that says nothing of risk."""
    text = unaccented(name).casefold()
    if text in known.NO or text in known.YES:
        return _FRAUD if (text in known.YES) != inverted else 0
    found = set(words(name)) - known.FILLERS
    if found & known.NEGATIONS and len(found) > 1:
        if found & known.NORMAL:
            return _FRAUD
        return 0 if found & (_RISK_WORDS | known.LABEL | _RISK_FILLERS) else None
    found -= _RISK_FILLERS
    if found and found <= known.NORMAL:
        return 0
    levels = [rank for rank, level in enumerate(known.LEVELS, 1) if found & level]
    return levels[0] if levels and found <= _RISK_WORDS else None
