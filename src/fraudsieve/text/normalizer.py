"""Rewriting text so that the same thing is always spelt the same way."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fraudsieve.text import extra
from fraudsieve.text.language import BUILT_IN, DateOrder, Language, read_languages
from fraudsieve.text.spans import Span
from fraudsieve.text.tokens import LIMIT, Tokens, tokenize

if TYPE_CHECKING:
    from fraudsieve.text.student import Student

MARGIN = 50
"""A span that ends this near to where a long text is cut may be a part of something longer."""


class Normalizer:
    """Finds amounts, currencies, dates, times, phone numbers, references and abbreviations.

    `student` is a folder written by `train_student`. What the grammars find stands; the student
    adds spans, or widens theirs. `languages` are files to read on top of English and French, or a
    whole `Language` to use instead. Only the first 1,000 characters of a text are read.

    >>> Normalizer().normalize("PMT 1.500,00 € 03/02 ATM#0042")
    'payment 1500 EUR XXXX-02-03 atm #42'
    """

    def __init__(
        self,
        student: str | Path | None = None,
        *,
        date_order: DateOrder = "dmy",
        languages: Sequence[str | Path] | Language = (),
    ) -> None:
        extra.require(extra.GRAMMARS + (extra.SERVING if student else ()), "Normalising text")
        from fraudsieve.text.grammar import compile_grammar

        self.language = (
            languages
            if isinstance(languages, Language)
            else read_languages([*BUILT_IN, *languages])
        )
        self.grammar = compile_grammar(self.language, date_order)
        self.student: Student | None = None
        if student:
            from fraudsieve.text import student as students

            self.student = students.Student(Path(student), self.grammar)

    def spans(self, text: str) -> list[Span]:
        """In order, and never overlapping."""
        return self.spans_of(tokenize(text))

    def spans_of(self, tokens: Tokens) -> list[Span]:
        spans = self.grammar.spans(tokens)
        for proposed in self.student.spans(tokens) if self.student else ():
            spans = self._admit(proposed, spans, tokens)
        if len(tokens.text) > LIMIT:
            return [span for span in spans if span.end <= LIMIT - MARGIN]
        return spans

    def normalize(self, text: str) -> str:
        """The text with each span that parses in its canonical form, and the rest as it is."""
        pieces = []
        done = 0
        for span in self.spans(text):
            if span.canonical is None:
                continue
            before = text[done : span.start]
            touching = before[-1].isalnum() if before else done > 0
            pieces += [_apart(before, done), " " * touching, span.canonical]
            done = span.end
        return "".join([*pieces, _apart(text[done:], done)])

    def _admit(self, proposed: Span, spans: list[Span], tokens: Tokens) -> list[Span]:
        """Add the student's span if it is clear of the others, or holds them and loses no parse."""
        clear = [span for span in spans if span.end <= proposed.start or span.start >= proposed.end]
        inside = [span for span in spans if span not in clear]
        if any(
            span.start < proposed.start
            or span.end > proposed.end
            or (span.start, span.end) == (proposed.start, proposed.end)
            for span in inside
        ):
            return spans
        parsed = self.grammar.parse(tokens, proposed)
        # A currency alone gives way even to what does not parse: "vingt euros" is an amount.
        firm = [span for span in inside if span.kind != "currency"]
        if len(firm) > 1 or (firm and (parsed.canonical is None or firm[0].kind != parsed.kind)):
            return spans
        return sorted([*clear, parsed], key=lambda span: span.start)


def _apart(rest: str, done: int) -> str:
    """Text that follows a rewritten span, kept from running into it."""
    return f" {rest}" if done and rest[:1].isalnum() else rest
