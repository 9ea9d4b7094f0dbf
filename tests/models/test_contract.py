"""What holds for every model in configs/model."""

import shutil

import numpy as np
import pytest
import torch

import embedlab
from embedlab.config.files import choices
from embedlab.trainer.learner import Learner
from support import (
    LINK_ONLY,
    WORD2VEC,
    as_graph,
    assert_same_result,
    build_model,
    communities,
    measured,
    model_kind,
    molecules,
    reviews_file,
    splits_of,
    tastes,
)

MODELS = [model for model in choices("model") if model != "auto"]  # which trains one of the others
# The tasks that are no model's usual one, each as its settings and its data.
TASKS = {
    "regress": (["model=gnn", "task=regress"], measured),
    "inductive": (["model=gnn", "task.inductive=true"], communities),
    "graphs": (["model=gnn", "trainer.batch_size=16"], molecules),
}
every_model = pytest.mark.parametrize("model", MODELS)
every_model_and_task = pytest.mark.parametrize("model", [*MODELS, *TASKS])
graph_model = pytest.mark.parametrize(
    "model", [m for m in MODELS if model_kind(m) == "graph" and m not in LINK_ONLY]
)
CLOSED_FORMS = "ease", "graph_filter", "heuristic", "label_propagation", "popularity"  # one step
WALKS = "deepwalk", "node2vec", "node2vec_pyg"
RESUMABLE = "trainer.epochs=4", "trainer.checkpoint_seconds=0", "output_dir=run"
QUICK = {
    "node2vec_pyg": ["model.dim=32", "model.walks_per_node=4"],
    "gcnii": ["model.layers=4", "trainer.epochs=100"],
    "gat": ["trainer.epochs=100"],
    "gnn": ["trainer.epochs=40"],
    "ncn": ["model.hidden=16", "trainer.epochs=15"],
    "grand": ["trainer.epochs=60"],
    "hetero_link": ["model.steps=15", "model.dim=16"],
    "sage_link": ["model.lr=0.01", "trainer.epochs=20", "model.supervision=0.5"],
    "word2vec": WORD2VEC,
    "lightgcn": ["trainer.epochs=15"],
}


def data_for(model):
    if model in TASKS:
        return TASKS[model][1]()
    return {"graph": communities, "ratings": tastes, "texts": lambda: None}[model_kind(model)]()


@pytest.fixture
def fit(model, train):
    def fit_model(*overrides, data=None):
        data = data or data_for(model)
        files = reviews_file() if data is None else []
        exact = [] if "trainer.device=cuda" in overrides else ["trainer.deterministic=true"]
        own = TASKS[model][0] if model in TASKS else [f"model={model}", *QUICK.get(model, ())]
        return train(*own, *files, *exact, *overrides, data=data)

    return fit_model


@every_model
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_learns_and_answers_from_a_moved_folder(model, fit, device, tmp_path):
    run = fit(f"trainer.device={device}")
    moved = embedlab.load(shutil.move(run.folder, tmp_path / "moved"))
    scores = {metric: summary["mean"] for metric, summary in moved.metrics["test"].items()}
    if model == "popularity":  # these tastes have no favourites
        assert 0.3 < scores["auc"] < 0.6 and len(moved.predict(7, 3)) == 3
    elif model in LINK_ONLY:
        assert scores["auc"] > (0.55 if model == "heuristic" else 0.7)
        tops = moved.predict(range(0, 240, 4), top=1)
        assert np.mean([int(a["name"]) % 3 == int(a["input"]) % 3 for a in tops]) > 0.7
    elif model_kind(model) == "ratings":
        assert scores["auc"] > 0.75
        tops = moved.predict(top=1)
        assert np.mean([int(a["name"]) % 6 == int(a["input"]) % 6 for a in tops]) > 0.7
        assert moved.predict(liked=range(2, 80, 6), top=1)[0]["name"] in map(str, range(80, 120, 6))
    elif model == "word2vec":
        assert scores["accuracy"] > 0.9 and moved.similar("c1x2", 1)[0]["name"].startswith("c1")
    elif model_kind(model) == "texts":
        assert scores["accuracy"] > 0.9
        assert [answer["label"] for answer in moved.predict(["c1x2 w3", "C0X1!"])] == ["c1", "c0"]
    else:
        assert scores["accuracy"] > 0.8
        answers = moved.predict()
        assert [answer["input"] for answer in answers] == moved.names
        assert np.mean([a["label"] == str(int(a["input"]) % 3) for a in answers]) > 0.8


@every_model_and_task
@pytest.mark.gpu
@pytest.mark.parametrize("trained_on", ["cpu", "cuda"])
def test_answers_alike_on_either_device(model, fit, trained_on):
    folder = fit(f"trainer.device={trained_on}", "trainer.epochs=3").folder
    queries = {
        "graph": {},
        "graphs": {},
        "ratings": {"liked": [2, 8], "items": range(9)},
        "texts": {"inputs": ["c1x2 w3", "", "c0x1"]},
    }
    on_cpu, on_gpu = (embedlab.load(folder, device=device) for device in ("cpu", "cuda"))
    if model == "word2vec":
        pytest.skip("has no answers but its stored vectors")
    query = queries[on_cpu.record["kind"]]
    assert on_gpu.predict(**query) == [pytest.approx(a, abs=1e-3) for a in on_cpu.predict(**query)]


@every_model_and_task
@pytest.mark.gpu
@pytest.mark.parametrize("devices", [("cpu", "cuda"), ("cuda", "cpu")])
def test_resumes_on_the_other_device(model, fit, devices, interrupt_after):
    with interrupt_after(2):
        fit(f"trainer.device={devices[0]}", *RESUMABLE, "trainer.deterministic=false")
    run = embedlab.train("resume=run", f"trainer.device={devices[1]}", data=data_for(model))
    assert len(run.history[0]["history"]["loss"]) == 4


@pytest.mark.gpu
@pytest.mark.parametrize("model", [m for m in MODELS if m not in (*CLOSED_FORMS, "ncn")])
def test_no_step_waits_for_the_gpu(fit, steps_must_not_wait):
    fit("trainer.device=cuda", "trainer.epochs=4")
    assert steps_must_not_wait.checked


@every_model_and_task
def test_a_seed_does_not_depend_on_its_company(fit):
    together = fit("trainer.epochs=5", "runs=3", "seed=4")
    best = together.metrics["best"]["seed"]
    torch.rand(1)  # nor on the state of the caller's generator
    alone = fit("trainer.epochs=5", f"seed={best}")
    assert alone.history[0]["history"] == together.history[best - 4]["history"]
    for name, array in alone.weights.items():
        np.testing.assert_array_equal(array, together.weights[name])


@every_model_and_task
def test_resumes_to_the_same_result(model, fit, monkeypatch, tmp_path):
    settings = "trainer.epochs=6", "trainer.checkpoint_seconds=0"
    expected = fit(*settings)
    torch.rand(1)  # another process would not share the generator's state
    run_epoch, epochs = Learner.run_epoch, []

    def interrupted_once(learner, epoch):
        rows = run_epoch(learner, epoch)
        epochs.append(epoch)
        if len(epochs) == 4:
            raise KeyboardInterrupt
        return rows

    monkeypatch.setattr(Learner, "run_epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        fit(*settings, "output_dir=run")
    assert_same_result(embedlab.train("resume=run", data=data_for(model)), expected)
    assert epochs == [0, 1, 2, 3, 3, 4, 5]


@graph_model
def test_test_labels_never_reach_the_model(fit):
    def with_labels(shift):
        data = communities()
        part = torch.arange(240) // 80
        data.train_mask, data.val_mask, data.test_mask = (part == p for p in range(3))
        data.y[data.test_mask] = (data.y[data.test_mask] + shift) % 3
        return fit("trainer.epochs=8", data=data)

    assert with_labels(0).predict() == with_labels(1).predict()


@graph_model
def test_scores_of_some_nodes_equal_the_full_computation(model):
    """Guards pruning."""
    if model in WALKS:
        pytest.skip("has no logits of its own")
    (split,) = splits_of(as_graph(communities(3000, degree=1)))
    built = build_model(split, f"model={model}", *QUICK.get(model, ())).eval()
    nodes = torch.tensor([5, 2999, 17])
    some, full = built.logits(nodes), built.logits()[nodes]
    torch.testing.assert_close(some, full)
    if parameters := list(built.parameters()):
        gradients = (torch.autograd.grad(y.square().sum(), parameters) for y in (some, full))
        torch.testing.assert_close(*gradients)


@graph_model
def test_trains_without_features_and_with_several_labels_a_node(model, fit):
    data = communities()
    del data.x
    data.y = torch.cat([torch.eye(3)[data.y], (data.y < 2)[:, None]], dim=1)
    run = fit(data=data)
    micro, macro = (run.metrics["test"][name]["mean"] for name in ("micro_f1", "macro_f1"))
    # The best constant answer is all four labels, which earns 0.59 and 0.58.
    if model == "mlp":  # it has nothing to learn from, and the run must say so
        assert "no better than the baseline" in run.metrics["warnings"][-1]
    else:
        assert micro > 0.8 and macro > 0.8
