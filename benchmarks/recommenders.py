"""The recommenders on Gowalla beside implicit's ALS, and what each part of hetero_link adds.

Times run from loaded data to test scores. Ours include choosing settings on validation, and ranking
for validation too. ALS's settings were chosen on validation beforehand, and it fits all training
pairs once. Run `make peers` first.
"""

import argparse
import json
import tempfile

import numpy as np
import pandas

import embedlab
from embedlab import pipeline
from embedlab.contracts.ratings import ITEMS
from embedlab.datasets.download import data_folder
from embedlab.loading import DataCache
from timing import peer_process

LEARNED = "model=hetero_link", "model.path_weight=0"
GOWALLA = {
    "`experiment=recommend_quick`": ["experiment=recommend_quick"],
    "`model=graph_filter`": ["model=graph_filter"],
    "`hetero_link`, the learned part alone": LEARNED,
    "`model=hetero_link`": ["model=hetero_link"],
    "`experiment=gowalla_best`": ["experiment=gowalla_best"],
}
FEW = 3  # ratings in training, at most


def measure(*overrides: str, data: object = None) -> tuple[float, float, float]:
    with tempfile.TemporaryDirectory() as folder:
        settings = *overrides, "trainer.device=cpu", f"output_dir={folder}"
        metrics = embedlab.train(*settings, data=data).metrics
    seconds = metrics["seconds"]["fit"] + metrics["seconds"]["evaluate"]
    return seconds, metrics["test"]["recall@20"]["mean"], metrics["test"]["ndcg@20"]["mean"]


def gowalla() -> None:
    def row(name: str, seconds: float, recall: float, ndcg: float) -> None:
        print(f"| {name} | {recall:.4f} | {ndcg:.4f} | {seconds:.1f} s |", flush=True)

    measure("experiment=recommend_quick", "dataset=gowalla")  # compiles the kernels
    row("`implicit`'s ALS", *json.loads(peer_process("peer_als.py", data_folder() / "gowalla")))
    for name, overrides in GOWALLA.items():
        row(name, *measure(*overrides, "dataset=gowalla"))


def rare_items() -> None:
    """ml-latest-small: the chance that a held-out rare film outranks one with as many ratings."""
    data = pipeline.load_data(["model=hetero_link"], DataCache()).data
    rng = np.random.default_rng(0)
    part = rng.choice(3, len(data.user), p=[0.8, 0.1, 0.1])
    split = np.array(["train", "val", "test"])[part]
    rows = pandas.DataFrame(
        {"user": data.user, "item": data.item, "time": data.time, "split": split}
    )
    films = pandas.DataFrame({"item": range(len(data.items)), "title": data.titles})
    genres = pandas.DataFrame(data.context.features[ITEMS], columns=data.genres)
    ratings = np.bincount(data.item[part < 2], minlength=len(data.items))
    held = np.flatnonzero((part == 2) & (ratings[data.item] <= FEW))
    plain, whole = ({"ratings": rows, "items": items} for items in (films, films.join(genres)))
    for name, overrides, given in (
        ("`model=graph_filter`", ["model=graph_filter"], whole),
        ("The learned part, without genres", LEARNED, plain),
        ("The learned part", LEARNED, whole),
        ("`model=hetero_link`", ["model=hetero_link"], whole),
    ):
        with tempfile.TemporaryDirectory() as folder:
            settings = *overrides, "dataset=ratings", f"output_dir={folder}"
            model = embedlab.train(*settings, data=given).model
        factors = model.factors(data.matrix(np.flatnonzero(part < 2)))
        assert factors.item_weights is None  # with so few users, the filter is exact
        scores = (factors.users(np.arange(len(data.users))) @ factors.items.T).numpy()
        is_unrated = data.matrix().toarray() == 0
        wins: dict[bool, list[float]] = {True: [], False: []}
        for user, item in zip(data.user[held], data.item[held], strict=True):
            others = scores[user, is_unrated[user] & (ratings == ratings[item])]
            wins[ratings[item] == 0].append((np.sign(scores[user, item] - others).mean() + 1) / 2)
        print(f"| {name} | {np.mean(wins[True]):.3f} | {np.mean(wins[False]):.3f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["gowalla", "rare_items"])
    for name in parser.parse_args().parts:
        globals()[name]()
