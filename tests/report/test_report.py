import csv
import json
import re
from itertools import combinations

import networkx
import numpy as np
import pytest
import torch

import embedlab
from embedlab.report import gallery, map_section, points, projections
from embedlab.report.colourings import colourings_of
from support import as_graph, communities, measured, molecules, tastes

ODD = ["</script><b>", "=1+1", "$x^$"]


@pytest.fixture
def run(train):
    data = communities(120)
    data.names = [*ODD, *(f"node {number}" for number in range(3, 120))]
    return train("dataset.directed=true", data=data)


def read_map(page):
    return json.loads(
        re.search(r'type="application/json">(.*?)</script>', page.read_text("utf-8"))[1]
    )


def colourings(run):
    shown = points.choose_points(run, [])
    found = colourings_of(run, shown, projections.nearest(shown.vectors, 10)[0])
    return shown, {colouring.title: colouring for colouring in found}


def entries(colouring):
    return [colouring.legend[group] for group in colouring.groups]


def read_view(run, view):
    with (run.folder / f"{view}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_coordinates_and_pagerank_belong_to_their_row(run):
    embedlab.write_report(run.folder, ["node 77"], tsne_3d=True)
    adjacency = as_graph(communities(120), directed=True).adjacency
    ranks = networkx.pagerank(networkx.DiGraph(adjacency), tol=1e-12, max_iter=500)
    leading = sorted(ranks, key=ranks.get)[-30:]
    for view, axes in (("pca_2d", "XY"), ("tsne_2d", "XY"), ("tsne_3d", "XYZ")):
        rows = read_view(run, view)
        assert list(rows[0]) == [*axes, "item", "pagerank", "chosen"]
        nodes = np.array([run.names.index(row["item"].removeprefix("'")) for row in rows])
        assert [float(row["pagerank"]) for row in rows] == pytest.approx(
            [ranks[n] for n in nodes], abs=1e-7
        )
        assert set(nodes[[row["chosen"] == "True" for row in rows]]) == {*leading, 77}
        places = np.array([[float(row[axis]) for axis in axes] for row in rows])
        assert np.linalg.matrix_rank(places - places.mean(0), rtol=0.01) == len(axes)
        closest = np.linalg.norm(places - places[:, None], axis=2).argsort(1)[:, 1]
        assert np.mean(nodes[closest] % 3 == nodes % 3) > 0.7
    assert "'=1+1" in [row["item"] for row in rows]


def test_the_page_is_self_contained_and_names_stay_text(run, monkeypatch):
    page = embedlab.write_report(run.folder, ODD, format="svg")
    text = page.read_text("utf-8")
    assert "</script><b>" not in text and set(ODD) <= set(read_map(page)["names"])
    assert not re.search(r'(src|href)="(?!data:)', text)
    names = {path.stem for path in (run.folder / "figures").glob("*.svg")}
    assert names >= {"tsne_2d", "pca_2d", "graph", "confusion", "learning_curves"}
    monkeypatch.setattr(projections, "tsne", None)  # a second page reuses the projection
    assert read_map(embedlab.write_report(run.folder))["views"] == read_map(page)["views"]


def test_labels_never_overlap(run):
    chosen, by_title = colourings(run)
    crowded = np.where(chosen.chosen, 0.01, 1)[:, None]
    places = np.random.default_rng(0).normal(size=(120, 2)) * crowded
    with gallery.paper_style():
        figure = map_section.still_map(chosen, by_title["Cluster"], places)
        boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) == 30 and not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_large_runs_are_sampled_by_a_stated_rule(run, monkeypatch):
    everything = points.choose_points(run, [])
    monkeypatch.setattr(points, "MOST_POINTS", 70)
    sample = points.choose_points(run, [everything.names[-1]])
    assert sample.names[:35] == everything.names[:35] and sample.names[-1] == everything.names[-1]
    assert len(sample.names) in (70, 71) and "first 35 by PageRank" in sample.rule


def test_colours_are_the_classes_the_answers_and_the_clusters(run):
    shown, by_title = colourings(run)
    assert entries(by_title["True class"]) == [str(row % 3) for row in shown.rows]
    predicted = [answer["label"] for answer in run.predict(shown.names)]
    assert entries(by_title["Predicted class"]) == predicted
    is_right = [label == str(row % 3) for label, row in zip(predicted, shown.rows, strict=True)]
    assert [entry == "right" for entry in entries(by_title["Mistakes"])] == is_right
    clusters = by_title["Cluster"].groups
    purest = [np.bincount(shown.rows[clusters == cluster] % 3).max() for cluster in set(clusters)]
    assert sum(purest) > 100


def test_of_yes_or_no_targets_each_known_one_must_be_right(train):
    graphs = molecules(80)
    targets = np.stack([np.arange(80) % 2, np.tile([0, 0, 1, 1, np.nan], 16)], 1)
    for graph, target in zip(graphs, targets, strict=True):
        graph.y = torch.tensor(target[None])
    run = train("model=gnn", "task.train=0.5", "trainer.epochs=1", data=graphs)
    shown, by_title = colourings(run)
    is_wrong = (np.abs(run.output("probabilities") - targets) > 0.5).any(1)[shown.rows]
    assert entries(by_title["Mistakes"]) == np.where(is_wrong, "wrong", "right").tolist()
    assert len(run.details["roc"]) == 2


def test_values_are_coloured_in_rising_bands(train):
    data = measured(60)
    shown, by_title = colourings(train("task=regress", "trainer.epochs=2", data=data))
    in_order = by_title["True value"].groups[np.argsort(data.y.numpy()[shown.rows])]
    assert in_order.tolist() == np.repeat(np.arange(6), 10).tolist()


def test_an_item_is_coloured_by_its_telling_genre_and_not_its_rarest(train):
    data = tastes()
    is_imax = torch.arange(120)[:, None] < 6  # one item of each true genre
    data["movie"].x = torch.cat([data["movie"].x, is_imax], 1)
    run = train("model=lightgcn", "trainer.epochs=10", data=data)
    run.stored_names["classes"] = [*"ABCDEF", "IMAX"]
    shown, by_title = colourings(run)
    genre = by_title["Genre"]
    assert entries(genre) == ["ABCDEF"[row % 6] for row in shown.rows]
    assert set(shown.rows[genre.members >> 6 == 1]) == set(range(6))  # the filter still finds them
