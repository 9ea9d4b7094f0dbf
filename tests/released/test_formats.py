"""Run folders and studies that a release stored still open, whole."""

import json
import shutil
from pathlib import Path

import pytest
import torch

import embedlab
from embedlab import UserError
from embedlab.trainer.learner import Learner
from released.freeze import SEEDS, TASKS, answers

MODELS = (
    "appnp deepwalk ease embedding_bag gat gcn gcnii grand hetero_link label_propagation lightgcn "
    "mlp node2vec node2vec_pyg popularity pyg sage_link sgc"
)
FOLDER = Path(__file__).parent
FORMATS = sorted(archive.stem for archive in FOLDER.glob("format?.zip"))
every_model = pytest.mark.parametrize("model", MODELS.split())
# A later edit of a model's source must not fail these tests. Format 1 recorded no source.
KEEP = "on_change=keep"


def unpacking(*archives):
    return pytest.mark.parametrize("archive", archives, indirect=True)


@pytest.fixture(autouse=True)
def archive(request, tmp_path):
    shutil.unpack_archive(FOLDER / f"{request.param}.zip", tmp_path)
    return request.param


@pytest.fixture
def epochs(monkeypatch):
    """The number of each epoch that is trained."""
    run_epoch, numbers = Learner.run_epoch, []
    monkeypatch.setattr(Learner, "run_epoch", lambda on, e: numbers.append(e) or run_epoch(on, e))
    return numbers


def study(verb, *more):
    stored = json.loads(Path("studies.json").read_text())[verb]
    settings = dict(override.split("=", 1) for override in [*stored, *more, f"output_dir={verb}"])
    return getattr(embedlab, verb)(*map("=".join, settings.items()))


def results(verb):
    return {path: path.read_bytes() for path in Path(verb).rglob("metrics.json")}


@unpacking(*FORMATS)
@every_model
def test_a_finished_run_gives_the_same_answers(model):
    expected = json.loads(Path("answers.json").read_text())[model]
    run = embedlab.load(f"finished/{model}")
    assert answers(run) == [pytest.approx(answer, abs=1e-4) for answer in expected]
    assert run.summary[0].startswith("Stopped at epoch 3 of 3")


@unpacking(*FORMATS[1:])
@pytest.mark.parametrize("model", ["gnn", "graph_filter", "word2vec"])
def test_a_run_of_a_model_that_came_with_format_2_gives_the_same_answers(model):
    expected = json.loads(Path("answers.json").read_text())[model]
    found = answers(embedlab.load(f"finished/{model}"))
    assert found == [pytest.approx(answer, abs=1e-4) for answer in expected]


@unpacking(*(archive.stem for archive in FOLDER.glob("format?_tasks.zip")))
@pytest.mark.parametrize("name", TASKS)
def test_a_run_of_each_task_answers_as_it_did_on_old_and_new_data(name):
    expected, run = json.loads(Path("answers.json").read_text())[name], embedlab.load(name)
    for query, stored in zip(TASKS[name][1], expected, strict=True):
        assert run.predict(**query) == [pytest.approx(answer, abs=1e-3) for answer in stored]


@unpacking("format1")
@every_model
def test_an_unfinished_seed_of_format_1_starts_again(model, epochs):
    run = embedlab.train(f"resume=begun/{model}", "trainer.device=cpu")
    whole = embedlab.load(f"finished/{model}")
    assert epochs == [0, 1, 2]
    assert run.metrics["test"].keys() == whole.metrics["test"].keys()
    assert [a["input"] for a in answers(run)] == [a["input"] for a in answers(whole)]


@unpacking(*(archive.stem for archive in FOLDER.glob("format?_seeds.zip")))
@pytest.mark.parametrize("name", SEEDS)
def test_finished_seeds_stay_beside_an_unfinished_one(name, archive, epochs):
    stored = [json.loads(path.read_text()) for path in sorted(Path(name).rglob("*.result.json"))]
    weights = {path.name: path.read_bytes() for path in Path(name).rglob("*.weights.safetensors")}
    run = embedlab.train(f"resume={name}", "trainer.device=cpu", KEEP)
    assert epochs == ([0, 1, 2] if archive == "format1_seeds" else [1, 2])
    assert [seed["seed"] for seed in run.history] == [0, 1, 2]
    assert [{key: seed[key] for key in stored[0]} for seed in run.history[:2]] == stored
    assert all(len(run.metrics["test"][metric]["values"]) == 3 for metric in stored[0]["test"])
    if (best := run.metrics["best"]["seed"]) < 2:
        kept = (run.folder / "weights.safetensors").read_bytes()
        assert kept == weights[f"split0-seed{best}.weights.safetensors"]
    assert run.predict() if name == "pyg" else run.similar(run.names[0])  # it once had no vectors


@unpacking("format1_seeds")
def test_format_1_keeps_its_own_protocols():
    link, chebyshev = (embedlab.train(f"resume={name}").config for name in ("link", "chebyshev"))
    assert link["task"]["keep_connected"] and link["model"]["edge_scaling"] == "none"
    assert chebyshev["optimizer"]["_target_"] == "torch.optim.AdamW"
    assert "LaplacianLambdaMax" in chebyshev["dataset"]["transforms"][0]["_target_"]


@unpacking(*FORMATS[1:])
@every_model
def test_an_unfinished_run_goes_on_from_its_checkpoint(model, epochs, monkeypatch):
    """Only the state that training starts from is compared, so random streams may change."""
    (path,) = Path("begun", model).rglob("*.checkpoint.pt")
    saved, run_epoch = torch.load(path, weights_only=True), Learner.run_epoch

    def checked(learner, epoch):
        if not epochs:
            torch.testing.assert_close(learner.model.state_dict(), saved["model"], rtol=0, atol=0)
            assert bool(learner.optimization) == bool(saved["optimization"])
        if not epochs and (updates := learner.optimization):
            moments = saved["optimization"]["optimizer"]["state"]
            assert moments
            torch.testing.assert_close(updates.optimizer.state_dict()["state"], moments)
            assert updates.lr == saved["optimization"]["optimizer"]["param_groups"][0]["lr"]
            assert not updates.scheduler or updates.scheduler.last_epoch > 0
        return run_epoch(learner, epoch)

    monkeypatch.setattr(Learner, "run_epoch", checked)
    (seed,) = embedlab.train(f"resume=begun/{model}", "trainer.device=cpu", KEEP).history
    assert epochs == [1, 2]
    assert seed["history"]["loss"][:1] == saved["histories"][0]["curves"]["loss"]


@unpacking(*FORMATS)
@pytest.mark.parametrize("verb", ["sweep", "tune", "reproduce"])
def test_a_study_is_continued_without_training_again(verb, archive):
    before = results(verb)
    study(verb, *[KEEP] * (archive != "format1"))
    assert before and results(verb) == before
    assert embedlab.write_report(verb).exists()


@unpacking("format1")
@pytest.mark.parametrize(
    ("verb", "more", "reused"),
    [
        ("sweep", "model.hidden=2,3,4", "Reused 2 of 3 jobs"),
        ("tune", "trials=3", "Reused 2 trials"),
    ],
)
@pytest.mark.parametrize("choice", ["keep", "redo"])
def test_extending_a_study_whose_defaults_have_moved(verb, more, reused, choice, capsys):
    before, old_rows = results(verb), json.loads(Path(verb, "study.json").read_text())["rows"]
    with pytest.raises(
        UserError, match=r"(?s)early_stopping\.rule.*on_change=redo.*on_change=keep"
    ):
        study(verb, more)
    assert results(verb) == before

    rows = study(verb, more, f"on_change={choice}").rows
    scores = [[row.get("val", row.get("score")) for row in some] for some in (old_rows, rows)]
    assert len(rows) == 3
    if choice == "keep":
        assert before.items() <= results(verb).items() and reused in capsys.readouterr().err
        assert all(score in scores[1] for score in scores[0])
    else:
        assert not before.items() & results(verb).items() and "Reused 0" in capsys.readouterr().err
