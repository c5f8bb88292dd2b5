"""Tagging and parsing text with the weighted grammars of all languages at once."""

from difflib import get_close_matches
from functools import lru_cache
from typing import get_args

import msgspec

from fraudsieve.schema.errors import InputError
from fraudsieve.text import canonical
from fraudsieve.text.language import DateOrder, Language
from fraudsieve.text.spans import KINDS, Span
from fraudsieve.text.tokens import Tokens, is_number
from fraudsieve.text.transducers import COPY, Alphabet, Close, Network, Role, Transducer

PLAIN = "plain"
ABBREVIATIONS, SYNONYMS = "short", "synonym"
LIKENESS = 0.8
"""How like a known word a misspelt one must be, by `difflib`'s ratio, to be read as that word."""

Symbols = tuple[int, ...]


class Grammar:
    """Cheapest paths through the rules of a language. `date_order` decides how 03/02 is read."""

    def __init__(self, language: Language, date_order: DateOrder = "dmy") -> None:
        if date_order not in get_args(DateOrder):
            raise InputError(f"The order of dates is {date_order!r}: choose dmy or mdy.")
        if unknown := {*language.rules, *language.loose} - {*KINDS, PLAIN}:
            raise InputError(f"A grammar has rules for {min(unknown)!r}: use one of {KINDS}.")
        orders = [["day_first"], ["month_first"]][:: 1 if date_order == "dmy" else -1]
        parts = language.parts | dict(zip(["usual_order", "other_order"], orders, strict=True))
        language = msgspec.structs.replace(language, parts=parts)
        tagger = Network(language, language.rules, whole_text=True)
        parsers = {
            kind: Network(language, {kind: rules + language.loose.get(kind, [])}, whole_text=False)
            for kind, rules in language.rules.items()
            if kind != PLAIN
        }
        self.alphabet = Alphabet(language, [tagger, *parsers.values()])
        self._tagger = Transducer(tagger, self.alphabet)
        self._parsers = {kind: Transducer(parsers[kind], self.alphabet) for kind in KINDS}
        self._meanings = {table: language.meanings(table) for table in language.words}
        self.synonyms = {"".join(keys): word for keys, word in self._meanings[SYNONYMS].items()}
        self._tables = {
            kind: {arc.terminal for arc in parsers[kind].arcs} & language.words.keys()
            for kind in KINDS
        }
        self._vocabularies = {kind: self._vocabulary(self._tables[kind]) for kind in KINDS}
        self._abbreviations = {
            symbol for names, symbol in self.alphabet.symbols.items() if ABBREVIATIONS in names
        }
        self._tag = lru_cache(maxsize=1 << 12)(self._search_text)
        self._fields = lru_cache(maxsize=1 << 13)(self._search_span)
        self._written = lru_cache(maxsize=1 << 14)(self._write)

    def spans(self, tokens: Tokens) -> list[Span]:
        """The spans on the cheapest path through the whole text, in order."""
        keys, offsets = tuple(tokens.keys), tokens.offsets
        return [
            Span(kind, offsets[first], offsets[last], *self._written(kind, keys[first:last]))
            for kind, first, last in self._tag(tuple(map(self.alphabet.symbol, keys)))
        ]

    def parse(self, tokens: Tokens, span: Span) -> Span:
        """Give a span that a network found its canonical form, if the rules of its kind have one.

        The kind being known, misspelt words are read as the nearest that it can hold.
        """
        keys = [self._respell(key, span.kind) for key in tokens.keys_between(span.start, span.end)]
        return Span(span.kind, span.start, span.end, *self._written(span.kind, tuple(keys)))

    def plausible(self, tokens: Tokens, span: Span) -> bool:
        """Whether a span that a network found holds anything that its kind is made of.

        A network takes an unknown name for a date now and then, as in "à Abidjan". A number, or a
        word that the kind's rules know, tells the two apart. A currency or an abbreviation is one
        word, which may well be unknown.
        """
        keys = tokens.keys_between(span.start, span.end)
        if span.kind in ("currency", "abbreviation") or any(map(is_number, keys)):
            return True
        tables = self._tables[span.kind]
        return any(
            tables.intersection(self.alphabet.terminals(self._respell(key, span.kind)))
            for key in keys
        )

    def _write(self, kind: str, keys: tuple[str, ...]) -> tuple[str | None, float | None]:
        """A span's canonical form, and its value if it is an amount."""
        fields, symbols = {}, tuple(map(self.alphabet.symbol, keys))
        for (field, table), places in self._fields(kind, symbols).items():
            written = tuple([keys[place] for place in places])
            fields[field] = self._meanings[table][written] if table else "".join(written)
        form = canonical.write(kind, fields)
        return form, float(form.partition(" ")[0]) if form and kind == "amount" else None

    def _search_text(self, symbols: Symbols) -> list[tuple[str, int, int]]:
        """The kind of each span, its first token and the token after its last."""
        found = []
        first = place = 0
        for output in self._tagger.best(symbols):
            if isinstance(output, Close):
                if output.kind != PLAIN:
                    found.append((output.kind, first, place))
                first = place
                continue
            place += 1
            if output == COPY:
                first = place
                # A cue, such as "inv" in "inv 42", is an abbreviation in its own right.
                if symbols[place - 1] in self._abbreviations:
                    found.append(("abbreviation", place - 1, place))
        return found

    def _search_span(self, kind: str, symbols: Symbols) -> dict[Role, list[int]]:
        """The places of each field's tokens; empty where no rule of this kind matches."""
        fields: dict[Role, list[int]] = {}
        for place, output in enumerate(self._parsers[kind].best(symbols)):
            if isinstance(output, Role) and output.field:
                fields.setdefault(output, []).append(place)
        return fields

    def _vocabulary(self, tables: set[str]) -> dict[str, str]:
        """The longer words of these tables, with their meanings."""
        return {
            keys[0]: meaning
            for table in sorted(tables)
            for keys, meaning in self._meanings[table].items()
            if len(keys) == 1 and len(keys[0]) > 3
        }

    def _respell(self, key: str, kind: str) -> str:
        """The known word that a misspelling stands for, if all that are near it mean the same."""
        if not 3 < len(key) < 16 or self.alphabet.terminals(key) != ("word",):
            return key
        vocabulary = self._vocabularies[kind]
        near = get_close_matches(key, vocabulary, cutoff=LIKENESS)
        return near[0] if len({vocabulary[word] for word in near}) == 1 else key


def compile_grammar(language: Language, date_order: DateOrder) -> Grammar:
    """A grammar, shared by everything in this process that uses the same rules."""
    return _compile(msgspec.json.encode(language), date_order)


@lru_cache(maxsize=4)
def _compile(language: bytes, date_order: DateOrder) -> Grammar:
    return Grammar(msgspec.json.decode(language, type=Language), date_order)
