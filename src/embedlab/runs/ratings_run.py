"""Queries on a recommender's run. A user's history is every edge that the data holds."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from embedlab.errors import UserError, suggest
from embedlab.runs.run import Answer, Inputs, Run, as_texts, highest

NEW_USER = "new user"


class RatingsRun(Run):
    """`names` are the items' titles. An item can also be named by its id."""

    @property
    def users(self) -> list[str]:
        return self._names["users"]

    def history_of(self, user: str) -> np.ndarray:
        """The rows of the items that the user has rated."""
        row, offsets = self._user_row(user), self.data["offsets"]
        return self.data["neighbours"][offsets[row] : offsets[row + 1]]

    def predictions(
        self,
        inputs: Inputs = None,
        top: int | None = None,
        items: Inputs = None,
        liked: Inputs = None,
        pairs: Iterable[tuple[str | int, str | int]] | None = None,
    ) -> Iterator[Answer]:
        """`input`, `name`, `score` and `id` of the `top` unseen items for each user, or for all.

        With `items`, those are scored instead, and with `pairs`, each (user, item). With `liked`,
        the user is a new one who likes those items.
        """
        chosen = None if items is None else [self.row(item) for item in as_texts(items)]
        if pairs is not None:
            for user, item in pairs:
                yield from self._answers(str(user), self._scorer(str(user)), [self.row(str(item))])
        elif liked is not None:
            if inputs is not None:
                raise UserError("Give either a user, or the items that a new user likes.")
            seen = np.unique([self.row(item) for item in as_texts(liked)]).astype(np.int32)
            yield from self._answers(NEW_USER, self._new_scorer(seen), chosen, seen, top)
        else:
            for user in self.users if inputs is None else as_texts(inputs):
                yield from self._answers(
                    user, self._scorer(user), chosen, self.history_of(user), top
                )

    def _answers(
        self,
        user: str,
        scorer: tuple[np.ndarray, np.ndarray],
        chosen: list[int] | None,
        seen: np.ndarray | None = None,
        top: int | None = None,
    ) -> Iterator[Answer]:
        vector, items = scorer
        if chosen is None:
            scores = items @ vector
            scores[seen] = -np.inf
            best = highest(scores, 10 if top is None else top)
            chosen = best[np.isfinite(scores[best])].tolist()
        for row, score in zip(chosen, (items[chosen] @ vector).clip(*self._scale), strict=True):
            identity = {"id": self._names["ids"][row]}
            yield {"input": user.strip(), "name": self.names[row], "score": float(score)} | identity

    def _user_row(self, user: str) -> int:
        if user.strip() not in self._user_rows:
            raise UserError(
                f"This run has no user {user!r}.{suggest(user, self.users, most=2)}\n"
                f'For a new user, name what they like: --liked "{self.names[0]}" ...'
            )
        return self._user_rows[user.strip()]

    def _scorer(self, user: str) -> tuple[np.ndarray, np.ndarray]:
        """The user's vector, and the items' that it is multiplied with."""
        row = self._user_row(user)
        if self._user_factors is not None:
            return self._user_factors[row], self._items
        return self._factors.users(np.array([row]))[0].numpy(), self._factors.items.numpy()

    def _new_scorer(self, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from scipy.sparse import csr_array, vstack

        known = self._training.history
        liking = np.full(len(seen), known.data.max())
        row = csr_array((liking, seen, [0, len(seen)]), shape=(1, known.shape[1]))
        users, items = self._model.factors(vstack([known, row], format="csr"))
        return users(np.array([known.shape[0]]))[0].numpy(), items.numpy()

    @cached_property
    def _training(self) -> Any:
        from scipy.sparse import csr_array

        from embedlab.contracts.ratings import Context, TrainingRatings

        data, stars = self.data, self.details["stars"]
        values = data["weights"] if stars else np.ones_like(data["weights"])
        shape = len(self.users), len(self.names)
        history = csr_array((values, data["neighbours"], data["offsets"]), shape=shape)
        try:
            history.check_format(full_check=True)
        except ValueError as error:
            raise UserError(f"The data in {self.folder} is damaged: {error}") from None
        return TrainingRatings(history, stars, Context.from_arrays(data))

    @cached_property
    def _model(self) -> Any:
        return self.revive(self.config, self._training, self.weights)

    @cached_property
    def _factors(self) -> Any:
        return self._model.factors(self._training.history)

    @cached_property
    def _scale(self) -> tuple[float, float]:
        stars = self.data["weights"]
        return (stars.min(), stars.max()) if self.details["stars"] else (-np.inf, np.inf)

    @cached_property
    def _items(self) -> np.ndarray:
        items = self.output("item_factors")
        assert items is not None
        return items

    @cached_property
    def _user_factors(self) -> np.ndarray | None:
        return self.output("user_factors")

    @cached_property
    def _user_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.users)}

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {n: row for names in (self._names["ids"], self.names) for row, n in enumerate(names)}
