import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.metrics import ndcg_score

from embedlab.contracts.model import Factors, ItemWeights, Model
from embedlab.datasets.hetero import ratings_from_hetero
from embedlab.tasks import item_scores
from embedlab.tasks.metrics import ranking_scores, rivals
from support import splits_of, tastes

EVERY_ROW = "task=link", "task.min_rating=null"


def pairs(data, rows):
    return set(zip(data.user[rows].tolist(), data.item[rows].tolist(), strict=True))


@given(st.integers(0, 999), st.integers(1, 30), st.integers(1, 12))
def test_ranking_scores_average_over_ties(seed, levels, top):
    rng = np.random.default_rng(seed)
    scores, truth = rng.integers(levels, size=(5, 10)).astype("f"), rng.random((5, 10)) < 0.3
    truth[:, 0] = True
    rows, wanted = torch.tensor(truth).nonzero().T
    found = rivals(torch.tensor(scores), rows, wanted, top)
    recall, ndcg = ranking_scores(*found, rows, min(top, 10))
    assert ndcg.mean().item() == pytest.approx(ndcg_score(truth, scores, k=top))
    ahead, tied = (
        (compare(scores[:, None], scores[..., None])).sum(2) for compare in (np.greater, np.equal)
    )
    chances = np.clip(top - ahead, 0, tied) / tied
    np.testing.assert_allclose(recall, (chances * truth).sum(1) / truth.sum(1), rtol=1e-6)


@given(st.integers(0, 999), st.sampled_from(["random", "time", "last"]))
def test_no_scored_edge_reaches_the_model(seed, how):
    hetero = tastes(24, 36, seed)
    rates = hetero["user", "rates", "movie"]
    for key in ("edge_index", "rating", "time"):  # every row twice
        rates[key] = torch.cat([rates[key]] * 2, dim=-1)
    hetero["movie", "rev_rates", "user"].edge_index = rates.edge_index.flip(0)
    hetero["movie", "seen_by", "user"].edge_index = rates.edge_index.flip(0)[:, :50]
    data = ratings_from_hetero(hetero, "rates")
    (split,) = splits_of(data, *EVERY_ROW, f"task.split={how}", f"task.split_seed={seed}")

    train, val, test = (pairs(data, rows) for rows in split.parts)
    assert len(train | val | test) == len(train) + len(val) + len(test) == len(data.user)
    assert set(zip(*split.train.history.nonzero(), strict=True)) == train
    (other,) = split.train.context.relations
    assert set(map(tuple, other.edges.T.tolist())) <= train
    non_edges = [divmod(pair, 36) for part in split.negatives.values() for pair in part.tolist()]
    assert len(set(non_edges) - train - val - test) == 2 * len(val | test)
    if how == "time":
        assert data.time[split.parts.train].max() < data.time[split.parts.val].min()
    if how == "last":
        assert all(
            data.time[row] == data.time[data.user == data.user[row]].max()
            for row in split.parts.test
        )


def test_histories_grow_and_a_constant_scorer_gets_chance():
    data = ratings_from_hetero(tastes(), None)
    (split,) = splits_of(data, *EVERY_ROW)
    asked = []

    class Constant(Model):
        step = None

        def factors(self, history):
            asked.append(history.nnz)
            return Factors(lambda users: torch.ones(len(users), 1), torch.ones(120, 1))

    scores = split.evaluate(Constant()).test
    train, val, test = split.parts
    assert asked == [len(train), len(train) + len(val), len(data.user)]
    candidates = 120 - np.bincount(data.user[np.concatenate([train, val])])
    assert scores["recall@20"] == pytest.approx(
        [np.mean(20 / candidates[np.unique(data.user[test])])]
    )
    assert scores["auc"] == [0.5]


@pytest.mark.parametrize("has_weights", [False, True])
def test_the_ranking_kernel_and_sparse_weights_agree_with_dense_scores(has_weights, monkeypatch):
    rng = np.random.default_rng(0)
    draws = rng.random((40, 1100))
    seen, held = (csr_array(mask.astype("f")) for mask in (draws < 0.02, draws > 0.9))
    # Small whole numbers, so that there are ties and no rounding.
    users, items = (torch.tensor(rng.integers(4, size=(n, 3))).float() for n in draws.shape)
    neighbours = torch.tensor(rng.integers(1100, size=(1100, 7)), dtype=torch.int32)
    weights = torch.tensor(rng.integers(-2, 6, size=(1100, 7))).float() * has_weights
    table = torch.zeros(1100, 1100).scatter_add(1, neighbours.long(), weights)
    dense = users @ items.T + users[:, 1:2] * (torch.tensor(seen.toarray()) @ table)
    sparse = ItemWeights("path", neighbours, weights, seen, 1) if has_weights else None
    factors = Factors(users.__getitem__, items, item_weights=sparse)

    user, item = held.tocoo().coords
    torch.testing.assert_close(item_scores.pair_scores(factors, user, item), dense[user, item])
    plain = Factors(dense.__getitem__, torch.eye(1100))
    expected = item_scores.mean_ranking_scores(plain, seen, held, 20)
    for least in (2**62, 0):
        monkeypatch.setattr(item_scores, "_KERNEL_FROM", least)
        found = item_scores.mean_ranking_scores(factors, seen, held, 20)
        torch.testing.assert_close(found, expected)
