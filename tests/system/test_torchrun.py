"""torchrun itself: on one host, and on two, which are network namespaces of the test's own."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import pytest

import embedlab
from support import ROOT, assert_same_result

pytestmark = pytest.mark.system

TORCHRUN = sys.executable, "-m", "torch.distributed.run"
TRAIN = [
    *(str(ROOT / "scripts/train.py"), "model=gnn", "model.dropout=0", "optimizer=sgd"),
    *("dataset=generated", "dataset.width=8", "trainer=minibatch", "trainer.epochs=4"),
    *("trainer.sampling.fanout=[4,4]", "trainer.sampling.batch_size=100", "trainer.device=cpu"),
    "trainer.checkpoint_seconds=0.2",
]


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def kill_a_worker(agent, folder):
    wait_for(lambda: any(Path(folder).glob("progress/*.checkpoint.pt")))
    psutil.Process(agent.pid).children()[-1].send_signal(signal.SIGKILL)


@pytest.fixture
def start():
    with ExitStack() as stack:

        def started(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.terminate)
            return process

        yield started


def test_torchrun_restarts_a_killed_run_where_it_was(start, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    local = *TORCHRUN, "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"
    assert start(*local, *TRAIN, "output_dir=whole").wait(300) == 0
    agent = start(*local, "--max-restarts=1", *TRAIN, "output_dir=run")
    kill_a_worker(agent, "run")
    assert agent.wait(300) == 0
    assert_same_result(embedlab.load("run"), embedlab.load("whole"))


@pytest.fixture
def hosts(start):
    """The start of a command on each of two hosts, which are linked to one another alone."""
    if os.geteuid() or not all(map(shutil.which, ("ip", "unshare", "nsenter"))):
        pytest.skip("needs root, and Debian's iproute2")
    holders = [start("unshare", "--net", "sleep", "infinity").pid for _ in range(2)]
    own = Path("/proc/self/ns/net").readlink()
    wait_for(lambda: all(Path(f"/proc/{pid}/ns/net").readlink() != own for pid in holders))
    prefixes = [["nsenter", f"--target={pid}", "--net"] for pid in holders]
    cable = f"ip link add wire type veth peer name wire netns {holders[1]}"
    subprocess.run([*prefixes[0], *cable.split()], check=True)
    for number, prefix in enumerate(prefixes, 1):
        for setting in (
            f"addr add 10.0.0.{number}/24 dev wire",
            "link set wire up",
            "link set lo up",
        ):
            subprocess.run([*prefix, "ip", *setting.split()], check=True)
    return prefixes


def test_two_hosts_with_no_shared_folder_train_and_resume(hosts, start, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "wire")

    def on_both(*arguments):
        place = "--nnodes=2", "--master-addr=10.0.0.1", "--master-port=29500"
        return [
            start(*host, *TORCHRUN, *place, f"--node-rank={rank}", *arguments, cwd=f"host{rank}")
            for rank, host in enumerate(hosts)
        ]

    Path("host0").mkdir(), Path("host1").mkdir()
    agents = on_both(*TRAIN, "output_dir=run")
    kill_a_worker(agents[1], "host0/run")
    assert all(agent.wait(60) != 0 for agent in agents)
    assert [agent.wait(300) for agent in on_both(TRAIN[0], "resume=run")] == [0, 0]
    assert not list(Path("host1").iterdir())
    two, one = embedlab.load("host0/run"), embedlab.train(*TRAIN[1:])
    for name, weights in one.weights.items():
        np.testing.assert_allclose(two.weights[name], weights, atol=1e-3)
