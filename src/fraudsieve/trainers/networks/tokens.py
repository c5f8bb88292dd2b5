"""How a transaction becomes a short sequence of vectors: (batch, terms) to (batch, tokens, width).

Each kind also gives (batch, tokens, 1), which is 1 for a real token and 0 for padding.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from fraudsieve.schema.feature import Feature
from fraudsieve.trainers.inputs import Layout


def field_groups(
    features: Sequence[Feature], columns: Sequence[int], count: int
) -> dict[str, list[int]]:
    """`columns` in at most `count` named groups, by what they are about.

    The smallest groups merge if there are too many, and the largest are cut up if too few.
    """
    groups: dict[str, list[int]] = {}
    for column in columns:
        groups.setdefault(features[column].group, []).append(column)
    while len(groups) > count:
        first, second = sorted(groups, key=lambda name: len(groups[name]))[:2]
        groups[f"{first}, {second}"] = groups.pop(first) + groups.pop(second)
    pieces = Counter(list(groups))
    while pieces.total() < min(count, len(columns)):
        pieces[max(groups, key=lambda name: len(groups[name]) / pieces[name])] += 1
    named = {}
    for name, members in groups.items():
        for piece in np.array_split(members, pieces[name]):
            ends = dict.fromkeys([features[piece[0]].name, features[piece[-1]].name])
            named[name if pieces[name] == 1 else f"{name}: {' to '.join(ends)}"] = piece.tolist()
    return named


class GroupTokens(nn.Module):
    """A token for each group of fields. Its own weights and bias say which group it is."""

    mask: Tensor

    def __init__(self, features: Sequence[Feature], layout: Layout, count: int, width: int) -> None:
        super().__init__()
        owners = layout.terms["column"]
        groups = field_groups(features, np.unique(owners).tolist(), count)
        self.names = list(groups)
        belongs = torch.tensor(np.array([np.isin(owners, group) for group in groups.values()]))
        self.register_buffer("mask", belongs.float().repeat_interleave(width, dim=0).T)
        self.weight = nn.Parameter(torch.randn(self.mask.shape) / self.mask.sum(dim=0).sqrt())
        self.bias = nn.Parameter(0.1 * torch.randn(len(groups) * width))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        flat = torch.addmm(self.bias, inputs, self.weight * self.mask)
        tokens = torch.unflatten(flat, 1, (len(self.names), -1))
        return tokens, torch.ones_like(tokens[..., :1])


class EventTokens(nn.Module):
    """A token for each of the entity's earlier events, oldest first, and one for the current row.

    Each earlier event is read beside the current row, so that one layer can compare the two.
    """

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__()
        self.layout = layout
        self.row = nn.Linear(layout.row_width, 2 * width)
        self.event = nn.Linear(layout.step_width, width)
        self.position = nn.Parameter(0.1 * torch.randn(layout.steps, width))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        current, beside = self.row(inputs[:, : self.layout.row_width])[:, None].chunk(2, dim=-1)
        events = torch.unflatten(inputs[:, self.layout.row_width :], 1, (self.layout.steps, -1))
        real = 1 - events[..., :1]
        earlier = (self.event(events) + beside + self.position) * real
        return torch.cat([earlier, current], dim=1), nn.functional.pad(real, (0, 0, 0, 1), value=1)


def sequence_tokens(features: Sequence[Feature], layout: Layout, width: int) -> nn.Module:
    """The entity's events if the table has them, or else the row's own fields, in eight parts."""
    return EventTokens(layout, width) if layout.steps else GroupTokens(features, layout, 8, width)
