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
_MOST_COLOURS = 20


@dataclass(frozen=True)
class Points:
    """In order of importance: PageRank for nodes, ratings for items, frequency for words."""

    rows: np.ndarray
    names: list[str]
    vectors: np.ndarray
    sizes: np.ndarray  # from 0 to 1
    pagerank: np.ndarray | None
    groups: np.ndarray  # positions in `legend`, or -1
    legend: list[str]
    chosen: np.ndarray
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
    marked = np.array([run.row(name) for name in highlight], int)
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
    rule = f"All {len(order):,} are shown, sized by {measure}."
    if len(order) > most:
        leading = most if kind == "texts" else most // 2
        shown[order[leading:]] = False
        shown[np.random.default_rng(0).choice(order[leading:], most - leading, replace=False)] = (
            True
        )
        shown[marked] = True
        others = f", and {most - leading:,} others at random" * (most > leading)
        rule = f"Of {len(order):,}, this shows the first {leading:,} by {measure}{others}."
    rows = order[shown[order]]

    groups, legend = _groups(run, rows)
    highlighted = np.isin(rows, marked)
    return Points(
        rows=rows,
        names=[run.names[row] for row in rows],
        vectors=vectors[rows],
        sizes=importance[rows] / (importance.max() or 1),
        pagerank=None if ranks is None else ranks[rows],
        groups=groups,
        legend=legend,
        chosen=highlighted | (np.arange(len(rows)) < _LABELLED),
        highlighted=highlighted,
        rule=rule,
    )


def _groups(run: Run, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """By class or genre. Of several, the rarest among the commonest twenty tells most."""
    kind = run.record["kind"]
    if kind == "ratings" and run.classes:
        flags = run.data["features/1"][rows, : len(run.classes)] > 0
    elif kind == "texts":
        flags = np.array(run.details["word_classes"])[rows, None] == np.arange(len(run.classes))
    elif "labels" in run.data and run.output("values") is None:
        labels = run.data["labels"][rows]
        flags = labels if labels.ndim == 2 else labels[:, None] == np.arange(len(run.classes))
    else:
        return np.full(len(rows), -1), []
    counts = flags.sum(0)
    kept = np.argsort(-counts, kind="stable")[: min(_MOST_COLOURS, np.count_nonzero(counts))]
    if not len(kept):
        return np.full(len(rows), -1), []
    groups = len(kept) - 1 - flags[:, kept[::-1]].argmax(1)
    return np.where(flags[:, kept].any(1), groups, -1), [run.classes[number] for number in kept]
