"""numba, set up the way that every kernel needs it, and the threads that run kernels."""

import hashlib
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

from embedlab import limits

# Without its runtime, numba cannot allocate, but nor does it count references to arrays. Those
# atomic counts cost more than a walk's step, and make threads contend.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


class _Cache(FunctionCache):
    """numba's cache, but a damaged or unwritable entry only costs a compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The public method first imports all that numba could compile, for a quarter of a second.
        try:
            return self._load_overload(sig, target_context)
        except (OSError, pickle.UnpicklingError, EOFError, ValueError, RuntimeError):
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


@cache
def _digest(folder: Path) -> str:
    paths = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:10]


def kernel(function: Callable[..., Any]) -> Any:
    """Compiled on first use, cached on disk, free of the GIL, and unable to allocate.

    numba's cache notices edits to a kernel's own file alone. The name, which keys the cache, is
    therefore made to depend on the files beside it, and on the constants that it closes over.
    """
    constants = [str(cell.cell_contents) for cell in function.__closure__ or ()]
    folder = Path(function.__code__.co_filename).parent
    function.__qualname__ = "_".join([function.__name__, *constants, _digest(folder)])
    try:
        compiled = numba.njit(function, **_OPTIONS)
        compiled._cache = _Cache(function)  # type: ignore[attr-defined]
        return compiled
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        return numba.njit(function, **_OPTIONS)


def helper(function: Callable[..., Any]) -> Any:
    """A part of a kernel."""
    return numba.njit(function, forceinline=True, **_OPTIONS)


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> list[Result]:
    """Python's threads, because numba's own pool does not survive a fork."""
    if threads == 1:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def ahead[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map`, with a second thread working on the next item while the caller uses this one."""
    if len(items) < 2 or limits.cores() < 2:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(work, items[0])
        for item in items[1:]:
            current, coming = coming, pool.submit(work, item)
            yield current.result()
        yield coming.result()
