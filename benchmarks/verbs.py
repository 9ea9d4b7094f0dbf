"""Every verb on small and large files, as a whole process, beside its peer (make sparse peers).

Ours runs with an empty kernel cache, with a full one, and a second time within one Python. Both
sides train for the same epochs, but for the recommenders, which keep their own.
"""

import argparse
import contextlib
import io
import json
import os
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

import tables
from embedlab.cli.main import main
from timing import HERE, PEERS_PYTHON, median, process, timed

# nodes and edges; users, items and ratings; texts
SIZES = {
    "small": ((1000, 5000), (300, 1000, 20_000), 5000),
    "large": ((30_000, 300_000), (5000, 4000, 400_000), 300_000),
}
EDGES = "dataset=edges dataset.path=IN/edges.csv dataset.labels=IN/labels.csv"
FEATURES = "dataset.features=IN/features.csv"
GCN = f"model=gcn model.hidden=16 {EDGES} {FEATURES} trainer.early_stopping=null"
SAGE = (
    f"model=pyg model.class_name=GraphSAGE model.dropout=0 {FEATURES} trainer.early_stopping=null"
)
VALUES = "dataset=edges dataset.path=IN/edges.csv dataset.labels=IN/values.csv task=regress"
LINKS = "dataset=edges dataset.path=IN/edges.csv task=link"
MOLECULES = (
    "model=pyg model.class_name=GIN model.dropout=0 trainer.epochs=10 dataset=graphs "
    "dataset.path=IN/bonds.csv dataset.features=IN/atoms.csv dataset.labels=IN/toxic.csv"
)
RATINGS = "dataset=ratings dataset.path=IN/ratings.csv"
NEW_GRAPH = "--edges IN/edges.csv --features IN/features.csv"
SAMPLED = "trainer=minibatch trainer.sampling.min_steps=1"
TEXTS = "dataset=texts dataset.path=IN/texts.tsv"
PEERS = {  # a function of peer_verbs.py: its name, and whether it needs the peers' environment
    "train_gcn": ("PyG", False),
    "train_values": ("PyG", False),
    "train_pairs": ("PyG", False),
    "train_sampled": ("PyG with torch-sparse", False),
    "train_graphs": ("PyG", False),
    "predict_new": ("PyG", False),
    "train_walks": ("fastnode2vec", True),
    "train_links": ("PyG's tutorial, full graph", False),
    "train_text": ("fastText", True),
    "tune": ("Optuna and PyG", False),
    "reproduce": ("PyG", False),
    "predict_text": ("fastText", True),
    "predict_file": ("fastText", True),
    "similar": ("gensim", True),
    "export": ("gensim", True),
    "report": ("scikit-learn", True),
}
COMMANDS = [
    ("`--help`", "--help", None),
    ("`train`, GCN", f"train {GCN} output_dir=RUN/gcn", "train_gcn"),
    ("`train`, regression", f"train {SAGE} {VALUES} output_dir=RUN/values", "train_values"),
    ("`train`, links in a graph", f"train {SAGE} {LINKS} output_dir=RUN/pairs", "train_pairs"),
    ("`train`, NCN", f"train model=ncn {LINKS} {FEATURES} trainer.epochs=10", None),
    (
        "`train`, mini-batches",
        f"train {SAGE} {EDGES} {SAMPLED} output_dir=RUN/sampled",
        "train_sampled",
    ),
    ("`train`, many graphs", f"train {MOLECULES}", "train_graphs"),
    ("`train model=auto`", f"train model=auto {EDGES} {FEATURES} trainer.epochs=20", None),
    ("`train`, DeepWalk", f"train model=deepwalk {EDGES} output_dir=RUN/walks", "train_walks"),
    (
        "`train`, recommender",
        f"train model=hetero_link {RATINGS} output_dir=RUN/links",
        "train_links",
    ),
    ("`train`, texts", f"train model=embedding_bag {TEXTS} output_dir=RUN/text", "train_text"),
    ("`tune`, 6 trials", f"tune {GCN} trials=6 final_runs=1", "tune"),
    ("`reproduce`, 4 runs", "reproduce table=IN/table.yaml", "reproduce"),
    ("`predict`, every node", "predict RUN/gcn", None),
    ("`predict`, a new graph", f"predict RUN/values {NEW_GRAPH}", "predict_new"),
    ("`predict --explain`", "predict RUN/gcn 1 --explain", None),
    ("`predict --pairs`", "predict RUN/pairs --pairs IN/pairs.csv", None),
    ("`predict`, every user", "predict RUN/links", None),
    ("`predict --liked`", "predict RUN/links --liked 1", None),
    ("`predict`, one text", "predict RUN/text w1", "predict_text"),
    ("`predict`, every text", "predict RUN/text --file IN/queries.txt", "predict_file"),
    ("`similar`", "similar RUN/walks 1", "similar"),
    ("`export`", "export RUN/walks", "export"),
    ("`report`", "report RUN/walks", "report"),
    ("`report`, two runs", "report RUN/gcn RUN/sampled --out RUN/comparison", None),
]


def write_inputs(folder: Path, graph: tuple, ratings: tuple, texts: int) -> None:
    tables.write_graph(folder, *graph, width=48)
    tables.write_node_questions(folder, graph[0])
    tables.write_molecules(folder, graph[0] // 4)
    tables.write_ratings(folder / "ratings.csv", *ratings)
    queries = tables.write_texts(folder / "texts.tsv", texts, length=30)
    (folder / "queries.txt").write_text("\n".join(queries))
    table = {"title": "GCN", "metric": "accuracy", "tolerance": 0.01, "overrides": ["runs=4"]}
    rows = {"GCN": {"overrides": GCN.replace("IN/", f"{folder}/").split()}}
    columns = {"Graph": {"overrides": []}}
    (folder / "table.yaml").write_text(json.dumps(table | {"rows": rows, "columns": columns}))


def in_python(arguments: list[str]) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
        assert main(arguments) == 0


def measure(command: str, peer: str | None, home: Path) -> list[str]:
    """Each way has runs of its own, so that none finds another's results."""
    cold, warm, *inside = (
        command.replace("RUN/", f"{home}/{way}/").replace("IN/", f"{home}/").split()
        for way in "abcd"
    )
    repeats = 3 if command.startswith(("predict", "similar", "export")) else 1
    times = [
        process("-m", "embedlab", *cold),
        median(partial(process, "-m", "embedlab", *warm), repeats),
        [timed(partial(in_python, arguments)) for arguments in inside][-1],
    ]
    cells = [f"{time.seconds:.2f} s" for time in times]
    if peer is None:
        return [*cells, "", ""]
    del os.environ["NUMBA_CACHE_DIR"]  # a peer keeps its own, full cache
    name, apart = PEERS[peer]
    python = PEERS_PYTHON if apart else sys.executable
    theirs = median(partial(process, HERE / "peer_verbs.py", peer, home, python=python), repeats)
    return [*cells, f"{name}, {theirs.seconds:.2f} s", f"{theirs.seconds / times[1].seconds:.1f}x"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=list(SIZES))
    parser.add_argument("--only", default="", help="a pattern for the rows' titles")
    options, os.environ["CUDA_VISIBLE_DEVICES"] = parser.parse_args(), ""
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            write_inputs(Path(folder), *SIZES[size])
            for number, (title, command, peer) in enumerate(COMMANDS):
                if not re.search(options.only, title):
                    continue
                os.environ["NUMBA_CACHE_DIR"] = f"{folder}/cache{number}"
                cells = measure(command, peer, Path(folder))
                print("|", " | ".join([title, size, *cells]), "|", flush=True)
