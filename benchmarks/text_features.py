"""What text adds as features: TF-IDF, and a sentence encoder if one is named.

On papers, it gives the test accuracy with 20 labels a class. On MovieLens, it ranks films whose
ratings are all hidden, among one another, for each user who rated some of them.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import embedlab
from embedlab.datasets.download import data_folder
from timing import ours

SPLITS = 5


def papers(folder: Path, seed: int) -> dict[str, pd.DataFrame]:
    """20 labels a class, 500 for validation, and the rest for testing."""
    texts, groups = ((folder / name).read_text().splitlines() for name in ("data.txt", "group.txt"))
    labels = pd.DataFrame({"node": range(len(groups)), "label": [g.strip() for g in groups]})
    labels = labels[labels.label != ""].sample(frac=1, random_state=seed)
    is_training = labels.groupby("label").cumcount() < 20
    held_out = np.where((~is_training).cumsum() <= 500, "val", "test")
    return {
        "edges": pd.read_csv(folder / "graph.txt", sep="\t", names=["source", "target"]),
        "features": pd.DataFrame({"node": range(len(texts)), "abstract": texts}),
        "labels": labels.assign(split=np.where(is_training, "train", held_out)),
    }


def on_papers(folder: Path, model: str, text: list[str] | None) -> str:
    scores = []
    for seed in range(SPLITS):
        tables = {k: table for k, table in papers(folder, seed).items() if text or k != "features"}
        scores.append(100 * ours("accuracy", f"model={model}", *text or (), data=tables).quality)
    return f"{np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}"


def on_unrated_films(columns: list[str], text: list[str] | None) -> str:
    """The mean over users of the AUC."""
    ratings, films = (
        pd.read_csv(data_folder() / "ml-latest-small" / f"{name}.csv")
        for name in ("ratings", "movies")
    )
    hidden = ratings.movieId.drop_duplicates().sample(frac=0.1, random_state=0).to_numpy()
    is_hidden = ratings.movieId.isin(hidden)
    tables = {"ratings": ratings[~is_hidden], "items": films[["movieId", *columns]]}
    rated = ratings[is_hidden].groupby("userId").movieId.agg(list)
    with tempfile.TemporaryDirectory() as folder:
        settings = "model=hetero_link", "task.min_rating=null", f"output_dir={folder}"
        run = embedlab.train(*settings, *text or (), data=tables)
        answers = run.predict(rated.index, items=hidden, as_frame=True)
    scores = answers.pivot(index="input", columns="id", values="score")[list(map(str, hidden))]
    found = [roc_auc_score(np.isin(hidden, own), scores.loc[str(u)]) for u, own in rated.items()]
    return f"{100 * np.mean(found):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("papers", type=Path, help="a folder with data.txt, graph.txt and group.txt")
    parser.add_argument("--encoder", help="such as sentence-transformers/all-MiniLM-L6-v2")
    options = parser.parse_args()
    ways = {"No text": None, "TF-IDF": ["dataset.text_encoder=null"]}
    if options.encoder:
        ways[options.encoder] = [f"dataset.text_encoder={options.encoder}"]
    print("| Text | Papers, MLP | Papers, GCN | Unrated films | Unrated films, with genres |")
    for name, text in ways.items():
        cells = [on_papers(options.papers, model, text) for model in ("mlp", "gcn")]
        titles = text and [*text, "dataset.text=names"]
        cells += [on_unrated_films(columns, titles) for columns in (["title"], ["title", "genres"])]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
