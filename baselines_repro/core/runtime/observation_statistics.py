"""What `normalize_observations` puts before a network: running statistics in the graph, and a clip."""

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space, spaces
from tensorflow import Tensor

from baselines_repro.core.acting.dense import INPUT_LIMIT
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import without_mask
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, named_leaves, nest_from_leaves
from baselines_repro.core.networks.inputs import TensorNest
from baselines_repro.core.runtime.running_sums import RunningMeanStd
from baselines_repro.core.runtime.weights import OBSERVATION_STATISTICS
from baselines_repro.core.spaces import is_image, short_name, space_nest


def clipped(observations: Tensor) -> Tensor:
    is_float = observations.dtype == tf.float32
    return tf.clip_by_value(observations, -INPUT_LIMIT, INPUT_LIMIT) if is_float else observations


class ObservationStatistics:
    """One running mean and deviation for each Box of an observation. Images of whole numbers have their own scaling."""

    def __init__(self, session: tf.Session, space: Space) -> None:
        self._parts: dict[str, RunningMeanStd] = {}
        for path, part in named_leaves(without_mask(space_nest(space)), "").items():
            if isinstance(part, spaces.Box) and (part.dtype.kind == "f" or not is_image(part)):
                with tf.variable_scope(f"{OBSERVATION_STATISTICS}/{len(self._parts)}", reuse=tf.AUTO_REUSE):
                    self._parts[path] = RunningMeanStd(shape=part.shape)
                self._parts[path].pin(session)
        if not self._parts:
            raise UsageError(f"normalize_observations finds nothing to normalise in {short_name(space)}. Leave it out.")

    def standardized(self, observations: TensorNest) -> TensorNest:
        """The placeholders, less any action mask."""
        parts = named_leaves(observations := without_mask(observations), "")
        for path, statistics in self._parts.items():
            parts[path] = clipped((tf.cast(parts[path], tf.float32) - statistics.mean) / statistics.std)
        return nest_from_leaves(observations, parts, "")

    def update(self, observations: Nest, ranks: Ranks | None = None) -> None:
        parts = named_leaves(without_mask(observations), "")
        for path, statistics in self._parts.items():
            statistics.update(np.asarray(parts[path]), ranks)
