import csv
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

import embedlab
from embedlab import UserError
from embedlab.cli.main import main
from embedlab.config.compose import compose
from embedlab.config.files import choices, read_named
from embedlab.datasets.generated import Generated
from embedlab.studies import render, table_file
from embedlab.studies.trials import Trials
from embedlab.tasks.target_splits import NodeSplit
from embedlab.trainer.workers import can_fork
from support import EMBEDLAB, reviews_file, slow

SMALL = [
    "dataset=generated",
    "dataset.nodes=300",
    "dataset.edges=900",
    "dataset.classes=3",
    "trainer.device=cpu",
]
QUICK = [*SMALL, "trainer.epochs=24"]


def read_csv(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def kill_when(condition, *arguments):
    with subprocess.Popen([*EMBEDLAB, *arguments], stderr=subprocess.DEVNULL) as process:
        while not condition():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()


def test_a_sweep_pools_seeds_ranks_by_validation_and_survives_a_failure(train, capsys):
    assert (
        main(["train", "-m", *QUICK, "model.lr=1e-9,0.05,oops", "seed=range(3)", "output_dir=s"])
        == 1
    )
    assert capsys.readouterr().out.count("Failed: model.lr=oops") == 3
    best, worst = read_csv("s/results.csv")
    assert (best["model.lr"], worst["model.lr"], best["runs"]) == ("0.05", "1e-09", "3")
    alone = train(*QUICK, "model.lr=0.05", "runs=3").metrics["test"]["accuracy"]
    assert [float(best[f"test_accuracy_{key}"]) for key in ("mean", "std")] == [
        alone["mean"],
        alone["std"],
    ]
    assert "| 1 | 0.05 |" in Path("s/results.md").read_text("utf-8")


def test_a_killed_sweep_skips_what_it_finished():
    overrides = [*SMALL, "model.hidden=4,5,6,7,8,9", "runs=2", "output_dir=s"]
    kill_when(lambda: list(Path("s").glob("runs/*/metrics.json")), "train", "-m", *overrides)
    finished = {path: path.stat().st_mtime_ns for path in Path("s").glob("runs/*/metrics.json")}
    resumed, fresh = embedlab.sweep(*overrides), embedlab.sweep(*overrides[:-1])
    assert len(finished) < 6 and resumed.rows == fresh.rows and not resumed.failures
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in finished.items())


def test_a_sweep_never_mixes_in_runs_on_other_data():
    overrides = "model=embedding_bag", "model.dim=2,3", "output_dir=s", "trainer.device=cpu"
    embedlab.sweep(*overrides, *reviews_file())
    again = embedlab.sweep(*overrides, *reviews_file([("x", "a"), ("y", "b")]))
    assert not again.rows and "data has changed" in again.failures[0][1]


def test_a_worker_loads_its_data_once(monkeypatch):
    load, loads = Generated.load, []
    monkeypatch.setattr(Generated, "load", lambda self: loads.append(1) or load(self))
    embedlab.sweep(*QUICK, "dataset.nodes=301", "model.hidden=2,3,4", "hydra/launcher=basic")
    assert len(loads) == 1


def test_a_job_that_kills_its_worker_fails_alone(monkeypatch):
    if not can_fork() or os.cpu_count() < 2:
        pytest.skip("needs forked workers")
    load = Generated.load
    monkeypatch.setattr(
        Generated, "load", lambda self: os._exit(9) if self.nodes == 13 else load(self)
    )
    ranking = embedlab.sweep(*QUICK, "dataset.nodes=13,302,303")
    assert len(ranking.rows) == 2 and ranking.failures[0][0] == "dataset.nodes=13"


@pytest.mark.parametrize("launcher", ["joblib", slow("submitit_local")])
def test_hydras_launchers_give_the_same_ranking(launcher):
    overrides = *QUICK, "model.hidden=4,8,0"
    launched, plain = (
        embedlab.sweep(*overrides, f"hydra/launcher={launcher}"),
        embedlab.sweep(*overrides),
    )
    assert (launched.rows, launched.failures) == (plain.rows, plain.failures) and len(
        plain.rows
    ) == 2


def test_a_misspelt_key_stops_a_sweep_at_once(tmp_path):
    with pytest.raises(UserError, match="Did you mean"):
        embedlab.sweep("model.hiden=1,2")
    with pytest.raises(UserError, match="add -m"):
        embedlab.train("model.hidden=1,2")
    assert not list(tmp_path.iterdir())


def test_a_search_prunes_tests_only_the_winner_and_writes_its_config(train, monkeypatch):
    evaluate, tested = NodeSplit.evaluate, []
    monkeypatch.setattr(
        NodeSplit, "evaluate", lambda s, m: tested.append(len(s.parts.test)) or evaluate(s, m)
    )
    serial = "hydra/launcher=basic", "trainer.workers=1", "trainer.early_stopping=null"
    search = embedlab.tune(*QUICK, *serial, "trials=16", "final_runs=2", "model.dropout=0.1")
    assert tested[-2:] == [30, 30] and not any(tested[:-2])
    assert len(search.rows) == 16 and "pruned" in {row["state"] for row in search.rows}
    best = search.rows[0]
    assert best["score"] == max(row["score"] or 0 for row in search.rows)
    assert "model.dropout" not in best["setting"]
    again = train(f"config={search.folder / 'best.yaml'}")
    assert again.metrics["val"]["accuracy"]["mean"] == best["score"]


def test_a_search_resumes_after_a_kill_and_is_shared():
    overrides = [*SMALL, "trials=14", "final_runs=1", "output_dir=s"]
    kill_when(lambda: Path("s/locks/trial3").exists(), "tune", *overrides)
    with Path("s/trials.journal").open("ab") as journal:
        journal.write(b'{"op_code": 4, "wor')
    with subprocess.Popen([*EMBEDLAB, "tune", *overrides], stdout=subprocess.DEVNULL) as other:
        search = embedlab.tune(*overrides)
    assert other.returncode == 0 and len(search.rows) == 14
    assert {row["state"] for row in search.rows} <= {"complete", "pruned"}
    assert (
        sum("killed" in t.user_attrs for t in Trials(Path("s"), [], {}, 0, False).open().trials) > 0
    )
    with pytest.raises(UserError, match="another config"):
        embedlab.tune(*overrides, "dataset.nodes=400")


@pytest.mark.parametrize(
    "family",
    [
        ["model=deepwalk", "dataset=lesmis"],
        ["model=hetero_link", "dataset=southern_women", "model.steps=3"],
        ["model=ease", "dataset=southern_women"],
        ["model=embedding_bag"],
    ],
    ids=lambda family: family[0],
)
def test_every_family_can_be_tuned(family):
    files = reviews_file() if len(family) == 1 else []
    search = embedlab.tune(*family, *files, "trials=2", "final_runs=1", "trainer.device=cpu")
    assert [row["state"] for row in search.rows] == ["complete"] * 2 and search.winner.metrics[
        "test"
    ]


def test_shipped_spaces_and_tables_name_real_settings():
    assert set(choices("model")) - set(choices("search")) == {"auto", "popularity"}
    for name in choices("search"):
        compose([f"model={name}", *(f"{key}=null" for key in read_named("search", name)["space"])])
    for name in choices("table"):
        table = table_file.checked(read_named("table", name), table_file.TableFile, name)
        assert all(compose(cell.overrides or []) for cell in table_file.cells_of(table, []))


def test_a_table_of_ones_own(write, train, capsys):
    rows = {
        "=Easy & fine": {"published": [0.01]},
        "Hard": {"published": [1.0], "overrides": ["model.lr=1e-9"], "cause": "It cannot learn."},
        "Theirs": {"published": [0.5], "quoted": True},
    }
    table = {
        "title": "Mine",
        "overrides": [*QUICK, "runs=50"],
        "columns": {"A_1": {}},
        "rows": rows,
    }
    command = [
        "reproduce",
        f"table={write(json.dumps(table), 'mine.yaml')}",
        "runs=2",
        "output_dir=t",
    ]
    assert main(command) == 0
    printed = capsys.readouterr().out
    assert printed.count("MISS") == 1 and "quoted" in printed and "It cannot learn." in printed
    easy, _, theirs = read_csv("t/table.csv")
    assert list(easy) == ["row", "column", "published", "ours", "std", "runs"]
    assert (easy["row"], easy["runs"], theirs["ours"]) == ("'=Easy & fine", "2", "")
    assert float(easy["ours"]) == train(*QUICK, "runs=2").metrics["test"]["accuracy"]["mean"]
    assert r"=Easy \& fine" in Path("t/table.tex").read_text("utf-8")
    stamps = [path.stat().st_mtime_ns for path in Path("t").glob("runs/*/metrics.json")]
    assert main(command) == 0
    assert stamps == [path.stat().st_mtime_ns for path in Path("t").glob("runs/*/metrics.json")]


def test_cells_stay_text():
    assert render.markdown([["a|b"], ["<i>*x*"]]) == "| a\\|b |\n|---|\n| \\<i\\>\\*x\\* |\n"
    assert r"\textbackslash{}input\{x\} 5\%" in render.latex([[r"\input{x} 5%"]])


def test_gcn_table1(real_data):
    real_data("pubmed")
    assert {cell.row for cell in embedlab.reproduce("table=gcn_table1").cells if cell.miss} == {
        "Edges"
    }


@pytest.mark.parametrize(
    "command",
    [["train", "-m", "model.hidden=2,3"], ["tune", "trials=1", "search=gcn", "final_runs=1"]],
)
def test_a_saved_config_builds_foreign_classes_only_when_trusted(
    command, write, monkeypatch, capsys
):
    write("from embedlab.models.gnn.gcn import GCN as Guest", "guest.py")
    monkeypatch.syspath_prepend(".")
    config = write(json.dumps(compose([*SMALL, "model._target_=guest.Guest"])), "saved.yaml")
    assert main([*command, f"config={config}"]) == 1
    assert "--trust" in "".join(capsys.readouterr())
    assert main([*command, f"config={config}", "--trust"]) == 0


def test_a_worker_that_dies_within_a_progress_bar_blocks_no_other():
    code = """
import os
from embedlab.console import progress_bar
bar = progress_bar(total=1)
if not os.fork():
    progress_bar(total=1).get_lock().acquire()
    os._exit(9)
os.wait()
assert bar.get_lock().acquire(timeout=1)
"""
    subprocess.run([EMBEDLAB[0], "-c", code], check=True, timeout=30)
