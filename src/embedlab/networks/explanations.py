"""Which nodes and features an answer rests on, through PyG's `Explainer`."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.explain import Explainer, ExplainerAlgorithm, Explanation
from torch_geometric.utils import k_hop_subgraph

from embedlab.accelerate.linear_layers import dense
from embedlab.networks.node_model import NodeModel


class Attribution(NamedTuple):
    """What each of `nodes`, and each feature, adds to the answer. Negative speaks against it."""

    nodes: np.ndarray
    by_node: np.ndarray
    by_feature: np.ndarray


class InputTimesGradient(ExplainerAlgorithm):
    """To first order, what the output would lose if each value of x were zero."""

    def forward(self, model: nn.Module, x: Any, edge_index: Any, **given: Any) -> Explanation:
        x = x.detach().requires_grad_()
        with torch.enable_grad():
            (gradient,) = torch.autograd.grad(model(x, edge_index)[given["index"]].sum(), x)
        return Explanation(node_mask=x.detach() * gradient)

    def supports(self) -> bool:
        return self.explainer_config.edge_mask_type is None


class _OneAnswer(nn.Module):
    """One column of the output, as a function of x. Of rival classes, that is the log odds."""

    def __init__(self, model: NodeModel, data: Data, column: int, has_rivals: bool) -> None:
        super().__init__()
        self.runner, self.data = model.runner, data
        self.column, self.has_rivals = column, has_rivals

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        data = copy(self.data)
        data.x = x
        output = self.runner(data)[0]
        if not self.has_rivals:
            return output[:, self.column]
        others = torch.arange(output.shape[1], device=output.device) != self.column
        return output[:, self.column] - output[:, others].logsumexp(1)


def attribution(model: NodeModel, node: int, column: int, has_rivals: bool) -> Attribution:
    nodes, data = _surroundings(model, node)
    explainer = Explainer(
        _OneAnswer(model, data, column, has_rivals).eval(),
        InputTimesGradient(),
        explanation_type="model",
        node_mask_type="attributes",
        model_config={"mode": "regression", "task_level": "node", "return_type": "raw"},
    )
    x = dense(model.runner.with_features(data).x)
    mask = explainer(x, data.edge_index, index=int(np.searchsorted(nodes, node))).node_mask.cpu()
    return Attribution(nodes, mask.sum(1).numpy(), mask.sum(0).numpy())


def _surroundings(model: NodeModel, node: int) -> tuple[np.ndarray, Data]:
    """The nodes within reach, if the network gives the same answer on those alone. Else all."""
    inputs, device = model.inputs, model.device
    expected = model.runner(inputs.whole(device))[0][node]
    hops = model.runner.hops + 1  # one more, for the degrees of the furthest
    nodes, edge_index, _, edges = k_hop_subgraph(
        node, hops, inputs.structure.edge_index, relabel_nodes=True, num_nodes=inputs.graph.size
    )
    arrays = nodes.numpy(), edges.nonzero().flatten().numpy(), edge_index.numpy()
    try:
        part = inputs.part(*arrays, device, is_sample=False)
        found = model.runner(part)[0][np.searchsorted(arrays[0], node)]
        if torch.allclose(found, expected, rtol=1e-3, atol=1e-4):
            return arrays[0], part
    except Exception:  # as for a network with a weight for each node
        pass
    return np.arange(inputs.graph.size), inputs.whole(device)
