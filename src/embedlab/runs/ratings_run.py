"""Queries on a recommender's run.

The model describes a user by all their likes in the data. No item that they rated is recommended.
"""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import nullcontext
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from embedlab.contracts.results import Arrays
from embedlab.contracts.sparse_weights import side_by_side
from embedlab.errors import UserError, suggest
from embedlab.process import exclusive
from embedlab.runs import files
from embedlab.runs.answer_notes import AnswerNotes, answer_notes
from embedlab.runs.item_factors import (
    ItemFactors,
    ItemWeights,
    Scorer,
    one_torch_thread,
    read_matrix,
)
from embedlab.runs.item_reasons import effects_of_items
from embedlab.runs.run import Answer, Inputs, Run, as_texts, highest
from embedlab.runs.stored_weights import read_weights

NEW_USER = "new user"
HAS_EVERY_ITEM = "already has every item, so there is none to recommend"
_LIKES_NOTHING = "likes nothing that they rated, so these are the items that most users like"
_SCORES_AT_ONCE = 2**23
_MOST_REASONS = 5


class RatingsRun(Run):
    """`names` are the items' titles. An item can also be named by its id.

    `shortcut(config)` may give a function from (weights, history, context) to the users' and
    items' vectors, which starts sooner than the model does.
    """

    def __init__(
        self, folder: Path, revive: Callable[..., Any], device: str, shortcut: Callable[..., Any]
    ) -> None:
        super().__init__(folder, revive, device)
        self.shortcut = shortcut

    @property
    def users(self) -> list[str]:
        return self.stored_names["users"]

    def history_of(self, user: str) -> np.ndarray:
        """The rows of the items that the user has rated, whether they liked them or not."""
        return self.data["neighbours"][self._edges_of(user)]

    def likes_of(self, user: str) -> np.ndarray:
        """The rows of the items that describe the user to the model, highest rated first."""
        edges = self._edges_of(user)
        order = np.argsort(-self.data["weights"][edges], kind="stable")
        return self.history_of(user)[order[self._is_liked[edges][order]]]

    def predictions(  # type: ignore[override]
        self,
        inputs: Inputs = None,
        top: int | None = None,
        items: Inputs = None,
        liked: Inputs = None,
        pairs: Iterable[tuple[str | int, str | int]] | None = None,
        explain: bool = False,
    ) -> Iterator[Answer]:
        """`input`, `name`, `score` and `id` of the `top` unseen items for each user, or for all.

        With `items`, those are scored instead, and with `pairs`, each (user, item). With `liked`,
        the user is a new one who likes those items. `explain` adds `because`: the user's items
        that counted most, each with how much lower the score would be without it.
        """
        chosen = None if items is None else [self.find(item) for item in as_texts(items)]
        top = 10 if top is None else top
        if liked is not None and pairs is None:
            if inputs is not None:
                raise UserError("Give either a user, or the items that a new user likes.")
            history = self._with_new_user(liked)
            answers = self._for_new_user(history, chosen, top)
            yield from self._explained(answers, history, len(self.users)) if explain else answers
            return
        if pairs is not None:
            groups = (self._score(str(user), [self.row(str(item))]) for user, item in pairs)
        elif explain and inputs is None:
            raise UserError("Name the users whose recommendations are to be explained.")
        else:
            groups = self._for_users(self.users if inputs is None else inputs, chosen, top)
        for answers in groups:
            if explain and answers:
                user = self._user_row(answers[0]["input"])
                yield from self._explained(answers, self._training.history, user)
            else:
                yield from answers

    def training_data(self) -> Any:
        return self._training

    def _for_users(
        self, inputs: Inputs, chosen: list[int] | None, top: int
    ) -> Generator[list[Answer], None, None]:
        product = None if self.device == "cpu" else self._product_on_device
        with answer_notes() as notes:
            for users in self._batches(inputs):
                rows = np.array(list(map(self._user_row, users)))
                if chosen is not None:
                    for user, scores in zip(users, self._scorer.at(rows, chosen), strict=True):
                        yield self._answers(user, chosen, scores)
                else:
                    for user, scores in zip(users, self._scorer.all(rows, product), strict=True):
                        yield self._for_user(user, scores, top, notes)

    def _for_user(
        self, user: str, scores: np.ndarray, top: int, notes: AnswerNotes
    ) -> list[Answer]:
        seen = self.history_of(user)
        if len(seen) in (0, len(scores)) or self._is_liked[self._edges_of(user)].any():
            return self._recommend(user, scores, seen, top, notes)
        # The model knows nothing of this user: EASE scores all items 0, and LightGCN at random.
        scores = self._popularity.copy()
        note = notes.add(user, _LIKES_NOTHING)
        return [answer | note for answer in self._recommend(user, scores, seen, top, notes)]

    def _with_new_user(self, liked: Inputs) -> Any:
        """The history, with one more row."""
        from scipy.sparse import csr_array, vstack

        seen = np.unique([self.find(item) for item in as_texts(liked)]).astype(np.int32)
        known = self._training.history
        ratings = np.full(len(seen), known.data.max())
        row = csr_array((ratings, seen, [0, len(seen)]), shape=(1, known.shape[1]))
        return vstack([known, row], format="csr")

    def _for_new_user(self, history: Any, chosen: list[int] | None, top: int) -> list[Answer]:
        # A new user's edges can change the items' vectors too.
        scorer, row = self._scorer_for(history), np.array([len(self.users)])
        if chosen is not None:
            return self._answers(NEW_USER, chosen, scorer.at(row, chosen)[0])
        seen = scorer.likes(len(self.users))
        return self._recommend(NEW_USER, scorer.all(row)[0], seen, top, AnswerNotes())

    def _explained(self, answers: list[Answer], history: Any, user: int) -> list[Answer]:
        if not answers:
            return []
        places = {item: row for row, item in enumerate(self.stored_names["ids"])}
        items = [places[answer["id"]] for answer in answers]
        rated, effects = effects_of_items(self._scorer_for, history, user, items)
        for answer, column in zip(answers, effects.T, strict=True):
            best = np.argsort(-column, kind="stable")[:_MOST_REASONS]
            best = best[column[best] > 0]
            answer["because"] = [(self.names[rated[at]], column.item(at)) for at in best]
        return answers

    def _batches(self, inputs: Inputs) -> Iterator[list[str]]:
        """A stream's users are answered as they come, and so are those before an unknown one."""
        at_once = isinstance(inputs, Collection) and all(
            user.strip() in self._user_rows for user in as_texts(inputs)
        )
        users, size = as_texts(inputs), _SCORES_AT_ONCE // len(self.names) if at_once else 1
        while batch := list(islice(users, max(size, 1))):
            yield batch

    def _recommend(
        self, user: str, scores: np.ndarray, seen: np.ndarray, top: int, notes: AnswerNotes
    ) -> list[Answer]:
        if len(seen) == len(scores):
            notes.add(user, HAS_EVERY_ITEM)
        scores[seen] = -np.inf
        best = highest(scores, top)
        best = best[np.isfinite(scores[best])]
        return self._answers(user, best.tolist(), scores[best])

    def _score(self, user: str, items: list[int]) -> list[Answer]:
        (scores,) = self._scorer.at(np.array([self._user_row(user)]), items)
        return self._answers(user, items, scores)

    def _answers(self, user: str, rows: list[int], scores: np.ndarray) -> list[Answer]:
        names, ids = self.names, self.stored_names["ids"]
        return [
            {"input": user.strip(), "name": names[row], "score": score, "id": ids[row]}
            for row, score in zip(rows, scores.clip(*self._scale).tolist(), strict=True)
        ]

    def _product_on_device(self, vectors: np.ndarray) -> np.ndarray:
        items = self._items_on_device
        return (items.new_tensor(vectors) @ items.T).cpu().numpy()

    def _user_row(self, user: str) -> int:
        if user.strip() not in self._user_rows:
            raise UserError(
                f"This run has no user {user!r}.{suggest(user, self.users, most=2)}\n"
                f'For a new user, name what they like: --liked "{self.names[0]}" ...'
            )
        return self._user_rows[user.strip()]

    def _edges_of(self, user: str) -> slice:
        row, offsets = self._user_row(user), self.data["offsets"]
        return slice(offsets[row], offsets[row + 1])

    def _scorer_for(self, history: Any) -> Scorer:
        """The model's `factors`, in numpy."""

        def likes(user: int) -> np.ndarray:
            return history.indices[history.indptr[user] : history.indptr[user + 1]]

        if self.device == "cpu" and (quick := self.shortcut(self.config)):
            users, items = quick(self._model_weights, history, self._training.context)
            return Scorer(users.__getitem__, ItemFactors(items), None, likes)
        with exclusive():
            factors = self.model.factors(history)

        def vectors(rows: np.ndarray) -> np.ndarray:
            with exclusive(), one_torch_thread() if len(rows) == 1 else nullcontext():
                return factors.users(rows).cpu().numpy()

        items = ItemFactors(factors.items.cpu().numpy())
        return Scorer(vectors, items, self._item_weights, likes, factors.users_are_independent)

    @cached_property
    def _scorer(self) -> Scorer:
        """From what the run stores. A run with very many users does not store their vectors."""
        stored = read_matrix(self, files.OUTPUTS, "user_factors")
        if stored is None:
            return self._scorer_for(self._training.history)

        def likes(user: int) -> np.ndarray:
            edges = slice(*self.data["offsets"][user : user + 2])
            return self.data["neighbours"][edges][self._is_liked[edges]]

        vectors = side_by_side(stored).__getitem__
        return Scorer(vectors, ItemFactors.of(self), self._item_weights, likes)

    @cached_property
    def _item_weights(self) -> ItemWeights | None:
        return ItemWeights.of(self)

    @cached_property
    def _model_weights(self) -> Arrays:
        return read_weights(self.folder)

    @cached_property
    def _is_liked(self) -> np.ndarray:
        """For each edge of the data."""
        least, ratings = self.details.get("min_rating"), self.data["weights"]
        return np.ones(len(ratings), bool) if least is None else ratings >= least

    @cached_property
    def _popularity(self) -> np.ndarray:
        """The fraction of the users who like each item."""
        likes = self.data["neighbours"][self._is_liked]
        return np.bincount(likes, minlength=len(self.names)) / len(self.users)

    @cached_property
    def _training(self) -> Any:
        from scipy.sparse import csr_array

        from embedlab.contracts.ratings import Context, TrainingRatings

        data, stars = self.data, self.details["stars"]
        values = data["weights"] if stars else self._is_liked.astype(np.float32)
        shape = len(self.users), len(self.names)
        history = csr_array((values, data["neighbours"], data["offsets"]), shape=shape, copy=True)
        try:
            history.check_format(full_check=True)
        except ValueError as error:
            raise UserError(f"The data in {self.folder} is damaged: {error}") from None
        if not stars:
            history.eliminate_zeros()
        return TrainingRatings(history, stars, Context.from_arrays(data))

    @cached_property
    def _scale(self) -> tuple[float, float]:
        stars = self.data["weights"]
        return (stars.min(), stars.max()) if self.details["stars"] else (-np.inf, np.inf)

    @cached_property
    def _items_on_device(self) -> Any:
        import torch

        return torch.as_tensor(self._scorer.items.dense, device=self.device)

    @cached_property
    def _user_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.users)}

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {
            n: row
            for names in (self.stored_names["ids"], self.names)
            for row, n in enumerate(names)
        }
