"""What is known of a text's tags from labels and rules, which the teacher must not contradict."""

from typing import NamedTuple

import torch
from torch import Tensor

from fraudsieve.text.grammar import Grammar
from fraudsieve.text.spans import KINDS, OUTSIDE, TAGS, from_tags, to_tags
from fraudsieve.text.templates import Labelled
from fraudsieve.text.tokens import Tokens, tokenize


class Lesson(NamedTuple):
    """A tag for each visible token, and in `possible` (tokens, TAGS) a 1 for all it may have."""

    tokens: Tokens
    tags: Tensor
    possible: Tensor


def from_labels(sentence: Labelled) -> Lesson:
    tokens = tokenize(sentence.text)
    tags = torch.tensor(to_tags(tokens, sentence.spans))
    return Lesson(tokens, tags, torch.eye(TAGS)[tags])


def from_grammar(text: str, grammar: Grammar) -> Lesson:
    """A rule that matches is seldom wrong, but the grammars' silence rules nothing out, and a
    currency alone may end an amount that they cannot read ("vingt euros")."""
    tokens = tokenize(text)
    tags = torch.tensor(to_tags(tokens, grammar.spans(tokens)))
    currency, amount = (1 + 2 * KINDS.index(kind) for kind in ("currency", "amount"))
    possible = torch.eye(TAGS)
    possible[OUTSIDE] = 1
    possible[currency : currency + 2, amount + 1] = 1
    return Lesson(tokens, tags, possible[tags])


def vet(lesson: Lesson, opinion: Tensor, grammar: Grammar) -> Tensor:
    """The teacher's probabilities among the possible tags, less its implausible spans."""
    allowed = torch.nn.functional.normalize((opinion + 1e-9) * lesson.possible, p=1)
    spans = from_tags(lesson.tokens, allowed.argmax(dim=1).tolist())
    doubted = [span for span in spans if not grammar.plausible(lesson.tokens, span)]
    overruled = torch.tensor(to_tags(lesson.tokens, doubted)) != OUTSIDE
    return torch.where(overruled[:, None], torch.eye(TAGS)[lesson.tags], allowed)
