"""The later models against PyG's layers."""

import numpy as np
import pytest
import torch
from torch_geometric import nn

from support import as_graph, build_model, communities, splits_of

DATA = communities()
GRAPH = as_graph(DATA)
EDGES = torch.tensor(np.stack(GRAPH.adjacency.tocoo().coords)).long()


def built(*overrides):
    return build_model(splits_of(GRAPH)[0], "model.feature_scaling=none", *overrides).eval()


def test_sgc():
    model, conv = built("model=sgc"), nn.SGConv(90, 3, K=2)
    conv.lin.weight.data, conv.lin.bias.data = model.linear.weight.T, model.linear.bias
    torch.testing.assert_close(model.logits(), conv(DATA.x, EDGES))


def test_appnp():
    model = built("model=appnp")
    expected = nn.APPNP(10, 0.1)(model.second(model.first(DATA.x).relu()), EDGES)
    torch.testing.assert_close(model.logits(), expected)


def test_gat():
    model, conv = built("model=gat"), nn.GATConv(90, 8, heads=8)
    conv.lin.weight.data = model.first.weight.T
    conv.att_dst.data, conv.att_src.data = model.first.own[None], model.first.other[None]
    torch.testing.assert_close(model.embeddings(), torch.nn.functional.elu(conv(DATA.x, EDGES)))


def test_gcnii():
    model = built("model=gcnii", "model.layers=3")
    h = initial = model.first(DATA.x).relu()
    for layer, weight in enumerate(model.convs, 1):
        conv = nn.GCN2Conv(64, 0.1, 0.5, layer)
        conv.weight1.data = weight
        h = conv(h, initial, EDGES).relu()
    torch.testing.assert_close(model.logits(), model.last(h))


@pytest.mark.parametrize("input_dropout", [0, 0.5])
def test_grand(input_dropout):
    model = built("model=grand", "model.steps=3", f"model.input_dropout={input_dropout}")
    operator = torch.tensor(model.operator.toarray())
    mixed = sum(operator.matrix_power(power) for power in range(4)) / 4
    torch.testing.assert_close(model.logits(), model.rest(model.first(mixed @ DATA.x * 0.5)))
