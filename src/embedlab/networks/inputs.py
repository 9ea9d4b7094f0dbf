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
from embedlab.networks.features import Scaler, Scaling

MATRICES = {"adj": torch.sparse_coo, "adj_t": torch.sparse_csr}  # as pygcn and PyG have them
_MOST_DENSIFIED = 2**27  # values


def feature_tensor(features: Features, device: torch.device, keep_sparse: bool) -> Tensor:
    """Sparse features stay sparse if asked to, or if they are too many to make dense."""
    too_many = features.shape[0] * features.shape[1] > _MOST_DENSIFIED
    if isinstance(features, csr_array) and (keep_sparse or too_many):
        return SparseFeatures.from_scipy(features, device)
    return upload(densify(features), device)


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
        self.structure = graph.structure().update(graph.supervision())
        self.matrices = [name for name in matrices if name not in self.structure]
        self.features: Features | None = None
        self.scaler = None
        if graph.features is not None:
            self.scaler = (
                scaling if isinstance(scaling, Scaler) else Scaler.fit(graph.features, scaling)
            )
            self.features = self.scaler(graph.features)
        elif identity:
            self.features = eye_array(graph.size, dtype="f", format="csr")
        else:
            self.structure.n_id = torch.arange(graph.size)
        self._whole: dict[torch.device, Data] = {}

    def names(self) -> set[str]:
        return {"x", *self.structure.keys(), *self.matrices}

    def whole(self, device: torch.device) -> Data:
        if device not in self._whole:
            matrix = self._renormalized if self.matrices else None
            self._whole[device] = self._on(device, copy(self.structure), self.features, matrix)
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
        data, matrix = self._structure_of(nodes, edges, edge_index), None
        if self.matrices:
            matrix = renormalized(data) if is_sample else self._renormalized[nodes][:, nodes]
        return self._on(
            device, data, None if self.features is None else self.features[nodes], matrix
        )

    def with_edges(self, edges: np.ndarray, device: torch.device) -> Data:
        """Every node, and only these edges."""
        edge_index = self.structure.edge_index.numpy()[:, edges]
        data = self._structure_of(np.arange(self.graph.size), edges, edge_index)
        for name in MATRICES.keys() & self.structure.keys():  # as ToSparseTensor makes it
            weights = data.get("edge_weight", torch.ones(len(edges)))
            matrix = torch.sparse_coo_tensor(data.edge_index.flip(0), weights, data[name].shape)
            data[name] = matrix.coalesce().to_sparse(layout=MATRICES[name])
        data = self._on(device, data, None, renormalized(data) if self.matrices else None)
        if self.features is not None:
            data.x = self.whole(device).x
        return data

    def _structure_of(self, nodes: np.ndarray, edges: np.ndarray, edge_index: np.ndarray) -> Data:
        whole, data = self.structure, Data(num_nodes=len(nodes))
        for name, value in whole:
            if name in self._picked_by:
                picks = torch.from_numpy(nodes if self._picked_by[name] == "node" else edges)
                value = _select(value, picks, whole.__cat_dim__(name, value))
            if name != "num_nodes":
                data[name] = value
        data.edge_index = torch.from_numpy(edge_index)
        return data

    @cached_property
    def _picked_by(self) -> dict[str, str]:
        picked = dict.fromkeys(self.structure.node_attrs(), "node")
        picked |= dict.fromkeys(self.structure.edge_attrs(), "edge")
        return picked | dict.fromkeys({"y", "train_mask", "n_id"}, "node")

    @cached_property
    def _renormalized(self) -> csr_array:
        return normalized_adjacency(self.graph.adjacency, self_loops=True)

    def _on(
        self, device: torch.device, data: Data, features: Features | None, matrix: csr_array | None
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
