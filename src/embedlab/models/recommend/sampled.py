"""A recommender's mini-batches of edges, from PyG's `LinkLoader`."""

import numpy as np
import torch
from scipy.sparse import csr_array

from embedlab.accelerate.steps import Steps, shuffled
from embedlab.contracts.model import Batches, Sampling


def link_batches(history: csr_array, sampling: Sampling) -> Batches:
    """Yields (users, message_edges, target_edges). Under torchrun, of this process's share."""
    from torch_geometric.data import Data
    from torch_geometric.loader import LinkLoader

    from embedlab.accelerate.sampler import is_keyed, sampler_named, with_key
    from embedlab.kernels.incoming import Incoming

    # One graph, of the users and then the items. Messages go from items to users.
    edges, (num_users, num_items) = history.tocoo(), history.shape
    graph = Incoming(np.pad(history.indptr, (0, num_items), "edge"), history.indices + num_users)
    sampler = sampler_named(sampling.sampler, graph, sampling.fanout[:1])
    nodes, key = Data(num_nodes=graph.size), int(torch.randint(2**62, ()))
    rows = shuffled(history.nnz, sampling.batch_size)

    def rows_of(users: np.ndarray, chosen: np.ndarray) -> csr_array:
        places = users.searchsorted(edges.row[chosen]), edges.col[chosen]
        return csr_array((edges.data[chosen], places), (len(users), num_items))

    def prepare(number: int, own: slice) -> tuple[np.ndarray, csr_array, csr_array]:
        targets = rows[number][own].numpy()
        ends = np.stack([graph.sources[targets], edges.row[targets]], dtype=np.int64)
        keyed = with_key(sampler, key + number)
        loader = LinkLoader(nodes, keyed, torch.from_numpy(ends), filter_per_worker=False)
        sampled = loader.collate_fn(torch.arange(len(targets))).edge.numpy()
        messages, users = np.setdiff1d(sampled, rows[number].numpy()), np.unique(ends[1])
        return users, rows_of(users, messages), rows_of(users, targets)

    return Steps(rows, prepare, prefetch=is_keyed(sampler)).as_batches()
