"""A trained network as an ONNX graph."""

import logging
import warnings
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache

import torch
from onnx import ModelProto
from onnxscript import ir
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


@dataclass(frozen=True)
class _Architecture:
    """Equal for networks that differ only in their weights."""

    layers: str
    shapes: tuple[tuple[str, torch.Size], ...]
    terms: int
    example: _WithPrior = field(compare=False)


def export(network: Network, prior: Floats, terms: int) -> bytes:
    """The graph takes any number of rows. It holds no trace of the machine that made it."""
    whole = _WithPrior(network, prior).eval()
    weights = whole.state_dict()
    shapes = tuple((name, values.shape) for name, values in weights.items())
    model = ir.from_proto(_trace(_Architecture(repr(whole), shapes, terms, whole)))
    program = torch.onnx.ONNXProgram(model, None)
    program.apply_weights({n: w for n, w in weights.items() if n in model.graph.initializers})
    program.optimize()
    for node in program.model.graph:
        node.metadata_props.clear()
    graph: bytes = program.model_proto.SerializeToString()
    return graph


@lru_cache(maxsize=8)
def _trace(architecture: _Architecture) -> ModelProto:
    """Tracing takes seconds, so a refit, or a study's next variant, reuses it.

    The graph is not optimised, which would fold its weights into others.
    """
    whole, example = architecture.example, torch.zeros(3, architecture.terms)
    # The exporter reports on its own internals and on packages that it could have used.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            whole,
            (example,),
            input_names=["inputs"],
            output_names=list(whole(example)),
            dynamic_shapes=({0: torch.export.Dim("rows")},),
            optimize=False,
            verbose=False,
        )
    if program is None:
        raise RuntimeError("PyTorch returned no ONNX program.")
    return program.model_proto
