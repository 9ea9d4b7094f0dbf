"""The propagation matrices of Kipf and Welling's Table 3. Row `i` gathers what node `i` gets."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

Propagation = Literal[
    "renormalized", "chebyshev", "first_order", "single_parameter", "first_order_term", "none"
]


def propagation_matrix(adjacency: csr_array, rule: Propagation) -> csr_array:
    incoming = csr_array(adjacency.T, dtype=np.float64)
    identity = eye_array(adjacency.shape[0], format="csr")
    match rule:
        case "renormalized":  # as in PyG's GCNConv, a node's own loop keeps its weight
            matrix = _normalize(incoming + diags_array((incoming.diagonal() == 0).astype(float)))
        case "first_order" | "first_order_term":
            matrix = _normalize(incoming)
        case "single_parameter":
            matrix = identity + _normalize(incoming)
        case "chebyshev":
            laplacian = identity - _normalize(incoming)
            matrix = 2 / _largest_eigenvalue(laplacian) * laplacian - identity
        case "none":
            matrix = identity
    return csr_array(matrix, dtype=np.float32)


def _normalize(incoming: csr_array) -> csr_array:
    """D^-1/2 A D^-1/2, where D holds in-degrees, and 1 for a node that nothing points to."""
    degrees = incoming.sum(1)
    scale = diags_array(np.where(degrees > 0, degrees, 1) ** -0.5)
    return scale @ incoming @ scale


def _largest_eigenvalue(laplacian: csr_array) -> float:
    """Of the symmetric part, which is the Laplacian itself unless edges are directed."""
    from scipy.sparse.linalg import eigsh

    if not laplacian.count_nonzero() or laplacian.shape[0] < 2:
        return 2.0
    start = np.random.default_rng(0).random(laplacian.shape[0])  # ARPACK's own start is random
    symmetric = (laplacian + laplacian.T) / 2
    largest = eigsh(symmetric, k=1, which="LA", v0=start, tol=1e-6, return_eigenvectors=False)
    return round(float(largest[0]), 6)
