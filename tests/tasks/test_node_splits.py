from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import eye_array
from sklearn.metrics import f1_score

from embedlab.contracts.data import Partition
from embedlab.contracts.graph import Graph
from embedlab.tasks.metrics import as_many_as_true, compute, label_metrics
from embedlab.tasks.splits import NodeSplitter

DEFAULT = NodeSplitter(split="auto", split_seed=0, splits=1, train=None, val=None)


def labelled(labels, partition=None):
    size = len(labels)
    names, adjacency = list(map(str, range(size))), eye_array(size, format="csr")
    return Graph(names, adjacency, False, None, np.array(labels), list("abcd"), partition)


@given(st.lists(st.integers(-1, 3), max_size=200), st.integers(0, 99))
def test_random_splits_cover_the_labelled_nodes_once_and_train_every_class(labels, seed):
    graph = labelled([0, *labels])
    (parts,) = replace(DEFAULT, split_seed=seed).partitions(graph)
    assert sorted(np.concatenate(parts)) == list(graph.labelled())
    assert set(graph.labels[parts.train]) == set(graph.labels) - {-1}


def test_default_split_is_stratified_80_10_10():
    graph = labelled([0] * 700 + [1] * 200 + [2] * 100)
    (parts,) = DEFAULT.partitions(graph)
    for part, share in zip(parts, (0.8, 0.1, 0.1), strict=True):
        assert len(part) == 1000 * share
        expected = np.array([700, 200, 100]) * share
        np.testing.assert_allclose(np.bincount(graph.labels[part]), expected, atol=1)


def test_random_splits_keep_the_sizes_of_the_datas_own():
    own = Partition(np.arange(20), np.arange(20, 50), np.arange(300, 400))
    graph = labelled(np.arange(400) % 4, own)
    assert all(map(np.array_equal, next(DEFAULT.partitions(graph)), own))
    first, second = replace(DEFAULT, splits=2).partitions(graph)
    assert [len(part) for part in first] == [20, 30, 100]
    assert np.bincount(graph.labels[first.train]).tolist() == [5] * 4
    assert len(set(np.concatenate(first))) == 150
    assert set(first.train) != set(second.train)


def test_folds_test_each_node_once():
    folds = list(replace(DEFAULT, split="folds", splits=5).partitions(labelled(np.arange(53) % 4)))
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(53))
    assert all(sorted(np.concatenate(fold)) == list(range(53)) for fold in folds)


def label_scores(scores, labels):
    scores, labels = torch.tensor(scores), torch.tensor(labels)
    metrics = label_metrics([labels], scores.shape[1], as_many_as_true)
    return {name: score.item() for name, score in compute(metrics, scores, labels).items()}


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    scores, single, several = (
        rng.random((90, 5)),
        rng.integers(4, size=90),
        rng.random((90, 5)) < 0.3,
    )
    macro = f1_score(single, scores.argmax(1), average="macro")
    expected = {"accuracy": (scores.argmax(1) == single).mean(), "macro_f1": macro}
    assert label_scores(scores, single) == pytest.approx(expected)
    predicted = as_many_as_true(torch.tensor(scores), torch.tensor(several)).numpy()
    assert (predicted.sum(1) == several.sum(1)).all()
    expected = {f"{a}_f1": f1_score(several, predicted, average=a) for a in ("micro", "macro")}
    assert label_scores(scores, several) == pytest.approx(expected)
