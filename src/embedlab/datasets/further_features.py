"""Features that any dataset can be given: its own names as text, and another run's vectors."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from embedlab.console import log
from embedlab.contracts.graph import Graph, densify
from embedlab.contracts.ratings import ITEMS, Ratings
from embedlab.datasets.assemble import report
from embedlab.datasets.tables.features import Column, side_by_side
from embedlab.datasets.text_vectors import MOST_DENSE_WORDS, TextSettings
from embedlab.errors import UserError


def with_names_as_text(data: Any, encoder: str | None) -> Graph | Ratings:
    """After any features that it has: the nodes' names, or the items' titles."""
    if isinstance(data, Ratings):
        text = TextSettings(None, encoder, MOST_DENSE_WORDS).fit(data.titles, "The items' titles")
        own = data.context.features
        joined = side_by_side([*[own.get(ITEMS)] * (ITEMS in own), densify(text(data.titles))])
        return replace(data, context=replace(data.context, features=own | {ITEMS: joined}))
    if not isinstance(data, Graph):
        raise UserError(f"dataset.text=names applies to a graph or to ratings, not to {data.kind}.")
    return with_names(
        data,
        Column(
            "name", "names", text=TextSettings(None, encoder).fit(data.names, "The nodes' names")
        ),
    )


def with_names(graph: Graph, column: Column) -> Graph:
    assert column.text is not None
    own = [] if graph.features is None else [graph.features]
    width = own[0].shape[1] if own else 0
    columns = graph.columns.get("x") or msgspec.to_builtins(numbered_columns(width))
    return replace(
        graph,
        features=side_by_side([*own, column.text(graph.names)]),
        columns=graph.columns | {"x": [*columns, msgspec.to_builtins(column)]},
    )


def numbered_columns(width: int) -> list[Column]:
    """For features that came as a matrix."""
    return [Column(str(place), "number") for place in range(width)]


def with_vectors(data: Any, names: list[str], vectors: np.ndarray, origin: str) -> Graph:
    """In place of its own features. Rows are matched by name."""
    if not isinstance(data, Graph):
        raise UserError(f"A run's vectors can be the features of a graph, but not of {data.kind}.")
    theirs = {name: row for row, name in enumerate(names)}
    rows = np.array([theirs.get(name, -1) for name in data.names])
    if 2 * (lacking := int((rows < 0).sum())) > len(rows):
        raise UserError(
            f"{origin} has no vector for {lacking:,} of the {len(rows):,} nodes, such as "
            f"'{data.names[rows.argmin()]}'. Its names look like '{names[0]}'."
        )
    report(origin, lacking, "node", "without a vector given zeros")
    log.info(f"Features: the vectors of {origin}")
    return replace(data, features=vectors[rows] * (rows >= 0)[:, None], columns={"run": origin})
