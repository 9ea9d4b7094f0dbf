"""PyG's `Data`, given in memory or loaded by one of PyG's dataset classes."""

import hashlib
import inspect
import socket
import ssl
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
from unittest import mock
from urllib.error import URLError

from embedlab.contracts.data import Dataset
from embedlab.contracts.graph import Graph
from embedlab.contracts.graphs import Graphs
from embedlab.contracts.ratings import Ratings
from embedlab.contracts.values import ClassIn
from embedlab.datasets.download import TIMEOUT_SECONDS, data_folder, is_offline
from embedlab.datasets.many_graphs import graphs_from_pyg
from embedlab.datasets.pyg_graphs import graph_from_data, joined_link_parts
from embedlab.errors import UserError
from embedlab.process import private_generators


def from_pyg(
    given: Any, directed: bool, origin: str, target: str | list[str] | None = None
) -> Graph | Graphs | Ratings:
    """From a `Data` or `HeteroData`, a dataset or list of them, or `RandomLinkSplit`'s parts."""
    from torch_geometric.data import Batch, Data, HeteroData

    if isinstance(given, HeteroData):
        from embedlab.datasets.hetero import ratings_from_hetero

        return ratings_from_hetero(given, target)
    if target is not None:
        raise UserError("dataset.target names a relation of a HeteroData, but this is a Data.")
    if isinstance(given, Batch) and given.y is not None and len(given.y) == given.num_graphs > 1:
        return graphs_from_pyg(given.to_data_list(), directed, origin)
    if isinstance(given, Data):
        return graph_from_data(given, directed, origin)
    if isinstance(given, tuple | list) and (joined := joined_link_parts(given)) is not None:
        return graph_from_data(joined, directed, origin)
    if isinstance(given, str) or not hasattr(given, "__len__") or not hasattr(given, "__getitem__"):
        raise UserError(f"{origin} must be a PyG Data or HeteroData, not a {type(given).__name__}.")
    if not len(given):
        raise UserError(f"{origin} holds no graph.")
    if len(given) != 1:
        return graphs_from_pyg(given, directed, origin)
    return from_pyg(_with_published_split(given), directed, origin)


def _with_published_split(dataset: Any) -> Any:
    """OGB's datasets give their split through a method."""
    data = copy(dataset[0])
    if hasattr(dataset, "get_idx_split"):
        for part, nodes in dataset.get_idx_split().items():
            data[f"{part}_idx"] = nodes
    elif hasattr(dataset, "get_edge_split"):
        parts = dataset.get_edge_split()
        for part, name in (("valid", "val"), ("test", "test")):
            for key, sign in (("edge", "pos"), ("edge_neg", "neg")):
                if key in parts[part]:
                    data[f"{name}_{sign}_edge_index"] = parts[part][key].T
    return data


@dataclass(frozen=True)
class InMemory(Dataset):
    kind = None

    directed: bool
    target: str | list[str] | None

    def load(self) -> Graph:
        raise UserError("This run's data comes from Python: embedlab.train(..., data=data).")

    def adopt(self, data: Any) -> Graph | Graphs | Ratings:
        return from_pyg(data, self.directed, "data", self.target)


@dataclass(frozen=True)
class PygDataset(Dataset):
    kind = None

    class_name: Annotated[Any, ClassIn("torch_geometric.datasets")]
    args: dict[str, Any]
    directed: bool

    def load(self) -> Graph | Graphs | Ratings:
        from torch_geometric import seed_everything

        name, arguments = self.class_name.__name__, dict(self.args)
        if "root" in inspect.signature(self.class_name).parameters:
            # PyG reuses whatever it has processed under a root, whichever arguments made it.
            options = hashlib.sha256(repr(sorted(self.args.items())).encode()).hexdigest()[:8]
            arguments.setdefault("root", str(data_folder() / "pyg" / f"{name}-{options}"))
        # Some classes generate their graph or split. It must be the same one on every load.
        with private_generators():
            seed_everything(0)
            try:
                dataset = _with_safe_downloads(self.class_name)(**arguments)
            except (TypeError, ValueError, AssertionError, OSError) as error:
                is_pygs = self.class_name.__module__.startswith("torch_geometric.")
                if not is_pygs and not isinstance(error, URLError):
                    raise  # the user's own code, whose traceback they need
                raise UserError(
                    f"Cannot load {name}: {type(error).__name__}: {error}\n"
                    "Its arguments are given as +dataset.args.NAME=VALUE."
                ) from error
            return from_pyg(dataset, self.directed, name)


def _with_safe_downloads(dataset_class: Any) -> Any:
    """A subclass that honours EMBEDLAB_OFFLINE, times out, and checks TLS, which PyG turns off."""
    bases = getattr(dataset_class, "__mro__", ())
    if not any("download" in vars(base) for base in bases if base.__name__ != "Dataset"):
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
