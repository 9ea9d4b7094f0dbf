import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.backends.cpu import get_cpu_capability
from torch.nn.functional import softplus

from embedlab.models.walks.kernels.skipgram import Sampler
from embedlab.models.walks.kernels.walks import END
from kernels.backends import DEVICE, both, learn, make_windows, triton


def reference(tables, windows, rate, in_turn, together):
    """Plain SGD, with a step for every `together` windows.

    `in_turn` is the CPU's order: at most six outputs at a time, and an input that is repeated in
    its window already has its first change.
    """
    vectors, contexts = (torch.tensor(table).double() for table in tables)
    groups = -(-windows.outputs.shape[1] // 6) if in_turn else 1
    total = 0.0
    for t, (token, first, stop, outputs) in enumerate(zip(*windows, strict=True)):
        if t % together == 0:
            before = (vectors, contexts) if in_turn else (vectors.clone(), contexts.clone())
        inputs = [int(windows.tokens[place]) for place in range(first, stop) if place != t]
        signs = torch.tensor([1] + [0 if node == token else -1 for node in outputs[1:]])
        for group in range(groups if inputs else 0):
            part = slice(group * len(outputs) // groups, (group + 1) * len(outputs) // groups)
            targets = torch.tensor(outputs[part]).long()
            xs, ys = before[0][inputs], before[1][targets]
            scores = (xs @ ys.T).requires_grad_()
            loss = (softplus(-signs[part] * scores) * signs[part].abs()).sum()
            (gradients,) = torch.autograd.grad(loss, scores)
            for node, x, gradient in zip(inputs, xs, gradients, strict=True):
                change = gradient.outer(vectors[node] if in_turn else x)
                contexts.index_add_(0, targets, change, alpha=-rate)
                vectors[node] -= rate * gradient @ ys
            total += loss.item()
    return [vectors.numpy(), contexts.numpy()], total


@both
@pytest.mark.parametrize(
    ("width", "negatives", "window"),
    [(16, 1, 1), (32, 2, 3), (48, 3, 2), (64, 4, 9), (128, 5, 10), (272, 10, 4), (16, 20, 30)],
)
def test_learning_is_sgd_on_word2vecs_objective(backend, width, negatives, window):
    rng = np.random.default_rng(0)
    tables = list(rng.normal(0, width**-0.25, (2, 12, width)).astype("f"))
    paths = rng.integers(12, size=(2, 14), dtype=np.int32)  # nodes repeat within a window
    paths[1, 5:] = END
    windows = make_windows(backend, paths, Sampler.of(np.ones(12), 0, window, negatives))
    reach = min(window, 13)
    together = 1 if backend == "numba" else triton("skipgram").windows_a_step(reach, 1 + negatives)
    learned, loss, pairs = learn(backend, tables, windows, reach, 0.02, together)

    expected, expected_loss = reference(tables, windows, 0.02, backend == "numba", together)
    tolerance = 5e-3 if backend == "triton" and DEVICE.type == "cuda" else 2e-5  # TF32 products
    np.testing.assert_allclose(learned, expected, atol=tolerance)
    assert loss == pytest.approx(expected_loss, rel=tolerance)
    assert pairs == (windows.stop - windows.first - 1).sum()


@pytest.mark.skipif(get_cpu_capability() != "AVX512", reason="the other tests use narrow vectors")
def test_learning_with_narrower_vectors(tmp_path):
    older = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "objective and numba"]
    subprocess.run(command, env=os.environ | older, check=True, capture_output=True)


@both
def test_windows_shrink_stay_within_a_walk_and_skip_padding(backend):
    paths = np.tile(np.arange(12, dtype=np.int32), (4000, 1))
    paths[:, 9:] = END
    tokens, first, stop, outputs = make_windows(backend, paths, Sampler.of(np.ones(12), 0, 4, 1))
    used = stop - first > 1
    assert np.bincount(tokens[used]).tolist() == [4000] * 9
    assert (outputs[used, 0] == tokens[used]).all()
    assert (tokens[stop[used] - 1] - tokens[first[used]] == (stop - first - 1)[used]).all()
    reaches = (stop - first)[used & (tokens == 4)] // 2
    np.testing.assert_allclose(np.bincount(reaches)[1:] / 4000, 0.25, atol=0.025)


@both
def test_negatives_and_subsampling_follow_word2vec(backend):
    visits = np.array([8000, 1900, 100, 0])
    paths = np.tile(np.array([2, 0, 1, 2], np.int32), (40_000, 1))
    tokens, first, stop, outputs = make_windows(backend, paths, Sampler.of(visits, 0.01, 2, 5))
    used = stop - first > 1
    shares = visits[:2] / visits.sum()
    kept = [*(np.sqrt(shares / 0.01) + 1) * 0.01 / shares, 2]
    np.testing.assert_allclose(np.bincount(tokens[used]) / 40_000, kept, atol=0.008)
    noise = np.bincount(outputs[used, 1:].ravel(), minlength=4)
    np.testing.assert_allclose(noise / noise.sum(), visits**0.75 / sum(visits**0.75), atol=0.005)
    assert noise[3] == 0
