"""Which of a column's scores a paired test cannot tell from the best."""

import statistics
from collections.abc import Sequence

import numpy as np

Scores = dict[int, list[float]]
"""By split, in the order of the seeds. Lower is better."""

LEVEL = 0.05
CAPTION = (
    "Bold: the best measured score in a column, and any that is not significantly worse (two-sided "
    f"paired t-test, p > {LEVEL} after Holm's correction within the column). Scores are paired by "
    "split, or by seed if there is one split."
)


def tied_with_best(column: Sequence[Scores], best: int) -> tuple[set[int], set[int]]:
    """The positions that are tied with `best`, and those with too few pairs to be tested."""
    others = [place for place in range(len(column)) if place != best]
    found = {place: _p_value(column[best], column[place]) for place in others}
    tested = sorted((p, place) for place, p in found.items() if p is not None)
    while tested and tested[0][0] * len(tested) <= LEVEL:
        tested.pop(0)
    return {place for _, place in tested}, {place for place in others if found[place] is None}


def _p_value(first: Scores, second: Scores) -> float | None:
    from scipy.stats import ttest_1samp

    splits = sorted(first.keys() & second.keys())
    if len(splits) == 1:
        pairs = list(zip(first[splits[0]], second[splits[0]], strict=False))
    else:  # seeds on one split are not independent, so they count once
        pairs = [(statistics.fmean(first[s]), statistics.fmean(second[s])) for s in splits]
    differences = np.array([a - b for a, b in pairs])
    if len(differences) < 2:
        return None
    if np.ptp(differences) < 1e-12:
        return float(abs(differences[0]) < 1e-12)
    return float(ttest_1samp(differences, 0).pvalue)
