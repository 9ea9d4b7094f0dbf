"""A bag of n-gram embeddings under a small head, after Joulin et al. 2016."""

from collections.abc import Callable, Sequence
from itertools import repeat
from math import ceil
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
from embedlab.models.text.bag_reasons import ngrams_that_count, telling_ngrams
from embedlab.models.text.bag_setup import (
    balanced_rows,
    initialize,
    safe_batch_size,
    start_below_zero,
)
from embedlab.models.text.pretrained import starting_point
from embedlab.models.text.text_batches import Batch, TextBatches
from embedlab.models.text.text_features import (
    Pooling,
    TextFeatures,
    TextSettings,
    Weighted,
    words_in,
)

_NARROWEST, _WIDEST = 16, 256  # under dim=auto, which is otherwise a dimension a class
_USUAL_HINGE_SCALE = 3.0  # from margins to logits, until validation says better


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
        rows = balanced_rows(data, balanced_sample)
        self.labels, self.classes = data.labels[rows], data.classes
        self.texts = data.texts if balanced_sample is None else [data.texts[row] for row in rows]
        self.features, weighted = data.prepared((self.settings, balanced_sample), self._featurize)
        self.matrix = self.as_matrix(weighted)
        self.loss_name, self.reduction, self.table_lr = loss, reduction, table_lr
        self.batch_size = batch_size or safe_batch_size(self.matrix, table_lr, loss)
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
            initialize(layer, head_init)
        if bias and outputs > 1 and (loss == "hinge" or self.multilabel):
            start_below_zero(self.head[-1], loss, outputs)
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
            self._cached = texts, Batch.of(self.as_matrix(self.features(texts)), self.device)
        return self._as_logits(self(self._cached[1]))

    def classify(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """[texts, classes] probabilities, and whether each text has a known word."""
        bags = self.features(texts)
        logits = self._as_logits(self(Batch.of(self.as_matrix(bags), self.device)))
        probabilities = logits.sigmoid() if self.multilabel else logits.softmax(1)
        return probabilities.cpu().numpy(), self.features.have_known_words(bags)

    def as_matrix(self, texts: Weighted) -> csr_array:
        shape = len(texts.offsets) - 1, self.features.rows
        return csr_array((texts.weights, texts.ids, texts.offsets), shape)

    def _as_logits(self, outputs: Tensor) -> Tensor:
        scale, shift = self.calibration
        return scale * as_logits(self.loss_name, outputs, self.multilabel) + shift

    def explain(self, text: str, label: int, top: int = 10) -> list[tuple[str, float]]:
        return ngrams_that_count(self, text, label, top)

    def embeddings(self) -> Tensor:
        """The words' vectors, without those of longer n-grams and of padding."""
        return self.bag.weight[: len(self.features.words)]

    def details(self) -> dict[str, Any]:
        word_classes = self._as_logits(self.head(self.embeddings())).argmax(1).tolist()
        ngrams = telling_ngrams(self)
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
        self.matrix, size = self.as_matrix(weighted), len(self.features.words)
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
