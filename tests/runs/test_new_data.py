"""A run on new data, explanations, inductive training, and text and vectors as features."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer

import embedlab
from defaults.planted import graph_tables, score, with_masks
from embedlab import UserError
from embedlab.cli.main import main
from embedlab.datasets import text_vectors
from support import as_graph, communities, load_dataset, measured, reviews

GCN = "model=gcn", "trainer.epochs=30"
GENERATED = "dataset=generated", "dataset.nodes=100", "dataset.edges=400", "trainer.epochs=2"


@pytest.fixture(scope="module")
def tables():
    """Edge weights, words, a year with gaps, a category and sentences."""
    tables = graph_tables(120)
    sentences = [text for text, _ in reviews(120, classes=3)]
    more = {"colour": ["red", "green", "blue", "red"] * 30, "abstract": sentences}
    tables["features"] = (
        tables["features"].iloc[:, [0, 1, 2, -1]].assign(**more).astype({"year": float})
    )
    tables["features"].loc[5, "year"] = np.nan
    return tables


@pytest.fixture(scope="module")
def run(tables, tmp_path_factory):
    folder = f"output_dir={tmp_path_factory.mktemp('run')}"
    return embedlab.train(*GCN, "trainer.device=cpu", folder, data=tables)


@pytest.mark.parametrize(
    ("settings", "data"),
    [
        (["model=gnn", "model.norm=batch", "task=regress"], measured(targets=2)),
        (["model=grand", "model.steps=2"], communities()),
        (["model=gnn", "task.inductive=true"], communities()),
        (
            ["dataset.transforms=[{_target_: torch_geometric.transforms.LocalDegreeProfile}]"],
            communities(),
        ),
    ],
)
def test_the_training_graph_gets_exactly_the_stored_answers(settings, data, train):
    run = embedlab.load(train(*settings, "trainer.epochs=4", data=data).folder)
    assert run.predict(data=data) == run.predict()
    np.testing.assert_array_equal(run.on(data).embeddings, run.embeddings)


def test_new_nodes_change_nothing_that_was_fitted(run, tables, capsys):
    far = {
        "node": ["u", "v"],
        "year": [1e6, None],
        "colour": ["amber", "red"],
        "abstract": "c1x0 c1x1 aardvark",
    }
    features = pd.concat([tables["features"], pd.DataFrame(far)]).assign(extra=1).iloc[::-1, ::-1]
    features.rename(columns={"year": "Year"}).to_csv("nodes.csv", index=False)
    pd.concat(
        [tables["edges"], pd.DataFrame({"source": ["u"], "target": "v", "weight": 1e5})]
    ).to_csv("edges.csv", index=False)
    new = {"edges": "edges.csv", "features": "nodes.csv"}
    assert run.predict(run.names, data=new) == [pytest.approx(a, abs=1e-6) for a in run.predict()]
    assert "u" not in run.names
    assert (
        main(["predict", str(run.folder), "v", "--edges", "edges.csv", "--features", "nodes.csv"])
        == 0
    )
    assert capsys.readouterr().out.startswith("v\tc")


def test_rows_of_node_and_feature_are_matched_by_name(train):
    data = communities(60)
    node, word = data.x.nonzero().T.tolist()
    rows = pd.DataFrame({"node": node, "feature": [f"w{w}" for w in word]})
    tables = {"edges": pd.DataFrame(data.edge_index.T.numpy()), "features": rows}
    run = train(*GCN, data=tables | {"labels": data.y.numpy()})
    tables["features"] = pd.concat([rows, pd.DataFrame({"node": [0], "feature": "a new word"})])
    assert run.predict(data=tables) == run.predict()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda t: t | {"features": t["features"].drop(columns="year")},
            "lacks the run's feature column 'year'",
        ),
        (lambda t: t | {"features": t["features"][:3]}, "including its old nodes"),
        (lambda t: {"edges": t["edges"]}, "needs the nodes' features"),
        (lambda t: communities(), "has 90 features, and the run was trained on"),
    ],
)
def test_new_data_that_does_not_fit(change, message, run, tables):
    with pytest.raises(UserError, match=message):
        run.predict(data=change(tables))


@pytest.mark.parametrize(
    ("model", "message"), [("gcn", "had no features"), ("label_propagation", "its own graph")]
)
def test_a_model_that_cannot_says_why(model, message, train):
    data = communities(60)
    data.x, data.num_nodes = None, 60
    with pytest.raises(UserError, match=message):
        train(f"model={model}", "trainer.epochs=1", data=data).predict(data=communities(60))


def test_links_are_predicted_in_a_new_graph(train):
    run = train("model=ncn", "model.hidden=16", "trainer.epochs=8", data=communities())
    answers = run.predict(range(240, 300), top=1, data=communities(300, seed=1))
    assert np.mean([int(a["name"]) % 3 == int(a["input"]) % 3 for a in answers]) > 0.7


def test_an_explanation_names_the_neighbour_and_the_feature_that_decide(train, write, capsys):
    """Even nodes have no features, and the class of the next node, which its `flag` gives."""
    rng, nodes = np.random.default_rng(0), np.arange(200)
    y = np.repeat(rng.integers(2, size=100), 2)
    features = {"node": nodes, "noise": rng.normal(size=200), "flag": (2 * y - 1) * (nodes % 2)}
    pd.DataFrame(features).to_csv("x.csv", index=False)
    pd.DataFrame({"node": nodes, "label": y}).to_csv("y.csv", index=False)
    write("".join(f"{node},{node + 1}\n" for node in nodes[::2]), "e.csv")
    files = "dataset=edges", "dataset.path=e.csv", "dataset.features=x.csv", "dataset.labels=y.csv"
    run = train(*GCN, *files)
    (answer,) = run.predict(10, explain=True)
    assert [name for name, _ in answer["neighbours"]] == ["11"] and answer["neighbours"][0][1] > 0
    assert [name for name, _ in answer["features"]] == ["flag", "noise"]
    assert main(["predict", str(run.folder), "10", "--explain"]) == 0
    assert "\tneighbour\t11\n" in capsys.readouterr().out
    write("0,1\n", "e.csv")
    with pytest.raises(UserError, match="has changed"):
        run.predict(10, explain=True)


@pytest.mark.parametrize(("part", "score_name"), [("test", "val_loss"), ("val", "loss")])
def test_inductive_training_sees_nothing_of_held_out_nodes(part, score_name, train):
    def fit(is_changed, is_inductive=True):
        data = with_masks(communities(), 120, 60)
        data.edge_weight, held = torch.ones(data.num_edges), data[f"{part}_mask"]
        if is_changed:
            data.x[held] = 9 - data.x[held]
            data.edge_weight[held[data.edge_index].any(0)] = 50
        settings = (
            "model=gnn",
            "model.norm=batch",
            f"task.inductive={is_inductive}",
            "trainer.epochs=5",
        )
        return train(*settings, data=data).history[0]["history"][score_name]

    assert fit(False) == fit(True) != fit(True, is_inductive=False)


def test_a_cached_layer_does_not_keep_the_training_graph(train):
    def fit(cached):
        own = "model=pyg", f"+model.cached={cached}", "task.inductive=true", "trainer.epochs=2"
        return train(*own, data=communities()).output("probabilities")

    np.testing.assert_allclose(fit(True), fit(False), atol=1e-5)


def test_a_part_of_a_graph_keeps_its_attributes_in_line():
    data = communities(30)
    data.pe, data.edge_attr = torch.arange(30.0)[:, None], data.edge_index.sum(0)[:, None]
    nodes = np.arange(0, 30, 3)
    part = as_graph(data).for_training().among(nodes).structure()
    assert part.pe.flatten().tolist() == nodes.tolist()
    assert torch.equal(part.edge_attr[:, 0], 3 * part.edge_index.sum(0))


def test_tf_idf_agrees_with_scikit_learn():
    texts = [text for text, _ in reviews(50)] + ["", "Unheard of"]
    ours = text_vectors.TextSettings().fit(texts, "texts")
    theirs = TfidfVectorizer(min_df=2, sublinear_tf=True).fit(texts)
    columns = [theirs.vocabulary_[word] for word in ours.words]
    assert len(columns) == len(theirs.vocabulary_)
    np.testing.assert_allclose(
        ours(texts).toarray(), theirs.transform(texts).toarray()[:, columns], atol=1e-6
    )


def test_a_column_of_sentences_is_a_feature_unless_turned_off(tables, train):
    tables = tables | {"features": tables["features"][["node", "year", "abstract"]]}
    on, off = (
        train("model=mlp", "trainer.epochs=60", *text, data=tables)
        for text in ([], ["dataset.text=none"])
    )
    assert score(on) > 0.8 and score(off) < 0.6


def test_names_as_text_serve_new_nodes_and_items(train):
    names = [f"{text} no{row}" for row, (text, _) in enumerate(reviews(90))]
    edges = pd.DataFrame({"source": names[2:], "target": names[:-2]})
    labels = pd.DataFrame({"node": names, "label": ["even", "odd"] * 45})
    run = train(*GCN, "dataset.text=names", data={"edges": edges, "labels": labels})
    new = pd.DataFrame({"source": ["c1x1 c1x2", "c0x1 c0x3"], "target": ["c1x0", "c0x4"]})
    assert [a["label"] for a in run.predict(["c1x0", "c0x4"], data=new)] == ["odd", "even"]
    ratings = pd.DataFrame({"user": [f"u{n % 9}" for n in range(90)], "item": names})
    assert (
        train("model=popularity", "dataset.text=names", data=ratings).data["features/1"].shape[1]
        > 50
    )


def test_an_encoders_vectors_are_cached_and_need_trust(monkeypatch, write, train):
    calls = []

    def encode(texts, **options):
        calls.append(texts)
        return np.array([[len(text), 1] for text in texts])

    fake = SimpleNamespace(SentenceTransformer=lambda *_, **__: SimpleNamespace(encode=encode))
    monkeypatch.setitem(sys.modules, "sentence_transformers", fake)
    keys = {
        "path": write("a,b\nb,c\n"),
        "features": write("node,about\na,x\nb,yyy\nc,\n"),
        "text": "about",
    }
    for _ in range(2):
        assert load_dataset("edges", **keys, text_encoder="fake").features.tolist() == [
            [1, 1],
            [3, 1],
            [0, 0],
        ]
    assert len(calls) == 1
    run = train(*GENERATED, "dataset.text=names", "dataset.text_encoder=fake")
    with pytest.raises(UserError, match="--trust"):
        embedlab.load(run.folder).predict(data=communities())


def test_another_runs_vectors_are_features_unless_it_saw_what_is_held_out(train):
    walks = *GENERATED, "model=deepwalk", "model.dim=8", "model.walk_length=5"
    whole, linked, labelled = train(*walks), train(*walks, "task=link"), train(*GENERATED)

    def fed(source, *settings):
        return train(*GENERATED, f"dataset.features={source.folder}", *settings)

    assert fed(whole).details["sizes"]["in_channels"] == 8
    assert fed(linked, "task=link").metrics["test"] and fed(labelled).metrics["test"]
    for source, *settings in [
        (whole, "task=link"),
        (whole, "task.inductive=true"),
        (linked, "task=link", "task.split_seed=1"),
        (labelled, "task.split_seed=1"),
    ]:
        with pytest.raises(UserError, match=r"held out|holds out"):
            fed(source, *settings)
