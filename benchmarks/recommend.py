"""The link predictor beside PyG's tutorial, with test AUC in brackets."""

import argparse
from functools import partial

import embedlab
import pyg_links
from pyg_links import RATES
from timing import Timed, median, ours, show


def tutorial(device: str) -> Timed:
    data = embedlab.load_data("dataset=movielens")
    del data[RATES].rating, data[RATES].time, data["movie"].titles
    del data["user"].names, data["movie"].names
    return Timed(*pyg_links.run(data, device))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device
    own = partial(ours, "auc", "model=hetero_link", f"trainer.device={device}", evaluate=False)
    theirs = median(partial(tutorial, device), 3)
    show("ml-latest-small", "PyG's tutorial", theirs, median(own, 3))
    quick = median(partial(own, "trainer.epochs=1"), 3)
    show("ml-latest-small, one epoch of ours", "PyG's tutorial", theirs, quick)
