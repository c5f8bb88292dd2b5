"""The student's network, and how it learns from the grammars and the teacher."""

import logging
import random
import warnings
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from fraudsieve.schema.progress import Progress
from fraudsieve.text.descent import Descent, batches_by_length
from fraudsieve.text.lessons import Lesson
from fraudsieve.text.noise import garble, rearrange
from fraudsieve.text.spans import TAGS
from fraudsieve.text.student import BUCKETS, SLOTS, Clues

WIDTH = 96
DILATIONS = (1, 2, 4, 1)
"""Together they let a token see eight tokens on either side."""
BATCH = 48
RAMP = 0.6
"""The share of training over which trust passes from the grammars to the teacher."""
FLOOR = 0.1
"""The weight that the grammars' labels keep."""


class StudentNetwork(nn.Module):
    """Clues of shape (texts, tokens, SLOTS) to logits of shape (texts, tokens, TAGS).

    The paper's student is a second BERT. This one is a sum of embeddings under a few residual
    convolutions, which is what fits in the time of a live decision.
    """

    def __init__(self) -> None:
        super().__init__()
        self.table = nn.Parameter(0.1 * torch.randn(BUCKETS, WIDTH))
        self.norm = nn.LayerNorm(WIDTH)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(WIDTH, WIDTH, 3, padding=dilation, dilation=dilation)
            for dilation in DILATIONS
        )
        self.dropout = nn.Dropout1d(0.1)
        self.head = nn.Linear(WIDTH, TAGS)

    def forward(self, clues: Tensor) -> Tensor:
        present = (clues > 0).float()
        if self.training:  # the same sum, without a gradient as large as the batch of clues
            bags = nn.functional.embedding_bag(
                clues.flatten(0, 1), self.table, mode="sum", padding_idx=0
            )
            sums = bags.view(len(clues), -1, WIDTH)
        else:
            sums = (present.unsqueeze(2) @ self.table[clues]).squeeze(2)
        # Padding stays zero, so that a text is tagged alike alone and in a batch.
        real = present[:, :, :1].transpose(1, 2)
        hidden = self.norm(sums).transpose(1, 2) * real
        for convolution in self.convolutions:
            hidden = hidden + convolution(self.dropout(hidden)).relu() * real
        logits: Tensor = self.head(hidden.transpose(1, 2))
        return logits

    def export(self, path: Path) -> None:
        # The exporter warns of its own deprecations and logs each optional library that it lacks.
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                self.eval(),
                (torch.ones(1, 5, SLOTS, dtype=torch.int64),),
                path,
                input_names=["clues"],
                dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
                external_data=False,
                verbose=False,
            )


def weights(done: float) -> tuple[float, float]:
    """The weights of the grammars' and of the teacher's labels, when this share is done."""
    ramp = (done / RAMP) ** 2
    return max(1 - ramp, FLOOR), min(ramp, 1)


def distil(
    lessons: Sequence[Lesson],
    opinions: Sequence[Tensor],
    clues: Clues,
    steps: int,
    rng: random.Random,
    progress: Progress,
) -> StudentNetwork:
    """Train a student against a mixture of each lesson's tags and the teacher's opinion of it.

    An opinion is probabilities of shape (tokens, TAGS).
    """
    network = StudentNetwork()
    descent = Descent({network: 6e-3}, steps)
    batches = batches_by_length([lesson.tokens for lesson in lessons], BATCH)
    rng.shuffle(batches)
    for step, batch in zip(range(steps), cycle(batches)):
        texts, by_rule, by_teacher = [], [], []
        for row in batch:
            words, tags = lessons[row].tokens.spaced(), opinions[row].argmax(dim=1).tolist()
            order = rearrange(tags, rng)
            noisy = [(garble(words[at][0], tags[at], rng), words[at][1]) for at in order]
            texts.append(torch.from_numpy(clues.of_text(noisy)))
            by_rule.append(lessons[row].tags[order])
            by_teacher.append(opinions[row][order])
        inputs = pad_sequence(texts, batch_first=True)
        logits = network(inputs)[inputs[:, :, 0] > 0]
        of_rule, of_teacher = weights(step / steps)
        target = of_rule * torch.eye(TAGS)[torch.cat(by_rule)] + of_teacher * torch.cat(by_teacher)
        descent.step(nn.functional.cross_entropy(logits, target))
        progress("Training the student", (step + 1) / steps)
    return network
