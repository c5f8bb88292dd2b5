"""The recurrent baselines. They read the same sequence as the residual CNN."""

from functools import partial

from torch import Tensor, nn

from fraudsieve.trainers.contract import Fitted, Task
from fraudsieve.trainers.inputs import Layout
from fraudsieve.trainers.networks.fitting import fit_network
from fraudsieve.trainers.networks.network import Count, Network, NetworkSettings
from fraudsieve.trainers.networks.tokens import sequence_tokens


class Settings(NetworkSettings, frozen=True):
    width: Count = 32


class Recurrent(Network):
    """Classifies the final state of each direction."""

    def __init__(self, tokens: nn.Module, cell: nn.LSTM | nn.GRU, classes: int) -> None:
        super().__init__()
        self.tokens, self.cell = tokens, cell
        self.output = nn.Linear(cell.hidden_size * (1 + cell.bidirectional), classes)

    def forward(self, inputs: Tensor) -> dict[str, Tensor]:
        _, state = self.cell(self.tokens(inputs)[0])
        hidden = state[0] if isinstance(self.cell, nn.LSTM) else state
        embedding = hidden.transpose(0, 1).flatten(1)
        return {"margins": self.output(embedding), "embedding": embedding}


def _fit(kind: type[nn.LSTM | nn.GRU], both_ways: bool, task: Task) -> Fitted:
    def build(task: Task, settings: Settings, layout: Layout) -> Recurrent:
        cell = kind(settings.width, settings.width, batch_first=True, bidirectional=both_ways)
        return Recurrent(sequence_tokens(task.features, layout, settings.width), cell, task.classes)

    return fit_network(task, task.read_settings(Settings), build)


fit_lstm = partial(_fit, nn.LSTM, False)
fit_gru = partial(_fit, nn.GRU, False)
fit_bilstm = partial(_fit, nn.LSTM, True)
