"""Scoring embeddings that were learned without labels, by a linear classifier on top."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from embedlab.console import log
from embedlab.contracts.data import UNLABELLED, Partition, digest
from embedlab.contracts.graph import Graph
from embedlab.contracts.metric import Metric
from embedlab.contracts.model import Model
from embedlab.contracts.results import Baseline, Evaluation, Series
from embedlab.contracts.task import Split, Task
from embedlab.contracts.texts import Texts, TrainingTexts
from embedlab.errors import UserError
from embedlab.tasks.labels import commonest_labels, require_classes
from embedlab.tasks.metrics import append, as_many_as_true, compute, effective_size, label_metrics
from embedlab.tasks.mistakes import describe_mistakes
from embedlab.tasks.splits import NodeSplitter

_MOST_TRAINING_NODES = 100_000  # a linear classifier gains nothing from more
_ALL_EDGES = "edges train; task=link would hold some out"


@dataclass(frozen=True, kw_only=True)
class Probe(NodeSplitter, Task):
    """The embedding sees no labels, so one model serves all of `splits`."""

    check_labels: bool

    def divide(self, graph: Graph | Texts) -> Iterator[Split]:
        split = TextProbeSplit if isinstance(graph, Texts) else ProbeSplit
        if len(graph.classes) < 2:
            rest = "texts train" if split is TextProbeSplit else _ALL_EDGES
            log.info(f"Split: none. Without labels, all {rest}")
            yield split(graph, [], {})
            return
        require_classes(graph, self.check_labels)
        splitter = self
        if graph.multilabel and isinstance(graph, Graph):
            log.info(
                "F1 follows the DeepWalk paper: each node is told how many labels it has. "
                "predict is not, so it earns less"
            )
            if not graph.partition and (self.train, self.val) == (None, None):
                splitter = self if self.split == "folds" else replace(self, train=0.5, val=0)
        yield split(graph, list(splitter.partitions(graph)), self.metrics)


class ProbeSplit(Split):
    def __init__(self, graph: Any, partitions: list[Partition], metrics: dict[str, Metric]) -> None:
        self.graph, self.partitions = graph, partitions
        self.train = self.training_data()
        every_part = [rows for parts in partitions for rows in parts]
        self.fingerprint, self.metrics = digest(every_part), metrics
        if partitions:
            self.labels = torch.tensor(graph.labels)
            labels = [self.labels[rows] for rows in every_part]
            self.metrics = label_metrics(labels, len(graph.classes), as_many_as_true) | metrics
        self.styles = {name: metric.style for name, metric in self.metrics.items()}

    def training_data(self) -> Any:
        return self.graph.for_training()

    def vectors(self, model: Model) -> np.ndarray:
        """Of the labelled rows and the others."""
        return embeddings_of(model).cpu().numpy()[: len(self.graph.names)]

    def answers(self, logits: torch.Tensor, test: np.ndarray, evaluation: Evaluation) -> None:
        """Store what `predict` and the report need."""
        graph, probabilities = self.graph, logits.sigmoid().clamp_min(1e-30).numpy()
        if not graph.multilabel:
            probabilities /= probabilities.sum(1, keepdims=True)
        evaluation.outputs["probabilities"] = probabilities
        mistakes = describe_mistakes(probabilities[test], graph.labels, test, graph.names)
        evaluation.details.update(mistakes)

    def discard_test(self) -> None:
        self.partitions = [parts.without_test() for parts in self.partitions]

    def evaluate(self, model: Model) -> Evaluation:
        evaluation, graph = Evaluation({}, {}), self.graph
        if graph.labels is None or not self.partitions:
            return evaluation
        vectors = self.vectors(model)
        for train, val, test in self.partitions:
            logits = torch.from_numpy(one_vs_rest(vectors, graph.labels, train, len(graph.classes)))
            self._score(evaluation.val, logits[val], val)
            self._score(evaluation.test, logits[test], test)
            if not evaluation.outputs:
                self.answers(logits, test, evaluation)
        return evaluation

    def baseline(self) -> Baseline | None:
        if not self.partitions:
            return None
        scores: Series = {}
        name, logits = commonest_labels(self.graph)
        for _, _, test in self.partitions:
            self._score(scores, logits.expand(len(test), -1), test)
        if not scores:
            return None
        return Baseline(name, scores, effective_size(next(iter(scores)), self.labels[test]))

    def _score(self, series: Series, logits: torch.Tensor, nodes: np.ndarray) -> None:
        if len(nodes):
            append(series, compute(self.metrics, logits, self.labels[nodes]))


class TextProbeSplit(ProbeSplit):
    """Words are learned from all texts but the data's own test part. A text is their mean."""

    def training_data(self) -> TrainingTexts:
        data, own = self.graph, self.graph.partition
        rows = np.delete(np.arange(len(data.texts)), own.test if own else [])
        texts = [*(data.texts[row] for row in rows.tolist()), *data.unlabelled]
        return TrainingTexts(texts, np.full(len(texts), UNLABELLED), 0)

    def vectors(self, model: Model) -> np.ndarray:
        return model.embed_texts(self.graph.texts).cpu().numpy()

    def answers(self, logits: torch.Tensor, test: np.ndarray, evaluation: Evaluation) -> None:
        """The classifier only measures the vectors, and is not kept."""


def embeddings_of(model: Model) -> torch.Tensor:
    vectors = model.embeddings()
    if vectors is None:
        raise UserError(f"{type(model).__name__} has no embeddings for this task to score.")
    return vectors.detach()


def one_vs_rest(
    vectors: np.ndarray, labels: np.ndarray, train: np.ndarray, classes: int
) -> np.ndarray:
    """[nodes, classes] logits from a logistic regression for each class, at C = 1.

    The papers use liblinear, which penalises the intercept as the weight of a constant feature.
    """
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    if len(train) > _MOST_TRAINING_NODES:
        train = np.random.default_rng(0).choice(train, _MOST_TRAINING_NODES, replace=False)
    known, inputs = labels[train], np.column_stack([vectors[train], np.ones(len(train))])

    def fit(label: int) -> np.ndarray:
        wanted = known[:, label] if labels.ndim == 2 else known == label
        if wanted.all() or not wanted.any():
            return np.append(np.zeros(vectors.shape[1]), 30 if wanted.any() else -30)
        classifier = LogisticRegression(solver="newton-cg", fit_intercept=False, tol=1e-6)
        return classifier.fit(inputs, wanted).coef_[0]

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(torch.get_num_threads()) as pool:
        weights = np.stack(list(pool.map(fit, range(classes))), 1).astype(np.float32)
    return vectors @ weights[:-1] + weights[-1]
