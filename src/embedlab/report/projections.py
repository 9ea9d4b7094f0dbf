"""PCA and t-SNE of a map's points. Results are kept in the run folder."""

import hashlib
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from embedlab import limits
from embedlab.console import progress_bar
from embedlab.errors import UserError
from embedlab.report.points import Points
from embedlab.runs import files

TITLES = {"tsne_2d": "t-SNE", "pca_2d": "PCA", "tsne_3d": "t-SNE, 3D", "pca_3d": "PCA, 3D"}
_CACHE = "projections.safetensors"
_PERPLEXITY = 30
_EXAGGERATED, _STEPS = 150, 350


def nearest(vectors: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `top` nearest others by cosine, and those cosines."""
    unit = unit_length(vectors)
    found, cosines = [], []
    for start in range(0, len(unit), 512):
        scores = unit[start : start + 512] @ unit.T
        np.fill_diagonal(scores[:, start:], -np.inf)
        best = np.argpartition(scores, -top, axis=1)[:, -top:]
        order = np.argsort(-np.take_along_axis(scores, best, 1), axis=1)
        found.append(np.take_along_axis(best, order, 1))
        cosines.append(np.take_along_axis(scores, found[-1], 1))
    return np.concatenate(found), np.concatenate(cosines)


def pca(vectors: np.ndarray) -> np.ndarray:
    """Three components of the directions, since a few long vectors would squash all the rest."""
    centred = unit_length(vectors).astype(float)
    centred -= centred.mean(0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :3]
    return np.pad(centred @ axes, ((0, 0), (0, 3 - axes.shape[1])))


def tsne(vectors: np.ndarray, dimensions: int) -> np.ndarray:
    """On cosine neighbours, as `similar` finds them."""
    perplexity = min(_PERPLEXITY, (len(vectors) - 1) / 3)
    start = pca(vectors)[:, :dimensions]
    start = start / (start[:, 0].std() or 1) + np.random.default_rng(0).normal(0, 0.01, start.shape)
    # openTSNE is faster on large maps, but has no wheels for ARM Linux.
    arrange = _open_tsne if find_spec("openTSNE") else _sklearn_tsne
    return arrange(vectors, 1e-4 * start, perplexity)


def _sklearn_tsne(vectors: np.ndarray, start: np.ndarray, perplexity: float) -> np.ndarray:
    from sklearn.manifold import TSNE

    size, dimensions = start.shape
    rate = size / 48  # its own rule, without the floor of 50 that scatters a small map
    steps = _EXAGGERATED + _STEPS
    layout = TSNE(dimensions, perplexity=perplexity, learning_rate=rate, init=start, max_iter=steps)
    return layout.fit_transform(unit_length(vectors))


def _open_tsne(vectors: np.ndarray, start: np.ndarray, perplexity: float) -> np.ndarray:
    from openTSNE import TSNEEmbedding, affinity, nearest_neighbors

    size, dimensions = start.shape
    neighbours, cosines = nearest(vectors, min(3 * _PERPLEXITY, size - 1))
    index = nearest_neighbors.PrecomputedNeighbors(
        neighbours, (1 - cosines).clip(0).astype(float) ** 0.5
    )
    affinities = affinity.PerplexityBasedNN(perplexity=perplexity, knn_index=index)
    method = "fft" if dimensions == 2 and size > 5000 else "bh"  # whichever is faster
    layout = TSNEEmbedding(
        start, affinities, negative_gradient_method=method, n_jobs=limits.cores()
    )
    with progress_bar(total=_EXAGGERATED + _STEPS, desc=f"t-SNE in {dimensions}D") as bar:
        for steps, exaggeration in ((_EXAGGERATED, 12), (_STEPS, None)):
            for _ in range(steps // 25):  # in stretches, since its callbacks compute the whole loss
                layout.optimize(25, exaggeration=exaggeration, momentum=0.8, inplace=True)
                bar.update(25)
    return np.array(layout)


def project(points: Points, folder: Path, with_tsne_3d: bool) -> dict[str, np.ndarray]:
    """Every view that is asked for or already kept, each also written as a CSV file."""
    key = hashlib.sha256(np.ascontiguousarray(points.vectors).data).hexdigest()[:16]
    kept = {}
    with suppress(UserError):  # missing or damaged: it is made again
        kept = files.read_arrays(folder / _CACHE, *(f"{view}/{key}" for view in TITLES))
    for view, dimensions in [("tsne_2d", 2)] + [("tsne_3d", 3)] * with_tsne_3d:
        if f"{view}/{key}" not in kept:
            kept[f"{view}/{key}"] = tsne(points.vectors, dimensions)
            files.write_arrays(folder / _CACHE, kept)
    components = pca(points.vectors)
    views = {name.partition("/")[0]: array for name, array in kept.items()}
    views |= {"pca_2d": components[:, :2], "pca_3d": components}

    ranks = [None] * len(points.names) if points.pagerank is None else points.pagerank.tolist()
    for view, places in views.items():
        header = [*"XYZ"[: places.shape[1]], "item", "pagerank", "chosen"]
        columns = *places.T.tolist(), points.names, ranks, points.chosen.tolist()
        files.write_csv(folder / f"{view}.csv", [header, *zip(*columns, strict=True)])
    return {view: views[view] for view in TITLES if view in views}


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-20)
