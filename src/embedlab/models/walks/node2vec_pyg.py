"""PyG's node2vec, with its loss and its single table, on our walks."""

from math import ceil

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import Node2Vec

from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.model import Batches, GradientModel
from embedlab.contracts.values import Bias, Count, Length, Positive
from embedlab.kernels.transfer import upload
from embedlab.limits import require_memory
from embedlab.models.walks.kernels.walks import END, WalkRule
from embedlab.models.walks.walk_corpus import Batch, WalkCorpus, random_key


class PygNode2Vec(Node2Vec, GradientModel):
    """`Node2Vec.__init__` demands pyg-lib, so this sets the attributes that its methods read."""

    tasks = ("probe", "link")
    can_resume_within_epoch = True

    def __init__(
        self,
        data: TrainingGraph,
        *,
        dim: Count,
        walk_length: Length,
        walks_per_node: Count,
        p: Bias,
        q: Bias,
        self_avoiding: bool,
        window: Count,
        negatives: Count,
        batch_size: Count,
        lr: Positive,
    ) -> None:
        GradientModel.__init__(self, lr, weight_decay=0)
        gathered = batch_size * walk_length * min(window + 1, walk_length) * (1 + negatives)
        require_memory(16 * dim * (data.size + gathered), "The vectors and one batch of windows")
        self.corpus = WalkCorpus(data, WalkRule(walk_length, p, q, self_avoiding), walks_per_node)
        self.batch_size = batch_size
        self.EPS, self.num_nodes, self.embedding_dim = 1e-15, data.size, dim
        self.walk_length = walk_length - 1  # PyG counts steps
        self.walks_per_node = 1  # the corpus does the repeating
        self.context_size = min(window + 1, walk_length)
        self.num_negative_samples = negatives
        # A sparse gradient holds a row for each use, so it pays only on a much larger table.
        self.sparse_gradients = data.size > gathered
        self.embedding = nn.Embedding(data.size, dim, sparse=self.sparse_gradients)
        nn.init.normal_(self.embedding.weight, std=dim**-0.5)

    def batches(self, epoch: int) -> Batches:
        self.corpus.key = random_key()  # PyG walks anew in each epoch
        starts = (torch.from_numpy(b.starts).long() for b in self.corpus.batches(self.batch_size))
        samples = (
            (self.pos_sample(nodes), Node2Vec.neg_sample(self, upload(nodes, self.device)))
            for nodes in starts
        )
        return Batches(samples, ceil(len(self.corpus) / self.batch_size))

    def pos_sample(self, batch: Tensor) -> Tensor:
        """Rows of a node and those that follow it. So few walks are quickest on the host."""
        starts = batch.numpy().astype(np.int32)
        walks = torch.from_numpy(self.corpus.walk(Batch(random_key(), starts), batch.device)).long()
        if (walks[:, -1] != END).all():
            return upload(walks, self.device).unfold(1, self.context_size, 1).flatten(0, 1)
        # The loss is a mean over pairs, so short walks can go in as pairs, without their padding.
        gaps = range(1, self.context_size)
        pairs = torch.cat([torch.stack([walks[:, :-g], walks[:, g:]], 2) for g in gaps], 1)
        return upload(pairs[pairs[..., 1] != END], self.device)

    def embeddings(self) -> Tensor:
        reachable = torch.as_tensor(self.corpus.reachable, device=self.device)
        return self.embedding.weight * reachable[:, None]
