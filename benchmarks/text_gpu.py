"""The text model on a GPU beside a plain torch loop, from raw IMDB reviews."""

import re
from collections import Counter
from functools import partial
from itertools import pairwise

import torch

from text import Part, parts
from timing import Timed, median, ours, show, timed


def ngrams(text: str) -> list:
    words = re.findall(r"[\w']+|[^\w\s]", text.lower().replace("<br />", " "))
    return [*words, *pairwise(words)]


def plain_loop(train: Part, test: Part) -> Timed:
    torch.manual_seed(0)
    ids: dict[object, int] = {}
    layers = torch.nn.ModuleList()

    def encode(bags: list[set]) -> list[torch.Tensor]:
        return [torch.tensor([ids[gram] for gram in bag if gram in ids]) for bag in bags]

    def logits(bags: list[torch.Tensor]) -> torch.Tensor:
        offsets = torch.tensor([0, *map(len, bags[:-1])]).cumsum(0)
        return layers[1](layers[0](torch.cat(bags).cuda(), offsets.cuda()))

    def fit() -> None:
        grams = [set(ngrams(text)) for text in train[0]]
        frequent = (
            gram for gram, uses in Counter(g for bag in grams for g in bag).items() if uses > 1
        )
        ids.update((gram, number) for number, gram in enumerate(frequent))
        bags, labels = encode(grams), torch.tensor(train[1]).cuda()
        layers.extend([torch.nn.EmbeddingBag(len(ids), 16), torch.nn.Linear(16, 2)]).cuda()
        torch.nn.init.uniform_(layers[0].weight, -0.01, 0.01)
        optimizer = torch.optim.Adam(layers.parameters(), 0.005, fused=True)
        for rows in torch.cat([torch.randperm(len(bags)) for _ in range(3)]).split(128):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(
                logits([bags[r] for r in rows]), labels[rows]
            ).backward()
            optimizer.step()
        torch.cuda.synchronize()

    seconds = timed(fit).seconds
    guesses = logits(encode([set(ngrams(text)) for text in test[0]])).argmax(1).cpu()
    return Timed(seconds, (guesses == torch.tensor(test[1])).float().mean().item())


if __name__ == "__main__":
    own = partial(ours, "accuracy", "model=embedding_bag", "trainer.device=cuda", evaluate=False)
    show("IMDB", "a plain torch loop", plain_loop(*parts()), median(own, 3))
