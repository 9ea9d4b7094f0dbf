"""Text classification beside fastText and scikit-learn, from raw texts. Run `make peers` first.

Test accuracy is in brackets.
"""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

import embedlab
import tables
from embedlab import pipeline
from embedlab.config.build import constructor
from embedlab.config.compose import compose
from embedlab.contracts.task import Task
from embedlab.loading import DataCache
from timing import (
    HERE,
    PEERS_PYTHON,
    Timed,
    median,
    ours,
    peer_process,
    process,
    script,
    show,
    timed,
)

Part = tuple[list[str], list[int]]
OWN = "model=embedding_bag", "trainer.device=cpu"


def parts(*overrides: str, held_out: str = "test") -> tuple[Part, Part]:
    """Our own training and held-out texts, shuffled."""
    data = pipeline.load_data([*OWN, *overrides], DataCache()).data
    split = next(constructor(compose([*OWN, *overrides])["task"], "task", Task)().divide(data))
    train, test = map(
        np.random.default_rng(0).permutation, (split.parts.train, getattr(split.parts, held_out))
    )
    return tuple(
        ([data.texts[r] for r in rows], data.labels[rows].tolist()) for rows in (train, test)
    )


def fasttext(train: Part, test: Part, epochs: int = 5) -> tuple[Timed, Timed]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "texts.json").write_text(json.dumps([train, test, {"epoch": epochs}]))
        fit, predict, accuracy = json.loads(
            peer_process("peer_fasttext.py", f"{folder}/texts.json")
        )
    return Timed(fit, accuracy), Timed(predict)


def to_equal_accuracy(work: str, *data: str) -> tuple[Timed, Timed]:
    """fastText gets the fewest epochs that come within 0.002 of its best validation accuracy, and
    we get the fewest that do. Gives fastText's times to fit and to predict."""
    train, val = parts(*data, held_out="val")
    accuracies = {epochs: fasttext(train, val, epochs)[0].quality for epochs in (1, 2, 3, 5, 8)}
    wanted = max(accuracies.values()) - 0.002
    theirs = min(epochs for epochs, accuracy in accuracies.items() if accuracy >= wanted)
    for epochs in (1, 2, 3, 5):
        settings = *OWN, f"trainer.epochs={epochs}"
        if ours("accuracy", *settings, *data, part="val").quality >= wanted:
            break
    test, work = parts(*data)[1], f"{work}: {theirs} epochs of theirs, {epochs} of ours"
    fit, predict = sorted(fasttext(train, test, theirs) for _ in range(3))[1]
    show(
        work,
        "fastText",
        fit,
        median(partial(ours, "accuracy", *settings, *data, evaluate=False), 3),
    )

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "texts.json").write_text(json.dumps([train, test, {"epoch": theirs}]))
        rows = (("train", train), ("val", val), ("test", test))
        records = [
            {"text": text, "label": label, "split": name}
            for name, part in rows
            for text, label in zip(*part, strict=True)
        ]
        pandas.DataFrame(records).to_csv(f"{folder}/texts.csv", index=False)
        command = HERE / "peer_fasttext.py", f"{folder}/texts.json"
        whole = median(partial(process, *command, python=PEERS_PYTHON), 3)
        files = "dataset=texts", f"dataset.path={folder}/texts.csv"
        own = median(partial(process, script("train"), *settings, *files), 3)
    show("The same as a whole process, from a file to a test score", "fastText", whole, own)
    return fit, predict


def naive_bayes_regression(train: Part, test: Part) -> Timed:
    vectorizer = CountVectorizer(ngram_range=(1, 3), binary=True, token_pattern=r"\w+|[^\w\s]")
    model, labels, ratios = (
        LogisticRegression(solver="liblinear", dual=True),
        np.array(train[1]),
        [],
    )

    def fit() -> None:
        x = vectorizer.fit_transform(train[0])
        good, bad = (1 + np.asarray(x[labels == label].sum(0)) for label in (1, 0))
        ratios.append(np.log(good / good.sum() / (bad / bad.sum())))
        model.fit(x.multiply(ratios[0]).tocsr(), labels)

    seconds = timed(fit).seconds
    return Timed(seconds, model.score(vectorizer.transform(test[0]).multiply(ratios[0]), test[1]))


def imdb() -> None:
    train, test = parts("task.val=0")
    fit, predict = to_equal_accuracy("IMDB")
    default = median(partial(ours, "accuracy", *OWN, evaluate=False), 3)
    show("IMDB, our default run", "fastText at its best", fit, default)
    with tempfile.TemporaryDirectory() as folder:
        embedlab.train(*OWN, f"output_dir={folder}")
        own = median(lambda: timed(lambda: embedlab.load(folder).predict(test[0]) and None), 3)
    show("Predicting 25,000 reviews", "fastText", predict, own)
    best = partial(ours, "accuracy", "experiment=imdb_best", "trainer.device=cpu", evaluate=False)
    show("IMDB, imdb_best", "scikit-learn", naive_bayes_regression(train, test), median(best, 3))


def million() -> None:
    with tempfile.NamedTemporaryFile(suffix=".tsv") as file:
        tables.write_texts(Path(file.name), 10**6, length=12)
        to_equal_accuracy("A million short texts", "dataset=texts", f"dataset.path={file.name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["imdb", "million"])
    for part in parser.parse_args().parts:
        globals()[part]()
