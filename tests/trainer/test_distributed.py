"""Two processes on gloo, started as torchrun starts them."""

import multiprocessing
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import embedlab
from embedlab import UserError, distributed
from embedlab.trainer.learner import Learner
from support import assert_same_result, communities, molecules, tastes

pytestmark = pytest.mark.skipif(
    torch.cuda.is_available() or not hasattr(os, "fork"), reason="forks, which is quick"
)
COMMON = "trainer.device=cpu trainer.epochs=2 trainer.workers=1 trainer.checkpoint_seconds=0"
EXACT = "model=gnn model.dropout=0 optimizer=sgd"
SAMPLED = "trainer=minibatch trainer.sampling={batch_size:23,fanout:[3,3],min_steps:1}"


def launched(rank, port=0):
    address = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "GLOO_SOCKET_IFNAME": "lo"}
    return address | {"RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": "2"}


def in_two_processes(work):
    """Their exit codes. A UserError is 1, and its text is left in error0 or error1."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def main(rank):
        os.environ.update(launched(rank, port))
        try:
            with ThreadPoolExecutor(1) as fresh:  # see trainer/workers.py
                fresh.submit(work).result()
        except UserError as error:
            Path(f"error{rank}").write_text(str(error))
            os._exit(1)

    processes = [multiprocessing.get_context("fork").Process(target=main, args=[r]) for r in (0, 1)]
    try:
        for process in processes:
            process.start()
        for process in processes:
            process.join(120)
        return [process.exitcode for process in processes]
    finally:
        for process in processes:
            process.kill()


@pytest.mark.parametrize(
    ("settings", "data"),
    [
        (f"{EXACT} {SAMPLED} runs=2 trainer.epochs=1", communities),
        (f"{EXACT} {SAMPLED} task=link trainer.sampling.batch_size=401", communities),
        (f"{EXACT} trainer.batch_size=7", molecules),
        (f"{EXACT} trainer.batch_size=1 trainer.epochs=1", lambda: molecules(20)),
    ],
)
def test_two_processes_learn_what_one_does_from_the_same_batches(settings, data):
    def train(folder):
        return embedlab.train(*f"{COMMON} {settings} output_dir={folder}".split(), data=data())

    one = train("one")
    assert in_two_processes(lambda: train("two")) == [0, 0]
    two = embedlab.load("two")
    for name, weights in one.weights.items():
        np.testing.assert_allclose(two.weights[name], weights, atol=2e-5)
    for ours, theirs in zip(one.history, two.history, strict=True):
        for name, curve in ours["history"].items():  # a repeated example would change val_loss
            np.testing.assert_allclose(theirs["history"][name], curve, atol=1e-4)


@pytest.mark.parametrize("killed", [0, 1])
def test_a_run_resumes_after_either_process_is_killed(killed):
    settings = f"{COMMON} model=gnn model.norm=batch {SAMPLED}".split()
    step = Learner._step

    def dying(learner, batch, progress):
        if progress > 0.6 and distributed.rank() == killed:
            os.kill(os.getpid(), signal.SIGKILL)
        return step(learner, batch, progress)

    def resumed(learner, batch, progress):
        assert progress > 0.6
        return step(learner, batch, progress)

    def train(own_step, *overrides):
        Learner._step = own_step
        embedlab.train(*overrides, data=communities())

    assert in_two_processes(lambda: train(step, *settings, "output_dir=whole")) == [0, 0]
    codes = in_two_processes(lambda: train(dying, *settings, "output_dir=run"))
    assert (codes[killed], codes[1 - killed]) == (-signal.SIGKILL, 1)
    assert "lost contact" in Path(f"error{1 - killed}").read_text()
    assert in_two_processes(lambda: train(resumed, "resume=run")) == [0, 0]
    assert_same_result(embedlab.load("run"), embedlab.load("whole"))


def test_the_recommender_learns_in_two_processes():
    settings = "model=hetero_link trainer=minibatch trainer.sampling.batch_size=128 output_dir=run"
    codes = in_two_processes(lambda: embedlab.train(*settings.split(), data=tastes()))
    assert codes == [0, 0] and embedlab.load("run").metrics["test"]["auc"]["mean"] > 0.85


def test_processes_with_different_data_are_refused():
    def train():
        embedlab.train("trainer=minibatch", data=communities(seed=distributed.rank()))

    assert in_two_processes(train) == [1, 1] and "different data" in Path("error0").read_text()


@pytest.mark.parametrize(
    ("verb", "settings", "message"),
    [
        (embedlab.train, "model=gcn", "Add trainer=minibatch"),
        (embedlab.train, "model=deepwalk", "SkipGram cannot be shared"),
        (embedlab.train, "model=auto", "model=auto cannot be shared"),
        (embedlab.sweep, "model.lr=0.1,0.2", "A study cannot be shared"),
    ],
)
def test_what_cannot_be_shared_says_so_before_loading_data(verb, settings, message, monkeypatch):
    for name, value in launched(0).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(distributed, "process_group", torch.enable_grad)
    monkeypatch.setattr(distributed, "from_first", lambda value: value)
    with pytest.raises(UserError, match=message):
        verb(settings, "dataset=cora")  # which a test cannot download
