from collections import Counter
from importlib.util import find_spec

import pytest
import torch
from scipy.stats import chi2_contingency, chisquare
from torch_geometric.data import Data
from torch_geometric.loader import LinkLoader, NeighborLoader, NodeLoader

import embedlab


def multigraph(nodes=60, edges=500):
    """With repeated edges, self-loops, and nodes that no edge leads to."""
    edge_index = torch.randint(nodes, (2, edges), generator=torch.manual_seed(0))
    edge_index[1] = edge_index[1].square() // (nodes + 9)
    return Data(x=torch.arange(nodes), edge_index=edge_index, edge_attr=torch.arange(edges))


@pytest.mark.parametrize("fanout", [[3, 2], [1], [-1, 40], [10**12]])
def test_a_sample_has_each_expanded_nodes_share_of_true_edges(fanout):
    data = multigraph()
    degrees = data.edge_index[1].bincount(minlength=60)
    loader = NodeLoader(data, embedlab.NeighborSampler(data, fanout), batch_size=7, shuffle=True)
    seeds = []
    for batch in loader:
        seeds += batch.n_id[: batch.batch_size].tolist()
        assert torch.equal(batch.x, batch.n_id) and torch.equal(batch.edge_attr, batch.e_id)
        assert torch.equal(batch.n_id[batch.edge_index], data.edge_index[:, batch.e_id])
        assert len(batch.n_id.unique()) == batch.num_nodes
        assert len(batch.e_id.unique()) == batch.num_edges == sum(batch.num_sampled_edges)
        most = torch.tensor([*fanout, 0]).repeat_interleave(torch.tensor(batch.num_sampled_nodes))
        expected = degrees[batch.n_id].where(most < 0, degrees[batch.n_id].minimum(most))
        assert torch.equal(batch.edge_index[1].bincount(minlength=batch.num_nodes), expected)
    assert sorted(seeds) == list(range(60))


@pytest.mark.parametrize(("degree", "fanout"), [(6, 3), (20, 18)])  # one for each algorithm
def test_every_set_of_neighbours_is_equally_likely(degree, fanout):
    targets = torch.arange(4000).repeat_interleave(degree)
    data = Data(edge_index=torch.stack([targets * 0, targets]), num_nodes=4000)
    torch.manual_seed(0)
    (batch,) = NodeLoader(data, embedlab.NeighborSampler(data, [fanout]), batch_size=4000)
    sets = Counter(map(frozenset, (batch.e_id % degree).view(-1, fanout).tolist()))
    assert len(sets) == {6: 20, 20: 190}[degree] and chisquare(list(sets.values())).pvalue > 0.001


def test_pairs_are_numbered_within_the_sample():
    data = multigraph()
    sampler = embedlab.NeighborSampler(data, [2])
    for batch in LinkLoader(data, sampler, batch_size=100, neg_sampling="binary"):
        edges = batch.n_id[batch.edge_label_index[:, batch.edge_label == 1]]
        assert torch.equal(edges, data.edge_index[:, batch.input_id])


def test_nodes_outside_the_graph_are_refused():
    data = multigraph()
    with pytest.raises(IndexError):
        list(NodeLoader(data, embedlab.NeighborSampler(data, [2]), torch.tensor([60])))
    data.num_nodes = 50
    with pytest.raises(IndexError):
        embedlab.NeighborSampler(data, [2])


@pytest.mark.skipif(not find_spec("torch_sparse"), reason="needs the sparse extra")
@pytest.mark.filterwarnings("ignore:Using 'NeighborSampler'")
def test_edges_are_drawn_as_often_as_by_pyg():
    """torch-sparse favours a node's first edges, so the edges are shuffled for each sample."""
    data, seeds, counts = multigraph(), torch.tensor([0, 5, 20]), torch.zeros(2, 500)
    for _ in range(1000):
        shuffled = data.edge_subgraph(torch.randperm(500))
        ours = NodeLoader(shuffled, embedlab.NeighborSampler(shuffled, [3, 2]), seeds)
        for side, loader in enumerate((ours, NeighborLoader(shuffled, [3, 2], seeds))):
            counts[side, loader([0, 1, 2]).edge_attr] += 1
    assert chi2_contingency(counts[:, counts.sum(0) > 0]).pvalue > 0.001
