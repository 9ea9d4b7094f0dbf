import json
from pathlib import Path

import pytest

import embedlab
from defaults.planted import with_masks
from embedlab import UserError
from embedlab.config.compose import compose
from embedlab.experiment import Experiment
from embedlab.studies.candidates import config_of
from support import assert_same_result, communities

SHORT = """# @package _global_
model:
  _target_: embedlab.studies.Race
  candidates:
    still: { overrides: [model=gcn, model.lr=1e-9, trainer.epochs=2] }
    learning: { overrides: [model=gcn, trainer.epochs=30], trial_epochs: 20 }
    broken: { overrides: [model=gcn, model.hidden=0] }
    unsuitable: { overrides: [model=gcn], when: [many_labels] }
trainer: { epochs: null, workers: 1 }
"""
GENERATED = "dataset=generated", "dataset.nodes=200", "dataset.edges=800"


@pytest.fixture
def short(write):
    write(SHORT, "own/model/short.yaml")
    return "--config-dir=own", "model=short"


def test_the_winner_is_left_as_an_ordinary_run_that_says_what_was_tried(short, train):
    run = train(*short, "runs=2", data=communities())
    plain = train("model=gcn", "trainer.epochs=30", "runs=2", data=communities())
    assert_same_result(embedlab.load(run.folder), plain)
    assert run.config["model"] == plain.config["model"]
    assert [row["name"] for row in run.race["rows"]] == ["learning", "still", "broken"]
    assert "chose learning" in run.summary[-1] and "broken failed" in run.metrics["warnings"][-1]
    assert "What model=auto tried" in embedlab.write_report(run.folder).read_text("utf-8")


def test_the_race_never_looks_at_test_labels(short, train):
    def rows(shift):
        data = with_masks(communities(), 80, 80)
        data.y[data.test_mask] = (data.y[data.test_mask] + shift) % 3
        return train(*short, data=data).race["rows"]

    assert rows(0) == rows(1)


def test_an_interrupted_race_goes_on_without_repeating_a_candidate(short, train, monkeypatch):
    validate, tried = Experiment.validate, []

    def interrupted_once(experiment):
        tried.append(experiment.config["trainer"]["epochs"])
        if tried == [2, 20]:
            raise KeyboardInterrupt
        return validate(experiment)

    monkeypatch.setattr(Experiment, "validate", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        train(*short, *GENERATED, "output_dir=run")
    assert embedlab.train("resume=run").race["rows"][0]["name"] == "learning"
    assert tried == [2, 20, 20]


def test_as_a_job_of_a_study_it_is_done_once(short):
    def sweep():
        embedlab.sweep(*short, *GENERATED, "seed=0,1", "output_dir=grid")
        return {path: path.stat().st_mtime_ns for path in Path("grid").rglob("race.json")}

    assert len(first := sweep()) == 2 and sweep() == first


@pytest.mark.parametrize(
    ("task", "has_features", "expected"),
    [("classify", False, "deepwalk"), ("link", True, "degree_product")],
)
def test_the_built_in_list_serves_both_tasks(task, has_features, expected, train):
    data = communities(90)
    data.x, data.num_nodes = data.x if has_features else None, 90
    run = train("model=auto", f"task={task}", "trainer.epochs=2", data=data)
    assert expected in [row["name"] for row in run.race["rows"]]
    assert not [row for row in run.race["rows"] if "error" in row]
    assert len(run.history[0]["history"]["loss"]) <= 2


def test_the_users_trainer_keys_reach_the_candidates():
    asked = compose(["model=auto", "task=link", "trainer.precision=bf16", "trainer.epochs=50"])
    config = config_of("", ["model=gcn"], asked, trust=True)
    assert (config["trainer"]["precision"], config["trainer"]["epochs"]) == ("bf16", 50)
    assert config["model"]["weight_decay"] == 0  # as on task=link
    assert config_of("", ["model=heuristic"], asked, trust=True)["trainer"]["epochs"] == 1


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.lr=0.1", "model.lr cannot be given"),
        ("optimizer=sgd", "optimizer cannot be given"),
        ("task.val=0", "no validation part"),
        ("task=probe", "not task=probe"),
    ],
)
def test_what_would_be_ignored_is_refused(setting, message, train):
    with pytest.raises(UserError, match=message):
        train("model=auto", *GENERATED, setting)


def test_a_saved_list_cannot_build_other_classes_without_trust(write, train):
    config = compose(["model=auto", *GENERATED])
    own = {"overrides": ["model=pyg", "model.class_name=users_code.Net"]}
    config["model"]["candidates"] = {"own": own}
    with pytest.raises(UserError, match="--trust"):
        train(f"config={write(json.dumps(config | {'format': 2}), 'saved.yaml')}")
