"""The parts that a config names, built and checked against one another."""

from typing import Any

from embedlab.config.build import constructor, find_class
from embedlab.config.compose import Config, choices, compose
from embedlab.contracts.data import Dataset
from embedlab.contracts.model import GradientModel, Model, Optimizer, Schedule
from embedlab.contracts.task import Task
from embedlab.errors import UserError


class Parts:
    def __init__(self, config: Config, trust: bool) -> None:
        def part(key: str, base: Any) -> Any:
            return constructor(config.get(key), key, base, trust)

        self.build_model = part("model", Model)
        self.model = self.build_model.func
        self.dataset = part("dataset", Dataset)()
        self.require_kind(self.dataset.kind)
        self.task = part("task", Task)()
        if self.task.name not in self.model.tasks:
            suitable = " or ".join(f"task={name}" for name in self.model.tasks)
            raise UserError(
                f"{self.model.__name__} cannot do task={self.task.name}. Use {suitable}."
            )

        self.schedule = part("scheduler", Schedule)()
        self.optimizer = part("optimizer", Optimizer)() if config["optimizer"]["_target_"] else None
        if issubclass(self.model, GradientModel) != (self.optimizer is not None):
            suitable = "optimizer=none" if self.optimizer else "optimizer=adam, adamw or sgd"
            raise UserError(f"{self.model.__name__} needs {suitable}.")

    def require_kind(self, kind: str | None) -> None:
        if kind not in (None, self.model.kind):
            raise UserError(
                f"{self.model.__name__} learns from {self.model.kind} data, not {kind} data.\n"
                f"It takes dataset={_of_kind('dataset', self.model.kind)}.\n"
                f"This data suits model={_of_kind('model', kind)}."
            )


def _of_kind(group: str, kind: str | None) -> str:
    def kind_of(name: str) -> str | None:
        target = compose([f"{group}={name}"])[group]["_target_"]
        return getattr(find_class(target, group, trust=True), "kind", None)

    return ", ".join(name for name in choices(group) if kind_of(name) == kind)
