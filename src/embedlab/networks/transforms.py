"""`dataset.transforms`: PyG transforms, applied to the part of the data that a model may see."""

import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import platformdirs
import torch
import torch_geometric
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.transforms import Compose
from torch_geometric.utils import to_edge_index

from embedlab import atomic
from embedlab.accelerate.operators import to_scipy
from embedlab.accelerate.sparse_features import SparseFeatures
from embedlab.console import log
from embedlab.contracts.data import digest
from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.graphs import GraphStore, TrainingGraphs
from embedlab.errors import UserError
from embedlab.networks.inputs import feature_tensor
from embedlab.process import private_generators, seed_generators

Transform = Callable[[Data], Data]

_STORED_FROM_SECONDS = 1
_MOST_STORED = 2**31  # bytes; beyond that, the files that were used longest ago go
_recent: OrderedDict[str, dict[str, Any]] = OrderedDict()
_recent_store: dict[str | None, GraphStore] = {}


def transformed(seen: Any, transforms: Sequence[Transform], identity: str | None) -> Any:
    """`identity` stands for the transforms' settings and code. Equal work is done only once."""
    of_kind: Any = _of_each_graph if isinstance(seen, TrainingGraphs) else _of_one_graph
    return of_kind(seen, transforms, identity)


def _of_each_graph(
    graphs: TrainingGraphs, transforms: Sequence[Transform], identity: str | None
) -> TrainingGraphs:
    """A graph's result does not depend on the split, so the folds share it."""
    key = identity and digest([*graphs.store.content(), identity])
    if key not in _recent_store or key is None:
        with private_generators(), torch.no_grad():
            seed_generators(0)
            results = list(map(Compose(list(transforms)), graphs.store.each()))
        if not all(isinstance(result, Data) and "edge_index" in result for result in results):
            raise UserError("On a collection, a transform must return a Data with an edge_index.")
        names = sorted(set(results[0].keys()) - {"num_nodes"})
        _recent_store.clear()
        _recent_store[key] = GraphStore.of_pyg(results, names)
    return replace(graphs, store=_recent_store[key])


def _of_one_graph(
    graph: TrainingGraph, transforms: Sequence[Transform], identity: str | None
) -> TrainingGraph:
    apply = partial(_apply, graph, transforms)
    if identity is None:
        attributes = Data(**apply())
    else:
        key = digest([graph.fingerprint(), identity, torch_geometric.__version__])
        if key not in _recent:
            _recent[key] = _stored(key, apply)
            if len(_recent) > 2:
                _recent.popitem(last=False)
        attributes = Data(**_recent[key])
    size, x = attributes.num_nodes, attributes.pop("x", None)
    weights = attributes.get("edge_weight", torch.ones(attributes.num_edges)).flatten()
    adjacency = csr_array((weights.float().numpy(), attributes.edge_index.numpy()), (size, size))
    if x is not None:
        x = x.float().reshape(size, -1).numpy() if x.layout == torch.strided else to_scipy(x)
    return replace(graph, adjacency=adjacency, features=x, attributes=attributes)


def _apply(graph: TrainingGraph, transforms: Sequence[Transform]) -> dict[str, Any]:
    fixed = graph.supervision() | {"n_id": torch.arange(graph.size)}
    data = graph.structure().update(fixed).clone()  # a transform may write in place
    if graph.features is not None:
        data.x = feature_tensor(graph.features.copy(), torch.device("cpu"), keep_sparse=False)
    with private_generators(), torch.no_grad():
        seed_generators(0)
        for transform in transforms:
            data = transform(data)
            if problem := _problem(data, fixed):
                name = getattr(transform, "func", type(transform)).__name__
                raise UserError(f"The transform {name} {problem}.")
    values = {name: value for name, value in data if name not in fixed}
    if isinstance(x := values.get("x"), SparseFeatures):
        values["x"] = x.sparse if x.is_unchanged else x.dense
    if "edge_index" not in values:  # ToSparseTensor has made it `adj_t`
        edge_index, weights = to_edge_index(values["adj_t"])
        values["edge_index"] = edge_index.flip(0)
        if weights.ndim == 1 and (weights != 1).any():
            values["edge_weight"] = weights
    return values | {"num_nodes": max(data.num_nodes, 0 if x is None else len(x))}


def _problem(data: Any, fixed: dict[str, Tensor]) -> str | None:
    """`fixed` is what the task relies on. A transform may only add rows to it, for new nodes."""

    def is_changed(name: str) -> bool:
        old, new = fixed[name], data.get(name, fixed[name])[: len(fixed[name])]
        return old.shape != new.shape or not old.double().allclose(new.double(), 0, 0, True)

    if not isinstance(data, Data):
        return "must return one Data. The task splits it"
    if {"val_mask", "test_mask"} & set(data.keys()):
        return "makes a split. Use task.split instead"
    if "edge_index" not in data and "adj_t" not in data:
        return "leaves no edge_index"
    if is_changed("n_id") or (data.x is not None and len(data.x) < data.num_nodes):
        return "removes, replaces or reorders nodes. Apply it to your dataset itself"
    if changed := next(filter(is_changed, fixed), None):
        return f"changes {changed}, which belongs to the task. Apply it to your dataset itself"
    return None


def _stored(key: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Slow results are kept on disk. One that cannot be written or read is computed again."""
    folder = platformdirs.user_cache_path("embedlab") / "transformed"
    path = folder / f"{key}.pt"
    with suppress(Exception):
        values = torch.load(path, weights_only=True)
        path.touch()
        log.info(f"Transforms: their result is taken from {folder}")
        return values
    started = time.perf_counter()
    values = compute()
    if time.perf_counter() - started > _STORED_FROM_SECONDS:
        with suppress(Exception):
            folder.mkdir(parents=True, exist_ok=True)
            with atomic.replacing(path, durable=False) as scratch:
                torch.save(values, scratch)
            files = sorted(folder.glob("*.pt"), key=lambda file: -file.stat().st_mtime)
            totals = np.cumsum([file.stat().st_size for file in files])
            for file in files[max(1, int(np.searchsorted(totals, _MOST_STORED))) :]:
                file.unlink()
    return values
