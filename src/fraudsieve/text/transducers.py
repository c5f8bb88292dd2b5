"""Compiling a language's rules into OpenFst transducers, in the tropical semiring.

The input is one symbol for each token. Tokens that no rule can tell apart share a symbol, which
keeps the machines small and lets texts of the same shape share one search. The output is one
`Role` for each token, and a `Close` after the last token of each span.

One transducer finds the spans of a whole text, and one for each kind finds the fields of a span.
Done at once, every reading of every number would be a live path in the search through the text.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import count, pairwise
from typing import Any, NamedTuple

import kaldifst  # type: ignore[import-untyped]

from fraudsieve.schema.errors import InputError
from fraudsieve.text import patterns
from fraudsieve.text.language import Language, Rule
from fraudsieve.text.tokens import SPACE, is_number, tokenize

CUE = "cue"
"""The field of tokens that lead up to a span without being part of it."""
COPY_COSTS = {"word": 2.0, "digits": 2.0, "symbol": 1.0, "space": 0.01}
"""Every token is exactly one of these. A rule wins by costing less than copying what it matches."""
_LONGEST_DISTINCT = 32


class Role(NamedTuple):
    """Which field of its span a token belongs to, and the table of words that it was found in."""

    field: str
    table: str = ""


class Close(NamedTuple):
    kind: str


COPY = Role(CUE)
INSIDE = Role("")


class Arc(NamedTuple):
    """`terminal` stands for every symbol that belongs to it; the empty one reads nothing."""

    source: int
    target: int
    terminal: str = ""
    output: Role | Close | None = None
    cost: float = 0.0


class Network:
    """Rules as arcs over terminals, by Thompson's construction. State 0 is the start, 1 the end.

    With `whole_text` it accepts any number of matches among copied tokens, and tells no fields
    apart. Without, it accepts one span, less its cue.
    """

    def __init__(
        self, language: Language, rules: Mapping[str, Iterable[Rule]], *, whole_text: bool
    ) -> None:
        self._language = language
        self._whole_text = whole_text
        self._states = count(2)
        self._open: list[str] = []
        self.arcs: list[Arc] = []
        for kind, alternatives in rules.items():
            for cost, pattern in alternatives:
                matched = next(self._states)
                self._choice(patterns.parse(pattern), 0, matched, "")
                self.arcs.append(Arc(matched, 1, output=Close(kind), cost=cost))
        if whole_text:
            self.arcs += [Arc(1, 0), *(Arc(0, 1, terminal, COPY) for terminal in COPY_COSTS)]

    def _choice(self, choice: patterns.Choice, source: int, target: int, field: str) -> None:
        for sequence in choice.sequences:
            for item, (before, after) in zip(
                sequence, self._chain(source, target, len(sequence)), strict=True
            ):
                self._item(item, before, after, item.field or field)

    def _item(self, item: patterns.Item, source: int, target: int, field: str) -> None:
        if field == CUE and not self._whole_text:
            self.arcs.append(Arc(source, target))
            return
        if item.repeat in ("?", "*"):
            self.arcs.append(Arc(source, target))
        if item.repeat in ("*", "+"):
            first, last = next(self._states), next(self._states)
            self.arcs += [Arc(source, first), Arc(last, first), Arc(last, target)]
            source, target = first, last
        match item.body:
            case patterns.Choice():
                self._choice(item.body, source, target, field)
            case patterns.Literal(text):
                self._spelling(tokenize(text).keys, source, target, self._role(field))
            case patterns.Name(name):
                self._name(name, source, target, field)

    def _name(self, name: str, source: int, target: int, field: str) -> None:
        language = self._language
        if name in language.parts and name not in self._open:
            self._open.append(name)
            for pattern in language.parts[name]:
                self._choice(patterns.parse(pattern), source, target, field)
            self._open.pop()
        elif name in language.words:
            role = self._role(field, name)
            self.arcs.append(Arc(source, target, name, role))
            for keys in language.meanings(name):
                if len(keys) > 1:
                    self._spelling(keys, source, target, role)
        elif name in language.numbers or name in COPY_COSTS:
            self.arcs.append(Arc(source, target, name, self._role(field)))
        else:
            raise InputError(
                f"A grammar uses {name!r}: define it as a number, a table of words, or a part "
                "that does not contain itself."
            )

    def _spelling(self, keys: Iterable[str], source: int, target: int, role: Role) -> None:
        terminals = ["space" if key == SPACE else f"={key}" for key in keys]
        links = self._chain(source, target, len(terminals))
        self.arcs += [Arc(*link, name, role) for link, name in zip(links, terminals, strict=True)]

    def _role(self, field: str, table: str = "") -> Role:
        if field == CUE:
            return COPY
        return Role(field, table) if field and not self._whole_text else INSIDE

    def _chain(self, source: int, target: int, links: int) -> Iterable[tuple[int, int]]:
        return pairwise([source, *(next(self._states) for _ in range(links - 1)), target])


class Alphabet:
    """Numbers each set of terminals that a token can belong to."""

    def __init__(self, language: Language, networks: Iterable[Network]) -> None:
        self._numbers = language.numbers.items()
        bounds = [digits.value for _, digits in self._numbers if digits.value]
        self._edges = sorted({0, *(low for low, _ in bounds), *(high + 1 for _, high in bounds)})
        self._classes: dict[tuple[int, bool, int], tuple[str, ...]] = {}
        self._known: dict[str, set[str]] = defaultdict(set)
        for table in language.words:
            for keys in language.meanings(table):
                if len(keys) == 1:
                    self._known[keys[0]].add(table)
        for arc in (arc for network in networks for arc in network.arcs):
            if arc.terminal.startswith("="):
                self._known[arc.terminal[1:]].add(arc.terminal)
        examples = [*self._known, *self._digit_examples()]
        distinct = sorted({*map(self.terminals, examples), *((sort,) for sort in COPY_COSTS)})
        self.symbols = {terminals: symbol for symbol, terminals in enumerate(distinct, start=1)}
        self.symbol = lru_cache(maxsize=1 << 14)(lambda key: self.symbols[self.terminals(key)])

    def terminals(self, key: str) -> tuple[str, ...]:
        """The terminals that a token belongs to, starting with its entry in COPY_COSTS."""
        if is_number(key):
            classes = self._classes_of(key[:_LONGEST_DISTINCT])
            return ("digits", *classes, *sorted(self._known.get(key, ())))
        sort = "space" if key == SPACE else "word" if key[0].isalpha() else "symbol"
        return (sort, *sorted(self._known.get(key, ())))

    def _classes_of(self, run: str) -> tuple[str, ...]:
        """Most runs, such as invoice numbers, are new, but few lie between other bounds."""
        like = len(run), run[0] == "0", bisect(self._edges, int(run))
        if like not in self._classes:
            self._classes[like] = tuple(name for name, digits in self._numbers if digits.holds(run))
        return self._classes[like]

    def _digit_examples(self) -> list[str]:
        """A run on each side of every bound, so that each class of runs has an example."""
        return [
            str(value).zfill(length)
            for length in range(1, _LONGEST_DISTINCT + 1)
            for value in (*self._edges, 10 ** (length - 1))
        ]


class Transducer:
    """A network, made deterministic and minimal, that finds the cheapest path for a text."""

    def __init__(self, network: Network, alphabet: Alphabet) -> None:
        members = defaultdict(list, {"": [(0, 0.0)]})
        for terminals, symbol in alphabet.symbols.items():
            for terminal in set(terminals):
                members[terminal].append((symbol, COPY_COSTS[terminals[0]]))
        self._outputs = list(dict.fromkeys([None, *(arc.output for arc in network.arcs)]))
        labels = {output: label for label, output in enumerate(self._outputs)}
        # A transducer that gives a text several outputs cannot be made deterministic, but an
        # acceptor of (input, output) pairs can.
        width = len(labels)
        lines = [
            f"{arc.source} {arc.target} {symbol * width + labels[arc.output]} "
            f"{copying if arc.output == COPY else arc.cost}"
            for arc in sorted(network.arcs, key=lambda arc: arc.source)
            for symbol, copying in members[arc.terminal]
        ]
        pairs = kaldifst.compile("\n".join([*lines, "1"]), acceptor=True, keep_state_numbering=True)
        kaldifst.rmepsilon(pairs)
        pairs = kaldifst.determinize(pairs)
        kaldifst.minimize_encoded(pairs)
        self._fst: Any = _unpair(pairs, width)

    def best(self, symbols: Iterable[int]) -> list[Role | Close]:
        """The output of the cheapest path; empty where there is none."""
        lattice = kaldifst.compose(kaldifst.make_linear_acceptor(list(symbols)), self._fst)
        labels = kaldifst.get_linear_symbol_sequence(kaldifst.shortest_path(lattice))[2]
        return [output for label in labels if (output := self._outputs[label])]


def _unpair(pairs: Any, width: int) -> Any:
    fst = kaldifst.StdVectorFst()
    for _ in range(pairs.num_states):
        state = fst.add_state()
        fst.set_final(state, pairs.final(state))
        for arc in kaldifst.ArcIterator(pairs, state):
            fst.add_arc(
                state, kaldifst.StdArc(*divmod(arc.ilabel, width), arc.weight, arc.nextstate)
            )
    fst.start = pairs.start
    kaldifst.arcsort(fst, sort_type="ilabel")
    return fst
