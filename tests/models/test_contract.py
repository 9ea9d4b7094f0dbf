"""What holds for every model in configs/model."""

import shutil

import numpy as np
import pytest
import torch

import embedlab
from embedlab.config.compose import choices, compose
from embedlab.trainer.cohorts import Single
from support import as_graph, assert_same_result, build_model, communities, splits_of

every_model = pytest.mark.parametrize("model", choices("model"))
QUICK = {"node2vec_pyg": ["model.dim=32", "model.walks_per_node=4"]}


@pytest.fixture
def fit(model, train):
    def fit_model(*overrides, data=None):
        return train(
            f"model={model}",
            "trainer.deterministic=true" if "trainer.device=cuda" not in overrides else "seed=0",
            *QUICK.get(model, ()),
            *overrides,
            data=data or communities(),
        )

    return fit_model


@every_model
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_learns_and_answers_from_a_moved_folder(fit, device, tmp_path):
    run = fit(f"trainer.device={device}")
    assert run.metrics["test"]["accuracy"]["mean"] > 0.8
    moved = embedlab.load(shutil.move(run.folder, tmp_path / "moved"))
    answers = moved.predict()
    assert [answer["input"] for answer in answers] == moved.names
    assert np.mean([a["label"] == str(int(a["input"]) % 3) for a in answers]) > 0.8


@every_model
def test_a_seed_does_not_depend_on_its_company(fit):
    together = fit("trainer.epochs=5", "runs=3", "seed=4")
    best = together.metrics["best"]["seed"]
    alone = fit("trainer.epochs=5", f"seed={best}")
    assert alone.history[0]["history"] == together.history[best - 4]["history"]
    for name, array in alone.weights.items():
        np.testing.assert_array_equal(array, together.weights[name])


@every_model
def test_resumes_to_the_same_result(fit, monkeypatch, tmp_path):
    settings = "trainer.epochs=6", "trainer.checkpoint_seconds=0"
    expected = fit(*settings)
    run_epoch, epochs = Single.run_epoch, []

    def interrupted_once(cohort, epoch):
        rows = run_epoch(cohort, epoch)
        epochs.append(epoch)
        if len(epochs) == 4:
            raise KeyboardInterrupt
        return rows

    monkeypatch.setattr(Single, "run_epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        fit(*settings, "output_dir=run")
    assert_same_result(embedlab.train("resume=run", data=communities()), expected)
    assert epochs == [0, 1, 2, 3, 3, 4, 5]


@every_model
def test_test_labels_never_reach_the_model(fit):
    def with_labels(shift):
        data = communities()
        part = torch.arange(240) // 80
        data.train_mask, data.val_mask, data.test_mask = (part == p for p in range(3))
        data.y[data.test_mask] = (data.y[data.test_mask] + shift) % 3
        return fit("trainer.epochs=8", data=data)

    assert with_labels(0).predict() == with_labels(1).predict()


@every_model
def test_scores_of_some_nodes_equal_the_full_computation(model):
    """Guards every short cut that a model opts in to, such as `hops`."""
    if compose([f"model={model}"])["task"] != compose(["task=classify"])["task"]:
        pytest.skip("has no logits of its own")
    (split,) = splits_of(as_graph(communities(3000, degree=1)))
    built = build_model(split, f"model={model}").eval()
    nodes = torch.tensor([5, 2999, 17])
    some, full = built.logits(nodes), built.logits()[nodes]
    torch.testing.assert_close(some, full)
    if parameters := list(built.parameters()):
        gradients = (torch.autograd.grad(y.square().sum(), parameters) for y in (some, full))
        torch.testing.assert_close(*gradients)


@every_model
def test_trains_without_features_and_with_several_labels_a_node(fit):
    data = communities()
    del data.x
    data.y = torch.cat([torch.eye(3)[data.y], (data.y < 2)[:, None]], dim=1)
    run = fit(data=data)
    assert run.metrics["test"]["micro_f1"]["mean"] > 0.5
