"""Uses every model, and each library that embedlab depends on, in the current folder.

It needs a plain install and no download. `make test-install` runs it.
"""

import os
import sys
from pathlib import Path

import networkx
import pandas

import embedlab
from embedlab.cli.main import main
from embedlab.config.files import choices

GRAPH = "dataset=karate"
DATASETS = {
    "auto": f"{GRAPH} task.val=0.2 task.train=0.5",
    "embedding_bag": "dataset=phrases",
    "word2vec": "dataset=phrases model.min_count=1",
} | dict.fromkeys(
    ["ease", "graph_filter", "hetero_link", "lightgcn", "popularity", "sage_link"],
    "dataset=southern_women",
)


def command(line: str) -> None:
    print(f"$ embedlab {line}", flush=True)
    if main(line.split()) != 0:
        sys.exit(f"Failed: embedlab {line}")


def train_every_model() -> None:
    for model in choices("model"):
        command(f"train model={model} {DATASETS.get(model, GRAPH)} output_dir={model}")
    command(f"train {GRAPH} task=link")
    command(f"train {GRAPH} runs=3 trainer.tensorboard=true")


def use_runs() -> None:
    command("predict gcn 33")
    command("predict hetero_link --liked E1")
    command("predict embedding_bag hello")
    command("similar deepwalk 33")
    command("export deepwalk --format word2vec --out vectors.txt")
    for run in ("gcn", "deepwalk", "hetero_link", "embedding_bag"):
        command(f"report {run}")


def run_studies() -> None:
    command(f"train -m {GRAPH} model.hidden=8,16 output_dir=grid")
    command(f"train -m {GRAPH} model.hidden=8,16 hydra/launcher=joblib")
    command(f"train -m {GRAPH} model.hidden=8,16 hydra/launcher=submitit_local")
    command("tune dataset=generated dataset.nodes=99 trials=3 final_runs=1 output_dir=search")
    command("report grid")
    command("report search")


def read_tables() -> None:
    graph = networkx.relabel_nodes(networkx.karate_club_graph(), lambda node: f"Hélène {node}")
    edges = pandas.DataFrame(list(graph.edges), columns=["source", "target"])
    edges.to_csv("edges.csv", index=False, encoding="cp1252")
    edges.to_excel("edges.xlsx", index=False)
    edges.to_parquet("edges.parquet")
    networkx.write_gexf(graph, "edges.gexf")
    for path in Path().glob("edges.*"):
        data = embedlab.load_data("dataset=edges", f"dataset.path={path}")
        assert set(data.names) == set(graph), path


def parse_wikitext() -> None:
    from embedlab.crawl.wikitext import see_also

    assert see_also("== See also ==\n* [[A]] {{annotated link|B}}") == ["A", "B"]


if __name__ == "__main__":
    os.environ["EMBEDLAB_OFFLINE"] = "1"
    read_tables()
    train_every_model()
    use_runs()
    run_studies()
    parse_wikitext()
    print("The install works.")
