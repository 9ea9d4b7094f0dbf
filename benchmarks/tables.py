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
