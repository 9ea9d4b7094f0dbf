import json
from unittest import mock

import numpy as np
import pytest
import torch

import embedlab
from embedlab import UserError
from embedlab.cli.main import main
from embedlab.datasets.hetero import ratings_from_hetero
from embedlab.tasks import recommender_split
from support import build_model, splits_of, tastes

QUICK = "model=hetero_link", "model.steps=20", "model.dim=16"


def split_of(data):
    return splits_of(ratings_from_hetero(data, None), "task=link")[0]


@pytest.mark.parametrize("shape", [(30, 60), (60, 30)])
def test_ease_is_the_papers_closed_form_on_unseen_items(shape):
    split = split_of(tastes(*shape))
    model = build_model(split, "model=ease", "model.l2=5")
    model.step(None, 0)
    x = split.train.history.toarray().astype(float)
    inverse = np.linalg.inv(x.T @ x + 5 * np.eye(shape[1]))
    expected = x @ (np.eye(shape[1]) - inverse / inverse.diagonal())
    users, items, *_ = model.factors(split.train.history)
    scores = (users(np.arange(shape[0])) @ items.T).numpy()
    np.testing.assert_allclose(scores[x == 0], expected[x == 0], atol=1e-5)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_predicts_stars_within_the_scale(device, train):
    run = train("model=hetero_link", "task=rating", f"trainer.device={device}", data=tastes())
    assert (
        run.metrics["test"]["rmse"]["mean"] < 0.6 * run.metrics["baseline"]["test"]["rmse"]["mean"]
    )
    liked, disliked = (a["score"] for a in run.predict(1, items=[7, 8]))
    assert 1 <= disliked < liked <= 5


def test_other_relations_tell_of_items_that_nobody_rated(train):
    data = tastes()
    rates = data["user", "rates", "movie"]
    rates.edge_index = rates.edge_index[:, rates.edge_index[1] < 108]
    del rates.rating, rates.time, data["movie"].x
    data["movie"].num_nodes, movies = 120, torch.arange(120)
    data["director", "made", "movie"].edge_index = torch.stack([movies % 6, movies])
    data["user", "follows", "user"].edge_index = torch.stack(
        [torch.arange(84), torch.arange(6, 90)]
    )
    with pytest.raises(UserError, match=r"dataset\.target=\[user,rates,movie\]"):
        train(*QUICK, data=data)
    run = train(*QUICK, "dataset.target=rates", data=data)
    assert int(run.similar(111, 1)[0]["name"]) % 6 == 3
    assert int(run.predict(liked=[3, 9, 15], top=1)[0]["name"]) % 6 == 3


def test_queries(train, write, capsys, monkeypatch):
    data = tastes()
    data["movie"].titles = ["Twin", "Twin", *(f"Film, no. {n}" for n in range(2, 120))]
    run = train(*QUICK, data=data)
    seen = {run.names[row] for row in run.history_of("7")}
    everything = run.predict(7, top=500)
    assert {answer["name"] for answer in everything} == set(run.names) - seen
    assert run.names[:2] == ["Twin [0]", "Twin [1]"]

    best = everything[0]
    pairs = write(f'user,title\n7,"{best["name"]}"\n7,{best["id"]}\n')
    main(["predict", str(run.folder), "--pairs", str(pairs), "--json"])
    scores = [json.loads(line)["score"] for line in capsys.readouterr().out.splitlines()]
    assert scores == pytest.approx([best["score"]] * 2, abs=1e-4)
    # A new user with a known user's likes gets that user's scores.
    likes = [run.names[row] for row in run.likes_of("7")]
    (as_new,) = run.predict(liked=likes, items=best["name"])
    assert set(likes) < seen and as_new["score"] == pytest.approx(best["score"], abs=1e-4)
    with pytest.raises(UserError, match="--liked"):
        run.predict("stranger")

    monkeypatch.setattr(recommender_split, "_MOST_STORED", 0)
    computed = train(*QUICK, data=data)
    assert computed.predict(7, 1)[0]["score"] == pytest.approx(best["score"], abs=1e-4)


def test_users_are_answered_as_they_come(train):
    run, users = train("model=ease", data=tastes()), iter([3, 4, 5])
    assert next(run.predictions(users, 1)) == run.predict(top=1)[3] | {"score": mock.ANY}
    assert next(users) == 4
    answers = run.predictions([3, "stranger"], 1)
    assert next(answers)["input"] == "3"
    with pytest.raises(UserError, match="no user 'stranger'"):
        next(answers)


def test_a_user_who_rated_everything(train, write):
    path = write(
        "user,item\n"
        + "".join(f"u{u},i{i}\n" for u in range(9) for i in range(9) if u != i or not u)
    )
    run = train(*QUICK, "dataset=ratings", f"dataset.path={path}")
    assert run.predict("u0") == [] and [a["name"] for a in run.predict("u3")] == ["i3"]


def test_a_user_without_a_history_is_expected_to_be_as_active_as_others():
    split = split_of(tastes())
    history = split.train.history.copy()
    history.resize(91, 120)
    users, items, *_ = build_model(split, *QUICK).factors(history)
    expected_edges = (users(np.array([90])) @ items.T).exp().sum().item()
    assert expected_edges == pytest.approx(1 + history.nnz / 90, rel=1e-3)


def test_each_item_is_among_the_negatives_with_its_chance():
    head = build_model(split_of(tastes()), *QUICK, "model.negatives=100").head
    head.start()
    samples = torch.stack([head._draw_sample() for _ in range(4000)])
    assert samples.shape[1] == 100 and (samples.diff() > 0).all() and head.chances.max() == 1
    torch.testing.assert_close(samples.flatten().bincount() / 4000, head.chances, atol=0.04, rtol=0)


def test_one_negative_is_enough(train):
    run = train(*QUICK, "model.negatives=1", data=tastes())
    assert np.isfinite([answer["score"] for answer in run.predict(top=1)]).all()


@pytest.mark.gpu
def test_recommends_alike_on_either_device(train, monkeypatch):
    monkeypatch.setattr(recommender_split, "_MOST_STORED", 0)
    run = train(*QUICK, "trainer.device=cuda", data=tastes())
    on_cpu = embedlab.load(run.folder).predict(top=1)
    assert run.device == "cuda:0"
    assert run.predict(top=1) == [pytest.approx(answer, abs=1e-3) for answer in on_cpu]


def test_southern_women(train):
    assert len(train(*QUICK, "dataset=southern_women").predict("Evelyn Jefferson")) == 6


@pytest.mark.slow
def test_beats_ease_on_movielens(real_data, train):
    real_data("ml-latest-small")
    run, ease = (train(f"model={name}") for name in ("hetero_link", "ease"))
    assert run.metrics["test"]["auc"]["mean"] > 0.95
    for metric in ("recall@20", "ndcg@20"):
        assert run.metrics["test"][metric]["mean"] > ease.metrics["test"][metric]["mean"]
    for stored in (run, ease):
        assert sum(file.stat().st_size for file in stored.folder.iterdir()) < 12e6
    assert "Toy Story 2 (1999)" in [
        answer["name"] for answer in run.similar("Toy Story (1995)", 30)
    ]
    assert embedlab.load(run.folder).similar("toy story")[0]["input"] == "Toy Story (1995)"
