"""task=rating on generated stars, beside biases and alternating least squares. Cells are test RMSE.

The peers choose their penalty and rank on validation, and are then fitted to both parts.
"""

import argparse
import tempfile

import numpy as np
import pandas
from scipy.sparse import csr_array

import embedlab
import timing  # noqa: F401  # quiets the log

SIZES = 5_000, 50_000, 500_000, 5_000_000


def generate(size: int, seed: int, rank: int = 10, taste: float = 0.6) -> pandas.DataFrame:
    """Uneven users and items, with biases, `rank` factors that add `taste` stars, and noise."""
    rng = np.random.default_rng(seed)
    users, items = int(1.5 * size**0.6), int(2 * size**0.55)
    activity, popularity = rng.lognormal(0, 0.8, users), rng.lognormal(0, 1.2, items)
    user, item = (rng.choice(len(p), 2 * size, p=p / p.sum()) for p in (activity, popularity))
    user, item = np.divmod(pandas.unique(user * items + item)[:size], items)
    strengths = np.arange(1, rank + 1) ** -0.5
    left, right = (rng.standard_normal((n, rank), np.float32) for n in (users, items))
    stars = taste * (left[user] * right[item]) @ (strengths / np.linalg.norm(strengths))
    stars += 3.5 + rng.normal(0, 0.4, users)[user] + rng.normal(0, 0.45, items)[item]
    stars = (stars + rng.normal(0, 0.7, len(user))).round().clip(1, 5)
    split = rng.choice(["train", "val", "test"], len(user), p=[0.8, 0.1, 0.1])
    return pandas.DataFrame({"user": user, "item": item, "rating": stars, "split": split})


def als(known: pandas.DataFrame, held: pandas.DataFrame, rank: int, penalty: float) -> float:
    """With biases. At rank 0 there are only those."""
    ends, mean = (known.user.to_numpy(), known.item.to_numpy()), known.rating.mean()
    sizes = [max(known[side].max(), held[side].max()) + 1 for side in ("user", "item")]
    rng = np.random.default_rng(0)
    sides = [rng.normal(0, 0.1, (size, rank + 1)) for size in sizes]  # a vector, then a bias
    stars = csr_array((known.rating - mean, ends), sizes)
    stars = stars, stars.T.tocsr()
    penalties = np.diag([penalty] * rank + [penalty if rank == 0 else 3.0])
    for own in [0, 1] * 15:
        other, matrix = sides[1 - own], stars[own]
        inputs = np.column_stack([other[:, :-1], np.ones(len(other))])
        rated = csr_array((np.ones(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape)
        grams = rated @ (inputs[:, :, None] * inputs[:, None]).reshape(len(other), -1)
        right = matrix @ inputs - rated @ (inputs * other[:, -1:])
        grams = grams.reshape(-1, rank + 1, rank + 1) + penalties
        sides[own] = np.linalg.solve(grams, right[..., None])[..., 0]
    user, item = sides[0][held.user], sides[1][held.item]
    guess = mean + (user * item)[:, :-1].sum(1) + user[:, -1] + item[:, -1]
    return float(np.sqrt(np.mean((guess.clip(1, 5) - held.rating) ** 2)))


def tuned(ratings: pandas.DataFrame, ranks: list[int]) -> float:
    train, val, test = (ratings[ratings.split == part] for part in ("train", "val", "test"))
    settings = [(rank, penalty) for rank in ranks for penalty in (2, 4, 8, 16)]
    best = min(settings, key=lambda setting: als(train, val, *setting))
    return als(pandas.concat([train, val]), test, *best)


def compare(ratings: pandas.DataFrame) -> tuple[float, ...]:
    with tempfile.TemporaryDirectory() as folder:
        settings = "model=hetero_link", "task=rating", "dataset=ratings", f"output_dir={folder}"
        run = embedlab.train(*settings, data=ratings)
        own, epochs = run.metrics["test"]["rmse"]["mean"], len(run.history[0]["history"]["loss"])
    # The data's true rank is a candidate, and with a million ratings it is the only one.
    ranks = [10] if len(ratings) >= 10**6 else [2, 5, 10]
    return tuned(ratings, [0]), tuned(ratings, ranks), own, epochs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=SIZES)
    print("| Ratings | Datasets | Biases | ALS | `hetero_link` | Ahead of both in | Its epochs |")
    for size in parser.parse_args().sizes:
        seeds = range(1, 11 if size < 10_000 else 2)  # a small test part is noisy
        rows = np.array([compare(generate(size, seed)) for seed in seeds])
        *errors, epochs = rows.mean(0)
        cells, ahead = " | ".join(f"{e:.4f}" for e in errors), (rows[:, :3].argmin(1) == 2).sum()
        print(f"| {size:,} | {len(rows)} | {cells} | {ahead} | {epochs:.0f} |", flush=True)
