"""Queries on a text model's run."""

import unicodedata
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from embedlab.errors import UserError
from embedlab.process import exclusive
from embedlab.runs.answer_notes import answer_notes
from embedlab.runs.run import Answer, Inputs, Run, as_texts
from embedlab.runs.stored_weights import read_weights

_BATCH = 4096
_NO_KNOWN_WORD = "has no word that the model knows, so its label is only a guess"


class TextRun(Run):
    """`names` are the words of the vocabulary.

    `shortcut(config, weights)` may give an object with the model's `classify`, which
    starts sooner than the model does.
    """

    def __init__(
        self, folder: Path, revive: Callable[..., Any], device: str, shortcut: Callable[..., Any]
    ) -> None:
        super().__init__(folder, revive, device)
        self.shortcut = shortcut

    @property
    def names(self) -> list[str]:
        return self.details["words"]

    def row(self, name: str) -> int:
        return super().row(unicodedata.normalize("NFKC", name).lower())

    def predictions(
        self, inputs: Inputs = None, top: int | None = None, explain: bool = False
    ) -> Iterator[Answer]:
        """`input`, `label` and `probability` for each text, which are read as they are needed.

        With `explain`, `ngrams` lists those that weighed most for the label, or against it.
        A text with no known word gets a `note`.
        """
        if self.config["task"]["name"] == "probe":
            raise UserError(
                "This run has word vectors, and no classifier. Ask for a word's neighbours with "
                f"`similar`, or train one from it: model=embedding_bag init={self.folder}"
            )
        if inputs is None:
            raise UserError("Give a text to classify, or --file.")
        texts = as_texts(inputs)
        with answer_notes() as notes:
            while batch := list(islice(texts, _BATCH)):
                probabilities, has_known_word = self._classify(batch)
                unknown = [batch[row] for row in np.flatnonzero(~has_known_word)]
                noted = {text: notes.add(text, _NO_KNOWN_WORD) for text in unknown}
                for answer in self._labels(batch, probabilities, top):
                    if answer["input"] in noted:
                        answer |= noted[answer["input"]]
                    if explain:
                        label = self.classes.index(answer["label"])
                        with exclusive():
                            answer["ngrams"] = self.model.explain(answer["input"], label)
                    yield answer

    def _classify(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, and whether each text has a known word."""
        if self._quick_model:
            return self._quick_model.classify(texts)
        with exclusive():
            if hasattr(self.model, "classify"):
                return self.model.classify(texts)
            logits = self.model.logits(texts)
            probabilities = logits.sigmoid() if self._multilabel else logits.softmax(1)
            return probabilities.cpu().numpy(), np.ones(len(texts), bool)

    @cached_property
    def _quick_model(self) -> Any:
        if self.device != "cpu" or self._multilabel:
            return None
        return self.shortcut(self.config, read_weights(self.folder))

    @property
    def _multilabel(self) -> bool:
        return self.stored_names["multilabel"]

    def training_data(self) -> Any:
        from embedlab.contracts.texts import TrainingTexts

        classes = len(self.classes)
        labels = np.empty((0, classes), bool) if self._multilabel else np.empty(0, np.int64)
        return TrainingTexts([], labels, classes)
