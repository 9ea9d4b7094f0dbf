"""Which settings mattered, as far as noise between runs lets one say."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from embedlab.report import study_figures
from embedlab.report.gallery import Gallery
from embedlab.report.page import Section
from embedlab.studies.significance import LEVEL

_TITLE = "Which settings mattered"
_TIE = 1e-12
_SUGGESTIVE = 2  # times the variance of the noise
_ENOUGH_FREEDOM = 9  # as ten runs give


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
    return Noise(variance * np.mean(1 / sizes), freedom) if variance**0.5 > _TIE else None


def noise_of_search(history: list[dict[str, Any]], metric: str, runs: int) -> Noise | None:
    """From the `history` of the winner's fresh seeds. A trial's score is a mean over `runs`."""
    by_seed: dict[int, list[float]] = {}
    for result in history:
        by_seed.setdefault(result["seed"], []).extend(result["val"][metric])
    means = [np.mean(values) for values in by_seed.values()]
    if np.ptp(means) < _TIE:  # one seed, or a tie, which on a small validation set proves nothing
        return None
    return Noise(float(np.var(means, ddof=1)) / runs, len(means) - 1)


def no_noise(history: list[dict[str, Any]]) -> Noise | None:
    """If the seeds of a run are exact repeats, its model has no randomness."""
    outcomes = {repr((result["split"], result["history"], result["val"])) for result in history}
    splits = {result["split"] for result in history}
    return Noise(0, len(history)) if len(outcomes) == len(splits) < len(history) else None


def importance_section(
    settings: Sequence[dict[str, Any]],
    scores: Sequence[float],
    noise: Noise | None,
    repeats_key: str,
    gallery: Gallery,
) -> Section:
    if np.ptp(scores) < _TIE:
        return Section(_TITLE, ["None did: all the scores are equal."])
    more_runs = f"To find out, repeat the command with {repeats_key}=10."
    if noise is None:
        note = (
            "There are no repeated runs whose scores differ, so effects cannot be told from noise."
        )
        return Section(_TITLE, [f"{note} {more_runs}"])
    variance = float(np.var(scores, ddof=1))
    spreads = f"The scores have a standard deviation of {variance**0.5:.2g}, " + (
        f"and noise between runs alone gives {noise.variance**0.5:.2g}."
        if noise.variance
        else "and the model has no randomness."
    )
    is_significant = variance > noise.variance * _f_limit(len(scores) - 1, noise.freedom)
    is_suggestive = variance > _SUGGESTIVE * noise.variance and noise.freedom < _ENOUGH_FREEDOM
    if not is_significant and not is_suggestive:
        verdict = "None can be shown to matter, so the winner may be luck."
    elif not is_significant:
        verdict = (
            "That suggests that the settings matter, but the noise was measured on too few runs "
            f"to be sure (F-test, p > {LEVEL}). {more_runs}"
        )
    elif len(scores) < 2 * len(settings[0]):
        verdict = "So the settings matter, but there are too few scores to say which."
    else:
        by_chance = noise.variance / variance
        shares = {key: (1 - by_chance) * part for key, part in _shares(settings, scores).items()}
        figure = study_figures.shares(shares | {study_figures.NOISE: by_chance})
        method = "The settings' shares are a random forest's feature importances: a rough guide."
        images = [gallery.embed("importance", figure)]
        return Section(_TITLE, [f"{spreads} {method}"], images=images)
    return Section(_TITLE, [f"{spreads} {verdict}"])


def _f_limit(freedom: int, freedom_of_noise: int) -> float:
    from scipy.stats import f

    return f.isf(LEVEL, freedom, freedom_of_noise)


def _shares(settings: Sequence[dict[str, Any]], scores: Sequence[float]) -> dict[str, float]:
    from sklearn.ensemble import ExtraTreesRegressor

    def ranks(key: str) -> list[int]:
        values = [str(setting[key]) for setting in settings]
        return list(map(study_figures.ordered(values)[0].index, values))

    keys = list(settings[0])
    forest = ExtraTreesRegressor(100, random_state=0)
    forest.fit(np.transpose(list(map(ranks, keys))), scores)
    return dict(zip(keys, forest.feature_importances_.tolist(), strict=True))
