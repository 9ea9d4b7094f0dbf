import numpy as np
import pytest
import torch
from scipy.sparse import random_array

from embedlab.kernels.entries import Entries, RowPicker
from kernels.backends import DEVICE


def dense(entries, width):
    return (entries @ torch.eye(width, device=entries.rows.device)).cpu().numpy()


def picker(matrix, padded):
    made = RowPicker(matrix, np.ones(matrix.shape[0]), DEVICE if padded else torch.device("cpu"))
    made.padded = padded
    return made


@pytest.mark.parametrize("padded", [False, pytest.param(True, id="as_on_a_gpu")])
@pytest.mark.parametrize("density", [0, 0.03, 0.4])
def test_picked_rows_behave_as_the_matrixs_own(padded, density):
    matrix = random_array((30, 20), density=density, format="csr", dtype="f", rng=0)
    pick, rows = picker(matrix, padded), [7, 0, 29, 7, 12]
    device, expected = pick.offsets.device, matrix[rows].toarray()
    entries = pick(torch.tensor(rows, device=device))

    np.testing.assert_allclose(dense(entries, 20), expected)
    np.testing.assert_allclose(dense(entries.with_values(1), 20), expected > 0)
    np.testing.assert_allclose(entries.row_sums().cpu(), expected.sum(1), rtol=1e-6)
    np.testing.assert_allclose(entries.column_sums(20).cpu(), expected.sum(0), rtol=1e-6)
    large = entries.where(entries.values > 0.5)
    assert large.sizes.tolist() == (expected > 0.5).sum(1).tolist()
    both = large.above(Entries.from_scipy(matrix, device))
    np.testing.assert_allclose(dense(both, 20), [*expected * (expected > 0.5), *matrix.toarray()])

    x = torch.ones(20, 3, device=device, requires_grad=True)
    (entries @ x).sum().backward()
    np.testing.assert_allclose(x.grad[:, 0].cpu(), expected.sum(0), rtol=1e-6)


def test_padded_batches_have_one_size_and_room_for_skewed_rows():
    rng = np.random.default_rng(0)
    sizes = rng.zipf(1.6, 500).clip(max=400)
    matrix = random_array((500, 400), density=1, format="csr", dtype="f", rng=0)
    matrix.data *= matrix.indices < np.repeat(sizes, 400)
    matrix.eliminate_zeros()
    pick = picker(matrix, padded=True)
    picks = rng.integers(500, size=(200, 64))
    batches = [pick(torch.tensor(rows, device=DEVICE)) for rows in picks]
    assert [batch.sizes.tolist() for batch in batches] == sizes[picks].tolist()
    (slots,) = {len(batch.rows) for batch in batches}
    assert slots < 64 * sizes.max() / 2
