"""A trained network as an ONNX graph."""

import logging
import warnings
from copy import deepcopy

import torch
from torch import Tensor, nn

from fraudsieve.schema.arrays import Floats
from fraudsieve.trainers.networks.network import Network


class _WithPrior(nn.Module):
    def __init__(self, network: Network, prior: Floats) -> None:
        super().__init__()
        self.network = deepcopy(network).cpu()
        self.prior = nn.Parameter(torch.tensor(prior, dtype=torch.float32))

    def forward(self, inputs: Tensor) -> dict[str, Tensor]:
        found: dict[str, Tensor] = self.network(inputs)
        return found | {"margins": found["margins"] + self.prior}


def export(network: Network, prior: Floats, terms: int) -> bytes:
    """The graph takes any number of rows. It holds no trace of the machine that made it."""
    whole, example = _WithPrior(network, prior).eval(), torch.zeros(3, terms)
    # The exporter reports on its own internals and on packages that it could have used.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            whole,
            (example,),
            input_names=["inputs"],
            output_names=list(whole(example)),
            dynamic_shapes=({0: torch.export.Dim("rows")},),
            verbose=False,
        )
    if program is None:
        raise RuntimeError("PyTorch returned no ONNX program.")
    for node in program.model.graph:
        node.metadata_props.clear()
    graph: bytes = program.model_proto.SerializeToString()
    return graph
