from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

import embedlab
from embedlab import UserError
from embedlab.cli.main import main
from embedlab.kernels.neighbourhoods import Neighbourhoods
from embedlab.tasks.link_metrics import ranks
from support import as_graph, build_model, communities, splits_of

HEURISTIC = "model=heuristic", "dataset=edges", "dataset.path=train.txt"


@given(st.integers(0, 999), st.booleans())
def test_a_rank_is_among_the_non_edges_with_ties_shared(seed, has_own):
    rng = np.random.default_rng(seed)
    edges, non_edges = rng.integers(4, size=5), rng.integers(4, size=(5, 3))
    rivals = non_edges if has_own else [non_edges.ravel()] * 5
    expected = [rankdata(-np.append(e, own))[0] for e, own in zip(edges, rivals, strict=True)]
    scores = torch.tensor(np.append(edges, non_edges)).float()
    assert ranks(scores, torch.arange(20) < 5, has_own).tolist() == expected


@given(st.integers(0, 999))
def test_heuristics_agree_with_networkx(seed):
    edges = np.random.default_rng(seed).integers(12, size=(2, 30))  # with loops and repeats
    graph = nx.Graph([edge for edge in edges.T.tolist() if edge[0] != edge[1]])
    graph.add_nodes_from(range(12))
    pairs = [(u, v) for u in range(12) for v in range(u)]
    scores = Neighbourhoods(*edges, 12).scores(np.array(pairs))
    for name, reference in {
        "adamic_adar": nx.adamic_adar_index,
        "resource_allocation": nx.resource_allocation_index,
        "degree_product": nx.preferential_attachment,
        "common_neighbours": lambda g, p: [(len(nx.common_neighbors(g, *ends)),) for ends in p],
    }.items():
        assert scores[name] == pytest.approx([row[-1] for row in reference(graph, pairs)])


@pytest.mark.parametrize(
    ("method", "published"),
    [("common_neighbours", 8.42), ("adamic_adar", 10.82), ("resource_allocation", 10.84)],
)
def test_the_heuristics_have_hearts_published_mrr(method, published, real_data, train):
    real_data("heart"), real_data("citeseer")
    run = train("model=heuristic", f"model.method={method}", "dataset=heart_citeseer")
    assert round(100 * run.metrics["test"]["mrr"]["mean"], 2) == published


def test_the_baseline_is_the_best_heuristic(train):
    def baseline(graph):
        data = communities(300)
        data.edge_index = torch.tensor(list(graph.edges)).T
        return train("model=heuristic", data=data).metrics["baseline"]["name"]

    hubs = nx.bipartite.random_graph(20, 280, 0.2, seed=0)  # no pair of ends has a common neighbour
    assert baseline(hubs) == "the product of degrees"
    assert baseline(nx.watts_strogatz_graph(300, 8, 0)) != "the product of degrees"


@pytest.fixture
def square(write):
    """a and c have two common neighbours, and a and e have none."""
    write("a b\nb c\nc d\nd a\nc e\ne f\n", "train.txt")
    write("a c\na e\n", "test.txt")


@pytest.mark.parametrize(
    ("name", "non_edges", "mrr"),
    [
        ("shared.csv", "source,target\nb,e\nb,f\n", (1 + 1 / 2.5) / 2),
        ("own.npy", np.array([[["b", "e"]], [["b", "f"]]]), (1 + 1 / 1.5) / 2),
    ],
)
def test_given_pairs_are_ranked_among_given_non_edges(square, name, non_edges, mrr, train, write):
    write(non_edges, name) if isinstance(non_edges, str) else np.save(name, non_edges)
    files = "dataset.test_pairs=test.txt", f"dataset.test_non_edges={name}"
    run = train(*HEURISTIC, *files, "task.val=0")
    assert run.metrics["test"]["mrr"]["mean"] == pytest.approx(mrr)
    assert next(iter(run.metrics["test"])) == ("mrr" if name == "own.npy" else "auc")


def test_a_data_can_give_each_edge_its_own_non_edges():
    data = communities(60)
    data.test_pos_edge_index = data.edge_index[:, :4]
    data.test_neg_edge_index = torch.stack(
        [torch.zeros(4, 3).long(), torch.arange(40, 52).view(4, 3)]
    )
    (split,) = splits_of(as_graph(data), "task=link")
    assert split.test.has_own_non_edges
    assert split.test.ends[4:].tolist() == [[0, node] for node in range(40, 52)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("source target\nx y\n", "nodes that the graph lacks"),
        ("a c 2\na e 1\n", "must be 1 for an edge"),
    ],
)
def test_pairs_that_do_not_fit_are_refused(square, content, message, train, write):
    with pytest.raises(UserError, match=message):
        train(*HEURISTIC, f"dataset.test_pairs={write(content)}")


def test_a_node_that_only_a_held_out_pair_names_is_added(square, train, write):
    run = train(*HEURISTIC, f"dataset.test_pairs={write('a,c,1' + chr(10) + 'a,new,0')}")
    assert run.names[-1] == "new" and run.metrics["test"]["auc"]["mean"] == 1


def test_missing_links_and_pairs_from_the_shell(square, train, write, capsys):
    run = train(*HEURISTIC, "model.method=common_neighbours", "dataset.test_pairs=test.txt")
    assert main(["predict", str(run.folder), "b", "--top", "2"]) == 0
    pairs = write("to,note,from\nc,x,a\nf,y,a\n")
    assert main(["predict", str(run.folder), "--pairs", str(pairs)]) == 0
    lines = ["b\td\t2.0000", "b\te\t1.0000", "a\tc\t2.0000", "a\tf\t0.0000"]
    assert capsys.readouterr().out.splitlines() == lines


@pytest.mark.parametrize("model", ["gcn", "ncn"])
def test_predict_gives_the_scores_that_were_tested(model, train):
    data = communities(120)
    (split,) = splits_of(as_graph(data), "task=link")
    data.edge_index = split.train.structure().edge_index
    for part in ("val", "test"):
        pairs = getattr(split, part)
        data[f"{part}_edge_label_index"], data[f"{part}_edge_label"] = pairs.ends.T, pairs.is_edge
    run = train(f"model={model}", "task=link", "model.hidden=8", "trainer.epochs=3", data=data)
    answers = embedlab.load(run.folder).predict(pairs=split.test.ends.tolist())
    found = ranks(torch.tensor([a["score"] for a in answers]), split.test.is_edge, False)
    assert (1 / found).mean() == pytest.approx(run.metrics["test"]["mrr"]["mean"])
    assert Path(embedlab.write_report(run.folder)).exists() if model == "ncn" else run.model


def test_the_decoder_is_never_shown_the_edges_that_it_predicts():
    (split,) = splits_of(as_graph(communities(120)), "task=link")
    whole, predicted = split.train.structure().num_edges, 0
    for data, pairs, is_edge in build_model(split, "model=ncn").batches(0).items:
        shown, wanted = set(map(tuple, data.edge_index.T.tolist())), pairs.ends[is_edge.numpy()]
        assert not shown & set(map(tuple, [*wanted.tolist(), *wanted[:, ::-1].tolist()]))
        assert len(shown) == whole - 2 * len(wanted)
        sources, targets = data.edge_index
        degrees = targets[sources != targets].bincount(minlength=120).numpy()[pairs.ends]
        np.testing.assert_allclose(pairs.heuristics[:, -1], np.log1p(degrees.min(1)), rtol=1e-6)
        predicted += len(wanted)
    assert 2 * predicted == Neighbourhoods.of(split.links).linked.nnz


def test_a_link_in_either_direction_is_not_missing(square, train):
    run = train(*HEURISTIC, "dataset.directed=true", "dataset.test_pairs=test.txt")
    assert {answer["name"] for answer in run.predict("c")} == {"a", "f"}
    table = pd.DataFrame({"label": [1], "source": ["b"], "target": ["d"]})
    assert [answer["name"] for answer in run.predict(pairs=table)] == ["d"]
    with pytest.raises(UserError, match="explain does not apply"):
        run.predict("c", explain=True)
