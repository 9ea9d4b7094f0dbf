"""Link prediction on one graph, by the protocol of Grover and Leskovec 2016.

A pair of nodes is the number `low * nodes + high`, so its two directions are held out together.
"""

from collections.abc import Callable

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from embedlab.console import log
from embedlab.contracts.graph import Graph, TrainingGraph
from embedlab.contracts.model import Model, Tensors
from embedlab.contracts.results import Evaluation
from embedlab.contracts.task import Split
from embedlab.errors import UserError
from embedlab.tasks.metrics import auc, nth_unused
from embedlab.tasks.probe import embeddings_of

OPERATORS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "auc": lambda u, v: u * v,  # Hadamard
    "auc_average": lambda u, v: (u + v) / 2,
    "auc_l1": lambda u, v: (u - v).abs(),
    "auc_l2": lambda u, v: (u - v).square(),
}
_MOST_FITTED = 20_000  # edges, and as many non-edges, for each operator's classifier
_CHUNK = 2**14


class EdgeSplit(Split):
    def __init__(
        self, graph: Graph, val: float, test: float, rng: np.random.Generator, announce: bool
    ) -> None:
        size, entries = len(graph.names), graph.adjacency.tocoo()
        entry_pairs = _pairs(entries.row, entries.col, size)
        edges = np.unique(entry_pairs[entries.row != entries.col])
        spare = rng.permutation(np.setdiff1d(edges, _spanning_forest(edges, size, rng), True))
        wanted = int(len(edges) * (val + test) + 1e-6)
        held = spare[:wanted]
        validating = round(len(held) * val / (val + test)) if wanted else 0
        if wanted and not len(held):
            raise UserError(
                "task=link cannot hold out an edge: the graph has no cycle, so that would split it."
            )
        training = rng.permutation(np.setdiff1d(edges, held, True))
        parts = [training[:_MOST_FITTED], held[:validating], held[validating:]]

        sizes = np.array([len(part) for part in parts])
        non_edges = _non_edges(edges, size, sizes.sum(), rng)
        if len(non_edges) < sizes.sum():
            sizes = sizes * len(non_edges) // sizes.sum()
        if any(len(part) and not share for part, share in zip(parts, sizes, strict=True)):
            raise UserError("task=link needs pairs without an edge, and this graph has too few.")
        negatives = np.split(non_edges, np.cumsum(sizes))
        self.fit, self.val, self.test = (
            _examples(*both, size) for both in zip(parts, negatives, strict=False)
        )

        kept = ~np.isin(entry_pairs, held)
        remaining = entries.data[kept], (entries.row[kept], entries.col[kept])
        self.train = TrainingGraph(
            csr_array(remaining, (size, size)), graph.directed, graph.features
        )
        if announce:
            log.info(
                f"Split: {len(training):,} training, {validating:,} validation and "
                f"{len(held) - validating:,} test edges"
            )
            if len(held) < wanted:
                log.warning(f"Only {len(held):,} of {wanted:,} can go without splitting the graph")

    def discard_test(self) -> None:
        self.test = self.test[0][:0], self.test[1][:0]

    def validate(self, model: Model, device: torch.device) -> Tensors:
        """By the plain dot product, which needs no classifier."""
        if not len(self.val[1]):
            return {}
        ends, is_edge = self.val = self.val[0].to(device), self.val[1].to(device)
        scores = _score(embeddings_of(model), ends, lambda u, v: (u * v).sum(1))
        loss = binary_cross_entropy_with_logits(scores, is_edge.float())
        return {"loss": loss, "dot_auc": auc(scores[is_edge], scores[~is_edge])}

    def evaluate(self, model: Model) -> Evaluation:
        evaluation, vectors = Evaluation({}, {}), embeddings_of(model).cpu()
        parts = (evaluation.val, self.val), (evaluation.test, self.test)
        held = [(series, ends.cpu(), truth.cpu()) for series, (ends, truth) in parts if len(ends)]
        for metric, operator in OPERATORS.items() if held else ():
            classifier = _fit_classifier(vectors, *self.fit, operator)
            for series, ends, is_edge in held:
                scores = _score(vectors, ends, classifier)
                series[metric] = [auc(scores[is_edge], scores[~is_edge]).item()]
        return evaluation


def _pairs(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    return np.minimum(first, second).astype(np.int64) * size + np.maximum(first, second)


def _spanning_forest(edges: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Random edges that keep every component connected."""
    order = csr_array((1 + rng.random(len(edges)), np.divmod(edges, size)), (size, size))
    order.indices, order.indptr = order.indices.astype(np.int32), order.indptr.astype(np.int32)
    forest = minimum_spanning_tree(order).tocoo()
    return _pairs(forest.row, forest.col, size)


def _non_edges(edges: np.ndarray, size: int, wanted: int, rng: np.random.Generator) -> np.ndarray:
    """Distinct pairs without an edge, uniformly: `wanted` of them, or all that there are."""
    # Number the pairs row by row along the upper triangle, and draw among the unused numbers.
    lows = np.arange(size, dtype=np.int64)
    row_starts = lows * (2 * size - lows - 1) // 2
    low, high = np.divmod(edges, size)
    used = row_starts[low] + high - low - 1
    free = size * (size - 1) // 2 - len(edges)
    picks = nth_unused(used, rng.choice(free, min(wanted, free), replace=False))
    low = np.searchsorted(row_starts, picks, side="right") - 1
    return low * size + picks - row_starts[low] + low + 1


def _examples(edges: np.ndarray, non_edges: np.ndarray, size: int) -> tuple[Tensor, Tensor]:
    """[pairs, 2] nodes, and which of the pairs are edges."""
    ends = np.stack(np.divmod(np.concatenate([edges, non_edges]), size), 1)
    return torch.from_numpy(ends), torch.arange(len(ends)) < len(edges)


def _score(vectors: Tensor, ends: Tensor, scorer: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    return torch.cat([scorer(*vectors[chunk].unbind(1)) for chunk in ends.split(_CHUNK)])


def _fit_classifier(
    vectors: Tensor, ends: Tensor, is_edge: Tensor, operator: Callable[[Tensor, Tensor], Tensor]
) -> Callable[[Tensor, Tensor], Tensor]:
    from sklearn.linear_model import LogisticRegression

    features = _score(vectors, ends, operator).double()
    scale = features.std(0).clamp_min(1e-12)
    standard = ((features - features.mean(0)) / scale).numpy()
    fitted = LogisticRegression(solver="newton-cholesky").fit(standard, is_edge.numpy())
    weights = torch.from_numpy(fitted.coef_[0]) / scale
    return lambda u, v: (operator(u, v) * weights).sum(1)
