"""One graph, as a network meets it under `trainer=minibatch`: in samples, or in chunks."""

from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.sampler import SamplerOutput

from embedlab.accelerate.graphs import Operator, register
from embedlab.accelerate.partial_graphs import Degrees, Sample, SampledEdges
from embedlab.contracts.data import Features
from embedlab.kernels.incoming import Incoming
from embedlab.networks.arguments import Arguments
from embedlab.networks.inputs import FULL_DEGREE, NO_EDGES, GraphInputs, add_matrices, renormalized


class Subgraph(NamedTuple):
    """A sample, on the CPU. `edges` is by whether a layer is given the edge weights."""

    data: Data
    features: Features | None
    edges: dict[bool, SampledEdges]


class SampledGraph:
    """`is_reversed` is for a network whose messages go to `edge_index[0]`. Its graph is sampled
    with every edge turned round, and only the `Data` that it gets has them as they were."""

    def __init__(self, inputs: GraphInputs, arguments: Arguments, is_reversed: bool) -> None:
        self.inputs, self.arguments, self.is_reversed = inputs, arguments, is_reversed
        graph, attributes = inputs.graph, inputs.attributes
        self.is_symmetric = not graph.directed and "edge_index" not in attributes
        weights = attributes.get("edge_weight")
        self.weights = None if weights is None else weights.flatten().float().numpy()
        self._weightings: dict[bool, tuple[np.ndarray | None, Degrees]] = {}

    @cached_property
    def incoming(self) -> Incoming:
        graph, attributes = self.inputs.graph, self.inputs.attributes
        if self.is_symmetric:  # its rows are its columns, so nothing is copied
            return Incoming(graph.adjacency.indptr, graph.adjacency.indices)
        if "edge_index" in attributes:
            sources, targets = attributes.edge_index.numpy()
        else:
            sources, targets = graph.adjacency.tocoo(copy=False).coords
        if self.is_reversed:
            sources, targets = targets, sources
        return Incoming.of(sources, targets, graph.size)

    def weighting(self, is_weighted: bool) -> tuple[np.ndarray | None, Degrees]:
        """The weights in the order of `incoming`, and the degrees that they add up to."""
        weights, order = self.weights if is_weighted else None, self.incoming.order
        if (key := weights is not None) not in self._weightings:
            weights = weights if weights is None or order is None else weights[order]
            self._weightings[key] = weights, Degrees.of(self.incoming, weights, self.is_symmetric)
        return self._weightings[key]

    def subgraph(self, sampled: SamplerOutput, hidden: np.ndarray = NO_EDGES) -> Subgraph:
        """As if the graph had no edge between the [2, pairs] `hidden` nodes of the sample."""
        nodes, edges = sampled.node.numpy(), sampled.edge.numpy()
        edge_index = np.stack([sampled.row.numpy(), sampled.col.numpy()])
        degrees = {kind: self.weighting(kind)[1].at(nodes) for kind in self._kinds}
        if hidden.size:
            hidden = np.hstack([hidden, hidden[::-1]])
            pairs = (len(nodes), 1) @ edge_index, (len(nodes), 1) @ hidden
            is_shown = np.isin(*pairs, invert=True, kind="sort")
            edges, edge_index = edges[is_shown], np.ascontiguousarray(edge_index[:, is_shown])
            weights = self.inputs.graph.adjacency[tuple(nodes[self._turned(hidden)])]
            for is_weighted, remaining in degrees.items():
                remaining.subtract(hidden[0], hidden[1], weights if is_weighted else weights != 0)

        offsets = np.zeros(len(nodes) + 1, np.int64)
        np.cumsum(np.bincount(edge_index[1], minlength=len(nodes)), out=offsets[1:])
        graph, by_kind = Incoming(offsets, edge_index[0]), {}
        for is_weighted, whole in degrees.items():
            weights = self.weights[edges] if is_weighted and self.weights is not None else None
            by_kind[is_weighted] = SampledEdges(graph, weights, whole)
        data = self._structure(nodes, edges, self._turned(edge_index), degrees[False].total)
        if self.inputs.matrices and self.is_reversed:
            add_matrices(data, self.inputs.matrices, renormalized(data))
        elif self.inputs.matrices:
            with_loops = Operator("gcn", (len(nodes),) * 2, fill=1)
            add_matrices(data, self.inputs.matrices, by_kind[self._kinds[-1]].scipy(with_loops))
        return Subgraph(data, self.inputs.features_of(nodes), by_kind)

    def on(self, device: torch.device, subgraph: Subgraph) -> Data:
        data = self.inputs.on(device, copy(subgraph.data), subgraph.features)
        # The matrices are made on the CPU, from the arrays there, so a GPU is not waited for.
        for is_weighted in (False, True) if "edge_weight" in data else (False,):
            weights = data.edge_weight if is_weighted else None
            edges = subgraph.edges.get(is_weighted, subgraph.edges[False])
            sample = Sample(data.edge_index, weights, edges, self.is_reversed)
            register(data.edge_index, weights, sample)
        return data

    def chunk(self, nodes: np.ndarray, degrees: np.ndarray, device: torch.device) -> Data:
        """These nodes, with no edges."""
        data = self._structure(nodes, NO_EDGES[0], NO_EDGES, degrees)
        return self.inputs.on(device, data, self.inputs.features_of(nodes))

    def _turned(self, edge_index: np.ndarray) -> np.ndarray:
        return edge_index[::-1].copy() if self.is_reversed else edge_index

    @property
    def _kinds(self) -> tuple[bool, ...]:
        return (False,) if self.weights is None else (False, True)

    def _structure(
        self, nodes: np.ndarray, edges: np.ndarray, edge_index: np.ndarray, degrees: np.ndarray
    ) -> Data:
        data = self.inputs.structure_of(nodes, edges, edge_index)
        if FULL_DEGREE not in data:
            data[FULL_DEGREE] = torch.from_numpy(degrees)
        if "edge_weight" in self.arguments.required and "edge_weight" not in data:
            data.edge_weight = torch.ones(len(edges))
        return data
