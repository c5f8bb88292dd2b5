"""The teacher: a multilingual encoder that learns from English labels and the grammars."""

import random
from collections.abc import Sequence
from logging import ERROR
from typing import Any

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.progress import Progress
from fraudsieve.text.descent import Descent, batches_by_length
from fraudsieve.text.lessons import Lesson
from fraudsieve.text.noise import misspell
from fraudsieve.text.spans import OUTSIDE, TAGS
from fraudsieve.text.tokens import Tokens, utf8

LAYERS = 6
"""Of the encoder's layers only the lowest are kept, which halves the cost of BERT base."""
FROZEN = 2
"""The embeddings and these layers stay as pretrained, so that other languages stay aligned."""
BATCH = 16
PIECES = 128
"""The most word pieces read of one text."""
TYPOS = 0.05
"""The share of words misspelt in training."""


class Teacher(torch.nn.Module):
    """An encoder and one linear layer, which tags each token at its first word piece."""

    def __init__(self, encoder: str) -> None:
        super().__init__()
        verbosity = logging.get_verbosity()
        logging.set_verbosity(ERROR)  # or it lists each weight of the layers left out
        try:
            config = AutoConfig.from_pretrained(encoder)
            config.num_hidden_layers = min(config.num_hidden_layers, LAYERS)
            self.encoder = AutoModel.from_pretrained(encoder, config=config)
            self.tokenizer: Any = AutoTokenizer.from_pretrained(encoder, add_prefix_space=True)
        except (OSError, ValueError) as error:
            raise InputError(
                f"The encoder {encoder!r} could not be loaded: give the name of a BERT-like model "
                "on a hub that this machine can reach, or a folder that holds one."
            ) from error
        finally:
            logging.set_verbosity(verbosity)
        self.head = torch.nn.Linear(config.hidden_size, TAGS)
        frozen = ("embeddings.", *(f"layer.{layer}." for layer in range(FROZEN)))
        for name, weights in self.encoder.named_parameters():
            weights.requires_grad_(not any(part in name for part in frozen))

    def forward(self, sentences: list[list[str]]) -> list[Tensor]:
        """Logits of shape (tokens, TAGS) for each sentence.

        A token with no word piece (unprintable, or past PIECES) is outside any span.
        """
        pieces = self.tokenizer(
            sentences,
            is_split_into_words=True,
            padding=True,
            truncation=True,
            max_length=PIECES,
            return_tensors="pt",
        )
        logits = self.head(self.encoder(**pieces).last_hidden_state)
        unread = torch.full((len(sentences), 1, TAGS), -10.0)
        unread[..., OUTSIDE] = 0.0
        logits = torch.cat([logits, unread], dim=1)
        tagged = []
        for row, words in enumerate(sentences):
            first = {word: at for at, word in reversed(list(enumerate(pieces.word_ids(row))))}
            tagged.append(logits[row, [first.get(word, -1) for word in range(len(words))]])
        return tagged

    def learn(self, lessons: Sequence[Lesson], rng: random.Random, progress: Progress) -> None:
        """One pass, raising each token's probability of having one of its possible tags."""
        batches = batches_by_length([lesson.tokens for lesson in lessons], BATCH)
        rng.shuffle(batches)
        descent = Descent({self.encoder: 1.5e-4, self.head: 3e-3}, len(batches))
        self.train()
        for done, batch in enumerate(batches, start=1):
            words = [
                [misspell(word, TYPOS, rng) for word in _words(lessons[row].tokens)]
                for row in batch
            ]
            possible = torch.cat([lessons[row].possible for row in batch])
            chances = torch.cat(self(words)).log_softmax(dim=1) + possible.log()
            descent.step(-chances.logsumexp(dim=1).mean())
            progress("Training the teacher", done / len(batches))

    @torch.no_grad()
    def label(self, texts: Sequence[Tokens], progress: Progress) -> list[Tensor]:
        """Probabilities of shape (visible tokens, TAGS) for each text."""
        self.eval()
        labels: dict[int, Tensor] = {}
        for batch in batches_by_length(texts, 2 * BATCH):
            for row, logits in zip(batch, self([_words(texts[row]) for row in batch]), strict=True):
                labels[row] = logits.softmax(dim=1)
            progress("Labelling the text", len(labels) / len(texts))
        return [labels[row] for row in range(len(texts))]


def _words(tokens: Tokens) -> list[str]:
    # Words in capitals, and very long ones, shatter into pieces that cost time and say little.
    words = (tokens.written(place) for place in tokens.visible())
    return [utf8(word.lower()).decode()[:24] for word in words]
