"""The PyG `Data` that a network is given: the whole graph, or a part of it."""

from collections.abc import Iterable
from copy import copy
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array, eye_array
from torch import Tensor
from torch_geometric.data import Data

from embedlab.accelerate.sparse_features import SparseFeatures
from embedlab.contracts.data import Features
from embedlab.contracts.graph import TrainingGraph, densify
from embedlab.kernels.sparse import normalized_adjacency
from embedlab.kernels.transfer import upload
from embedlab.networks.features import Scaler, Scaling, fitted_rows

MATRICES = {"adj": torch.sparse_coo, "adj_t": torch.sparse_csr}  # as pygcn and PyG have them
FULL_DEGREE = "full_degree"  # each node's in-degree in the whole graph, even in a sample
NO_EDGES = np.empty((2, 0), np.int64)
_MOST_DENSIFIED = 2**27  # values


def feature_tensor(features: Features, device: torch.device, keep_sparse: bool) -> Tensor:
    """Sparse features stay sparse if asked to, or if they are too many to make dense."""
    too_many = features.shape[0] * features.shape[1] > _MOST_DENSIFIED
    if isinstance(features, csr_array) and (keep_sparse or too_many):
        return SparseFeatures.from_scipy(features, device)
    table = densify(features)
    return upload(table if table.flags.writeable else table.copy(), device)


class GraphInputs:
    """`matrices` names the forms of the renormalised adjacency that the network asks for.

    A graph without features gets an identity matrix, or else `n_id`, to look up learned vectors.
    """

    def __init__(
        self,
        graph: TrainingGraph,
        scaling: Scaling | Scaler,
        identity: bool,
        matrices: tuple[str, ...],
        keep_sparse: bool,
    ) -> None:
        self.graph, self.keep_sparse = graph, keep_sparse
        self.attributes = graph.structure(list_edges=False).update(graph.supervision())
        self.matrices = [name for name in matrices if name not in self.attributes]
        self.scaler, self.has_identity = None, identity and graph.features is None
        self.is_large = False  # then only the rows in use are scaled, and the rest may stay on disk
        if graph.features is not None:
            fitted = fitted_rows(graph.features)
            self.is_large = fitted is not graph.features
            self.scaler = scaling if isinstance(scaling, Scaler) else Scaler.fit(fitted, scaling)
        elif not identity:
            self.attributes.n_id = torch.arange(graph.size)
        self._whole: dict[torch.device, Data] = {}

    @cached_property
    def structure(self) -> Data:
        """`attributes`, with the `edge_index` that mini-batches can do without."""
        return self.graph.structure().update(self.attributes)

    @cached_property
    def features(self) -> Features | None:
        if self.graph.features is not None and self.scaler is not None:
            return self.scaler(self.graph.features)
        return eye_array(self.graph.size, dtype="f", format="csr") if self.has_identity else None

    def features_of(self, nodes: np.ndarray) -> Features | None:
        table = self.graph.features if self.is_large else self.features
        if not isinstance(table, np.ndarray):
            return None if table is None else table[nodes]
        rows = table.take(nodes, 0)
        return self.scaler(rows, in_place=True) if self.is_large and self.scaler else rows

    def names(self) -> set[str]:
        return {"x", "edge_index", "n_id", FULL_DEGREE, *self.attributes.keys(), *self.matrices}

    def whole(self, device: torch.device) -> Data:
        if device not in self._whole:
            matrix = self._renormalized if self.matrices else None
            self._whole[device] = self.on(device, copy(self.structure), self.features, matrix)
        return self._whole[device]

    def part(
        self,
        nodes: np.ndarray,
        edges: np.ndarray,
        edge_index: np.ndarray,
        device: torch.device,
        is_sample: bool,
    ) -> Data:
        """The given nodes and edges. `edge_index` numbers the nodes by their place in `nodes`."""
        data, matrix = self.structure_of(nodes, edges, edge_index), None
        if self.matrices:
            matrix = renormalized(data) if is_sample else self._renormalized[nodes][:, nodes]
        return self.on(device, data, self.features_of(nodes), matrix)

    def with_edges(self, edges: np.ndarray, device: torch.device) -> Data:
        """Every node, and only these edges."""
        edge_index = self.structure.edge_index.numpy()[:, edges]
        data = self.structure_of(np.arange(self.graph.size), edges, edge_index)
        data = self.on(device, data, None, renormalized(data) if self.matrices else None)
        if self.features is not None:
            data.x = self.whole(device).x
        return data

    def structure_of(self, nodes: np.ndarray, edges: np.ndarray, edge_index: np.ndarray) -> Data:
        whole, data = self.attributes, Data(num_nodes=len(nodes), n_id=torch.from_numpy(nodes))
        for name, value in whole:
            if name in self._picked_by:
                picks = torch.from_numpy(nodes if self._picked_by[name] == "node" else edges)
                value = _select(value, picks, whole.__cat_dim__(name, value))
            if name != "num_nodes":
                data[name] = value
        data.edge_index = torch.from_numpy(edge_index)
        for name in MATRICES.keys() & whole.keys():  # as ToSparseTensor makes it
            weights, shape = data.get("edge_weight", torch.ones(len(edges))), (len(nodes),) * 2
            matrix = torch.sparse_coo_tensor(data.edge_index.flip(0), weights, shape)
            data[name] = matrix.coalesce().to_sparse(layout=MATRICES[name])
        return data

    @cached_property
    def _picked_by(self) -> dict[str, str]:
        whole = self.attributes
        picked = dict.fromkeys(whole.node_attrs(), "node")
        picked |= dict.fromkeys(whole.edge_attrs() if "edge_index" in whole else (), "edge")
        picked |= {"edge_weight": "edge"} | dict.fromkeys({"y", "train_mask", "n_id"}, "node")
        return {name: by for name, by in picked.items() if name not in ("edge_index", *MATRICES)}

    @cached_property
    def _renormalized(self) -> csr_array:
        return normalized_adjacency(self.graph.adjacency, self_loops=True)

    def on(
        self,
        device: torch.device,
        data: Data,
        features: Features | None,
        matrix: csr_array | None = None,
    ) -> Data:
        if matrix is not None:
            add_matrices(data, self.matrices, matrix)
        data = data.to(device, non_blocking=True)
        if features is not None:
            data.x = feature_tensor(features, device, self.keep_sparse)
        return data


def add_matrices(data: Data, names: Iterable[str], matrix: csr_array) -> None:
    for name in names:
        data[name] = _torch_sparse(matrix).to_sparse(layout=MATRICES[name])


def renormalized(data: Data) -> csr_array:
    weights = data.get("edge_weight", torch.ones(data.num_edges)).numpy()
    matrix = csr_array((weights, tuple(data.edge_index.numpy())), (data.num_nodes,) * 2)
    return normalized_adjacency(matrix, self_loops=True)


def _select(value: object, picks: Tensor, axis: int) -> object:
    if isinstance(value, Tensor):
        return value.index_select(axis, picks)
    if isinstance(value, np.ndarray):
        return value.take(picks.numpy(), axis)
    return [value[pick] for pick in picks.tolist()]  # type: ignore[index]


def _torch_sparse(matrix: csr_array) -> Tensor:
    entries = matrix.tocoo()
    indices = torch.from_numpy(np.stack(entries.coords, dtype=np.int64))
    return torch.sparse_coo_tensor(
        indices, entries.data, matrix.shape, check_invariants=False
    ).coalesce()
