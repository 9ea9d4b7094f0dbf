"""The default text model on short texts, beside a linear SVM and fastText. Run `make peers` first.

Each peer takes the best of a few settings on validation, and only that fit is timed. Where the data
has no validation file, the peers then fit all the training texts, and we still hold out a tenth.
Test accuracy, or precision@1 for tags, is in brackets. Preparing the texts is timed on all sides.
"""

import argparse
import json
import tarfile
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

from embedlab import pipeline
from embedlab.config.build import constructor
from embedlab.config.compose import compose
from embedlab.contracts.task import Task
from embedlab.contracts.texts import Texts
from embedlab.datasets.download import data_folder
from embedlab.loading import DataCache
from timing import Timed, median, ours, peer_process, show, timed

OWN = "model=embedding_bag", "trainer.device=cpu", "dataset=texts"


def datasets(folder: Path) -> Iterator[tuple[str, dict[str, Path]]]:
    samples = data_folder() / "samples"
    for name, kind in (("sst2", "binary"), ("sst5", "fine")):
        ends = {"path": "train", "val": "dev", "test": "test"}
        yield name, {key: samples / f"sst/stsa.{kind}.{end}" for key, end in ends.items()}
    yield "trec", {"path": samples / "trec/TREC.train", "test": samples / "trec/TREC.test"}
    with tarfile.open(samples / "cooking.stackexchange.tar.gz") as archive:
        lines = archive.extractfile("cooking.stackexchange.txt").readlines()
    (folder / "train").write_bytes(b"".join(lines[:12_404]))
    (folder / "test").write_bytes(b"".join(lines[12_404:]))
    yield "cooking", {"path": folder / "train", "test": folder / "test"}
    yield "rt-polarity", {"path": samples / "rt-polarity"}
    yield "waimai", {"path": samples / "waimai_10k.csv"}


def svm(data: Texts, train: np.ndarray, held: np.ndarray, c: float) -> Timed:
    vectorizer = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
    )
    model = OneVsRestClassifier(LinearSVC(C=c), n_jobs=-1) if data.multilabel else LinearSVC(C=c)
    texts, labels = np.array(data.texts, object), data.labels
    known = np.flatnonzero(labels[train].any(0)) if data.multilabel else slice(None)
    targets = labels[train][..., known]
    seconds = timed(lambda: model.fit(vectorizer.fit_transform(texts[train]), targets) and None)
    x = vectorizer.transform(texts[held])
    if data.multilabel:
        return Timed(
            seconds.seconds, labels[held, known[model.decision_function(x).argmax(1)]].mean()
        )
    return Timed(seconds.seconds, model.score(x, labels[held]))


def fasttext(data: Texts, train: np.ndarray, held: np.ndarray, settings: dict) -> Timed:
    def part(rows: np.ndarray) -> tuple[list[str], list]:
        rows = np.random.default_rng(0).permutation(rows)
        labels = [np.flatnonzero(y) if data.multilabel else y for y in data.labels[rows]]
        return [data.texts[row] for row in rows], [label.tolist() for label in labels]

    with tempfile.NamedTemporaryFile("w") as file:
        json.dump([part(train), part(held), settings], file)
        file.flush()
        seconds, _, accuracy = json.loads(peer_process("peer_fasttext.py", file.name))
    return Timed(seconds, accuracy)


def compare(name: str, files: dict[str, Path]) -> None:
    settings = [*OWN, *(f"dataset.{key}={path}" for key, path in files.items())]
    data = pipeline.load_data(settings, DataCache()).data
    train, val, test = next(
        constructor(compose(settings)["task"], "task", Task)().divide(data)
    ).parts
    final = train if "val" in files else np.append(train, val)
    metric, repeats = ("precision@1", 1) if data.multilabel else ("accuracy", 3)
    own = median(partial(ours, metric, *settings, evaluate=False), 3)
    common = {"dim": 16 if len(data.classes) < 16 else 50, "bucket": 200_000}
    rates = [(25, 1.0)] if data.multilabel else [(5, 0.5), (15, 0.2), (30, 1.0)]
    grid = [
        common | {"epoch": epochs, "lr": lr, "minn": shortest, "maxn": longest}
        for (epochs, lr), (shortest, longest) in product(rates, [(0, 0), (3, 5)])
    ]
    penalties = [0.5] if data.multilabel else [0.03, 0.1, 0.5, 1.0]
    for peer_name, peer, options in (("SVM", svm, penalties), ("fastText", fasttext, grid)):
        is_settled = len(options) == 1
        scores = [0] if is_settled else [peer(data, train, val, o).quality for o in options]
        theirs = median(partial(peer, data, final, test, options[np.argmax(scores)]), repeats)
        show(name, peer_name, theirs, own)

    # At equal quality: the least work of ours that reaches fastText's best validation score.
    for characters, epochs in product(("false", "true"), (1, 2, 4)):
        brief = f"model.characters={characters}", f"trainer.epochs={epochs}", "model.table_lr=0.5"
        if ours(metric, *settings, *brief, part="val").quality >= max(scores):
            own = median(partial(ours, metric, *settings, *brief, evaluate=False), 3)
            show(f"{name}, {' '.join(brief[:2])}", "fastText", theirs, own)
            break


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    names = parser.parse_args().names
    with tempfile.TemporaryDirectory() as scratch:
        for dataset, its_files in datasets(Path(scratch)):
            if dataset in names or not names:
                compare(dataset, its_files)
