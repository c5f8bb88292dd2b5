"""What is known of a text's tags before any network has seen it."""

from typing import NamedTuple

import torch
from torch import Tensor

from fraudsieve.text.grammar import Grammar
from fraudsieve.text.spans import KINDS, OUTSIDE, TAGS, to_tags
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
