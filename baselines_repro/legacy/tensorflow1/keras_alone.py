"""Where stand-alone Keras 2.2 differed from tf.keras, chiefly in that it still took the arguments of Keras 1.

Both packages have the same classes here, so importing this changes those of tf.keras too.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from tensorflow import Operation, Tensor
from tensorflow.python.keras import backend, layers, models
from tensorflow.python.keras.layers import recurrent
from tensorflow.python.ops.op_selector import get_backward_walk_ops

from baselines_repro.core.errors import UsageError
from baselines_repro.legacy.tensorflow1.keras_layers import GaussianNoise

__version__ = "2.2.4"

_DATA_FORMATS = {"tf": "channels_last", "th": "channels_first", "default": None}
_WEIGHTS = {
    **{"init": "kernel_initializer", "bias": "use_bias"},
    **{"W_regularizer": "kernel_regularizer", "b_regularizer": "bias_regularizer"},
    **{"W_constraint": "kernel_constraint", "b_constraint": "bias_constraint"},
}
_WINDOWS = {"border_mode": "padding", "dim_ordering": "data_format"}
_CONVOLUTIONS = {**_WEIGHTS, **_WINDOWS, "nb_filter": "filters"}
_CELLS = {
    **{"output_dim": "units", "inner_init": "recurrent_initializer", "inner_activation": "recurrent_activation"},
    **{"U_regularizer": "recurrent_regularizer", "dropout_W": "dropout", "dropout_U": "recurrent_dropout", **_WEIGHTS},
}
_MODELS = {"input": "inputs", "output": "outputs"}
_RENAMED = {
    layers.Dense: {**_WEIGHTS, "output_dim": "units"},
    layers.Dropout: {"p": "rate"},
    layers.Conv1D: {**_CONVOLUTIONS, "filter_length": "kernel_size", "subsample_length": "strides"},
    layers.Conv2D: {**_CONVOLUTIONS, "subsample": "strides"},
    GaussianNoise: {"sigma": "stddev"},
    models.Functional: _MODELS,
    **dict.fromkeys((layers.MaxPooling2D, layers.AveragePooling2D), _WINDOWS),
    **dict.fromkeys((recurrent.SimpleRNN, recurrent.GRU, recurrent.LSTM), _CELLS),
}


def _renaming(method: Callable[..., Any], names: Mapping[str, str]) -> Callable[..., Any]:
    @functools.wraps(method)
    def renamed(*args: Any, **options: Any) -> Any:
        if "dim_ordering" in options:
            options["dim_ordering"] = _DATA_FORMATS.get(options["dim_ordering"], options["dim_ordering"])
        for old in names.keys() & options.keys():
            if names[old] in options:
                raise UsageError(f"{old} is the earlier name of {names[old]}. Give only one of them.")
            options[names[old]] = options.pop(old)
        return method(*args, **options)

    return renamed


class Conv2D(layers.Conv2D):
    """`Conv2D(32, 8, 8)` has a window of 8 by 8. In tf.keras the third number is the stride."""

    def __init__(self, *args: Any, **options: Any) -> None:
        if len(args) == 3 and all(isinstance(size, int) for size in args[1:]):
            args = args[0], args[1:]
        elif "nb_row" in options and "nb_col" in options:
            options["kernel_size"] = options.pop("nb_row"), options.pop("nb_col")
        super().__init__(*args, **options)


def function(inputs: Any, outputs: Any, updates: Any = None, **options: Any) -> Callable[[Any], Any]:
    """Unlike that of tf.keras, it needs no output, gives None for an operation, and takes a list as one array."""
    if not isinstance(inputs, list | tuple) or not isinstance(outputs, list | tuple):
        return backend.function(inputs, outputs, updates, **options)
    operations = [output for output in outputs if isinstance(output, Operation)]
    tensors = [output for output in outputs if not isinstance(output, Operation)] or [backend.constant(0)]
    compute = backend.function(inputs, tensors, [*(updates or ()), *operations], **options)

    def call(values: Sequence[Any]) -> list[Any]:
        results = iter(compute([np.asarray(value) if isinstance(value, list | tuple) else value for value in values]))
        return [None if isinstance(output, Operation) else next(results) for output in outputs]

    return call


def image_dim_ordering() -> str:
    return "th" if backend.image_data_format() == "channels_first" else "tf"


def set_image_dim_ordering(dim_ordering: str) -> None:
    backend.set_image_data_format(_DATA_FORMATS.get(dim_ordering, dim_ordering))


class _NoLength(AttributeError, TypeError):
    """To `hasattr`, the method is missing, and to `len`, the type is wrong."""


def _length_method(tensor: Any, method: Any = Tensor.__len__) -> Any:
    """Programs told one output from a list of them by whether it has `__len__`, which tensors gained in 1.15."""
    if hasattr(tensor, "_keras_history"):
        raise _NoLength("A layer's output has no length. Use its shape.")
    return method.__get__(tensor)


def _uses_learning_phase(model: Any) -> bool:
    return getattr(backend.learning_phase(), "op", None) in get_backward_walk_ops(model.outputs)


def _all_variables(graph: Any, of_keras: Callable[[Any], Any] = backend._get_variables) -> set[Any]:
    """Its session initialises also the variables that Keras did not make, such as those of tf.train's optimisers."""
    return {*of_keras(graph), *graph.get_collection("variables")}


for layer, names in _RENAMED.items():
    layer.__init__ = _renaming(layer.__init__, names)
models.Model.__new__ = _renaming(models.Model.__new__, _MODELS)
models.Model.uses_learning_phase = property(_uses_learning_phase)
Tensor._keras_shape = property(backend.int_shape)  # type: ignore[attr-defined]
Tensor.__len__ = property(_length_method)  # type: ignore[method-assign, assignment]
models.Model.save_weights = functools.partialmethod(models.Model.save_weights, save_format="h5")  # Whatever the suffix.
backend._get_variables = _all_variables  # type: ignore[assignment]
