"""Choosing a setting that a fitted model can change at no cost."""

from bisect import bisect_left
from collections.abc import Callable, Sequence


def climb(
    options: Sequence[float],
    first: float,
    apply: Callable[[float], object],
    score: Callable[[], float],
) -> float:
    """From `first`, go up or down the sorted options while the score rises.

    Applies the best, and gives its score.
    """

    def trial(place: int) -> float:
        apply(options[place])
        return score()

    start = best = bisect_left(options, first)
    highest = trial(start)
    for step in (1, -1):
        while 0 <= best + step < len(options) and (found := trial(best + step)) > highest:
            best, highest = best + step, found
        if best != start:
            break
    apply(options[best])
    return highest
