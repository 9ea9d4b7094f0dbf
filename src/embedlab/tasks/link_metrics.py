"""How high edges rank among non-edges."""

from functools import partial

import torch
from torch import Tensor

from embedlab.contracts.metric import Metric
from embedlab.tasks.edge_splits import Pairs
from embedlab.tasks.metrics import auc, fraction

RANKING = "mrr", "hits@10", "hits@100"


def ranks(scores: Tensor, is_edge: Tensor, has_own_non_edges: bool) -> Tensor:
    """Of each edge, from 1. A tie takes the mean of its best and its worst rank.

    An edge is ranked among all the non-edges, or among its own, which then lie side by side.
    """
    edges, non_edges = scores[is_edge], scores[~is_edge]
    if has_own_non_edges:
        edges, non_edges = edges[:, None], non_edges.view(len(edges), -1)
    ordered = non_edges.sort().values
    below, not_above = (torch.searchsorted(ordered, edges, side=side) for side in ("left", "right"))
    return (1 + ordered.shape[-1] - (below + not_above).double() / 2).flatten()


def link_metrics(pairs: Pairs, leading: str) -> dict[str, Metric]:
    ranked = partial(ranks, has_own_non_edges=pairs.has_own_non_edges)
    metrics = {
        "auc": fraction(auc),
        "mrr": fraction(lambda *given: ranked(*given).reciprocal().mean()),
        "hits@10": fraction(lambda *given: (ranked(*given) <= 10).double().mean()),
        "hits@100": fraction(lambda *given: (ranked(*given) <= 100).double().mean()),
    }
    return {leading: metrics[leading]} | metrics
