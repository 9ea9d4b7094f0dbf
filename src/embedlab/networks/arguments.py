"""Filling a network's `forward` by the names of its arguments."""

import inspect
import re
from copy import copy
from typing import Any

import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import Sequential
from torch_geometric.utils import degree

from embedlab.errors import UserError, suggest
from embedlab.networks.inputs import FULL_DEGREE, MATRICES

_WHOLE_BATCH = ("data", "batch", "graph", "g")
_FEATURES = re.compile(r"x|h|inputs?|\w*feat\w*", re.IGNORECASE)


class Arguments:
    def __init__(self, network: nn.Module) -> None:
        self.network = type(network).__name__
        parameters = inspect.signature(network.forward).parameters.values()
        self.positional = [p.name for p in parameters if p.kind == p.POSITIONAL_ONLY]
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self.required = [p.name for p in named if p.default is p.empty]
        self.sources = {p.name: p.name for p in named}
        if not named:  # forward(*args)
            names = ["x", "edge_index"]
            if isinstance(network, Sequential):
                names = list(network.signature.param_dict)
            self.required = self.positional = names
            self.sources = {name: name for name in self.required}
        self.takes_batch = len(self.required) == 1 and self.required[0] in _WHOLE_BATCH
        self.matrices = tuple(name for name in MATRICES if name in self.sources)
        if "edge_index" in self.required:  # then an optional matrix is only another way to give it
            self.matrices = tuple(name for name in self.matrices if name in self.required)

    def match(self, available: set[str]) -> None:
        """Settle which attribute fills which argument."""
        if self.takes_batch:
            return
        first = next(iter(self.sources))
        if first not in available and "x" not in self.sources and _FEATURES.fullmatch(first):
            self.sources[first] = "x"
        self.sources = {
            name: source
            for name, source in self.sources.items()
            if source in available or name in self.required
        }
        if missing := set(self.sources.values()) - available - {"batch", "edge_weight"}:
            name = min(missing)
            raise UserError(
                f"{self.network}.forward needs '{name}', and the data has only: "
                f"{', '.join(sorted({*available, *MATRICES}))}.{suggest(name, available)}\n"
                "Add it to your Data, or make it with dataset.transforms."
            )

    def uses(self, name: str) -> bool:
        return self.takes_batch or name in self.sources.values()

    def __call__(self, data: Data) -> tuple[list[Any], dict[str, Any]]:
        if self.takes_batch:
            return [copy(data)], {}  # so that `data.x = ...` in the network does not last
        values = {name: _value(data, source) for name, source in self.sources.items()}
        return [values.pop(name) for name in self.positional], values


def _value(data: Data, name: str) -> Any:
    if name not in data:  # those that every graph has, even if it does not say so
        like = {"device": data.edge_index.device}
        if name == "batch":
            data.batch = torch.zeros(data.num_nodes, dtype=torch.int64, **like)
        elif name == "n_id":
            data.n_id = torch.arange(data.num_nodes, **like)
        elif name == FULL_DEGREE:
            data[name] = degree(data.edge_index[1], data.num_nodes)
        else:
            data.edge_weight = torch.ones(data.num_edges, **like)
    return data[name]
