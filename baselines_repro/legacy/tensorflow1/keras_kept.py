"""Completes the copy of the old Keras that TensorFlow kept, which nobody there uses to save a model."""

import functools
from typing import Any

from tensorflow.python import keras
from tensorflow.python.keras.utils.generic_utils import get_custom_objects

from baselines_repro.legacy.tensorflow1 import keras_layers, normalization


def _in_keras_session(method: Any) -> Any:
    @functools.wraps(method)
    def in_session(*args: Any, **options: Any) -> Any:
        with keras.backend.get_session().as_default():
            return method(*args, **options)

    return in_session


def complete() -> None:
    keras.__version__ = "2.2.4-tf"  # Every saved model records it.
    keras.Model.save_weights = _in_keras_session(keras.Model.save_weights)
    look_up = keras.models.Functional._lookup_dependency  # Checkpoints have come to pass it a cache.
    keras.models.Functional._lookup_dependency = lambda model, name, cached=None: look_up(model, name)
    layers = normalization.BatchNormalization, normalization.LayerNormalization, *keras_layers.LAYERS
    get_custom_objects().update({layer.__name__: layer for layer in layers})
