"""Large generated inputs with planted structure, at full size and at a tenth of it.

Each measurement is a process of its own, so that its peak memory is its own.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from timing import Timed, ours, peak_gigabytes, timed


def generated(nodes: int, edges: int, width: int) -> list[str]:
    sizes = {"nodes": nodes, "edges": edges, "width": width}
    return ["dataset=generated", *(f"dataset.{key}={value}" for key, value in sizes.items())]


def wide_graph(share: float) -> list[str]:
    return generated(int(170_000 * share), int(1_200_000 * share), 128)


def gcn(share: float, file: Path) -> Timed:
    settings = "model.layers=3", "model.hidden=256", "trainer.epochs=5", "trainer.device=cpu"
    return ours("accuracy", *wide_graph(share), *settings, evaluate=False)


def gcn_pyg(share: float, file: Path) -> Timed:
    import torch

    import embedlab
    import pyg_gcn
    from pyg_loop import MATRICES, Form, parts_of

    data = embedlab.load_data(*wide_graph(share))
    part = torch.arange(data.num_nodes) // 10 % 10
    data.train_mask, data.val_mask, data.test_mask = part < 8, part == 8, part == 9
    form = Form(edges=MATRICES[-1])
    return timed(lambda: pyg_gcn.run(parts_of(data, form), 0, hidden=(256, 256), epochs=5))


def read(share: float, file: Path) -> Timed:
    import pandas  # noqa: F401  (pyarrow would import it later, and imports are not timed)

    from embedlab.datasets.edge_list import SOURCE, TARGET, EdgeList
    from embedlab.datasets.tables.names import number_names
    from embedlab.datasets.tables.read import read_table
    from embedlab.datasets.tables.table import Reading

    def work() -> None:
        edges = EdgeList.from_table(read_table(file, Reading(SOURCE + TARGET, name_columns=2)))
        number_names([edges.sources, edges.targets])

    return timed(work)


def read_pandas(share: float, file: Path) -> Timed:
    import pandas

    def work() -> None:
        table = pandas.read_csv(file)
        pandas.factorize(pandas.concat([table.source, table.target]))

    return timed(work)


def ratings(share: float, file: Path) -> Timed:
    return ours(
        "recall@20",
        "model=hetero_link",
        "dataset=ratings",
        f"dataset.path={file}",
        "trainer.epochs=1",
        "trainer.device=cpu",
    )


def texts(share: float, file: Path) -> Timed:
    data = "dataset=texts", f"dataset.path={file}"
    return ours("accuracy", "model=embedding_bag", *data, "trainer.device=cpu", evaluate=False)


def walks(share: float, file: Path) -> Timed:
    graph = generated(int(1e6 * share), int(1e7 * share), 0)
    settings = (
        "dataset.inside=0.95",
        "model.walks_per_node=2",
        "task.train=0.01",
    )
    return ours(
        "accuracy", "model=deepwalk", *graph, *settings, "trainer.device=cpu", evaluate=False
    )


def write_input(name: str, share: float, file: Path) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc

    import tables

    if name == "read":
        ends = np.random.default_rng(0).integers(int(1e6 * share), size=(2, int(1e7 * share)))
        names = [pc.binary_join_element_wise("node", pa.array(e).cast("string"), "_") for e in ends]
        tables.write(file, dict(zip(("source", "target"), names, strict=True)))
    elif name == "ratings":  # ml-25m's shape
        tables.write_ratings(file, *(int(size * share) for size in (162_541, 62_423, 26.5e6)))
    elif name == "texts":
        tables.write_texts(file, int(1e6 * share), length=12)


PARTS = {
    "gcn": [gcn, gcn_pyg],
    "read": [read, read_pandas],
    "walks": [walks],
    "ratings": [ratings],
    "texts": [texts],
}

if __name__ == "__main__" and sys.argv[1:2] == ["--measure"]:
    result = globals()[sys.argv[2]](float(sys.argv[3]), Path(sys.argv[4]))
    print(json.dumps([*result, peak_gigabytes()]))
elif __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    for name in parser.parse_args().parts:
        for share in (0.1, 1):
            with tempfile.NamedTemporaryFile(suffix=".csv") as file:
                write_input(name, share, Path(file.name))
                for side in PARTS[name]:
                    command = [
                        sys.executable,
                        __file__,
                        "--measure",
                        side.__name__,
                        str(share),
                        file.name,
                    ]
                    repeats = 5 if name in ("read", "texts") else 1
                    results = [json.loads(subprocess.check_output(command)) for _ in range(repeats)]
                    seconds, quality, peak = sorted(results)[repeats // 2]
                    cells = f"{seconds:.3g} s | {peak:.2f} GB | {quality or 0:.3f}"
                    print(f"| {side.__name__} | {share} | {cells} |", flush=True)
