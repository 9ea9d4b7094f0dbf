"""A plain network with a link decoder on top. It learns from edges that it is not shown."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from embedlab.contracts import logged
from embedlab.contracts.model import Batches, Plan, Tensors
from embedlab.contracts.task import PairSplit
from embedlab.kernels.neighbourhoods import Neighbourhoods
from embedlab.kernels.transfer import upload
from embedlab.networks.link_decoder import WEIGHTS, LinkDecoder, PairInputs
from embedlab.networks.node_model import NodeModel
from embedlab.networks.recipe import Recipe

if TYPE_CHECKING:
    from embedlab.networks.loaders import NeighbourLoader


class LinkModel(NodeModel):
    scores_pairs = True
    can_stack = False
    split: PairSplit

    def __init__(self, split: PairSplit, recipe: Recipe, accelerate: bool) -> None:
        super().__init__(split, recipe, accelerate)
        self.runner.clear_caches(for_good=True)
        self.link_decoder = LinkDecoder(self.runner.try_on_cpu().shape[-1])
        self.neighbourhoods = split.train.prepared(
            "neighbourhoods", lambda: Neighbourhoods.of(split.train.adjacency)
        )

    def start(self, plan: Plan) -> None:
        super().start(plan)
        if not plan.sampling:
            self.expect_other_graphs()

    def batches(self, epoch: int) -> Batches:
        if self.minibatches:
            return self._sampled(self.minibatches.loader(self.inputs))
        pairs = self.split.pair_batches()
        return Batches((self._hiding(ends, is_edge) for ends, is_edge in pairs.items), pairs.total)

    def loss(self, data: Data, pairs: PairInputs, is_edge: Tensor) -> Tensor:  # type: ignore[override]
        output, terms = self.runner(data)
        samples = output if output.ndim == 3 else [output]
        losses = [self.split.pair_loss(self.link_decoder.score(z, pairs), is_edge) for z in samples]
        logged.log(**terms)
        return sum(terms.values(), torch.stack(losses).mean())

    def pair_scores(self, ends: Tensor) -> Tensor:
        return self.link_decoder.in_chunks(self.logits(), self.neighbourhoods, ends.cpu().numpy())

    def can_replay(self, device: torch.device) -> bool:
        return False

    def saved_weights(self) -> Tensors:
        return super().saved_weights() | self.link_decoder.state_dict(prefix=WEIGHTS)

    def _hiding(self, ends: np.ndarray, is_edge: np.ndarray) -> tuple[Any, ...]:
        """A batch whose graph lacks the edges to predict, as it lacks those of the test part."""
        size, edge_index = self.inputs.graph.size, self.inputs.structure.edge_index.numpy()
        hidden = np.concatenate([ends[is_edge] @ (size, 1), ends[is_edge] @ (1, size)])
        shown = np.flatnonzero(np.isin((size, 1) @ edge_index, hidden, invert=True, kind="sort"))
        data = self.inputs.with_edges(shown, self.device)
        graph = Neighbourhoods(edge_index[0, shown], edge_index[1, shown], size)
        return data, PairInputs.of(graph, ends), upload(is_edge, self.device)

    def _sampled(self, loader: "NeighbourLoader") -> Batches:
        """The same on samples. Their seeds are the pairs' nodes and their common neighbours."""

        def prepare(ends: Tensor, is_edge: Tensor, key: int) -> tuple[Any, ...]:
            pairs = PairInputs.of(self.neighbourhoods, ends.numpy(), is_edge.numpy())
            seeds = np.union1d(pairs.ends, pairs.common)
            pairs = pairs._replace(
                ends=seeds.searchsorted(pairs.ends), common=seeds.searchsorted(pairs.common)
            )
            sampled = loader.around(torch.from_numpy(seeds), key)
            return loader.graph.subgraph(sampled, pairs.ends[is_edge.numpy()].T), pairs, is_edge

        def finish(prepared: tuple[Any, ...]) -> tuple[Any, ...]:
            subgraph, pairs, is_edge = prepared
            return loader.graph.on(self.device, subgraph), pairs, upload(is_edge, self.device)

        return loader.pairs(self.split.training_edges(), prepare, finish)
