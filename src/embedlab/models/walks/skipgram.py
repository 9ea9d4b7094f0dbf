"""DeepWalk (Perozzi et al. 2014) and node2vec (Grover and Leskovec 2016)."""

from collections.abc import Iterator
from math import ceil
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from embedlab.contracts.graph import TrainingGraph
from embedlab.contracts.model import Batches, Model, Plan, Step
from embedlab.contracts.values import Bias, Count, Fraction, Length, Positive
from embedlab.errors import UserError
from embedlab.kernels.jit import in_threads
from embedlab.kernels.memory import aligned
from embedlab.limits import require_memory
from embedlab.models.walks.kernels import skipgram
from embedlab.models.walks.kernels.walks import WalkRule
from embedlab.models.walks.walk_corpus import Batch, WalkCorpus, gpu_kernels, random_key, to_device

_BLOCK_STEPS = 8192  # the steps that a thread walks and then learns from; they stay in its cache
_BLOCKS_A_THREAD = 64  # between chances to show progress and to answer Ctrl-C
_GPU_BATCH_DRAWS = 2**25
_NODES_A_WINDOW = 8  # with more windows at once, a GPU learns from rows that are out of date


class Corpus(Protocol):
    """Rows of numbered tokens, each at most `length` long: walks, or pieces of texts."""

    @property
    def length(self) -> int: ...

    @property
    def distinct(self) -> int:
        """The number of tokens that occur."""

    def __len__(self) -> int: ...

    def batches(self, size: int) -> Iterator[Batch]: ...

    def walk(self, batch: Batch, device: torch.device) -> Any: ...

    def visits(self, device: torch.device) -> np.ndarray: ...


class SkipGramModel(Model):
    """word2vec on the rows of a corpus.

    For tokens u and v within a window of one another, and negatives n drawn by frequency^0.75, SGD
    lowers -log sigmoid(x_u . y_v) - sum_n log sigmoid(-x_u . y_n). The pairs of a window share
    their negatives, which leaves the expected gradient unchanged. The x are the embeddings.
    """

    can_resume_within_epoch = True

    def __init__(
        self,
        corpus: Corpus,
        size: int,
        dim: int,
        window: int,
        negatives: int,
        subsample: float,
        lr: float,
    ) -> None:
        super().__init__()
        width = ceil(dim / skipgram.LINE) * skipgram.LINE  # the padding starts and stays zero
        require_memory(12 * size * width, f"{size:,} vectors of {dim:,} values")
        require_memory(16 * max(corpus.length, _BLOCK_STEPS) * (negatives + 4), "A block of walks")
        self.dim, self.lr, self.subsample = dim, lr, subsample
        self.window, self.negatives = window, negatives
        self.corpus = corpus
        self.vectors, self.contexts = (
            nn.Parameter(torch.from_numpy(aligned(size, width, zeroed=True)), requires_grad=False)
            for _ in range(2)
        )

    def place(self, device: torch.device) -> None:
        """The tables are filled where they will be used: that takes less time than sending them."""
        if device.type != "cpu":
            for table in self.parameters():
                table.data = torch.zeros_like(table, device=device)
        # word2vec starts within 0.5 / dim, and spends much of a single epoch growing out of it.
        bound = 0.5 / self.dim**0.5
        self.vectors[:, : self.dim].uniform_(-bound, bound)

    def start(self, plan: Plan) -> None:
        super().start(plan)
        device, self.schedule = self.vectors.device, plan.schedule(self.lr)
        self.threads = 1 if plan.deterministic else torch.get_num_threads()
        visits = self.corpus.visits(device)
        self.sampler = skipgram.Sampler.of(visits, self.subsample, self.window, self.negatives)
        self.reach = min(self.window, self.corpus.length - 1)
        if device.type == "cuda":
            if plan.deterministic:
                raise UserError("Skip-gram repeats exactly only with trainer.device=cpu.")
            self.sampler = to_device(self.sampler, device)

    def batches(self, epoch: int) -> Batches:
        self.key, self.epoch = random_key(), epoch
        length = self.corpus.length
        # However small the corpus, the rate falls in many steps.
        fine = len(self.corpus) * self.plan.epochs // 100
        self.block = max(1, min(_BLOCK_STEPS // length, fine))
        size = self.block * _BLOCKS_A_THREAD * self.threads
        if self.vectors.is_cuda:
            size = max(1, _GPU_BATCH_DRAWS // (length * (self.negatives + 3)))
        return Batches(self.corpus.batches(size), ceil(len(self.corpus) / size))

    def step(self, batch: Batch, progress: float) -> Step:
        def rate(walks_done: int) -> float:
            """It falls within a batch too."""
            return self.schedule((self.epoch + walks_done / len(self.corpus)) / self.plan.epochs)

        device = self.vectors.device
        if device.type == "cuda":
            gpu, walks = gpu_kernels("skipgram"), self.corpus.walk(batch, device)
            windows = gpu.make_windows(walks, self.sampler, self.key + batch.number)
            rates = rate(batch.number), rate(batch.number + len(walks))
            at_once = max(1, self.corpus.distinct // _NODES_A_WINDOW)
            loss, pairs = gpu.learn(
                self.vectors, self.contexts, windows, self.reach, rates, at_once
            )
            return Step(loss / pairs.clamp_min(1), pairs)

        tables = self.vectors.numpy(), self.contexts.numpy()

        def learn_block(start: int) -> tuple[float, int]:
            block = Batch(batch.number + start, batch.starts[start : start + self.block])
            walks = self.corpus.walk(block, device)
            windows = skipgram.make_windows(walks, self.sampler, self.key + block.number)
            return skipgram.learn(*tables, windows, self.reach, rate(block.number))

        # Threads update the tables without locks (Recht et al. 2011).
        results = in_threads(learn_block, range(0, len(batch.starts), self.block), self.threads)
        loss, pairs = map(sum, zip(*results, strict=True))
        return Step(loss / max(pairs, 1), pairs)

    def embeddings(self) -> Tensor:
        """A node that no walk visited has had no context either, and gets zeros."""
        trained = self.contexts.any(1, keepdim=True)
        vectors = self.vectors[:, : self.dim]
        return vectors if trained.all() else vectors * trained


class SkipGram(SkipGramModel):
    """On random walks."""

    tasks = ("probe", "link")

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
        subsample: Fraction,
        lr: Positive,
    ) -> None:
        corpus = WalkCorpus(data, WalkRule(walk_length, p, q, self_avoiding), walks_per_node)
        super().__init__(corpus, data.size, dim, window, negatives, subsample, lr)
