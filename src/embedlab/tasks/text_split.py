"""A split of labelled texts."""

import numpy as np
import torch

from embedlab.contracts.model import Model, Tensors
from embedlab.contracts.results import Evaluation
from embedlab.contracts.texts import TrainingTexts
from embedlab.tasks.calibration import fit_calibration
from embedlab.tasks.target_splits import TargetSplit


class TextSplit(TargetSplit):
    """A model that can be calibrated is, on validation, after each epoch."""

    def training_data(self) -> TrainingTexts:
        train = self.parts.train
        return TrainingTexts(self.inputs(train), self.data.labels[train], len(self.data.classes))

    def inputs(self, rows: np.ndarray, device: torch.device | None = None) -> list[str]:
        return [self.data.texts[row] for row in rows.tolist()]

    def validate(self, model: Model, device: torch.device, monitor: str) -> Tensors:
        if len(self.parts.val):
            texts, labels = self.part("val", device)
            model.calibrate(lambda: fit_calibration(model.logits(texts), labels))
        return super().validate(model, device, monitor)

    def evaluate(self, model: Model) -> Evaluation:
        return self.score(*(model.logits(self.inputs(rows)).cpu() for rows in self.parts[1:]))
