"""Each fault ends in the right result or a clear error, and loses no earlier result."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import embedlab
from embedlab import UserError, pipeline
from embedlab.runs import files
from support import EMBEDLAB, assert_same_result, reviews_file, slow

FAMILIES = {
    "gcn": ["dataset=generated", "dataset.nodes=300", "dataset.edges=900"],
    "deepwalk": ["dataset=generated", "dataset.nodes=300", "dataset.edges=900", "model.dim=16"],
    "hetero_link": ["dataset=southern_women", "model.steps=3"],
    "embedding_bag": [],
    "gnn": ["task=regress", "dataset=graphs", "dataset.path=bonds.csv", "dataset.labels=sizes.csv"],
}

in_a_new_process = pytest.mark.parametrize(
    "settings", [name if name == "gcn" else slow(name) for name in FAMILIES], indirect=True
)


@pytest.fixture(params=FAMILIES)
def settings(request, write):
    bonds = (
        f"{graph},{atom},{atom + 1}\n" for graph in range(300) for atom in range(1 + graph % 7)
    )
    write("graph,source,target\n" + "".join(bonds), "bonds.csv")
    write("graph,size\n" + "".join(f"{graph},{graph % 7}\n" for graph in range(300)), "sizes.csv")
    data = FAMILIES[request.param] or reviews_file()
    return [
        f"model={request.param}",
        *data,
        "trainer.epochs=2",
        "trainer.deterministic=true",
        "runs=2",
        "trainer.workers=1",
    ]


@in_a_new_process
def test_a_kill_in_mid_write(settings, train):
    code = """
import os, sys, embedlab
def half(scratch, path):
    if list(path.parent.glob("*.result.json")) and "checkpoint" not in path.name:
        os.truncate(scratch, 4)
        os.kill(os.getpid(), 9)
    replace(scratch, path)
replace, os.replace = os.replace, half
embedlab.train(*sys.argv[1:])
"""
    often = "trainer.checkpoint_seconds=0", "output_dir=run"
    assert subprocess.run([sys.executable, "-c", code, *settings, *often]).returncode == -9
    assert_same_result(embedlab.train("resume=run"), train(*settings))


@in_a_new_process
def test_a_full_disk(settings, train):
    def nearly_full():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    earlier = train(*settings)
    command = [*EMBEDLAB, "train", *settings, "output_dir=run"]
    failed = subprocess.run(command, capture_output=True, text=True, preexec_fn=nearly_full)
    assert (
        failed.returncode == 1 and "too large" in failed.stderr and "Traceback" not in failed.stderr
    )
    assert_same_result(train(*settings, "output_dir=run"), embedlab.load(earlier.folder))


def test_truncated_weights(settings, train):
    run = train(*settings)
    (run.folder / files.WEIGHTS).write_bytes((run.folder / files.WEIGHTS).read_bytes()[:-5])
    damaged = embedlab.load(run.folder)
    needs_model = {
        "ratings": lambda: damaged.predict(liked="E1"),
        "texts": lambda: damaged.predict("x"),
    }
    with pytest.raises(UserError, match=r"weights\.safetensors is damaged"):
        needs_model.get(run.record["kind"], lambda: damaged.weights)()
    assert damaged.metrics == run.metrics and damaged.similar(damaged.names[0])


@pytest.mark.parametrize("settings", ["deepwalk"], indirect=True)
@pytest.mark.slow
def test_the_kernel_cache_filled_twice_at_once_and_then_corrupted(settings, train):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").absolute())}

    def start(name):
        return subprocess.Popen(
            [*EMBEDLAB, "train", *settings, f"output_dir={name}"], env=environment
        )

    assert [process.wait() for process in [start("a"), start("b")]] == [0, 0]
    cached = sorted(Path("cache").rglob("*.nb?"))
    assert cached
    for file in cached[::3]:
        file.write_bytes(file.read_bytes()[:40])
    assert start("c").wait() == 0
    for name in "abc":
        assert_same_result(embedlab.load(name), train(*settings))


@pytest.mark.parametrize(
    ("model", "part"),
    [
        ("gcn", "cora"),
        ("deepwalk", "seealsology"),
        ("ease", "ml-latest-small"),
        ("embedding_bag", "imdb"),
    ],
)
def test_the_data_folder_is_only_read(model, part, real_data):
    def state():
        return {path: path.stat().st_mtime_ns for path in (root, *root.rglob("*"))}

    root = real_data(part).parent
    before = state()
    pipeline.load_data([f"model={model}"], pipeline.DataCache())
    assert state() == before


def test_a_data_folder_that_cannot_be_written_is_named(train, write, monkeypatch):
    monkeypatch.delenv("EMBEDLAB_OFFLINE")
    monkeypatch.setenv("EMBEDLAB_DATA", str(write("a file, so no folder can be made in it")))
    with pytest.raises(UserError, match="set EMBEDLAB_DATA to another folder"):
        train("model=gcn")
