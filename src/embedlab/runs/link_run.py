"""A finished run of `task=link` on a graph."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from embedlab.errors import UserError
from embedlab.runs.answers import Answer, highest
from embedlab.runs.run import Inputs, Run, as_texts

PairScorer = Callable[[np.ndarray], np.ndarray]
_CHUNK = 2**14


class LinkRun(Run):
    def predictions(  # type: ignore[override]
        self,
        inputs: Inputs = None,
        top: int | None = None,
        pairs: Iterable[tuple[str | int, str | int]] | None = None,
    ) -> Iterator[Answer]:
        """`input`, `name` and `score` of the `top` likeliest missing links of each node, or of all.

        With `pairs`, each of those is scored instead. A higher score is a likelier link.
        """
        if pairs is None:
            rows = range(len(self.names)) if inputs is None else map(self.row, as_texts(inputs))
            for row in list(rows):
                yield from self._missing_links(row, 10 if top is None else top)
            return
        if inputs is not None or top is not None:
            raise UserError("Give either pairs, or nodes and how many links to list for each.")
        rest = iter(_rows_of(pairs))
        while chunk := [(self.row(str(u)), self.row(str(v))) for u, v in islice(rest, _CHUNK)]:
            ends = np.array(chunk)
            yield from self._answers(ends, self._scores(ends))

    def _missing_links(self, row: int, top: int) -> Iterator[Answer]:
        offsets, neighbours = self.data["offsets"], self.data["neighbours"]
        is_missing = np.ones(len(self.names), bool)
        is_missing[row] = is_missing[neighbours[offsets[row] : offsets[row + 1]]] = False
        pointing_here = np.flatnonzero(neighbours == row)  # in a directed graph, those differ
        is_missing[np.searchsorted(offsets, pointing_here, side="right") - 1] = False
        others = np.flatnonzero(is_missing)
        if len(others):
            ends = np.column_stack([np.full(len(others), row), others])
            chunks = (ends[start : start + _CHUNK] for start in range(0, len(ends), _CHUNK))
            scores = np.concatenate(list(map(self._scores, chunks)))
            best = highest(scores, top)
            yield from self._answers(ends[best], scores[best])

    def _answers(self, ends: np.ndarray, scores: np.ndarray) -> Iterator[Answer]:
        names = self.names
        for (first, second), score in zip(ends.tolist(), scores.tolist(), strict=True):
            yield {"input": names[first], "name": names[second], "score": score}

    @cached_property
    def _scores(self) -> PairScorer:
        if self.details.get("scores_pairs"):
            assert self.inference is not None
            return self.inference.pair_scorer(self)
        # A run that fitted no classifier of pairs has the plain dot product.
        vectors, weights = self._vectors, self.output("pair_weights")
        weights = np.ones(vectors.shape[1], np.float32) if weights is None else weights
        return lambda ends: (vectors[ends[:, 0]] * vectors[ends[:, 1]]) @ weights


def _rows_of(pairs: Any) -> Iterable[Any]:
    """A DataFrame gives its `source` and `target`, or else its first two columns."""
    if not hasattr(pairs, "iloc"):
        return pairs.tolist() if hasattr(pairs, "tolist") else pairs
    is_headed = {"source", "target"} <= set(pairs.columns)
    ends = pairs[["source", "target"]] if is_headed else pairs.iloc[:, :2]
    return ends.itertuples(index=False)
