import numpy as np
import pytest
import torch
from torch_geometric.nn import ChebConv, GCNConv

from embedlab.contracts.model import Plan
from embedlab.networks.features import Scaler
from embedlab.trainer.learner import Learner
from support import as_graph, build_model, communities, slow, splits_of

RULES = ["renormalized", "chebyshev", "first_order", "single_parameter", "first_order_term", "none"]


def one_layer(graph, *overrides):
    (split,) = splits_of(graph)
    settings = "model.layers=1", "model.feature_scaling=none", *overrides
    return build_model(split, *settings).eval()


def pyg_edges(graph):
    edges = graph.adjacency.tocoo()
    return torch.tensor(np.stack(edges.coords)).long(), torch.tensor(edges.data)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("dense", [False, True])
def test_layer_agrees_with_gcnconv(directed, dense):
    data = communities()  # has self-loops and repeated edges
    data.edge_weight = torch.rand(data.num_edges) + 0.1
    data.x = torch.randn_like(data.x) if dense else data.x
    graph = as_graph(data, directed)
    model = one_layer(graph)
    reference = GCNConv(90, 3, bias=False)
    (weight,) = model.parameters()
    reference.lin.weight.data = weight.data.clone()

    ours, theirs = model.logits(), reference(data.x, *pyg_edges(graph))
    torch.testing.assert_close(ours, theirs)
    for output in (ours, theirs):
        output.square().mean().backward()
    torch.testing.assert_close(weight.grad, reference.lin.weight.grad)


@pytest.mark.parametrize("rule", [*RULES[1:], "chebyshev model.order=3"])
def test_table_3_rules_follow_their_formulas(rule):
    data = communities()
    data.edge_index = data.edge_index[:, data.edge_index[0] != data.edge_index[1]]
    a = torch.tensor(as_graph(data).adjacency.toarray())
    s, eye = a / (a.sum(0) * a.sum(1, keepdim=True)).sqrt(), torch.eye(len(a))
    data.lambda_max = torch.linalg.eigvalsh(eye - s).max().item()
    graph = as_graph(data)
    model = one_layer(graph, *f"model.propagation={rule}".split())
    weights = list(model.parameters())
    if rule.startswith("chebyshev"):
        reference = ChebConv(90, 3, K=len(weights), bias=False)
        for linear, weight in zip(reference.lins, weights, strict=True):
            linear.weight.data = weight.data
        expected = reference(data.x, pyg_edges(graph)[0], lambda_max=data.lambda_max)
        assert len(weights) == (4 if "3" in rule else 3)
    else:
        supports = {
            "first_order": [eye, s],
            "single_parameter": [eye + s],
            "first_order_term": [s],
            "none": [eye],
        }[rule]
        expected = sum(m @ data.x @ w.T for m, w in zip(supports, weights, strict=True))
    torch.testing.assert_close(model.logits(), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("rule", RULES)
def test_pruning_is_exact_for_deep_residual_models(rule):
    (split,) = splits_of(as_graph(communities(3000, degree=1)))
    settings = f"model.propagation={rule}", "model.layers=4", "model.residual=true"
    model = build_model(split, *settings).eval()
    nodes = torch.tensor([7, 2, 1500])
    torch.testing.assert_close(model.logits(nodes), model.logits()[nodes])


def test_residuals_are_added_after_the_activation():
    (split,) = splits_of(as_graph(communities()))
    model = build_model(
        split, "model.layers=3", "model.residual=true", "model.feature_scaling=none"
    ).eval()
    convs, edges = model.network.convs, pyg_edges(split.data)
    first = convs[0](communities().x, *edges).relu()
    torch.testing.assert_close(model.embeddings(), convs[1](first, *edges).relu() + first)


def test_only_the_first_layer_decays_and_its_penalty_counts_in_validation():
    (split,) = splits_of(as_graph(communities()))
    model = build_model(split, "experiment=gcn_paper")
    assert [model.decay(name) for name, _ in model.named_parameters()] == [5e-4, 0]
    common = [model], split, Plan(1, None), torch.device("cpu"), "loss"
    penalised, plain = (Learner(*common, penalize=p).validate()["val_loss"] for p in (True, False))
    first = model.network.convs[0].lin.weight
    torch.testing.assert_close(penalised - plain, 5e-4 / 2 * first.square().sum())


@pytest.mark.slow
def test_a_large_graph_without_features_still_learns(train):
    run = train(
        "dataset=generated", "dataset.nodes=100000", "dataset.edges=500000", "trainer.epochs=40"
    )
    assert run.metrics["test"]["accuracy"]["mean"] > 0.9


def test_measurements_are_standardised_and_words_row_normalised():
    graph = as_graph(communities())
    ages = np.linspace(20, 80, 240, dtype="f")[:, None]
    scaled = Scaler.fit(ages, "auto")(ages)
    np.testing.assert_allclose(scaled, (ages - ages.mean()) / ages.std(), atol=1e-5)
    words = Scaler.fit(graph.features, "auto")(graph.features)
    np.testing.assert_allclose(words.sum(1), 1, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "paper"), [("cora", 0.815), slow("citeseer", 0.703), slow("pubmed", 0.79)]
)
def test_reaches_the_papers_accuracy(name, paper, real_data, train):
    real_data(name)
    run = train("model=gcn", f"dataset={name}", f"runs={6 if name == 'pubmed' else 20}")
    assert run.metrics["test"]["accuracy"]["mean"] >= paper - 0.005
