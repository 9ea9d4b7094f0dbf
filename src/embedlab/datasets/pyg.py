"""PyG's `Data`, given in memory or loaded by one of PyG's dataset classes."""

import hashlib
import inspect
import random
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
from unittest import mock

import numpy as np
import torch
from scipy.sparse import issparse

from embedlab.console import log
from embedlab.contracts.data import Dataset
from embedlab.contracts.graph import Graph
from embedlab.contracts.ratings import Ratings
from embedlab.contracts.values import ClassIn
from embedlab.datasets.arrays import KEYS, graph_from_arrays, tensor_to_array
from embedlab.datasets.download import TIMEOUT_SECONDS, data_folder, is_offline
from embedlab.errors import UserError


def graph_from_data(data: Any, directed: bool, origin: str) -> Graph:
    from torch_geometric.data import Data

    if not isinstance(data, Data):
        raise UserError(f"{origin} must be a PyG Data or HeteroData, not a {type(data).__name__}.")
    arrays = {key: tensor_to_array(value) for key, value in data if key in (*KEYS, "class_names")}
    if "adj_t" in data and "edge_index" not in data:  # PyG stores a sparse adjacency transposed
        arrays["adj"] = tensor_to_array(data.adj_t).T
    elif issparse(arrays.get("edge_index")):
        arrays["adj"] = arrays.pop("edge_index").T
    if "edge_weight" not in arrays and data.edge_attr is not None:
        log.warning(f"{origin}: edge_attr is not used. Weights are read from edge_weight.")
    sized = "num_nodes" in data or data.x is not None
    return graph_from_arrays(arrays, directed, origin, data.num_nodes if sized else None)


@dataclass(frozen=True)
class InMemory(Dataset):
    kind = None

    directed: bool
    target: str | list[str] | None

    def load(self) -> Graph:
        raise UserError("This run's data comes from Python: embedlab.train(..., data=data).")

    def adopt(self, data: Any) -> Graph | Ratings:
        from torch_geometric.data import HeteroData

        if isinstance(data, HeteroData):
            from embedlab.datasets.hetero import ratings_from_hetero

            return ratings_from_hetero(data, self.target)
        return graph_from_data(data, self.directed, "data")


@dataclass(frozen=True)
class PygDataset(Dataset):
    class_name: Annotated[type, ClassIn("torch_geometric.datasets")]
    args: dict[str, Any]
    directed: bool

    def load(self) -> Graph:
        name = self.class_name.__name__
        arguments = dict(self.args)
        if "root" in inspect.signature(self.class_name).parameters:
            # PyG reuses whatever it has processed under a root, whichever arguments made it.
            options = hashlib.sha256(repr(sorted(self.args.items())).encode()).hexdigest()[:8]
            arguments.setdefault("root", str(data_folder() / "pyg" / f"{name}-{options}"))
        try:
            with _fixed_randomness():
                dataset = _with_safe_downloads(self.class_name)(**arguments)
        except (TypeError, ValueError, AssertionError, OSError) as error:
            raise UserError(
                f"Cannot load {name}: {type(error).__name__}: {error}\n"
                "Its arguments are given as +dataset.args.NAME=VALUE."
            ) from error
        if len(dataset) != 1:
            raise UserError(f"{name} holds {len(dataset):,} graphs, and embedlab trains on one.")
        return graph_from_data(dataset[0], self.directed, name)


@contextmanager
def _fixed_randomness() -> Iterator[None]:
    """Some classes generate their graph or split. It must be the same one on every load."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng([]):
            random.seed(0)
            np.random.seed(0)  # noqa: NPY002
            torch.default_generator.manual_seed(0)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def _with_safe_downloads(dataset_class: Any) -> Any:
    """A subclass that honours EMBEDLAB_OFFLINE, times out, and checks TLS, which PyG turns off."""
    if not any(
        "download" in vars(base) for base in dataset_class.__mro__ if base.__name__ != "Dataset"
    ):
        return dataset_class

    def download(self: Any) -> None:
        if is_offline():
            missing = ", ".join(Path(path).name for path in self.raw_paths)
            raise UserError(f"EMBEDLAB_OFFLINE is set. Put {missing} in {self.raw_dir}")
        before = socket.getdefaulttimeout()
        socket.setdefaulttimeout(TIMEOUT_SECONDS)
        try:
            with mock.patch("ssl._create_unverified_context", ssl.create_default_context):
                dataset_class.download(self)
        finally:
            socket.setdefaulttimeout(before)

    return type(dataset_class.__name__, (dataset_class,), {"download": download})
