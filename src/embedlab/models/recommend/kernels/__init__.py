"""numba kernels that only the recommenders use."""
