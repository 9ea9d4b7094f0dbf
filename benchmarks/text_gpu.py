"""The text model on a GPU beside a plain torch loop, from raw IMDB reviews."""

import re
import time
from collections import Counter
from functools import partial
from itertools import pairwise

import torch
from torch.nn.functional import cross_entropy

from text import Part, parts
from timing import Timed, median, ours, show


def ngrams(text: str) -> list:
    words = re.findall(r"[\w']+|[^\w\s]", text.lower().replace("<br />", " "))
    return [*words, *pairwise(words)]


def plain_loop(train: Part, test: Part) -> tuple[Timed, Timed]:
    """With its preparation of the texts, and without."""
    torch.manual_seed(0)
    ids: dict[object, int] = {}
    layers = torch.nn.ModuleList()

    def encode(bags: list[set]) -> list[torch.Tensor]:
        return [torch.tensor([ids[gram] for gram in bag if gram in ids]) for bag in bags]

    def logits(bags: list[torch.Tensor]) -> torch.Tensor:
        offsets = torch.tensor([0, *map(len, bags[:-1])]).cumsum(0)
        return layers[1](layers[0](torch.cat(bags).cuda(), offsets.cuda()))

    started = time.perf_counter()
    grams = [set(ngrams(text)) for text in train[0]]
    frequent = (gram for gram, uses in Counter(g for bag in grams for g in bag).items() if uses > 1)
    ids.update((gram, number) for number, gram in enumerate(frequent))
    bags, labels = encode(grams), torch.tensor(train[1]).cuda()
    layers.extend([torch.nn.EmbeddingBag(len(ids), 16), torch.nn.Linear(16, 2)]).cuda()
    torch.nn.init.uniform_(layers[0].weight, -0.01, 0.01)
    optimizer = torch.optim.Adam(layers.parameters(), 0.005, fused=True)
    prepared = time.perf_counter()
    for rows in torch.cat([torch.randperm(len(bags)) for _ in range(3)]).split(128):
        optimizer.zero_grad()
        cross_entropy(logits([bags[r] for r in rows.tolist()]), labels[rows]).backward()
        optimizer.step()
    torch.cuda.synchronize()
    finished = time.perf_counter()

    guesses = logits(encode([set(ngrams(text)) for text in test[0]])).argmax(1).cpu()
    accuracy = (guesses == torch.tensor(test[1])).float().mean().item()
    return Timed(finished - started, accuracy), Timed(finished - prepared, accuracy)


if __name__ == "__main__":
    own = partial(ours, "accuracy", "model=embedding_bag", "trainer.device=cuda", evaluate=False)
    mine = median(own, 3)
    whole, loop = plain_loop(*parts())
    show("IMDB, from raw texts", "a plain torch loop", whole, mine)
    show("The same, with the peer's texts prepared for free", "a plain torch loop", loop, mine)
