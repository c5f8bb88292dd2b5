"""Generated French sentences, and span F1 on them. Run through `benchmarks.text`."""

import random
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from fraudsieve.text import Normalizer, Span
from fraudsieve.text.spans import KINDS, from_tags
from fraudsieve.text.templates import Labelled, generate, read_slots
from fraudsieve.text.tokens import tokenize

SLOTS = read_slots(Path(__file__).with_name("text_french.toml"))
KEYBOARD = "azertyuiop qsdfghjklm wxcvbn"
CONDITIONS = {
    "common forms": (["common"], 0.0),
    "common, typos": (["common"], 0.3),
    "rare forms": (["rare"], 0.0),
    "unseen forms": (["unseen"], 0.0),
    "all forms, typos": (["common", "rare", "unseen"], 0.3),
}
"""The forms that fill the sentences, and the share of longer words that get a typo."""

Tagger = Callable[[Sequence[str]], list[list[Span]]]


def french(part: str, forms: Sequence[str], count: int, typos: float = 0.0) -> list[Labelled]:
    slots = SLOTS | {"sentence": SLOTS[part]}
    slots |= {kind: [form for name in forms for form in SLOTS[f"{name}_{kind}"]] for kind in KINDS}
    rng = random.Random(f"{part} {forms}")
    return [mistype(sentence, typos, rng) for sentence in generate(slots, count, rng)]


def mistype(sentence: Labelled, share: float, rng: random.Random) -> Labelled:
    """A thumb on an AZERTY keyboard hits a neighbour, hits both, or misses."""
    text, spans = sentence.text, sentence.spans
    for word in reversed(list(re.finditer(r"[^\W\d_]{4,}", text))):
        if rng.random() < share:
            at = rng.randrange(word.start(), word.end())
            key = KEYBOARD.find(text[at].lower())
            neighbour = rng.choice(KEYBOARD[max(key - 1, 0) : key + 2 : 2].strip() or "e")
            typed = rng.choice([neighbour, neighbour + text[at], ""])
            text, shift = text[:at] + typed + text[at + 1 :], len(typed) - 1
            spans = [
                Span(
                    old.kind, old.start + shift * (old.start > at), old.end + shift * (old.end > at)
                )
                for old in spans
            ]
    return Labelled(text, spans)


def taggers(teacher, student: Path) -> dict[str, Tagger]:
    grammars, both = Normalizer(), Normalizer(student)

    def by_teacher(texts):
        tokens = [tokenize(text) for text in texts]
        labels = teacher.label(tokens, lambda stage, share: None)
        return [  # with the same check that the student's spans get
            [s for s in from_tags(t, p.argmax(1).tolist()) if grammars.grammar.plausible(t, s)]
            for t, p in zip(tokens, labels, strict=True)
        ]

    return {
        "grammars": lambda texts: [grammars.spans(text) for text in texts],
        "teacher": by_teacher,
        "student": lambda texts: [both.student.spans(tokenize(text)) for text in texts],
        "grammars and student": lambda texts: [both.spans(text) for text in texts],
    }


def span_f1(sentences: Sequence[Labelled], tagger: Tagger) -> float:
    """A span is right only if its kind and both its ends are."""

    def flat(lists):
        return {(row, s.kind, s.start, s.end) for row, spans in enumerate(lists) for s in spans}

    true = flat(sentence.spans for sentence in sentences)
    found = flat(tagger([sentence.text for sentence in sentences]))
    return 2 * len(true & found) / (len(true) + len(found))


def print_f1(named: dict[str, Tagger], part: str, count: int) -> None:
    sets = [french(part, forms, count, typos) for forms, typos in CONDITIONS.values()]
    print(f"{'span F1, ' + part:22}", *(f"{name:>17}" for name in CONDITIONS))
    for name, tagger in named.items():
        print(f"{name:22}", *(f"{span_f1(sentences, tagger):17.3f}" for sentences in sets))
