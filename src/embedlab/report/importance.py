"""Which settings mattered, as far as noise between runs lets one say."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from embedlab.report import study_figures
from embedlab.report.gallery import Gallery
from embedlab.report.page import Section
from embedlab.studies.significance import LEVEL

_TITLE = "Which settings mattered"


class Noise(NamedTuple):
    """The variance that a setting's score has by chance, and its degrees of freedom."""

    variance: float
    freedom: int


def noise_of_sweep(values: Sequence[Sequence[float]]) -> Noise | None:
    """From each setting's scores. What a split or a seed adds to all settings alike is no noise."""
    sizes = np.array(list(map(len, values)))
    if sizes.max() < 2:
        return None
    residuals, freedom = [np.array(row) - np.mean(row) for row in values], (sizes - 1).sum()
    if sizes.min() == sizes.max():
        residuals, freedom = residuals - np.mean(residuals, 0), freedom - (sizes[0] - 1)
    variance = np.square(np.concatenate(residuals)).sum() / freedom
    return Noise(variance * np.mean(1 / sizes), freedom)


def noise_of_search(history: list[dict[str, Any]], metric: str, runs: int) -> Noise | None:
    """From the `history` of the winner's fresh seeds. A trial's score is a mean over `runs`."""
    by_seed: dict[int, list[float]] = {}
    for result in history:
        by_seed.setdefault(result["seed"], []).extend(result["val"][metric])
    means = [np.mean(values) for values in by_seed.values()]
    return Noise(float(np.var(means, ddof=1)) / runs, len(means) - 1) if len(means) > 1 else None


def importance_section(
    settings: Sequence[dict[str, Any]],
    scores: Sequence[float],
    noise: Noise | None,
    repeats_key: str,
    gallery: Gallery,
) -> Section:
    from scipy.stats import f as f_distribution

    if noise is None:
        note = "No setting has runs that differ, so an effect cannot be told from noise."
        return Section(_TITLE, [f"{note} For a model with randomness, add {repeats_key}=5."])
    variance = float(np.var(scores, ddof=1))
    spreads = (
        f"The scores have a standard deviation of {variance**0.5:.2g}, "
        f"and noise between runs alone gives {noise.variance**0.5:.2g}."
    )
    least = noise.variance * f_distribution.isf(LEVEL, len(scores) - 1, noise.freedom)
    if variance <= least + 1e-20:
        verdict = f"None can be shown to matter (F-test, p > {LEVEL}), so the winner may be luck."
        return Section(_TITLE, [f"{verdict} {spreads}"])
    if len(scores) < 2 * len(settings[0]):
        verdict = "The settings matter, but there are too few scores to say which."
        return Section(_TITLE, [f"{verdict} {spreads}"])
    by_chance = noise.variance / variance
    shares = {key: (1 - by_chance) * share for key, share in _shares(settings, scores).items()}
    method = "The settings' shares are a random forest's feature importances: a rough guide."
    image = gallery.embed(
        "importance", study_figures.shares(shares | {study_figures.NOISE: by_chance})
    )
    return Section(_TITLE, [f"{spreads} {method}"], images=[image])


def _shares(settings: Sequence[dict[str, Any]], scores: Sequence[float]) -> dict[str, float]:
    from sklearn.ensemble import ExtraTreesRegressor

    def ranks(key: str) -> list[int]:
        values = [str(setting[key]) for setting in settings]
        return list(map(study_figures.ordered(values)[0].index, values))

    keys = list(settings[0])
    forest = ExtraTreesRegressor(100, random_state=0)
    forest.fit(np.transpose(list(map(ranks, keys))), scores)
    return dict(zip(keys, forest.feature_importances_.tolist(), strict=True))
