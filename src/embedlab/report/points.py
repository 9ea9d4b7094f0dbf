"""Which vectors a map shows, and what is known of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from embedlab.runs import files
from embedlab.runs.run import Run

MOST_POINTS = 10_000
MOST_WORDS = 3_000
_LABELLED = 30
_NOUNS = {"graph": "nodes", "graphs": "graphs", "ratings": "items", "texts": "words"}


@dataclass(frozen=True)
class Points:
    """In order of importance: PageRank for nodes, ratings for items, frequency for words."""

    rows: np.ndarray
    names: list[str]
    vectors: np.ndarray
    sizes: np.ndarray  # from 0 to 1
    pagerank: np.ndarray | None
    chosen: np.ndarray  # labelled in the figures
    highlighted: np.ndarray
    rule: str


def adjacency_of(run: Run) -> csr_array:
    return files.adjacency_in(run.data, len(run.names))


def pagerank(adjacency: csr_array, damping: float = 0.85) -> np.ndarray:
    """By edge weights. A node without edges out gives its share to all."""
    size, totals = adjacency.shape[0], adjacency.sum(1, dtype=np.float64)
    step = csr_array(diags_array(damping / np.where(totals > 0, totals, 1)) @ adjacency).T
    ranks = np.full(size, 1 / size)
    for _ in range(200):
        moved = step @ ranks
        ranks, before = moved + (1 - moved.sum()) / size, ranks
        if np.abs(ranks - before).sum() < 1e-8:
            break
    return ranks


def choose_points(run: Run, highlight: Sequence[str]) -> Points | None:
    vectors, kind = run.embeddings, run.record["kind"]
    if vectors is None or len(vectors) < 3:
        return None
    marked = np.array([run.find(name) for name in highlight], int)
    ranks = pagerank(adjacency_of(run)) if kind == "graph" else None
    if ranks is not None:
        importance, measure = ranks, "PageRank"
    elif kind == "ratings":
        importance = np.bincount(run.data["neighbours"], minlength=len(vectors)).astype(float)
        measure = "number of ratings"
    elif kind == "graphs":
        importance, measure = run.data["sizes"].astype(float), "number of nodes"
    else:  # the vocabulary is sorted by frequency
        importance, measure = 1 / np.arange(1.0, len(vectors) + 1) ** 0.5, "frequency"

    order = np.argsort(-importance, kind="stable")
    most = MOST_WORDS if kind == "texts" else MOST_POINTS
    shown = np.ones(len(order), bool)
    noun = _NOUNS[kind]
    rule = f"Each dot is the embedding of one of the {len(order):,} {noun}, sized by {measure}."
    if len(order) > most:
        leading = most if kind == "texts" else most // 2
        shown[order[leading:]] = False
        shown[np.random.default_rng(0).choice(order[leading:], most - leading, replace=False)] = (
            True
        )
        shown[marked] = True
        others = f", and {most - leading:,} others at random" * (most > leading)
        rule += f" The map shows the first {leading:,} by {measure}{others}."
    rows = order[shown[order]]

    highlighted = np.isin(rows, marked)
    return Points(
        rows=rows,
        names=[run.names[row] for row in rows],
        vectors=vectors[rows],
        sizes=importance[rows] / (importance.max() or 1),
        pagerank=None if ranks is None else ranks[rows],
        chosen=highlighted | (np.arange(len(rows)) < _LABELLED),
        highlighted=highlighted,
        rule=rule,
    )
