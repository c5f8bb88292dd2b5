"""Guessing what the columns without a role are: keys, numbers, categories, times, or of no use."""

from collections.abc import Sequence

import polars as pl

from fraudsieve.schema.spec import Column
from fraudsieve.tables import vocabulary as known
from fraudsieve.tables.names import plain, words
from fraudsieve.tables.roles import NEARLY_ALL, comes_later, is_row_number
from fraudsieve.tables.shapes import MOSTLY, Shape

MOST_ENTITIES = 6
FEWEST_KEYS = 10
"""With fewer distinct values a column is a category, unless it is named as the customer."""
MANY_LEVELS = 1_000

_CUSTOMER, _ACCOUNT, _CARD, _MERCHANT, _DEVICE, _CONTACT, _PLACE = range(len(known.THINGS))
_NAMELESS = _PLACE - 0.5
_THINGS = frozenset().union(*known.THINGS)


def guess_parties(shapes: Sequence[Shape]) -> tuple[str | None, str | None]:
    """The sender and the receiver, if the names show both."""
    found = []
    for side, other in ((known.SENDER, known.RECEIVER), (known.RECEIVER, known.SENDER)):
        keys = [
            shape
            for shape in shapes
            if shape.words & side
            and not shape.words & (other | {"ip", "zip", "city"})
            and _rank(shape) not in (None, _PLACE)
        ]
        found.append(max(keys, key=lambda shape: shape.distinct, default=None))
    sender, receiver = found
    if sender and receiver:
        return sender.name, receiver.name
    # A header that says "Account" twice lists the payer's first.
    twins = [shape for shape in shapes if shape.type == "text" and _rank(shape) == _ACCOUNT]
    if len(twins) == 2 and twins[0].words == twins[1].words:
        return twins[0].name, twins[1].name
    payers = [shape for shape in shapes if _rank(shape) in (_CUSTOMER, _ACCOUNT)]
    payees = [s for s in shapes if s.words & (known.COUNTERPARTY | known.RECEIVER) and _rank(s)]
    pairs = ((a.name, b.name) for a in payers for b in payees if _pay_each_other(a, b))
    return next(pairs, (None, None))


def guess_entities(shapes: Sequence[Shape], parties: Sequence[str]) -> tuple[str, ...]:
    """The keys that recur, the most like a customer first, and one of each sort before a second."""
    sorts: dict[float, list[Shape]] = {}
    keys = [shape for shape in shapes if shape.name in parties or _rank(shape) is not None]
    for shape in sorted(keys, key=_key_merit, reverse=True):
        rank = _rank(shape)
        if shape.name in parties:
            rank = (_ACCOUNT if shape.name == parties[0] else _MERCHANT) - 0.5
        elif rank is None or shape.distinct > NEARLY_ALL * shape.filled:
            continue
        others = sorts.setdefault(rank, [])
        # Of card1, card2 and card3, the most varied is the card and the others describe it.
        if all(shape.words != other.words or not shape.words for other in others):
            others.append(shape)
    ranks = sorted(sorts)
    turns = [(rank, turn) for turn in range(2) for rank in ranks if turn < len(sorts[rank])]
    return tuple(sorts[rank][turn].name for rank, turn in sorted(turns[:MOST_ENTITIES]))


def guess_kind(shape: Shape, files: int, keep: bool) -> Column:
    """How to read a column that has no role. With `keep` it is never unused."""
    if not keep and (why := _useless(shape, files)):
        return Column("unused", why)
    if shape.mixed:
        return Column("category")
    if shape.dated:
        return Column("time")
    if shape.type == "number" and not _names_things(shape):
        return Column("number")
    return Column("category")


def _pay_each_other(payer: Shape, payee: Shape) -> bool:
    """Whether the payee is often a payer too, but on other rows."""
    payers, payees = (shape.cells.head(100_000).cast(pl.String) for shape in (payer, payee))
    shared = payees.is_in(payers.unique().implode()).sum()
    return bool(shared > max(len(payees) // 100, 10 * (payers == payees).sum()))


def _key_merit(shape: Shape) -> tuple[float, bool, int]:
    return round(shape.filled / len(shape.cells), 1), "name" not in shape.words, shape.distinct


def _useless(shape: Shape, files: int) -> str:
    if shape.type == "empty":
        return "it is empty"
    if shape.constant:
        return "it has one value"
    if comes_later(shape):
        return "it seems to tell how the transaction ended; if known at decision time, pass --keep"
    varied = shape.cells.dtype.is_float() or (shape.mixed and shape.distinct > MANY_LEVELS // 10)
    if shape.mixed and varied and not _names_things(shape):
        return f"it mixes {shape.type}s with other values"
    if shape.dated:
        return ""
    if shape.type == "number":
        if shape.whole and is_row_number(shape, files):
            return "it is a row number"
        if not _names_things(shape):
            return ""
    share = 0.5 if shape.distinct > MANY_LEVELS else MOSTLY
    if shape.distinct > max(share * shape.filled, FEWEST_KEYS):
        return "nearly every value is different"
    return ""


def _names_things(shape: Shape) -> bool:
    """Whether a column of figures holds codes, which have no size."""
    if not shape.whole:
        return False
    last = words(shape.name)[-1:]
    named = (
        shape.words & known.IDENTIFYING and last and last[0].endswith(("id", "ref", "reference"))
    )
    thing = shape.words & _THINGS and shape.words & known.IDENTIFYING and _plainly_a_thing(shape)
    code = known.CODES.intersection(last) or plain(shape.name).endswith("last4")
    return bool(shape.coded or shape.cards or named or thing or code)


def _plainly_a_thing(shape: Shape) -> bool:
    """`customer_id` names a customer; `customer_age` and `num_cards` say something about one."""
    counts = words(shape.name)[:1] in (["num"], ["n"]) and shape.whole and max(shape.numbers) < 100
    return not counts and shape.words <= _THINGS | known.THING_FILLERS | known.TRANSACTION


def _rank(shape: Shape) -> float | None:
    """How far down the list of THINGS a column's values are; None if they are no keys."""
    if shape.dated or shape.type not in ("text", "number"):
        return None
    tiers = [tier for tier, names in enumerate(known.THINGS) if shape.words & names]
    if shape.type == "number" and not shape.whole and "ip" not in shape.words:
        return None
    if shape.cards:
        return _CARD
    if shape.words & known.TRANSACTION and not tiers:
        return None
    identifies = bool(shape.words & known.IDENTIFYING)
    if tiers and _plainly_a_thing(shape):
        tier = tiers[-1]
        figures = shape.type == "text" and any(map(str.isdigit, "".join(shape.texts[:5])))
        surely = tier == _CUSTOMER or (tier < _PLACE and (identifies or figures))
        fewest = (2 if identifies or figures else 3) if surely else FEWEST_KEYS
        if shape.distinct < fewest:
            return None
        if tier == _PLACE and (shape.addresses or shape.words & {"ip", "email", "mail", "wallet"}):
            tier = _ACCOUNT if "wallet" in shape.words else _CONTACT
        return max(tier, _MERCHANT) if shape.words & known.RECEIVER else tier
    if shape.type == "number" and not _names_things(shape) and not _sided(shape):
        return None
    if shape.distinct < FEWEST_KEYS:
        return None
    if shape.words == {"name"}:
        return _MERCHANT
    if _sided(shape):
        return _ACCOUNT if shape.words & known.SENDER else _MERCHANT
    if shape.addresses:
        return _CONTACT
    varied = shape.type == "text" and shape.distinct > 100
    if varied and all(" " not in text and not text.isalpha() for text in shape.texts[:50]):
        return _NAMELESS if shape.distinct <= MOSTLY * shape.filled else None
    named = identifies and words(shape.name)[-1].endswith("id") and shape.distinct > 30
    return _NAMELESS if named else None


def _sided(shape: Shape) -> bool:
    sides = known.SENDER | known.RECEIVER
    return bool(shape.words & sides) and shape.words <= known.THING_FILLERS - {"bank"}
