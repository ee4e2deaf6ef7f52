"""Stand-alone Keras' optimisers. TensorFlow kept them, but gives tf.keras later ones, with other defaults."""

from collections.abc import Sequence
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor
from tensorflow.python.keras import optimizer_v1
from tensorflow.python.keras.utils.generic_utils import get_custom_objects

from baselines_repro.core.errors import UsageError
from baselines_repro.legacy.tensorflow1.views import view


class _StandAlone(optimizer_v1.Optimizer):
    lr: Any

    def __init__(self, *args: Any, **options: Any) -> None:
        if "learning_rate" in options:  # Its name from Keras 2.3 on.
            options["lr"] = options.pop("learning_rate")
        super().__init__(*args, **options)

    @property
    def learning_rate(self) -> Any:
        return self.lr

    def get_updates(self, *args: Any, **named: Any) -> list[Any]:
        """Also as `get_updates(params, constraints, loss)`, the form of Keras 1."""
        if len(args) + len(named) == 3:
            given = {**dict(zip(("params", "constraints", "loss"), args, strict=False)), **named}
            if given["constraints"]:
                raise UsageError(
                    "get_updates does not apply constraints. Give each to its layer, as kernel_constraint."
                )
            return super().get_updates(given["loss"], given["params"])
        return super().get_updates(*args, **named)

    def get_gradients(self, loss: Tensor, params: Sequence[Any]) -> list[Tensor]:
        """`clipnorm` bounds the norm of all gradients together, where tf.keras bounded each."""
        gradients = optimizer_v1.Optimizer().get_gradients(loss, params)
        if norm := getattr(self, "clipnorm", None):
            gradients, _ = tf.clip_by_global_norm(gradients, norm)
        if limit := getattr(self, "clipvalue", None):
            gradients = [tf.clip_by_value(tf.convert_to_tensor(each), -limit, limit) for each in gradients]
        return gradients

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        """Only the optimisers of tf.keras have a name."""
        return (getattr(view("tensorflow.keras.optimizers"), cls.__name__) if "name" in config else cls)(**config)


def _stand_alone(name: str) -> type:
    """Registered, so that a name in `compile` or in a saved model means this class."""
    optimizer = type(name, (_StandAlone, getattr(optimizer_v1, name)), {"__module__": __name__})
    get_custom_objects()[name.lower()] = optimizer
    return optimizer


SGD, RMSprop, Adagrad, Adadelta, Adam, Adamax, Nadam = map(
    _stand_alone, ("SGD", "RMSprop", "Adagrad", "Adadelta", "Adam", "Adamax", "Nadam")
)
