"""Stores what this checkout writes, for later releases to open: `python freeze.py ARCHIVE.zip`."""

import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import embedlab
from embedlab.config.compose import choices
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
}
QUERIES = {"graph": [{}], "ratings": [{}, {"liked": "E3"}], "texts": [{"inputs": "a good story"}]}


def answers(run):
    return [answer for query in QUERIES[run.record["kind"]] for answer in run.predict(**query)]


def freeze():
    save = Checkpoints.save_if_due

    def save_and_stop(checkpoints):
        save(checkpoints)
        raise KeyboardInterrupt

    expected = {}
    for model in choices("model"):
        settings = f"model={model}", *SMALL.get(model, GRAPH), "trainer.epochs=3"
        run = embedlab.train(*settings, f"output_dir=finished/{model}")
        expected[model] = answers(run)
        with (
            mock.patch.object(Checkpoints, "save_if_due", save_and_stop),
            contextlib.suppress(KeyboardInterrupt),
        ):
            embedlab.train(*settings, "trainer.checkpoint_seconds=0", f"output_dir=begun/{model}")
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
        freeze()
        for config in Path().rglob("*.yaml"):
            config.write_text(config.read_text().replace(f"{folder}/", ""))
        shutil.make_archive(str(archive), "zip")
