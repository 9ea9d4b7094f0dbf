"""A finished run: what every kind has."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from embedlab.console import log
from embedlab.errors import UserError, suggest
from embedlab.runs import files, summary
from embedlab.runs.answers import (
    Answer,
    explained,
    highest,
    label_answers,
    target_answers,
    value_answers,
)
from embedlab.runs.export import export_vectors
from embedlab.runs.names import loose_matches
from embedlab.runs.results import SeedResult

Inputs = str | int | Iterable[str | int] | None


def as_texts(inputs: Inputs) -> Iterator[str]:
    single = isinstance(inputs, str | int | np.integer)
    return map(str, [inputs] if single else () if inputs is None else inputs)  # type: ignore[arg-type]


def _listed(answers: Iterable[Answer], as_frame: bool) -> Any:
    if not as_frame:
        return list(answers)
    import pandas

    return pandas.DataFrame(list(answers))


class NewAnswers(NamedTuple):
    """New data, as a dataset would load it, and the model's outputs for its rows."""

    data: Any
    outputs: dict[str, np.ndarray]


class Inference(Protocol):
    """What a run needs its network for, after training."""

    def answer(self, run: "Run", given: Any) -> NewAnswers: ...

    def explain(self, run: "Run", data: Any, asked: list[tuple[int, int]]) -> list[Answer]: ...

    def pair_scorer(self, run: "Run") -> Callable[[np.ndarray], np.ndarray]: ...


class Run:
    """Queries use the seed that was best on validation.

    `revive(run)` rebuilds the model, for the queries that need it.
    They run on `device`. Nodes need no model: their classes were predicted after training.
    """

    def __init__(
        self,
        folder: Path,
        revive: Callable[..., Any],
        device: str,
        inference: Inference | None = None,
    ) -> None:
        self.folder, self.revive, self.device = folder, revive, device
        self.inference = inference
        self._new: NewAnswers | None = None
        self.record = files.read_record(folder)
        if not (folder / files.METRICS).exists():
            raise UserError(f"{folder} is unfinished. Continue it with: train resume={folder}")
        self.metrics: dict[str, Any] = files.read_metrics(folder)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @cached_property
    def config(self) -> dict[str, Any]:
        return files.read_config(self.folder)

    @cached_property
    def history(self) -> list[dict[str, Any]]:
        """For each split and seed: its scores, its kept epoch, and its `history` by epoch."""
        return files.read_json(self.folder / files.HISTORY, list)

    @property
    def summary(self) -> list[str]:
        """When training stopped, and the scores beside the baseline's."""
        results = files.read_json(self.folder / files.HISTORY, list[SeedResult])
        epochs = summary.epoch_lines(results, self.config["trainer"]["epochs"])
        return [*epochs, *summary.score_lines(self.metrics), *summary.race_lines(self.race)]

    @cached_property
    def race(self) -> dict[str, Any] | None:
        """Of `model=auto`: its candidates as `rows`, best first, and the `seconds` they took."""
        path = self.folder / files.RACE
        return files.read_json(path, dict) if path.exists() else None

    @cached_property
    def model(self) -> Any:
        """The trained module, in evaluation mode. A network has nothing swapped."""
        return self.revive(self).to(self.device)

    def training_data(self) -> Any:
        """What a self-fitting model is built from, before it gets its weights back."""
        from embedlab.contracts.graph import TrainingGraph

        adjacency = files.adjacency_in(self.data, len(self.names))
        is_directed, labels = bool((adjacency != adjacency.T).nnz), self.data.get("labels")
        return TrainingGraph(adjacency, is_directed, None, labels=labels, classes=len(self.classes))

    @cached_property
    def details(self) -> dict[str, Any]:
        """What the best seed left for the report, such as its worst mistakes."""
        return files.read_json(self.folder / files.DETAILS, dict)

    @cached_property
    def weights(self) -> dict[str, np.ndarray]:
        return files.read_arrays(self.folder / files.WEIGHTS)

    @cached_property
    def data(self) -> dict[str, np.ndarray]:
        """The edges as CSR `offsets`, `neighbours` and `weights`, and the `labels`, if any."""
        return files.read_arrays(self.folder / files.DATA)

    @property
    def names(self) -> list[str]:
        """Row `i` of `embeddings` belongs to `names[i]`."""
        return self.stored_names["names"]

    @property
    def classes(self) -> list[str]:
        return self.stored_names["classes"]

    def has(self, name: str) -> bool:
        return name in self._rows

    @cached_property
    def embeddings(self) -> np.ndarray | None:
        return self.output("embeddings")

    @property
    def targets(self) -> list[str]:
        """The names of the values in an answer, if there are several."""
        return self.stored_names.get("targets", [])

    def outputs(self) -> dict[str, np.ndarray]:
        """All that was stored of the best seed, but for its vectors."""
        return files.read_arrays(self.folder / files.OUTPUTS, without="embeddings")

    def output(self, name: str) -> np.ndarray | None:
        if self._new is not None and name in self._new.outputs:
            return self._new.outputs[name]
        return files.read_arrays(self.folder / files.OUTPUTS, name).get(name)

    def on(self, data: Any) -> Self:
        """This run's model on other data: its `names`, `predict`, `similar` and so on are of that.

        `data` is what `embedlab.train` takes, or a dict with the paths of `edges` and `features`.
        """
        if self.inference is None:
            raise UserError(f"A run on {self.record['kind']} cannot predict for a new graph.")
        opened = partial(type(self), self.folder, self.revive, self.device, self.inference)
        run, own = opened(), opened()
        new = self.inference.answer(own, data)
        run._new, run.stored_names = new, own.stored_names | {"names": new.data.names}
        run.data = new.data.stored()[1]
        return run

    def predict(
        self,
        inputs: Inputs = None,
        top: int | None = None,
        as_frame: bool = False,
        data: Any = None,
        **options: Any,
    ) -> Any:
        """A list of answers, or a pandas DataFrame. See `predictions` for each kind of run."""
        self.require_options(options)
        run = self if data is None else self.on(data)
        return _listed(run.predictions(inputs, top, **options), as_frame)

    def require_options(self, names: Iterable[str], prefix: str = "") -> None:
        if foreign := set(names) - signature(self.predictions).parameters.keys():
            about = f"task={self.config['task']['name']} on {self.record['kind']} data"
            raise UserError(f"{prefix}{min(foreign)} does not apply to a run of {about}.")

    def predictions(
        self, inputs: Inputs = None, top: int | None = None, explain: bool = False
    ) -> Iterator[Answer]:
        """`input`, and `label` and `probability` or else `value`, for each node or graph, or all.

        Gives the `top` likeliest labels. By default that is one; where a node can have several,
        also every other with a probability of a half or more. `explain` adds the `neighbours` and
        the `features` that mattered most, each with its weight.
        """
        if explain and inputs is None:
            raise UserError("Name the nodes whose answers are to be explained.")
        rows = range(len(self.names)) if inputs is None else list(map(self.row, as_texts(inputs)))
        names = [self.names[row] for row in rows]
        if (values := self.output("values")) is None:
            answers, columns = self._labels(names, self._probabilities[rows], top), self.classes
        elif explain and values.shape[1] > 1:  # each target has its own reasons
            answers, columns = target_answers(names, values[rows], self.targets), self.targets
        else:
            answers, columns = value_answers(names, values[rows]), []
        if explain:
            assert self.inference is not None
            reasons = partial(self.inference.explain, self, self._new and self._new.data)
            answers = explained(answers, self.row, columns, reasons)
        yield from answers

    def similar(self, name: str | int, top: int = 10, as_frame: bool = False) -> Any:
        """`input`, `name` and `score` for the nearest neighbours, by cosine."""
        vectors, lengths, row = self._vectors, self._lengths, self.find(str(name))
        if not lengths[row]:
            raise UserError(f"{self.names[row]!r} is untrained: its vector is zero.")
        others = np.flatnonzero(lengths)
        others = others[others != row]
        scores = (vectors @ vectors[row])[others] / (lengths[others] * lengths[row])
        answers = [
            {"input": self.names[row], "name": self.names[others[at]], "score": float(scores[at])}
            for at in highest(scores.clip(-1, 1, out=scores), top)
        ]
        return _listed(answers, as_frame)

    def export(self, format: str | None = None, out: str | PathLike[str] | None = None) -> Path:
        """Write the vectors as word2vec, projector, csv, parquet or npz, and return the path."""
        if self._new is not None and not out:
            raise UserError("Name a file for these vectors. The default one is for the run's own.")
        return export_vectors(self.names, self._vectors, format, out, self.folder)

    def find(self, name: str) -> int:
        """As `row`, but a name that a person typed may be loose, if it fits only one."""
        try:
            return self.row(name)
        except UserError:
            if not (rows := loose_matches(name, self.names)):
                raise
        if len(rows) > 1:
            some = " or ".join(repr(self.names[row]) for row in rows[:6])
            raise UserError(f"{name!r} fits {len(rows):,} names. Did you mean {some}?")
        log.info(f"Taking {name!r} to mean {self.names[rows[0]]!r}")
        return rows[0]

    def row(self, name: str) -> int:
        name = name.strip()
        if name not in self._rows:
            hint = suggest(name, self.names) or f" Its names look like {self.names[0]!r}."
            raise UserError(f"This run has nothing named {name!r}.{hint}")
        return self._rows[name]

    def _labels(
        self, names: list[str], probabilities: np.ndarray, top: int | None
    ) -> Iterator[Answer]:
        multilabel = self.stored_names["multilabel"]
        return label_answers(names, probabilities, self.classes, top, multilabel)

    @property
    def _vectors(self) -> np.ndarray:
        if self.embeddings is None:
            raise UserError("This run's model has no embeddings.")
        return self.embeddings

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.sqrt(np.einsum("ij,ij->i", self._vectors, self._vectors))

    @cached_property
    def _probabilities(self) -> np.ndarray:
        probabilities = self.output("probabilities")
        if probabilities is None:
            raise UserError(
                "This run has no classes to predict: it was trained without labels. "
                "To predict links, train with task=link."
            )
        return probabilities

    @cached_property
    def stored_names(self) -> dict[str, Any]:
        return files.read_json(self.folder / files.NAMES, dict)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}
