"""Starting a bag's table and head from word vectors that were learned without labels."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import normalize

_RIDGE = 0.3  # times the pooled vectors' mean variance, for each dimension


def starting_point(
    vectors: Tensor, texts: csr_array, targets: np.ndarray
) -> tuple[Tensor, Tensor, Tensor]:
    """Scaled vectors, and a linear head's weight and bias, which fit the [texts, outputs] signs.

    They come from a ridge regression on the pooled vectors. Its size goes to the vectors and its
    directions to the head, since the table's learning rate assumes a head of unit size.
    """
    is_known = vectors.any(1, keepdim=True)
    vectors = normalize(vectors - vectors.sum(0) / is_known.sum()) * is_known
    pooled, wanted = torch.from_numpy(texts @ vectors.numpy()), torch.from_numpy(targets).float()
    centred = (pooled - pooled.mean(0)).double()
    gram = centred.T @ centred
    gram.diagonal().add_(_RIDGE * gram.trace() / len(centred) + 1e-9)
    weight = torch.linalg.solve(gram, centred.T @ wanted.double()).T.float()
    left, sizes, right = torch.linalg.svd(weight, full_matrices=False)
    head, scale = left @ right, sizes.mean()
    return vectors * scale, head, wanted.mean(0) - scale * head @ pooled.mean(0)
