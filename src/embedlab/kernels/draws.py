"""Random numbers inside kernels. Each depends on a key and a position, so there is no state."""

import numpy as np

from embedlab.kernels.jit import helper

_HALF = np.uint64(32)


@helper
def random_bits(stream: np.uint64, position: int) -> np.uint64:
    """The 64 bits at `position` of a SplitMix64 stream (Steele, Lea and Flood 2014)."""
    z = stream + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@helper
def below(bits: np.uint64, limit: int) -> np.int64:
    """A whole number under `limit`. It depends on the high 32 bits."""
    return np.int64((bits >> _HALF) * np.uint64(limit) >> _HALF)
