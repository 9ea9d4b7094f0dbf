"""A bag of n-gram embeddings under a small head, after Joulin et al. 2016."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import repeat
from math import ceil, log
from typing import Any, Literal

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from embedlab.contracts.model import Batches, GradientModel, Plan, Tensors
from embedlab.contracts.texts import TrainingTexts
from embedlab.contracts.values import Count, NonNegative, Positive
from embedlab.errors import UserError
from embedlab.kernels.memory import aligned
from embedlab.limits import require_memory
from embedlab.models.text.bag_losses import Loss, as_logits, summed_loss
from embedlab.models.text.pretrained import starting_point
from embedlab.models.text.text_batches import Batch, TextBatches
from embedlab.models.text.text_features import (
    Pooling,
    TextFeatures,
    TextSettings,
    Weighted,
    words_in,
)

# Unless the batch size is given, it is chosen to keep an epoch's steps between these two.
_FEWEST_STEPS, _MOST_STEPS = 40, 400
_SMALLEST_SAFE_BATCH, _LARGEST_BATCH = 32, 2048
_NARROWEST, _WIDEST = 16, 256  # under dim=auto, which is otherwise a dimension a class
_USUAL_HINGE_SCALE = 3.0  # from margins to logits, until validation says better
_MOST_TELLING, _MOST_CLASSES_TOLD = 20, 12


class BagClassifier(GradientModel):
    """head(Σ_f weight_f · embedding_f) over a text's features f. Two classes share one output.

    With `table_lr`, the table learns by plain SGD on the rows of each batch, and the optimizer has
    only the head. Stepping an optimizer over a million rows would cost far more than the batch.
    """

    kind = "texts"
    tasks = ("classify",)
    replayable = True
    calibration: Tensor  # the scale and the shift of the logits

    def __init__(
        self,
        data: TrainingTexts,
        *,
        dim: Count | Literal["auto"],
        ngrams: Count | Literal["auto"],
        characters: bool | Literal["auto"],
        min_count: Count,
        max_vocabulary: Count | None,
        max_tokens: Count | None,
        pad: bool,
        punctuation: bool,
        distinct: bool,
        pooling: Pooling,
        smoothing: Positive,
        ratio_power: NonNegative,
        idf_power: NonNegative,
        ending: NonNegative,
        hidden: Count | None,
        bias: bool,
        table_init: NonNegative,
        head_init: Literal["glorot", "normal", "positive", "unit"],
        loss: Loss,
        reduction: Literal["mean", "sum"],
        balanced_sample: Count | None,
        batch_size: Count | None,
        lr: Positive,
        table_lr: Positive | None,
        weight_decay: NonNegative,
    ) -> None:
        super().__init__(lr, weight_decay)
        if pad and max_tokens is None:
            raise UserError("model.pad=true needs model.max_tokens, the length to pad to.")
        self.settings = TextSettings(
            ngrams,
            characters,
            min_count,
            max_vocabulary,
            max_tokens,
            pad,
            punctuation,
            distinct,
            pooling,
            smoothing,
            ratio_power,
            idf_power,
            ending,
        )
        longest, has_characters = self.settings.for_corpus(data.texts)
        per_token = 40 + 12 * longest + 300 * has_characters
        require_memory(per_token * sum(map(len, data.texts)) / 3, "The texts' n-grams")
        rows = _balanced(data, balanced_sample)
        self.labels, self.classes = data.labels[rows], data.classes
        self.texts = data.texts if balanced_sample is None else [data.texts[row] for row in rows]
        self.features, weighted = data.prepared((self.settings, balanced_sample), self._featurize)
        self.matrix = self._as_matrix(weighted)
        self.loss_name, self.reduction, self.table_lr = loss, reduction, table_lr
        self.batch_size = batch_size or _batch_size(self.matrix, table_lr, loss)
        self._cached: tuple[list[str], Batch] | None = None

        self.multilabel, self.given_dim = self.labels.ndim == 2, dim
        outputs = data.classes if data.classes > 2 or self.multilabel else 1
        dim = min(_NARROWEST * ceil(outputs / _NARROWEST), _WIDEST) if dim == "auto" else dim
        size = self.matrix.shape[1]
        touched = self.batch_size * self.matrix.nnz // max(len(rows), 1) if table_lr else size
        self.footprint = touched * dim
        self._use_table(_table(size, dim).uniform_(-table_init, table_init))
        inner = [nn.Linear(dim, hidden, bias), nn.ReLU()] if hidden else []
        self.head = nn.Sequential(*inner, nn.Linear(hidden or dim, outputs, bias))
        for layer in list(self.head)[::2]:
            _initialize(layer, head_init)
        if bias and outputs > 1 and (loss == "hinge" or self.multilabel):
            _start_below_zero(self.head[-1], loss, outputs)
        self.usual_scale = _USUAL_HINGE_SCALE if loss == "hinge" else 1.0
        self.register_buffer("calibration", torch.tensor([self.usual_scale, 0.0]))

    def _featurize(self, other_words: Sequence[str] = ()) -> tuple[TextFeatures, Weighted]:
        return TextFeatures.fit(self.settings, self.texts, self.labels, self.classes, other_words)

    def _use_table(self, table: Tensor) -> None:
        self.bag = nn.EmbeddingBag.from_pretrained(
            table, freeze=self.table_lr is not None, mode="sum", include_last_offset=True
        )

    def forward(self, batch: Batch) -> Tensor:
        return self.head(batch @ self.bag.weight)

    def start(self, plan: Plan) -> None:
        super().start(plan)
        self.training_texts = TextBatches(self.matrix, self.labels, self.device)
        if self.table_lr is not None:
            self.table_schedule = plan.schedule(self.table_lr)

    def batches(self, epoch: int) -> Batches:
        total = ceil(len(self.labels) / self.batch_size)
        progress = ((epoch + done / total) / self.plan.epochs for done in range(total))
        shuffled = self.training_texts.shuffled(self.batch_size)
        rates = map(self.table_schedule, progress) if self.table_lr else repeat(0.0)
        return Batches(
            ((*batch, rate) for batch, rate in zip(shuffled, rates, strict=False)), total
        )

    def loss(self, texts: Batch | Tensor, labels: Tensor, table_rate: float) -> Tensor:
        bags = self.training_texts.bags(texts)
        pooled = bags @ self.bag.weight
        if self.table_lr is not None:  # the table's rows are updated as their gradient arrives
            # The rate is for each text, whatever the size of the batch.
            scale = -table_rate * (len(labels) if self.reduction == "mean" else 1)
            pooled.requires_grad_().register_hook(
                lambda gradient: bags.add_to(self.bag.weight.data, gradient * scale)
            )
        loss = summed_loss(self.loss_name, self.head(pooled), labels)
        return loss / len(labels) if self.reduction == "mean" else loss

    def calibrate(self, fit: Callable[[], tuple[float, float]]) -> None:
        self.calibration[0], self.calibration[1] = self.usual_scale, 0.0
        scale, shift = fit()
        self.calibration[0], self.calibration[1] = self.usual_scale * scale, shift

    def logits(self, texts: Any = None) -> Tensor:
        if self._cached is None or self._cached[0] is not texts:  # validation asks in each epoch
            self._cached = texts, Batch.of(self._as_matrix(self.features(texts)), self.device)
        return self._as_logits(self(self._cached[1]))

    def classify(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """[texts, classes] probabilities, and whether each text has a known word."""
        bags = self.features(texts)
        logits = self._as_logits(self(Batch.of(self._as_matrix(bags), self.device)))
        probabilities = logits.sigmoid() if self.multilabel else logits.softmax(1)
        return probabilities.cpu().numpy(), self.features.have_known_words(bags)

    def _as_matrix(self, texts: Weighted) -> csr_array:
        shape = len(texts.offsets) - 1, self.features.rows
        return csr_array((texts.weights, texts.ids, texts.offsets), shape)

    def _as_logits(self, outputs: Tensor) -> Tensor:
        scale, shift = self.calibration
        return scale * as_logits(self.loss_name, outputs, self.multilabel) + shift

    def _label_scores(self, outputs: Tensor) -> Tensor:
        """For each label, the score that explanations speak of. With two classes, its log-odds."""
        if self.multilabel:
            return self.calibration[0] * outputs
        both = torch.cat([-outputs, outputs], 1) if outputs.shape[1] == 1 else outputs
        return self.calibration[0] * (both - both.mean(1, keepdim=True))

    def explain(self, text: str, label: int, top: int = 10) -> list[tuple[str, float]]:
        """The words and n-grams that move the label's score most, for it or against it.

        By gradient times input, which for a linear head is exact.
        """
        bag = self._as_matrix(self.features([text]))
        batch = Batch.of(bag, self.device)
        with torch.enable_grad():
            weights = batch.weights.clone().requires_grad_()
            score = self._label_scores(self(batch._replace(weights=weights)))[0, label]
            (gradient,) = torch.autograd.grad(score, weights)
        effects: dict[str, float] = defaultdict(float)
        names = self.features.spell_in(text, bag.indices)
        for name, effect in zip(names, (gradient * batch.weights).tolist(), strict=True):
            effects[name] += effect
        return sorted(effects.items(), key=lambda item: -abs(item[1]))[:top]

    def _telling_ngrams(self) -> list[list[tuple[str, float]]]:
        """For the largest classes, the reasonably common n-grams that add most to a text."""
        sample = self.matrix[:: max(1, self.matrix.nnz // 2_000_000), : self.features.spelt]
        counts = np.bincount(sample.indices, minlength=sample.shape[1])
        common = np.flatnonzero(counts >= np.clip(sample.shape[0] // 300, 1, 25))
        weights = self.calibration.new_tensor(sample.sum(0)[common] / counts[common])
        rows = self.bag.weight[common] * weights[:, None]
        effects = self._label_scores(self.head(rows) - self.head(rows.new_zeros(rows.shape[1])))
        sizes = self.labels.sum(0) if self.multilabel else np.bincount(self.labels)
        telling: list[list[tuple[str, float]]] = [[] for _ in range(self.classes)]
        for label in np.argsort(-sizes, kind="stable")[:_MOST_CLASSES_TOLD].tolist():
            values, places = effects[:, label].cpu().topk(min(_MOST_TELLING, len(common)))
            names = map(self.features.spell, common[places.numpy()].tolist())
            telling[label] = list(zip(names, values.tolist(), strict=True))
        return telling

    def embeddings(self) -> Tensor:
        """The words' vectors, without those of longer n-grams and of padding."""
        return self.bag.weight[: len(self.features.words)]

    def details(self) -> dict[str, Any]:
        word_classes = self._as_logits(self.head(self.embeddings())).argmax(1).tolist()
        ngrams = self._telling_ngrams()
        return {"words": self.features.words, "word_classes": word_classes, "ngrams": ngrams}

    def saved_weights(self) -> Tensors:
        vocabulary = {name: torch.from_numpy(a) for name, a in self.features.state().items()}
        return self.state_dict() | vocabulary

    def initialize_from(self, weights: Tensors) -> None:
        if "word_vectors" in weights:
            self._start_from_vectors(words_in(weights["words"].numpy()), weights["word_vectors"])
            return
        for name, array in self.features.state().items():
            if name != "features.weights" and not np.array_equal(array, weights.get(name)):  # type: ignore[arg-type]
                raise RuntimeError("its vocabulary comes from other texts or settings")
        self.load_state_dict({name: weights[name] for name in self.state_dict()})

    def _start_from_vectors(self, words: list[str], vectors: Tensor) -> None:
        """Of `model=word2vec`. Its words count even if no training text has them."""
        device, dim = self.device, vectors.shape[1]
        if self.given_dim not in ("auto", dim) or len(self.head) > 1:
            raise RuntimeError(f"word vectors need model.dim=auto or {dim}, and model.hidden=null")
        self.features, weighted = self._featurize(words)
        self.matrix, size = self._as_matrix(weighted), len(self.features.words)
        places = {word: row for row, word in enumerate(words)}
        rows = [places.get(word, -1) for word in self.features.words]
        vectors = torch.cat([vectors, vectors.new_zeros(1, dim)])[rows]
        old: Any = self.head[0]
        flags = self.labels if self.multilabel else np.eye(self.classes, dtype=bool)[self.labels]
        signs = np.where(flags[:, -old.out_features :], 1, -1).astype(np.float32)
        table = _table(self.features.rows, dim).zero_()
        self.head[0] = layer = nn.Linear(dim, old.out_features, old.bias is not None)
        table[:size], weight, bias = starting_point(vectors, self.matrix[:, :size], signs)
        layer.load_state_dict({"weight": weight, "bias": bias}, strict=False)
        self._use_table(table)
        self.to(device)

    def restore(self, weights: Tensors) -> None:
        arrays = {name: tensor.numpy() for name, tensor in weights.items()}
        self.features = TextFeatures.from_state(self.settings, arrays)
        table, first = weights["bag.weight"], self.head[0]
        if len(table) != self.features.rows:
            raise RuntimeError("the vocabulary and its table differ in length")
        self._use_table(table)
        if self.given_dim == "auto":  # it may have been that of word vectors
            self.head[0] = nn.Linear(table.shape[1], first.out_features, first.bias is not None)  # type: ignore[arg-type]
        super().restore({n: w for n, w in weights.items() if not n.startswith("features.")})
        self.requires_grad_(False)


def _table(rows: int, dim: int) -> Tensor:
    require_memory(16 * rows * dim, f"A table of {rows:,} n-grams by {dim:,} dimensions")
    return torch.from_numpy(aligned(rows, dim))


def _batch_size(texts: csr_array, table_lr: float | None, loss: Loss) -> int:
    """A batch's changes to the rows that its texts share add up, and must not overshoot."""
    size = texts.shape[0]
    largest = np.clip(size // _MOST_STEPS, 128, _LARGEST_BATCH)
    if table_lr and texts.nnz:
        sample = texts[:: 1 + size // 1000]
        overlap = np.square(sample.mean(0)).sum()  # the mean product of two texts
        curvature = 1 if loss == "hinge" else 0.1
        largest = min(largest, max(_SMALLEST_SAFE_BATCH, 1 / (curvature * table_lr * overlap)))
    return int(np.clip(size // _FEWEST_STEPS, 1, largest))


def _start_below_zero(layer: Any, loss: Loss, labels: int) -> None:
    """Each label is told from all the others, so the first answer for each is no."""
    starts = {"hinge": 2 / labels - 1, "cross_entropy": -log(labels - 1), "squared": 1 / labels}
    nn.init.constant_(layer.bias, starts[loss])


def _initialize(layer: Any, rule: str) -> None:
    match rule:
        case "glorot":
            nn.init.xavier_uniform_(layer.weight)
        case "normal":  # variance 2 / inputs
            nn.init.kaiming_normal_(layer.weight)
        case "positive":
            nn.init.uniform_(layer.weight, 0, 1)
        case "unit":  # so that `table_lr` means the same at any dimension
            nn.init.orthogonal_(layer.weight)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)


def _balanced(data: TrainingTexts, size: int | None) -> np.ndarray:
    """The rows to train on: all, or the same fixed number from each class."""
    if size is None or not data.texts:
        return np.arange(len(data.texts))
    if data.labels.ndim == 2:
        raise UserError("model.balanced_sample needs texts with one label each.")
    order = np.random.default_rng(0).permutation(len(data.texts))
    each = max(1, size // data.classes)
    return np.concatenate([order[data.labels[order] == c][:each] for c in range(data.classes)])
