"""With two pretended GPUs, which a worker notes in its environment."""

import os
from pathlib import Path

import pytest
import torch

import embedlab
from embedlab.studies import gpus
from embedlab.studies.launch import Launcher


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(gpus, "visible", lambda: 2)
    monkeypatch.setattr(gpus, "_choose", lambda gpu: os.environ.update(GPU=str(gpu)))


@pytest.mark.system
def test_each_gpu_has_a_process_and_a_killed_one_fails_one_job(two_gpus):
    def work(number, threads):
        if number == 2:
            os._exit(1)
        Path(f"job{number}").write_text(f"{os.environ['GPU']} {os.getpid()}")

    errors = Launcher().run(work, range(5), Path())
    assert [error is None for error in errors] == [True, True, False, True, True]
    (gpu0, pid0), (gpu1, pid1) = (Path(f"job{n}").read_text().split() for n in (0, 1))
    assert (gpu0, gpu1) == ("0", "1") and len({pid0, pid1, str(os.getpid())}) == 3


@pytest.mark.system
def test_every_kind_of_study_can_be_sent_to_the_workers(two_gpus):
    quick = "dataset=karate", "task.train=0.5", "trainer.epochs=3"
    assert not embedlab.sweep("model.lr=0.1,0.2", *quick).failures
    assert embedlab.tune("model=gcn", "trials=3", *quick).folder.exists()
    run = embedlab.train("model=auto", *quick)
    assert not [warning for warning in run.metrics["warnings"] if "failed" in warning]


def test_a_named_device_or_a_launcher_is_left_alone(two_gpus):
    assert Launcher().width() == 2 and Launcher(device="cuda").spreads_over_gpus
    for other in (
        Launcher(device="cuda:1"),
        Launcher(device="cpu"),
        Launcher(["hydra/launcher=x"]),
    ):
        assert not other.spreads_over_gpus


@pytest.mark.gpu
@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_a_sweep_uses_two_real_gpus():
    ranking = embedlab.sweep("dataset=karate", "model.lr=0.1,0.2", "trainer.epochs=3")
    summaries = "".join(path.read_text() for path in ranking.folder.rglob("summary.txt"))
    assert "on cuda:0" in summaries and "on cuda:1" in summaries
