import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import roc_auc_score

from embedlab import UserError
from embedlab.tasks.edge_splits import Holdout
from embedlab.tasks.metrics import auc
from support import as_graph, communities


def pairs(examples, wanted):
    ends, is_edge, _ = examples
    return [tuple(pair) for pair in ends[is_edge == wanted].tolist()]


@given(st.integers(0, 999), st.booleans(), st.sampled_from([0.1, 0.5, 0.85]), st.booleans())
def test_held_out_pairs_are_absent_and_components_can_survive(seed, directed, test, connected):
    data = communities(60, degree=2, seed=seed)
    data.edge_index = torch.cat([data.edge_index, data.edge_index[:, :50].flip(0)] * 2, dim=1)
    graph = as_graph(data, directed)
    split = Holdout(graph, connected, np.random.default_rng(seed)).drawn(0.1, test)
    whole, kept = graph.adjacency.toarray(), split.train.adjacency.toarray()

    held = pairs(split.val, True) + pairs(split.test, True)
    expected = whole.copy()
    for u, v in held:
        assert whole[u, v] or whole[v, u]
        expected[u, v] = expected[v, u] = 0
    np.testing.assert_array_equal(kept, expected)
    if connected:
        assert connected_components(kept, False)[0] == connected_components(whole, False)[0]

    non_edges = [pair for part in (split.fit, split.val, split.test) for pair in pairs(part, False)]
    assert all(u < v and not whole[u, v] and not whole[v, u] for u, v in non_edges)
    everything = held + non_edges + pairs(split.fit, True)
    assert len(set(everything)) == len(everything)
    assert len(pairs(split.test, True)) == len(pairs(split.test, False)) > 0


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([(0, leaf) for leaf in range(1, 30)], "no cycle"),
        ([(u, v) for u in range(9) for v in range(u)], "too few"),
    ],
)
def test_trees_and_complete_graphs_are_refused(edges, message, train, write):
    path = write("".join(f"{u},{v}\n" for u, v in edges))
    with pytest.raises(UserError, match=message):
        train(
            "model=gcn",
            "task=link",
            "task.keep_connected=true",
            "dataset=edges",
            f"dataset.path={path}",
        )


def test_auc_counts_ties_as_chance():
    scores = torch.randint(5, (200,), generator=torch.Generator().manual_seed(0)).float()
    expected = roc_auc_score(np.arange(200) < 70, scores)
    assert auc(scores, torch.arange(200) < 70).item() == pytest.approx(expected)
    assert auc(torch.ones(8), torch.arange(8) < 3) == 0.5


@pytest.mark.parametrize("model", ["deepwalk", "gcn", "pyg"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_encoders_predict_links(model, device, train):
    data = communities(400, classes=10)
    run = train(f"model={model}", "task=link", f"trainer.device={device}", data=data)
    assert " ".join(run.metrics["test"]) == "auc mrr hits@10 hits@100 auc_average auc_l1 auc_l2"
    assert run.metrics["test"]["auc"]["mean"] > 0.8
