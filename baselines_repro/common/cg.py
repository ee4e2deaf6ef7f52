"""Baselines' conjugate gradient."""

from collections.abc import Callable

import numpy as np

from baselines_repro.core.algorithms.trpo import RESIDUAL_TOLERANCE, conjugate_gradient

__all__ = ["cg"]


def cg(
    f_Ax: Callable[[np.ndarray], np.ndarray],
    b: np.ndarray,
    cg_iters: int = 10,
    callback: Callable[[np.ndarray], object] | None = None,
    verbose: bool = False,
    residual_tol: float = RESIDUAL_TOLERANCE,
) -> np.ndarray:
    """Solve `f_Ax(x) = b`. `callback` is given each estimate."""

    def watch(x: np.ndarray, squared_residual: float) -> None:
        if callback:
            callback(x)
        if verbose:
            print(f"squared residual {squared_residual:.3g}, norm of the solution {np.linalg.norm(x):.3g}")

    return conjugate_gradient(f_Ax, b, cg_iters, residual_tol, watch)
