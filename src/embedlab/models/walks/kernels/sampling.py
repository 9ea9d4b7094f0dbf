"""Draws from weighted choices in constant time."""

import numpy as np

from embedlab.kernels.draws import below as below
from embedlab.kernels.draws import random_bits as random_bits
from embedlab.kernels.jit import helper, kernel

_LOW = np.uint64(0xFFFFFFFF)


@helper
def unit(bits: np.uint64) -> np.float64:
    """A number in [0, 1). It depends on the low bits, and `below` on the high ones."""
    return np.int64(bits & _LOW) * 2.0**-32


@helper
def weighted(bits: np.uint64, table: np.ndarray, start: int, stop: int) -> np.int64:
    """A position in `start:stop`, by the weights that the alias `table` was built from."""
    slot = below(bits, stop - start)
    row = np.uint64(start + slot)
    alias = np.int64(table[row, 1])
    keeps = (np.int64(bits & _LOW) - np.int64(table[row, 0])) >> 63  # a mask, to avoid a branch
    return start + alias + ((slot - alias) & keeps)


def alias_table(offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Walker's alias method for each slice of `weights`.

    A row holds the chance, out of 2**32, to keep its own slot, and the slot to take otherwise.
    """
    table = np.empty((len(weights), 2), np.uint32)
    longest = np.diff(offsets).max()
    _pair_slots(offsets, weights, table, np.empty(longest), np.empty(longest, np.int64))
    return table


@kernel
def _pair_slots(
    offsets: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    shares: np.ndarray,
    queue: np.ndarray,
) -> None:
    for row in range(len(offsets) - 1):
        start, size = offsets[row], offsets[row + 1] - offsets[row]
        total = 0.0
        for slot in range(size):
            total += weights[start + slot]
        light, heavy = 0, size  # two stacks, which grow from the queue's ends
        for slot in range(size):
            shares[slot] = weights[start + slot] / total * size
            table[start + slot, 0], table[start + slot, 1] = 2**32 - 1, slot
            if shares[slot] < 1:
                queue[light] = slot
                light += 1
            else:
                heavy -= 1
                queue[heavy] = slot
        while light > 0 and heavy < size:
            light -= 1
            slot, donor = queue[light], queue[heavy]
            table[start + slot, 0], table[start + slot, 1] = max(shares[slot], 0) * 2**32, donor
            shares[donor] -= 1 - shares[slot]
            if shares[donor] < 1:
                queue[light] = donor
                light, heavy = light + 1, heavy + 1
