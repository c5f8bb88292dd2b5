"""The residual CNN with attention, over an entity's recent events or else over the row.

It is the network that its paper describes, not the one that the authors' code builds, whose
"residual" block skips nothing and whose "attention" weights nothing. It is narrower by default.
"""

from fraudsieve.trainers.contract import Fitted, Task
from fraudsieve.trainers.inputs import Layout
from fraudsieve.trainers.networks.fitting import fit_network
from fraudsieve.trainers.networks.network import Count, NetworkSettings
from fraudsieve.trainers.networks.residual import ResidualCNN
from fraudsieve.trainers.networks.tokens import sequence_tokens


class Settings(NetworkSettings, frozen=True):
    width: Count = 32
    residual: bool = True
    attention: bool = True


def fit(task: Task) -> Fitted:
    return fit_network(task, task.read_settings(Settings), build)


def build(task: Task, settings: Settings, layout: Layout) -> ResidualCNN:
    tokens = sequence_tokens(task.features, layout, settings.width)
    return ResidualCNN(tokens, settings.width, task.classes, settings.residual, settings.attention)
