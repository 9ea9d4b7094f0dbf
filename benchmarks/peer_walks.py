"""The peers of skip-gram: `peer_walks.py PEER GRAPH.npz SETTINGS_JSON OUT.npy` prints seconds.

Each runs first on a tiny graph, so that its compiling is not timed. Nor is loading its graph.
"""

import json
import os
import random
import sys
import time

import numpy as np
from gensim.models import Word2Vec
from scipy import sparse

WORKERS = len(os.sched_getaffinity(0))


def word2vec(walks: list, s: dict, **more: object) -> Word2Vec:
    sizes = {"vector_size": s["dim"], "window": s["window"], "negative": s["negatives"]}
    return Word2Vec(walks, sg=1, min_count=0, workers=WORKERS, **sizes, **more)


def fastnode2vec(adjacency: sparse.csr_matrix, s: dict):
    import fastnode2vec

    edges = sparse.triu(adjacency).tocoo()
    pairs = zip(map(str, edges.row), map(str, edges.col), strict=True)
    graph = fastnode2vec.Graph(pairs, False, False, number_of_edges=edges.nnz, verbose=False)

    def fit():
        shape = s["dim"], s["walk_length"], s["window"], s["p"], s["q"]
        model = fastnode2vec.Node2Vec(graph, *shape, workers=WORKERS, negative=s["negatives"])
        model.train(s["walks_per_node"], verbose=False)
        return model.wv

    return fit


def pecanpy(adjacency: sparse.csr_matrix, s: dict):
    from pecanpy import pecanpy

    first_order = s["p"] == s["q"] == 1
    graph = (pecanpy.FirstOrderUnweighted if first_order else pecanpy.SparseOTF)(
        s["p"], s["q"], WORKERS
    )
    graph.set_node_ids(list(map(str, range(adjacency.shape[0]))))
    graph.indptr, graph.indices = (
        a.astype(np.uint32) for a in (adjacency.indptr, adjacency.indices)
    )
    graph.data = adjacency.data
    steps = s["walk_length"] - 1
    return lambda: word2vec(graph.simulate_walks(s["walks_per_node"], steps), s, epochs=1).wv


def tutorial(adjacency: sparse.csr_matrix, s: dict):
    """Self-avoiding walks in networkx, and gensim."""
    import networkx

    graph = networkx.relabel_nodes(networkx.from_scipy_sparse_array(adjacency), str)

    def walk(node: str) -> list[str]:
        path = [node]
        while len(path) < s["walk_length"]:
            if not (fresh := [other for other in graph[path[-1]] if other not in path]):
                break
            path.append(random.choice(fresh))
        return path

    def fit():
        walks = [walk(node) for node in graph for _ in range(s["walks_per_node"])]
        return word2vec(walks, s, alpha=0.03, min_alpha=0.0007, seed=14, epochs=50).wv

    return fit


if __name__ == "__main__":
    name, graph_file, settings, out = sys.argv[1:]
    prepare, adjacency = globals()[name], sparse.csr_matrix(sparse.load_npz(graph_file))
    prepare(sparse.csr_matrix(1 - np.eye(4, dtype="f")), json.loads(settings))()
    fit = prepare(adjacency, json.loads(settings))
    started = time.perf_counter()
    words = fit()
    print(time.perf_counter() - started)
    np.save(out, [words[str(node)] for node in range(adjacency.shape[0])])
