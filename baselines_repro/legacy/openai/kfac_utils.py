"""The tensor helpers that a project's own copy of `kfac.py` imports."""

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

__all__ = ["clipoutNeg", "detectMinVal", "factorReshape", "gmatmul", "tf"]


def gmatmul(
    a: Tensor, b: Tensor, transpose_a: bool = False, transpose_b: bool = False, reduce_dim: int | None = None
) -> Tensor:
    """A matrix times a tensor of any rank, along its axis `reduce_dim`. On the left, axes are counted from the last."""
    a, b = tf.convert_to_tensor(a), tf.convert_to_tensor(b)
    if a.shape.rank == b.shape.rank:
        return tf.matmul(a, b, transpose_a, transpose_b)
    if reduce_dim is None:
        raise TypeError("gmatmul needs the reduce_dim along which to multiply.")
    if a.shape.rank == 2:
        matrix, tensor, axis = tf.transpose(a) if transpose_a else a, b, reduce_dim
    else:
        matrix, tensor, axis = b if transpose_b else tf.transpose(b), a, len(a.shape) - 1 - reduce_dim
    order = list(range(1, len(tensor.shape)))
    return tf.transpose(tf.tensordot(matrix, tensor, [[1], [axis]]), [*order[:axis], 0, *order[axis:]])


def clipoutNeg(vec: Tensor, threshold: float = 1e-6) -> Tensor:
    return vec * tf.cast(vec > threshold, tf.float32)


def detectMinVal(input_mat: Tensor, var: Any, threshold: float = 1e-6, name: str = "", debug: bool = False) -> Tensor:
    """`clipoutNeg` for the eigenvalues of a variable's factor. With `debug`, it prints their range."""
    ends = [tf.reduce_min(input_mat), tf.reduce_max(input_mat)] if debug else []
    return clipoutNeg(tf.Print(input_mat, ends, f"{name} of {var.name}: ") if debug else input_mat, threshold)


def factorReshape(Q: Tensor, e: Tensor, grad: Tensor, facIndx: int = 0, ftype: str = "act") -> tuple[Tensor, Tensor]:
    """With the eigenvalues along the gradient's axis `facIndx`, which for "grad" is counted from the last."""
    shape = [1] * len(grad.shape)
    shape[facIndx if ftype == "act" else -1 - facIndx] = -1
    return Q, tf.reshape(e, shape)
