"""Optimisers as pure functions, which say what each variable becomes."""

from collections.abc import Mapping

import tensorflow.compat.v1 as tf
from tensorflow import Operation, Tensor, Variable

Assignments = list[tuple[Variable, Tensor]]  # (a variable, its next value)


class Slots(dict[str, Variable]):
    """An optimiser's variables, by the names under which they are saved."""

    def add(self, name: str, initial: Tensor) -> Variable:
        with tf.name_scope(None):
            self[f"{name}:0"] = tf.Variable(initial, trainable=False, name=name, use_resource=True)
        return self[f"{name}:0"]

    def beside(self, weight_name: str, suffix: str, initial: Tensor) -> Variable:
        return self.add(f"{weight_name.removesuffix(':0')}/{suffix}", initial)


def gradients_of(loss: Tensor, variables: Mapping[str, Variable]) -> dict[str, Tensor]:
    """For the trainable variables that the loss depends on."""
    trainable = {name: variable for name, variable in variables.items() if variable.trainable}
    found = zip(trainable, tf.gradients(loss, list(trainable.values())), strict=True)
    return {name: tf.convert_to_tensor(gradient) for name, gradient in found if gradient is not None}


def assign_all(assignments: Assignments) -> Operation:
    """Nothing is written before every next value has been computed from the old ones."""
    with tf.control_dependencies([value for _, value in assignments]):
        computed = tf.no_op()
    with tf.control_dependencies([computed]):
        return tf.group([variable.assign(value, read_value=False) for variable, value in assignments])


def rmsprop(
    gradients: Mapping[str, Tensor], variables: Mapping[str, Variable], slots: Slots, settings: Mapping[str, Tensor]
) -> Assignments:
    """TensorFlow 1's. `settings` has lr, rms_decay, rms_epsilon and momentum."""
    assignments = []
    for name, gradient in gradients.items():
        weight = variables[name]
        # Starts at 1, not 0, as TensorFlow 1's did; the first steps depend on it.
        square = slots.beside(name, "RMSProp", tf.ones(weight.shape))
        velocity = slots.beside(name, "RMSProp_1", tf.zeros(weight.shape))
        new_square = square + (tf.square(gradient) - square) * (1 - settings["rms_decay"])
        step = settings["momentum"] * velocity + settings["lr"] * gradient * tf.rsqrt(
            new_square + settings["rms_epsilon"]
        )
        assignments += [(square, new_square), (velocity, step), (weight, weight - step)]
    return assignments
