"""Labelled sentences, generated from templates: all that the teacher learns from."""

import random
import re
import string
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from fraudsieve.text.spans import KINDS, Span

ENGLISH = Path(__file__).with_name("templates.toml")
_SLOT = re.compile(r"\{([^{}]+)\}")
_RANGE = re.compile(r"(\d+)-(\d+)")

Slots = Mapping[str, Sequence[str]]


class Labelled(msgspec.Struct, frozen=True):
    text: str
    spans: list[Span]


def read_slots(path: Path) -> dict[str, list[str]]:
    return msgspec.toml.decode(path.read_bytes(), type=dict[str, list[str]])


def generate(slots: Slots, count: int, rng: random.Random) -> list[Labelled]:
    """Expand `{sentence}` `count` times.

    `{name}` becomes one of `slots[name]`, and is labelled if `name` is a kind of span. `{1-28}`
    becomes a number in that range, padded to the width of the lower bound, and `{A}` a capital.
    """
    sentences = []
    for _ in range(count):
        spans: list[Span] = []
        text = _expand("{sentence}", "", slots, spans, rng)
        recased = rng.choice([text, text, text.upper(), text.lower()])
        sentences.append(Labelled(recased if len(recased) == len(text) else text, spans))
    return sentences


def _expand(template: str, text: str, slots: Slots, spans: list[Span], rng: random.Random) -> str:
    """Append the expansion of `template` to `text`, and its labels to `spans`."""
    for index, part in enumerate(_SLOT.split(template)):
        if index % 2 == 0:
            text += part
        elif bounds := _RANGE.fullmatch(part):
            text += str(rng.randint(int(bounds[1]), int(bounds[2]))).zfill(len(bounds[1]))
        elif part == "A":
            text += rng.choice(string.ascii_uppercase)
        else:
            start = len(text)
            text = _expand(rng.choice(slots[part]), text, slots, spans, rng)
            if part in KINDS:
                spans.append(Span(part, start, len(text)))
    return text
