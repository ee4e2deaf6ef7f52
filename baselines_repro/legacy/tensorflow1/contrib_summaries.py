"""tf.contrib's summaries of tensors, and slim's of a model's size."""

import functools
import re
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

Summarizer = Callable[[Tensor], Tensor | None]


def summarize_tensor(tensor: Tensor, tag: str | None = None) -> Tensor | None:
    if tensor.dtype.base_dtype in (tf.string, tf.bool):
        return None
    summarize = tf.summary.scalar if tensor.shape.rank == 0 else tf.summary.histogram
    return summarize(tag or f"{tensor.op.name}_summary", tensor)


def summarize_activation(op: Tensor) -> Tensor:
    """A histogram, and for a rectifier the share of its inputs that lie beyond each bend."""
    name, kind = op.op.name, op.op.type
    if kind in ("Relu", "Relu6", "Softplus"):
        tf.summary.scalar(f"{name}/zeros", tf.reduce_mean(tf.to_float(op.op.inputs[0] < 0)))
    if kind == "Relu6":
        tf.summary.scalar(f"{name}/sixes", tf.reduce_mean(tf.to_float(op.op.inputs[0] > 6)))
    return tf.summary.histogram(f"{name}/activation", op)


def summarize_tensors(tensors: Iterable[Tensor], summarizer: Summarizer = summarize_tensor) -> list[Tensor | None]:
    return [summarizer(tensor) for tensor in tensors]


def summarize_collection(
    collection: str, name_filter: str | None = None, summarizer: Summarizer = summarize_tensor
) -> list[Tensor | None]:
    return [summarizer(each) for each in tf.get_collection(collection) if re.match(name_filter or "", each.op.name)]


def summarize_activations(
    name_filter: str | None = None, summarizer: Summarizer = summarize_activation
) -> list[Tensor | None]:
    return summarize_collection(tf.GraphKeys.ACTIVATIONS, name_filter, summarizer)


summarize_variables = functools.partial(summarize_collection, tf.GraphKeys.GLOBAL_VARIABLES)
summarize_weights = functools.partial(summarize_collection, tf.GraphKeys.WEIGHTS)
summarize_biases = functools.partial(summarize_collection, tf.GraphKeys.BIASES)


def analyze_vars(variables: Iterable[Any], print_info: bool = False) -> tuple[int, int]:
    """How many numbers the variables hold, and in how many bytes."""
    numbers = size = 0
    for variable in variables:
        count = variable.shape.num_elements() or 0
        numbers, size = numbers + count, size + count * variable.dtype.size
        if print_info:
            print(f"{variable.name} {variable.dtype.base_dtype.name} {variable.shape.as_list()}: {count} numbers")
    if print_info:
        print(f"In all: {numbers} numbers in {size} bytes")
    return numbers, size
