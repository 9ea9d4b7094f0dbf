import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import r2_score

import embedlab
from defaults.planted import score, with_masks
from embedlab import UserError
from embedlab.tasks import binary_tasks, metrics, regress
from support import as_graph, communities, load_dataset, measured, splits_of

REGRESS = "model=gnn", "task=regress", "trainer.epochs=60"


@pytest.mark.parametrize("targets", [1, 2])
def test_answers_and_scores_are_in_the_targets_own_unit(targets, train):
    data = with_masks(measured(targets=targets), 160, 40)
    truth = data.y.view(240, -1).numpy().copy()
    if targets > 1:
        data.y[:160:2, 0] = torch.nan
    run = embedlab.load(train(*REGRESS, data=data).folder)
    answers = np.array([answer["value"] for answer in run.predict()]).reshape(240, -1)
    errors = (answers - truth)[200:]
    assert score(run, "rmse") == pytest.approx(np.sqrt((errors**2).mean(0)).mean(), rel=1e-4)
    assert score(run, "mae") == pytest.approx(abs(errors).mean(), rel=1e-4)
    assert (
        score(run, "r2") == pytest.approx(r2_score(truth[200:], answers[200:]))
        and score(run, "r2") > 0.7
    )
    by_mean = np.sqrt(
        ((truth[200:] - np.nanmean(data.y.view(240, -1)[:160], 0)) ** 2).mean(0)
    ).mean()
    assert run.metrics["baseline"]["test"]["rmse"]["mean"] == pytest.approx(by_mean, rel=1e-4)


def test_the_unit_of_the_targets_and_the_test_targets_change_nothing(train):
    data = with_masks(measured(), 160, 40)
    first = train(*REGRESS, "trainer.epochs=10", data=data)
    data.y = data.y.double() * 1e6 - 3e12
    data.y[200:] = 0
    second = train(*REGRESS, "trainer.epochs=10", data=data)
    np.testing.assert_allclose(
        (second.output("values") + 3e12) / 1e6, first.output("values"), rtol=1e-5
    )


@pytest.mark.parametrize(
    "y", [[-5, 0, 5, 10], [-1.0, 0.0, 1.0, 2.0], [-0.5, -1.0, 2.0, 1e9 + 0.25]]
)
def test_negative_targets_are_targets(y):
    data = communities(12)
    data.y = torch.tensor(np.array(y * 3))
    (split,) = splits_of(as_graph(data), "task=regress")
    assert split.targets.flatten().tolist() == y * 3 and sum(map(len, split.parts)) == 12


def test_targets_from_a_table(write):
    edges, labels = write("a,b\nb,c\n"), write("node;price;size\na;1,5;-2\nb;NA;3\nc;-7,25;\n")
    one, both = (
        load_dataset("edges", f"dataset.columns.label={columns}", path=edges, labels=labels)
        for columns in ("price", "[price,size]")
    )
    np.testing.assert_array_equal(both.numbers(), [[1.5, -2], [np.nan, 3], [-7.25, np.nan]])
    np.testing.assert_array_equal(one.numbers(), both.numbers()[:, :1])
    assert both.value_names == ["price", "size"]


@pytest.mark.parametrize("targets", [1, 2])
def test_measurements_as_classes_name_this_task(targets, train):
    with pytest.raises(UserError, match="task=regress"):
        train("model=gnn", data=measured(targets=targets))


def test_words_are_no_targets(train):
    tables = {"edges": pd.DataFrame([["a", "b"]]), "labels": pd.Series({"a": "red", "b": "blue"})}
    with pytest.raises(UserError, match="numbers"):
        train(*REGRESS, data=tables)


@pytest.mark.parametrize(
    ("name", "key", "ours"),
    [
        ("ogbg-moltox21", "rocauc", binary_tasks.mean_auc),
        ("ogbg-molmuv", "ap", binary_tasks.mean_average_precision),
        ("ogbg-molesol", "rmse", regress.rmse),
        (
            "ogbg-molbace",
            "rocauc",
            lambda s, y: metrics.binary_auc(torch.cat([0 * s, s], 1), y[:, 0]),
        ),
    ],
)
def test_metrics_agree_with_ogbs_evaluator(name, key, ours, monkeypatch):
    monkeypatch.setitem(sys.modules, "outdated", None)  # ogb would ask PyPI for its version
    evaluator = pytest.importorskip("ogb.graphproppred.evaluate").Evaluator(name)
    rng, shape = np.random.default_rng(0), (60, evaluator.num_tasks)
    scores, truth = rng.integers(9, size=shape) / 4, rng.integers(2, size=shape) * 1.0
    if evaluator.num_tasks > 1:
        truth[rng.random(shape) < 0.3], truth[:, 0] = np.nan, 0
    expected = evaluator.eval({"y_pred": scores, "y_true": truth})[key]
    assert ours(torch.tensor(scores), torch.tensor(truth)).item() == pytest.approx(expected)


def test_label_propagation_skips_blank_targets(train):
    data = communities()
    data.y = torch.eye(3)[data.y, :2]
    data.y[::2, 0] = torch.nan
    assert score(train("model=label_propagation", data=data), "auc") > 0.9
