"""Link prediction on one graph. A model scores pairs of nodes, or gives each node a vector."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, embedding

from embedlab.contracts.data import digest
from embedlab.contracts.metric import ERROR, FRACTION, Metric
from embedlab.contracts.model import Batches, Model, Tensors
from embedlab.contracts.results import Baseline, Evaluation
from embedlab.contracts.task import Loader, PairSplit
from embedlab.kernels.neighbourhoods import Neighbourhoods
from embedlab.tasks.charts import describe_roc
from embedlab.tasks.edge_splits import HeldOutEdges, Pairs
from embedlab.tasks.link_metrics import RANKING, link_metrics
from embedlab.tasks.metrics import append, auc, compute
from embedlab.tasks.pair_classifiers import OPERATORS, PairClassifier, dot, in_chunks
from embedlab.tasks.probe import embeddings_of

_MOST_EDGES = 2**14  # in one step of a network
_STEPS = 5  # in an epoch of a network that scores pairs
_BASELINES = {
    "common_neighbours": "common neighbours",
    "adamic_adar": "Adamic-Adar",
    "resource_allocation": "resource allocation",
    "degree_product": "the product of degrees",
}


class EdgeSplit(PairSplit):
    out_channels = None

    def __init__(self, edges: HeldOutEdges, metrics: dict[str, Metric], main: str) -> None:
        self.train, self.fit, self.val, self.test = edges
        self.links = self.train.adjacency  # a transform may change `train`, but not the targets
        self.own_metrics = metrics
        self.leading = "mrr" if self.val.has_own_non_edges or self.test.has_own_non_edges else "auc"
        self.main = main if main in (*RANKING, "auc", *metrics) else self.leading
        self.fingerprint = digest(part.ends[part.is_edge].numpy() for part in (self.val, self.test))
        self.styles = dict.fromkeys((self.leading, *RANKING, *OPERATORS, "dot_auc"), FRACTION)
        self.styles |= {"loss": ERROR} | {name: metric.style for name, metric in metrics.items()}
        self._edges: dict[torch.device, Tensor] = {}

    def monitor_for(self, model: Model) -> str:
        if self.main in RANKING:
            return self.main
        return "auc" if model.scores_pairs else "dot_auc"

    def batches(self, loader: Loader, device: torch.device) -> Batches:
        if device not in self._edges:
            ends = map(torch.as_tensor, self.links.tocoo().coords)
            self._edges[device] = torch.stack(list(ends)).to(device)
        return loader(None, self._edges[device])

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        """Kipf and Welling's graph auto-encoder: dot products tell edges from random pairs."""
        edges = target
        if edges.shape[1] > _MOST_EDGES:
            edges = edges[:, torch.randint(edges.shape[1], (_MOST_EDGES,), device=edges.device)]
        pairs = torch.cat([edges, torch.randint_like(edges, len(output))], dim=1)
        scores = dot(embedding(pairs[0], output), embedding(pairs[1], output))
        is_edge = torch.arange(len(scores), device=scores.device) < edges.shape[1]
        return self.pair_loss(scores, is_edge)

    def training_edges(self) -> Tensor:
        return self._distinct_edges

    def pair_batches(self) -> Batches:
        edges, size = self._distinct_edges, self.links.shape[0]
        steps = min(_STEPS, len(edges))

        def draw() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for rows in torch.randperm(len(edges))[: steps * _MOST_EDGES].tensor_split(steps):
                first = torch.randint(size, rows.shape)
                second = (first + torch.randint(1, size, rows.shape)) % size
                ends = torch.cat([edges[rows], torch.stack([first, second], 1)])
                yield ends.numpy(), np.arange(len(ends)) < len(rows)

        return Batches(draw(), steps)

    def pair_loss(self, scores: Tensor, is_edge: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(scores, is_edge.float())

    def held_out_edges(self) -> np.ndarray:
        return torch.cat([p.ends[p.is_edge].cpu() for p in (self.val, self.test)]).numpy()

    def discard_test(self) -> None:
        self.test = Pairs(self.test.ends[:0], self.test.is_edge[:0])

    def validate(self, model: Model, device: torch.device, monitor: str) -> Tensors:
        """Vectors are scored by the plain dot product, which needs no classifier."""
        if not len(self.val.ends):
            return {}
        pairs = self.val = self.val.to(device)
        if model.scores_pairs:
            scores, name = model.pair_scores(pairs.ends), "auc"
        else:
            scores, name = in_chunks(dot, embeddings_of(model), pairs.ends), "dot_auc"
        followed = {} if monitor == name else self._measure(scores, pairs, [monitor])
        loss = self.pair_loss(scores, pairs.is_edge)
        return {"loss": loss, name: auc(scores, pairs.is_edge)} | followed

    def evaluate(self, model: Model) -> Evaluation:
        evaluation, cpu = Evaluation({}, {}), torch.device("cpu")
        parts = (evaluation.val, self.val), (evaluation.test, self.test)
        held = [(series, pairs.to(cpu)) for series, pairs in parts if len(pairs.ends)]
        if model.scores_pairs:
            evaluation.details["scores_pairs"] = True
            for series, pairs in held:
                scores = model.pair_scores(pairs.ends).cpu()
                append(series, self._measure(scores, pairs))
        elif held:
            vectors = embeddings_of(model).cpu()
            classifiers = {name: PairClassifier(vectors, self.fit, name) for name in OPERATORS}
            hadamard = classifiers.pop("auc")
            evaluation.outputs["pair_weights"] = hadamard.weights.float().numpy()
            for series, pairs in held:
                metrics, (ends, is_edge, _) = link_metrics(pairs, self.leading), pairs
                scores = hadamard(ends)
                append(series, compute(metrics, scores, is_edge))
                append(series, {name: auc(c(ends), is_edge) for name, c in classifiers.items()})
                append(series, compute(self.own_metrics, in_chunks(dot, vectors, ends), is_edge))
        if len(self.test.ends):  # the part that was scored last
            is_edge = self.test.is_edge.cpu()
            roc = describe_roc(scores.double().numpy()[:, None], is_edge.numpy()[:, None])
            evaluation.details.update(roc)
        return evaluation

    def baseline(self) -> Baseline | None:
        """The heuristic that is best on validation, or without that on the training pairs."""
        if not len(self.test.ends):
            return None
        graph = Neighbourhoods.of(self.links)
        judged = (self.val if len(self.val.ends) else self.fit).to(torch.device("cpu"))
        losses = {
            name: self.styles[self.main].as_loss(
                self._measure(torch.from_numpy(scores), judged, [self.main])[self.main].item()
            )
            for name, scores in graph.scores(judged.ends.numpy()).items()
        }
        best = min(losses, key=losses.__getitem__)
        scores = torch.from_numpy(graph.scores(self.test.ends.numpy())[best])
        found = self._measure(scores, self.test)
        edges = int(self.test.is_edge.sum())
        examples = edges if self.main in RANKING else min(len(scores), 2 * edges)
        return Baseline(
            _BASELINES[best], append({}, dict.fromkeys(OPERATORS, found["auc"]) | found), examples
        )

    def _measure(self, scores: Tensor, pairs: Pairs, only: list[str] | None = None) -> Tensors:
        metrics = link_metrics(pairs, self.leading) | self.own_metrics
        return compute(metrics, scores, pairs.is_edge, only)

    @cached_property
    def _distinct_edges(self) -> Tensor:
        ends = np.stack(Neighbourhoods.of(self.links).linked.tocoo().coords, 1, dtype=np.int64)
        return torch.from_numpy(ends[ends[:, 0] < ends[:, 1]])
