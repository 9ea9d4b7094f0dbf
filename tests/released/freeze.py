"""Stores what the installed embedlab writes, for later releases to open.

python freeze.py formatN.zip          a run of each model, finished and begun, and each study
python freeze.py formatN_seeds.zip    runs in which finished seeds lie beside an unfinished one
python freeze.py formatN_tasks.zip    finished runs on links, numbers, stars, tags and collections
"""

import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import embedlab_configs

import embedlab
from embedlab.trainer.checkpoints import Checkpoints

GRAPH = "dataset=generated", "dataset.nodes=40", "dataset.edges=120", "dataset.width=4"
RATINGS = "dataset=southern_women"
WALKS = *GRAPH, "model.dim=8", "model.walk_length=10", "trainer.deterministic=true"
SMALL = {
    "deepwalk": WALKS,
    "node2vec": WALKS,
    "node2vec_pyg": WALKS,
    "gcnii": (*GRAPH, "model.layers=2", "model.hidden=4"),
    "ease": (RATINGS,),
    "popularity": (RATINGS,),
    "hetero_link": (RATINGS, "model.dim=4", "model.steps=3"),
    "lightgcn": (RATINGS, "model.dim=4"),
    "sage_link": (RATINGS, "model.dim=4"),
    "embedding_bag": ("dataset=phrases",),
    "graph_filter": (RATINGS, "model.rank=3", "model.neighbours=5"),
    "word2vec": ("dataset=phrases", "model.dim=4", "model.min_count=1", "model.subsample=0"),
}
SEEDS = {
    "gcn": GRAPH,
    "chebyshev": (*GRAPH, "model.propagation=chebyshev", "optimizer=adamw", "scheduler=cosine"),
    "link": (*GRAPH, "task=link"),
    "pyg": ("model=pyg", "model.class_name=GraphSAGE", "model.hidden=4", *GRAPH),
    "deepwalk": ("model=deepwalk", *WALKS),
    "lightgcn": ("model=lightgcn", *SMALL["lightgcn"]),
    "rating": (
        "model=hetero_link",
        "task=rating",
        "dataset=ratings",
        "dataset.path=ratings.csv",
        "model.dim=4",
        "model.steps=3",
    ),
    "embedding_bag": ("model=embedding_bag", *SMALL["embedding_bag"]),
}
TABLES = "dataset=edges", "dataset.path=edges.csv", "dataset.features=nodes.csv"
NEW = {"inputs": "n3", "data": {"edges": "edges.csv", "features": "nodes.csv"}}
TASKS = {  # the settings, and the queries
    "ncn": (("model=ncn", "model.hidden=4", *TABLES), [{"inputs": "n3"}, NEW]),
    "vectors": (("model=gcn", "model.hidden=4", "task=link", *TABLES), [{"inputs": "n3"}]),
    "auto": (("model=auto", "task=regress", "dataset.labels=prices.csv", *TABLES), [{}, NEW]),
    "stars": (
        (
            "model=hetero_link",
            "task=rating",
            "model.steps=3",
            "dataset=ratings",
            "dataset.path=stars.csv",
        ),
        [{"inputs": "u3"}, {"liked": "i2"}],
    ),
    "tags": (
        ("model=embedding_bag", "dataset=texts", "dataset.path=tags.txt"),
        [{"inputs": "word1 other2", "top": 3}],
    ),
    "graphs": (
        (
            "model=gnn",
            "model.hidden=4",
            "dataset=graphs",
            "dataset.path=bonds.csv",
            "dataset.labels=sizes.csv",
        ),
        [{}, {"data": {"edges": "bonds.csv"}}],
    ),
}
QUERIES = {"graph": [{}], "ratings": [{}, {"liked": "E3"}], "texts": [{"inputs": "a good story"}]}


def answers(run):
    if run.config["model"]["_target_"] == "embedlab.models.Word2Vec":
        return run.similar("good")
    return [answer for query in QUERIES[run.record["kind"]] for answer in run.predict(**query)]


def begin(*settings, seed):
    """Train until that seed has a checkpoint of its first epoch."""
    save = Checkpoints.save_if_due

    def save_and_stop(checkpoints):
        save(checkpoints)
        if seed in checkpoints.seeds and checkpoints.histories[0].epochs:
            raise KeyboardInterrupt

    with (
        mock.patch.object(Checkpoints, "save_if_due", save_and_stop),
        contextlib.suppress(KeyboardInterrupt),
    ):
        embedlab.train(*settings, "trainer.checkpoint_seconds=0", "trainer.workers=1")


def freeze_seeds():
    rows = (f"u{row % 23},i{row % 17},{1 + row % 5}\n" for row in range(200))
    Path("ratings.csv").write_text("user,item,rating\n" + "".join(rows))
    for name, settings in SEEDS.items():
        begin(*settings, "trainer.epochs=3", "runs=3", f"output_dir={name}", seed=2)


def freeze_tasks():
    rows = range(40)
    tables = {
        "edges.csv": ["source,target", *(f"n{n},n{(n + d) % 40}" for n in rows for d in (1, 2))],
        "nodes.csv": [
            "node,age,kind,about",
            *(f"n{n},{n},k{n % 3},a b c w{n % 4} v{n % 5}" for n in rows),
        ],
        "prices.csv": ["node,price", *(f"n{n},{100 + 1.5 * n}" for n in rows)],
        "bonds.csv": [
            "graph,source,target,bond",
            *(f"g{n},0,{a + 1},b{a}" for n in rows for a in range(1 + n % 3)),
        ],
        "stars.csv": [
            "user,item,rating",
            *(f"u{n % 23},i{n % 17},{1 + n % 5}" for n in range(200)),
        ],
        "tags.txt": [
            f"__label__a{n % 2} __label__b{n % 3} word{n % 2} other{n % 3} {n}" for n in rows
        ],
        "sizes.csv": ["graph,size", *(f"g{n},s{n % 3}" for n in rows)],
    }
    for name, lines in tables.items():
        Path(name).write_text("\n".join(lines))
    expected = {}
    for name, (settings, queries) in TASKS.items():
        run = embedlab.train(*settings, "trainer.epochs=2", f"output_dir={name}")
        expected[name] = [run.predict(**query) for query in queries]
    Path("answers.json").write_text(json.dumps(expected))


def freeze():
    expected = {}
    for file in sorted(Path(embedlab_configs.__file__).parent.glob("model/*.yaml")):
        if (model := file.stem) in ("auto", "heuristic", "ncn"):  # they need other settings
            continue
        settings = f"model={model}", *SMALL.get(model, GRAPH), "trainer.epochs=3"
        expected[model] = answers(embedlab.train(*settings, f"output_dir=finished/{model}"))
        begin(*settings, f"output_dir=begun/{model}", seed=0)
    Path("answers.json").write_text(json.dumps(expected))

    quick = *GRAPH, "trainer.epochs=3"
    table = {"title": "A table", "overrides": quick, "metric": "accuracy", "tolerance": 0.01}
    cells = {"columns": {"Graph": {"overrides": []}}, "rows": {"GCN": {"overrides": ["runs=2"]}}}
    Path("table.yaml").write_text(json.dumps(table | cells))
    studies = {
        "sweep": [*quick, "model.hidden=2,3"],
        "tune": [*quick, "model.hidden=2", "trials=2", "final_runs=1"],
        "reproduce": ["table=table.yaml"],
    }
    for verb, overrides in studies.items():
        getattr(embedlab, verb)(*overrides, f"output_dir={verb}")
    Path("studies.json").write_text(json.dumps(studies))


if __name__ == "__main__":
    archive = Path(sys.argv[1]).absolute().with_suffix("")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        {"seeds": freeze_seeds, "tasks": freeze_tasks}.get(archive.name.split("_")[-1], freeze)()
        for config in (*Path().rglob("*.yaml"), *Path().rglob("race.json")):
            config.write_text(config.read_text().replace(f"{folder}/", ""))
        shutil.make_archive(str(archive), "zip")
