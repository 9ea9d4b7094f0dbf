import io
import json
import pickle

import networkx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import torch

from embedlab import UserError
from embedlab.datasets.planetoid import DataUnpickler
from support import as_graph, communities, edges_of, load_dataset

PATH = "source,target\na,b\nb,c\nc,d\n"


def dense(features):
    return features if isinstance(features, np.ndarray) else features.toarray()


def test_merges_are_counted(write, capsys):
    graph = load_dataset("edges", path=write("a,b,1\na,b,2\nb,a,5\nb,b,1\nb,c,0\n"))
    assert edges_of(graph) == {("a", "b"): 5, ("b", "a"): 5, ("b", "b"): 1}
    assert graph.names == ["a", "b", "c"]
    notes = capsys.readouterr().err
    for note in ("1 repeated edge", "1 self-loop", "1 edge of weight zero", "1 pair listed"):
        assert note in notes


def test_messages_follow_directed_edges(write, train):
    edges = write("source,target\nred,r\nblue,b\nx,red\nblue,x\n")
    labels = write("node,label\nred,R\nblue,B\n")
    keys = f"dataset.path={edges}", f"dataset.labels={labels}", "dataset.directed=true"
    run = train("model=label_propagation", "dataset=edges", *keys)
    assert [(a["label"], a["probability"] > 0.99) for a in run.predict(["x", "b"])] == [
        ("B", True)
    ] * 2


@pytest.mark.parametrize(
    "text",
    [
        "node,label,split\na,x,train\nb,y,Valid\nd,x,test\nc,,\ne,y,train\n",
        "Split;Class;ID\ntrain;x;a\nval;y;b\ntest;x;d\ntrain;y;e\n",
        "a x train\nb y val\nd x test\ne y train\n",
    ],
)
def test_labels_and_split_are_joined_by_name(text, write, capsys):
    graph = load_dataset("edges", path=write(PATH), labels=write(text))
    assert (graph.names, graph.classes) == (list("abcde"), ["x", "y"])
    assert graph.labels.tolist() == [0, 1, -1, 0, 1]
    assert [part.tolist() for part in graph.partition] == [[0, 4], [1], [3]]
    assert "1 unknown id" in capsys.readouterr().err


def test_two_labels_for_a_node_need_to_be_asked_for(write):
    keys = {"path": write(PATH), "labels": write("node,label\na,x\nb,y\na,y\n")}
    with pytest.raises(UserError, match=r"line 4.*dataset\.multilabel"):
        load_dataset("edges", **keys)
    assert load_dataset("edges", **keys, multilabel="true").labels[:2].tolist() == [[1, 1], [0, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "id,f,g\nb,0,2.5\na,1,3\n",
        "b,0,2.5\na,1,3\n",
        "id,f,remarks,g\nb,0,new,2.5\na,1,,3\n",
        ",0,1\nb,0,2.5\na,1,3\n",
        "id,f,g,label\nb,0,2.5,1\na,1,3,0\n",
        "node,feature,value\nb,g,2.5\na,g,3\na,f,1\na,f,1\n",
        "b 1 2.5\na 1 3\na 0 1\n",
    ],
)
def test_dense_and_sparse_feature_tables_agree(text, write):
    graph = load_dataset("edges", path=write(PATH), features=write(text))
    assert dense(graph.features).tolist() == [[1, 3], [0, 2.5], [0, 0], [0, 0]]


def test_a_label_column_is_never_a_feature_even_in_the_same_file(write):
    nodes = write("id,age,spam\na,30,1\nb,40,0\n")
    keys = {"labels": nodes, "features": nodes, "columns.label": "spam"}
    assert load_dataset("edges", path=write(PATH), **keys).features[:2].tolist() == [[30], [40]]


def test_tables_that_share_no_name_are_refused(write):
    with pytest.raises(UserError, match="none of the 4 nodes"):
        load_dataset("edges", path=write(PATH), labels=write("node,label\nA,x\nB,y\n"))


def test_array_files_hold_the_same_graph_as_data(write):
    data = communities(30)
    graph = as_graph(data)
    adjacency, features = graph.adjacency, scipy.sparse.csr_array(graph.features)
    np.savez("pyg.npz", **{key: value.numpy() for key, value in data})
    parts = {
        f"{stem}_{part}": getattr(matrix, part)
        for stem, matrix in (("adj", adjacency), ("attr", features))
        for part in ("data", "indices", "indptr", "shape")
    }
    np.savez("csr.npz", **parts, labels=graph.labels)
    group = scipy.sparse.csc_array(np.eye(3)[graph.labels])
    scipy.io.savemat("graph.mat", {"network": adjacency, "Attributes": features, "group": group})
    for path in ("pyg.npz", "csr.npz", "graph.mat"):
        read = load_dataset("edges", path=path)
        assert edges_of(read) == edges_of(graph)
        np.testing.assert_array_equal(dense(read.features), graph.features)
        np.testing.assert_array_equal(read.labels, graph.labels)
    scipy.sparse.save_npz("matrix.npz", adjacency)
    read = load_dataset("edges", path="matrix.npz", labels=write("node,label\n12,x\n3,y\n"))
    assert edges_of(read) == edges_of(graph) and read.labels[[12, 3]].tolist() == [0, 1]


def test_data_files_execute_nothing():
    np.savez("objects.npz", edge_index=np.array([print], object))
    with pytest.raises(UserError, match="Cannot read"):
        load_dataset("edges", path="objects.npz")
    with pytest.raises(pickle.UnpicklingError):
        DataUnpickler(io.BytesIO(pickle.dumps(print))).load()


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("edge_index", torch.tensor([[0], [99]]), "outside"),
        ("x", torch.full((30, 2), torch.nan), "not finite"),
        ("y", torch.rand(29, 2), "do not suit"),
        ("edge_weight", -torch.ones(120), "negative"),
    ],
)
def test_faulty_data_is_refused(key, value, message):
    data = communities(30)
    data[key] = value
    with pytest.raises(UserError, match=message):
        as_graph(data)


def test_pyg_datasets_by_class_name():
    karate = load_dataset("pyg", class_name="KarateClub")
    assert karate.fingerprint() == load_dataset("karate").fingerprint()
    generated = (load_dataset("pyg", class_name="FakeDataset").fingerprint() for _ in range(2))
    assert len(set(generated)) == 1
    with pytest.raises(UserError, match="EMBEDLAB_OFFLINE"):
        load_dataset("pyg", "+dataset.args.name=Photo", class_name="Amazon")


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("cora", (2708, 5278, 7, 1433, 140)),
        ("citeseer", (3327, 4552, 6, 3703, 120)),
        ("pubmed", (19717, 44324, 3, 500, 60)),
    ],
)
def test_planetoid_matches_the_paper(name, facts, real_data):
    real_data(name)
    graph = load_dataset(name)
    train, val, test = map(len, graph.partition)
    assert (
        len(graph.names),
        graph.edges,
        len(graph.classes),
        graph.features.shape[1],
        train,
    ) == facts
    assert (val, test) == (500, 1000)


def test_sample_files(real_data):
    samples = real_data("samples")
    linqs = load_dataset("edges", path=samples / "cora-linqs.zip", directed="true")
    assert (len(linqs.names), linqs.edges, linqs.features.shape[1]) == (2708, 5429, 1433)
    assert ("1033", "35") in edges_of(linqs), "1033 cites 35"
    thrones = edges_of(load_dataset("edges", path=samples / "asoiaf-all-edges.csv"))
    assert thrones["Jaime-Lannister", "Addam-Marbrand"] == 14
    files = {"path": "edges", "labels": "target", "features": "features"}
    twitch = load_dataset("edges", **{k: samples / f"twitch/{v}.csv" for k, v in files.items()})
    assert (len(twitch.names), twitch.edges, twitch.classes) == (7126, 35324, ["0", "1"])


@pytest.mark.parametrize("suffix", ["gexf", "graphml"])
def test_gexf_and_graphml(suffix):
    network = networkx.Graph([(1, 2, {"weight": 2.5}), (2, 3, {"weight": 1.0})])
    network.add_node(4)
    networkx.set_node_attributes(network, {1: "A & B", 2: "007", 3: "c", 4: "d"}, "label")
    networkx.set_node_attributes(network, {1: "x", 3: "y"}, "kind")
    getattr(networkx, f"write_{suffix}")(network, f"graph.{suffix}")
    graph = load_dataset("edges", path=f"graph.{suffix}", **{"columns.label": "kind"})
    assert graph.names == ["007", "A & B", "c", "d"] and graph.labels.tolist() == [-1, 0, 1, -1]
    assert edges_of(graph)["007", "A & B"] == 2.5 and graph.edges == 2


def test_seealsologys_depth_is_no_weight_and_its_json_is_the_same_graph(write):
    export = {"nodes": [{"key": k} for k in "ab"], "edges": [{"source": "a", "target": "b"}]}
    for path in (write("a\tb\t2\n", "x.tsv"), write(json.dumps(export), "x.json")):
        assert edges_of(load_dataset("seealsology", path=path)) == {("a", "b"): 1, ("b", "a"): 1}


@pytest.mark.parametrize(
    ("name", "nodes", "classes"),
    [
        ("seealsology", 8714, 0),  # two of the file's 8,715 names differ by a space at the end
        ("blogcatalog", 10312, 39),
        ("ppi", 3890, 50),
        ("wikipedia_pos", 4777, 40),
        ("facebook", 4039, 0),
    ],
)
def test_published_graphs(name, nodes, classes, real_data):
    real_data(name)
    graph = load_dataset(name)
    assert (len(graph.names), len(graph.classes)) == (nodes, classes)


def test_karate_is_pygs():
    from torch_geometric.datasets import KarateClub

    assert load_dataset("karate").fingerprint() == as_graph(KarateClub()[0]).fingerprint()
