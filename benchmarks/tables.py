"""Generated tables with planted structure, written as users' files are."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow.csv import WriteOptions, write_csv

import graphs


def write(file: Path, columns: dict, delimiter: str = ",") -> None:
    options = WriteOptions(delimiter=delimiter, quoting_style="none", quoting_header="none")
    write_csv(pa.table(columns), file, options)


def write_graph(folder: Path, nodes: int, edges: int, width: int) -> None:
    data, names = graphs.planted(nodes, edges, width), np.arange(nodes)
    sources, targets = graphs.planted_edges(nodes, edges, classes=10)
    write(folder / "edges.csv", {"source": sources, "target": targets})
    write(folder / "labels.csv", {"node": names, "label": data.y.numpy()})
    columns = {f"x{number}": column.numpy() for number, column in enumerate(data.x.T)}
    write(folder / "features.csv", {"node": names} | columns)


def write_node_questions(folder: Path, nodes: int) -> None:
    """For the graph of `write_graph`: a number for each node, and pairs to score."""
    rng, names = np.random.default_rng(0), np.arange(nodes)
    write(folder / "values.csv", {"node": names, "label": names % 10 + rng.normal(size=nodes)})
    sources, targets = rng.integers(nodes, size=(2, nodes))
    write(folder / "pairs.csv", {"source": sources, "target": targets})


def write_molecules(folder: Path, size: int, atoms: int = 25) -> None:
    """Rings, in which the odd ones have more atoms of kind 0."""
    graph, node = np.divmod(np.arange(size * atoms), atoms)
    kinds = (np.random.default_rng(0).random(len(node)) ** (1 + graph % 2) * 8).astype(int)
    write(folder / "bonds.csv", {"graph": graph, "source": node, "target": (node + 1) % atoms})
    flags = {f"x{kind}": (kinds == kind).astype(int) for kind in range(8)}
    write(folder / "atoms.csv", {"graph": graph, "node": node} | flags)
    write(folder / "toxic.csv", {"graph": np.arange(size), "label": np.arange(size) % 2})


def write_ratings(file: Path, users: int, items: int, size: int) -> None:
    """Many of a user's items are of the user's taste, one of fifty."""
    rng = np.random.default_rng(0)
    user = (rng.random(size) ** 1.5 * users).astype(int)
    item = (rng.random(size) ** 2 * (items - 50)).astype(int)
    item += (rng.random(size) < 0.4) * ((user - item) % 50)
    stars, times = rng.integers(1, 11, size) / 2, np.arange(size) + 10**9
    write(file, {"user": user, "item": item, "rating": stars, "time": times})


def write_texts(file: Path, size: int, length: int) -> list[str]:
    """Words of Zipf's law, two of which lean towards the text's class, one of five."""
    rng = np.random.default_rng(0)
    labels, words = rng.integers(5, size=size), rng.zipf(1.2, (size, length)) % 200_000
    words[:, 3:5] = words[:, 3:5] * 5 + labels[:, None]
    texts = [f"w{' w'.join(map(str, row))}" for row in words.tolist()]
    write(file, {"label": labels, "text": texts}, "\t")
    return texts
