"""The graph filter, Bayesian ALS, what they choose on validation, and why they recommend."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array

from embedlab import UserError
from embedlab.cli.main import main
from embedlab.models.recommend.bayesian_als import BayesianALS
from embedlab.models.recommend.choosing import climb
from embedlab.models.recommend.item_filter import ItemFilter, Powers
from embedlab.models.recommend.kernels.cooccurrence import strongest_neighbours
from embedlab.runs.item_factors import ItemWeights
from support import tastes

POWERS = Powers(0.3, 0.4, 0.2)
SPARSE = "model=graph_filter", "model.rank=4", "model.neighbours=30"


def edges(users, items, density=0.15):
    return csr_array((np.random.default_rng(0).random((users, items)) < density).astype("f"))


def exact_filter(x, ridge):
    by_user, by_item = x.sum(1).clip(1), x.sum(0).clip(1)
    r = x.toarray() / by_user[:, None] ** 0.3 / by_item**0.4
    smoothed = np.linalg.solve(r.T @ r + ridge * np.eye(len(by_item)), r.T @ r)
    return x @ (smoothed * by_item**0.2 / by_item[:, None] ** 0.2)


def filtered(x, rank, neighbours, ridge):
    path = ItemFilter(x.shape, rank, neighbours, ridge, POWERS)
    path.fit(x)
    users = path.users(x)
    sparse = ItemWeights(path.neighbours.numpy(), path.weights.numpy(), 0)
    rest = [sparse.scores(user.numpy(), x[[row]].indices) for row, user in enumerate(users)]
    return (users @ path.items().T).numpy() + np.array(rest)


@pytest.mark.parametrize("shape", [(30, 60), (60, 30)])
def test_at_full_rank_the_filter_is_exact(shape):
    x = edges(*shape)
    np.testing.assert_allclose(filtered(x, "auto", 9, 2.0), exact_filter(x, 2.0), atol=1e-4)


def test_the_sparse_part_makes_up_for_a_low_rank():
    x = edges(200, 80)
    is_unseen, exact = x.toarray() == 0, exact_filter(x, 8.0)
    without, with_it = (np.abs(filtered(x, 4, k, 8.0) - exact)[is_unseen].mean() for k in (0, 79))
    assert with_it < 0.3 * without


@pytest.mark.parametrize("most", [1, 6, 39])
def test_the_strongest_neighbours_are_those_of_the_whole_product(most):
    x = edges(50, 40, 0.08)
    x.data[:] = np.random.default_rng(1).random(x.nnz) + 0.1
    whole = (x.T @ x).toarray() * (1 - np.eye(40))
    neighbours, weights = strongest_neighbours(x, most)
    np.testing.assert_allclose(np.sort(weights), np.sort(whole)[:, -most:], rtol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(whole, neighbours, 1), weights, rtol=1e-5)


@pytest.mark.parametrize("peak", range(7))
def test_climbing_ends_on_the_best_option(peak):
    applied = []
    assert climb(range(7), 3, applied.append, lambda: -abs(applied[-1] - peak)) == 0
    assert applied[-1] == peak


def test_test_edges_change_neither_the_filter_nor_what_it_chooses(train):
    user, item = tastes()["rates"].edge_index.numpy()
    split = np.array(["train"] * 6 + ["val", "test"])[np.arange(len(user)) % 8]
    ratings = pd.DataFrame({"user": user, "item": item, "split": split})
    first, fewer_test, fewer_val = (
        train(*SPARSE, "dataset=ratings", data=ratings[(split != part) | (user % 2 == 0)])
        for part in (None, "test", "val")
    )
    assert first.details["tuned"] == fewer_test.details["tuned"]
    for name, array in first.weights.items():
        np.testing.assert_array_equal(array, fewer_test.weights[name])
    assert not np.array_equal(first.weights["path.scales"], fewer_val.weights["path.scales"])


def test_a_stored_run_scores_as_its_model_does(train):
    run = train(*SPARSE, data=tastes())
    likes = [run.names[row] for row in run.likes_of("7")]
    stored = run.predict(7, top=5)
    items = [answer["name"] for answer in stored]
    for again in (run.predict(7, items=items), run.predict(liked=likes, items=items)):
        assert [a["score"] for a in again] == pytest.approx([a["score"] for a in stored], abs=1e-5)


@pytest.mark.parametrize(
    "settings",
    [SPARSE, ["model=ease"], ["model=hetero_link", "model.steps=10", "model.dim=8"]],
)
def test_a_reason_is_how_far_the_score_falls_without_that_item(settings, train, capsys):
    run, liked = train(*settings, data=tastes()), ["1", "7", "13", "2"]
    (answer,) = run.predict(liked=liked, top=1, explain=True)
    reason, weight = answer["because"][0]
    (without,) = run.predict(liked=set(liked) - {reason}, items=answer["name"])
    assert int(reason) % 6 == int(answer["name"]) % 6
    assert answer["score"] - without["score"] == pytest.approx(weight, abs=1e-4)

    capsys.readouterr()
    main(["predict", str(run.folder), "7", "--top", "1", "--explain"])
    _, *reasons = capsys.readouterr().out.splitlines()
    assert len(reasons) == 5
    assert {int(line.split("\t")[2]) for line in reasons} <= set(run.likes_of("7"))
    with pytest.raises(UserError, match="Name the users"):
        run.predict(explain=True)


def test_a_network_is_run_again_without_each_item(train):
    run = train("model=lightgcn", "trainer.epochs=10", data=tastes())
    (answer,) = run.predict(7, top=1, explain=True)
    assert int(answer["because"][0][0]) % 6 == int(answer["name"]) % 6


@pytest.mark.parametrize(("taste", "most_error"), [(0, 0.2), (1, 0.42)])
def test_als_finds_factors_and_validation_drops_false_ones(taste, most_error):
    rng = np.random.default_rng(0)
    users, items = rng.normal(size=(2, 150, 3))
    truth = 3 + 0.4 * (users[:, :1] + items[:, 0]) + taste * users[:, 1:] @ items[:, 1:].T
    is_known = rng.random(truth.shape) < 0.2
    history = csr_array(((truth + rng.normal(0, 0.6, truth.shape)) * is_known).astype("f"))
    model = BayesianALS(history, 20, 1.0)
    model.fit(history)

    def error(pairs):
        errors = (model.users(history) @ model.items().T - torch.tensor(truth))[pairs]
        return errors.square().mean().sqrt().item()

    is_val = rng.random(truth.shape) < 0.1
    model.tune(lambda: -error(~is_known & is_val))
    assert error(~is_known & ~is_val) < most_error


def test_ratings_train_until_validation_stops_improving(train):
    run = train("model=hetero_link", "task=rating", "model.steps=5", data=tastes())
    (seed,) = run.history
    errors = seed["history"]["val_rmse"]
    assert np.argmin(errors) + 1 == seed["kept_epoch"] == len(errors) - 4


def test_gowalla(real_data, train):
    real_data("gowalla")
    run = train("experiment=recommend_quick", "dataset=gowalla")
    assert run.record["data"] == "29,858 users, 40,981 items, 1,027,370 links"
    assert run.metrics["test"]["recall@20"]["mean"] > 0.18
