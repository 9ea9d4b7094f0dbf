"""A one-node Slurm of the test's own, on loopback. Its daemons need root."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

import embedlab

pytestmark = pytest.mark.system

CONFIG = """
ClusterName=embedlab
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/controller.pid
SlurmdPidFile={home}/node.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MpiDefault=none
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes={host} Default=YES State=UP
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.fixture
def slurm(monkeypatch):
    if os.geteuid() or not all(map(shutil.which, ("slurmctld", "slurmd", "munged", "unshare"))):
        pytest.skip("needs root, and Debian's slurm-wlm and munge")
    with tempfile.TemporaryDirectory() as name, ExitStack() as daemons:
        home = Path(name)

        def start(*command):
            # Slurm listens on the address of the host's name, so the daemons get their own name.
            own_name = "unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh"
            daemon = daemons.enter_context(subprocess.Popen([*own_name, *command]))
            daemons.callback(daemon.terminate)

        (home / "munge.key").write_bytes(os.urandom(64))
        files = {
            "socket": "munge.socket",
            "key-file": "munge.key",
            "pid-file": "munge.pid",
            "seed-file": "seed",
        }
        start("munged", "--foreground", "--force", *(f"--{k}={home / v}" for k, v in files.items()))
        wait_for((home / "munge.socket").exists)
        (home / "slurm.conf").write_text(
            CONFIG.format(host="localhost", home=home, ports=[free_port(), free_port()])
        )
        monkeypatch.setenv("SLURM_CONF", str(home / "slurm.conf"))
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: "idle" in subprocess.run(["sinfo"], capture_output=True, text=True).stdout)
        yield


def test_sweeps_searches_and_tables_run_on_slurm(slurm, write):
    small = "dataset=generated", "dataset.nodes=300", "dataset.edges=900", "trainer.epochs=9"
    cluster = "hydra/launcher=submitit_slurm", "hydra.launcher.array_parallelism=2"

    ranking = embedlab.sweep(*small, "model.hidden=4,8,0", *cluster)
    assert ranking.rows == embedlab.sweep(*small, "model.hidden=4,8").rows
    assert "model.hidden=0 is not valid" in ranking.failures[0][1]
    assert len(embedlab.tune(*small, "trials=4", "final_runs=1", *cluster).rows) == 4
    table = write("{title: T, columns: {A: {}}, rows: {GCN: {}}}", "table.yaml")
    assert embedlab.reproduce(f"table={table}", *small, *cluster).cells[0].runs == 1

    jobs = subprocess.run(["scontrol", "show", "jobs"], capture_output=True, text=True).stdout
    assert jobs.count("JobName=embedlab") == 3 + 2 + 1 + 1


def test_a_jobs_memory_limit_is_heeded(slurm):
    code = "from embedlab import limits; print(limits.shortage(2e9, 'This'))"
    job = shlex.join([sys.executable, "-c", code])
    subprocess.run(["sbatch", "--wait", "--mem=1000", "--output=out", "--wrap", job], check=True)
    assert "this Slurm job has 1.0 GB" in Path("out").read_text()
