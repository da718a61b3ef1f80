"""Names for the arrays that pass between kernels, and the one way a loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# glibc hands large freed arrays back to the kernel, and the page faults double a replicate's
# time. Having once freed a block this big, it keeps them.
np.empty(31_000_000, dtype=np.uint8)


def compiled(loop: Kernel, **options: Any) -> Kernel:
    """Compile a loop. It releases the GIL; `parallel=True` would abort under two threads.

    Hand it any very large array to fill: NumPy asks for huge pages, and numba does not.
    """
    import numba

    return cast(Kernel, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(loop))


def compiled_sum(loop: Kernel) -> Kernel:
    """For a loop whose sums may be added up in any order, and so several terms at a time."""
    return compiled(loop, fastmath={"reassoc", "contract"})
