"""Running statistics that a graph's checkpoints hold."""

from typing import Any

from baselines_repro.core.envs.running_stats import RunningMeanStd

__all__ = ["TfRunningMeanStd"]


class TfRunningMeanStd(RunningMeanStd):
    """Kept in the variables `mean`, `std` (which holds the variance) and `count`, and read from there to update."""

    def __init__(self, epsilon: float = 1e-4, shape: tuple[int, ...] = (), scope: str = "") -> None:
        import tensorflow.compat.v1 as tf  # Late, because its old module has the NumPy one too.

        from baselines_repro.common.tf_util import get_session
        from baselines_repro.core.runtime.weights import Weights

        super().__init__(epsilon, shape)
        self.sess = get_session()
        with self.sess.graph.as_default(), tf.variable_scope(scope, reuse=tf.AUTO_REUSE):
            variables = {
                name: tf.get_variable(
                    "std" if name == "var" else name, initializer=tf.constant(first, tf.float64), dtype=tf.float64
                )
                for name, first in self.state_dict().items()
            }
        self._stored = Weights(self.sess, variables)
        self._stored.initialize()

    def update_from_moments(self, batch_mean: Any, batch_var: Any, batch_count: float) -> None:
        self.load_state_dict(self._stored.get())
        super().update_from_moments(batch_mean, batch_var, batch_count)
        self._stored.set(self.state_dict())
