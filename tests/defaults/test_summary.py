"""A run says what happened."""

import re

import numpy as np
import pandas as pd
import pytest
import torch

import embedlab
from defaults.planted import beats_baseline, said, score, with_masks
from embedlab.cli.main import main
from support import communities, tastes


def test_it_prints_and_keeps_its_epochs_choices_and_baseline(capsys):
    data = with_masks(communities(1200), 280, 200)
    np.savez("graph.npz", edge_weight=np.full(data.num_edges, 7), **data.to_dict())
    settings = "dataset=edges", "dataset.path=graph.npz", "model.lr=0.5", "output_dir=run"
    assert main(["train", *settings, "trainer.early_stopping.patience=5"]) == 0
    run, printed = embedlab.load("run"), "".join(capsys.readouterr())
    kept = run.history[0]["kept_epoch"]
    for line in (
        f"Stopped at epoch {kept + 5} of 200, and kept the weights of epoch {kept}.",
        "Split: the data's own; 280 train, 200 validation, 720 test",
        "Edge weights are divided by",
        "normalised by row (model.feature_scaling=auto)",
        "model.hidden=auto is 16",
        "model.weight_decay=auto is 0.00025",
        "trainer.monitor=auto is the validation loss",
        f"Test accuracy: {score(run):.4f} (baseline, the commonest class: 0.3333)",
    ):
        assert printed.count(line) == said(run).count(line) == 1, line
    assert "no better" not in printed


@pytest.mark.parametrize(
    ("settings", "data", "baseline"),
    [
        ("task=link trainer.epochs=1", communities, "Adamic-Adar"),
        ("model=deepwalk model.dim=8", communities, "the commonest class"),
        ("model=ease", tastes, "popularity"),
        ("model=hetero_link task=rating model.steps=1", tastes, "the item's mean"),
    ],
)
def test_every_test_score_has_a_baseline_beside_it(settings, data, baseline, train):
    run = train(*settings.split(), data=data())
    lines = re.findall("^Test .*", said(run), re.MULTILINE)
    assert len(lines) == len(run.metrics["test"]) > 1
    assert all(f"(baseline, {baseline}: " in line for line in lines)


@pytest.mark.parametrize("model", ["gcn", "deepwalk"])
def test_even_training_classes_do_not_flatter_a_constant_answer(model, train):
    data = with_masks(communities(), 60, 60)
    data.y[60:200] = 2
    run = train(f"model={model}", "trainer.epochs=1", data=data)
    commonest = (data.y[120:] == 2).float().mean().item()
    assert run.metrics["baseline"]["test"]["accuracy"]["mean"] == pytest.approx(commonest)


def test_luck_with_a_rare_class_is_not_taken_for_learning(train):
    """Few positives make an AUC swing widely, however many nodes are tested."""
    data, lucky = with_masks(communities(1200), 300, 100), []
    for seed in range(6):
        data.y = (torch.rand(1200, generator=torch.Generator().manual_seed(seed)) < 0.03).long()
        run = train("model=label_propagation", data=data)
        lucky += [run] * (score(run, "auc") > 0.54)
    assert lucky and not any(map(beats_baseline, lucky))


def test_random_ratings_are_no_better_predicted_than_by_the_items_mean(train):
    rng = np.random.default_rng(0)
    user, item = np.nonzero(rng.random((60, 50)) < 0.5)
    ratings = pd.DataFrame({"user": user, "item": item, "rating": rng.integers(1, 6, len(user))})
    run = train("model=hetero_link", "task=rating", "model.steps=5", data=ratings)
    assert not beats_baseline(run) and "no better than the baseline" in said(run)


def test_a_sweep_shows_each_of_its_jobs_warnings_once(write, capsys):
    data = communities()
    write("".join(f"{a},{b}\n" for a, b in data.edge_index.T.tolist()), "edges.csv")
    write("node,label\n" + "".join(f"{node},c{node % 3}\n" for node in range(240)), "labels.csv")
    files = "dataset=edges", "dataset.path=edges.csv", "dataset.labels=labels.csv"
    for _ in ("trained", "reused"):
        embedlab.sweep(*files, "trainer.epochs=20", "model=gcn,mlp,sgc", "output_dir=sweep")
        warned = capsys.readouterr().err
        assert warned.count("self-loops kept") == 1
        assert warned.count("no better") == warned.count("In 1 job: The model is no better") == 1
